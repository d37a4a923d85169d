"""Irregularities by composition (Boiman and Irani 2007): the task, and the public call."""

from typing import Any, Literal, Unpack

from ...actions.clips import reference_videos, video_inputs
from ...formats.intake import as_collection
from ...formats.video_lists import listed_videos
from ...images.axes import axes_for
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import ImageFiles, PictureFile, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from .result import Irregularities
from .settings import EXAMINED, REFERENCES, CueKind, IrregularSettings
from .stages import APPROVED, COPIES, DESCRIPTORS, IRREGULARITY, MASKS, REGIONS
from .video import IRREGULAR_BEHAVIOUR, IrregularBehaviour

FIND_IRREGULAR = Task(
    "Find irregularities",
    IrregularSettings,
    (COPIES, DESCRIPTORS, APPROVED, REGIONS, IRREGULARITY, MASKS),
    Irregularities,
    outputs=(
        ImageFiles("masks", Irregularities.mask, ".png", layer="masks", role="mask"),
        ImageFiles("maps", Irregularities.map_of, layer="irregularity"),
        TableFile("images.csv", Irregularities.table),
        PictureFile("overview.png", Irregularities._overview),
    ),
    learn=Irregularities._learn,
    learnt_under=("copies", "descriptors.kind", "descriptors.model", "regions"),
    sample="walls",
)


def find_irregular(
    images: Any,
    references: Any = None,
    descriptors: CueKind | Literal["avi"] | None = None,
    *,
    corrections: Any = None,
    **options: Unpack[Options],
) -> Irregularities | IrregularBehaviour:
    """Find what cannot be composed from large pieces of regular images or videos.

    Parameters
    ----------
    images
        Images as `cosegment` takes them, or a video file, or a list or a folder of videos.
    references
        Regular ones, in the same forms. Without them, each image is composed from the rest of
        itself, which finds what is salient.
    descriptors
        "contrast+hog" (the default), "dinov2", or another kind that `cosegment` takes. "avi"
        takes each stack or folder as a video.
    corrections
        Of the images' masks, as `cosegment` takes them.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    axes, kind = options.get("axes"), {"kind": descriptors}
    if videos := listed_videos(images, descriptors, axes):
        regular = [] if references is None else reference_videos(references)
        given = video_inputs(videos + regular, axes) | {EXAMINED: len(videos)}
        return call(IRREGULAR_BEHAVIOUR, given, options, descriptors=kind)
    given = {IMAGES: as_collection(images, axes_for(images, axes)), REFERENCES: references}
    return call(FIND_IRREGULAR, given | {CORRECTIONS: corrections}, options, descriptors=kind)
