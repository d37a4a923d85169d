"""Similarity: the task, and the public call."""

from dataclasses import replace
from typing import Any, Literal, Unpack

from ...actions.clips import reference_videos, video_inputs
from ...common.errors import InputError
from ...descriptors.settings import DescriptorKind
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...formats.intake import as_collection
from ...formats.video_lists import is_video
from ...images.axes import axes_for
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import OtherFiles, PictureFile, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Values
from .result import Similarity
from .settings import SimilaritySettings
from .stages import RARITY, REGIONS, SAVINGS, sheet_of
from .video import COMPARE_VIDEOS, VideoSimilarity


def _check(inputs: Values, settings: Any) -> None:
    if len(inputs[IMAGES]) < 2:
        raise InputError("Similarity needs a query and at least one other image.")


SIMILARITY = Task(
    "Similarity",
    SimilaritySettings,
    (COPIES, replace(DESCRIPTORS, cost=2), RARITY, REGIONS, SAVINGS),
    Similarity,
    outputs=(
        TableFile("ranking.csv", Similarity.table),
        OtherFiles("savings.tif", Similarity._write_map),
        PictureFile("puzzle.png", Similarity.puzzle),
        PictureFile("overview.png", lambda result: sheet_of(result.values), layer="ranking"),
    ),
    check=_check,
    sample="assortment",
)


def similarity(
    query: Any,
    reference: Any,
    descriptors: DescriptorKind | Literal["avi"] | None = None,
    **options: Unpack[Options],
) -> Similarity | VideoSimilarity:
    """Measure the bits that are saved by composing the query from other images or videos.

    Parameters
    ----------
    query
        One image, or one video.
    reference
        One image or video, or a collection of them, which is then ranked.
    descriptors
        "hog" (the default), or another kind that `cosegment` takes. "avi" takes each stack or
        folder as a video.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    axes, kind = options.get("axes"), {"kind": descriptors}
    if is_video(query, axes) or descriptors == "avi":
        given = video_inputs([query, *reference_videos(reference)], axes)
        return call(COMPARE_VIDEOS, given, options, descriptors=kind)
    if len(asked := as_collection([query], axes_for(query, axes))) != 1:
        raise InputError(f"The query must be one image, not {len(asked)}.")
    images = asked + as_collection(reference, axes_for(reference, axes))
    return call(SIMILARITY, {IMAGES: images}, options, descriptors=kind)
