"""Find objects: the task, and the public call."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from ...pipeline.corrections import CORRECTIONS, check_correctable
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import ImageFiles, PictureFile, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Key, Values
from ...segmentation.settings import ProposalKind
from .inputs import CHANNEL_FILES, EXAMPLES, NEGATIVES, REGION, SPACING
from .learnt import Learnt
from .packing import packed
from .proposals import check as check_proposals
from .result import ObjectsFound
from .settings import FindObjectsSettings
from .sizes import chosen_channels
from .stages import AFFINITIES, CHANNELS, CONSENSUS, OBJECTS, PROPOSALS, SIZE, SOUP, TILES, TRACKS
from .table import conditions_in, measure_objects, meeting


def _check(inputs: Values, settings: FindObjectsSettings) -> None:
    """A slip in the settings is no fault of an image, so it must not make a command skip any."""
    check_proposals(inputs[IMAGES], inputs[REGION], settings)
    conditions = conditions_in(settings.objects.keep)
    for item, correction in zip(inputs[IMAGES], inputs[CORRECTIONS], strict=True):
        if correction:
            check_correctable(item)
    for item in {each.channels: each for each in inputs[IMAGES]}.values():
        chosen_channels(settings.channels.use, item)
        if conditions:
            blank = np.zeros((1,) * len(item.shape), int)
            columns = measure_objects(blank, np.zeros((*blank.shape, len(item.channels))), item)
            meeting(columns | {"confidence": np.empty(0)}, conditions)


def _learn(result: ObjectsFound) -> dict[str, NDArray]:
    values, images = result.values, result.images
    surveyed, compared, polled = values[CHANNELS], values[AFFINITIES], values[CONSENSUS]
    sizings, teachers = values[SIZE], compared.teachers
    names = {tuple(images[at].channels[own] for own in surveyed.channels[at]) for at in teachers}
    pixels = sorted((min(map(abs, at.placement.scale)), at.placement.stated_unit) for at in images)
    return packed(
        Learnt(
            sorted(names),
            *pixels[len(pixels) // 2],
            [sizings.votes[at] for at in teachers],
            [sizings.hints[at] for at in teachers],
            compared.likes,
            polled.voters if polled else None,
        )
    )


FIND_OBJECTS = Task(
    "Find objects",
    FindObjectsSettings,
    (CHANNELS, SIZE, SOUP, PROPOSALS, AFFINITIES, CONSENSUS, TILES, OBJECTS, TRACKS),
    ObjectsFound,
    outputs=(
        ImageFiles(
            "labels",
            ObjectsFound.objects,
            layer="objects",
            table=TableFile("measurements.csv", ObjectsFound.measurements_of),
            role="labels",
            is_labels=True,
        ),
        TableFile("images.csv", ObjectsFound.table),
        TableFile("tracks.csv", ObjectsFound.tracks),
        PictureFile("overview.png", ObjectsFound._overview),
    ),
    check=_check,
    learn=_learn,
    learnt_under=("affinities", "consensus"),
    sample="nuclei",
)


def find_objects(
    images: Any,
    examples: Any = None,
    *,
    channels: str | int | Sequence[str | int] | None = None,
    diameter: float | None = None,
    spacing: Sequence[float] | None = None,
    polarity: Literal["bright", "dark"] | None = None,
    track: bool | None = None,
    proposals: ProposalKind | None = None,
    negatives: Any = None,
    region: Sequence[slice] | Sequence[int] | None = None,
    channel_files: Sequence[str] | None = None,
    corrections: Any = None,
    **options: Unpack[Options],
) -> ObjectsFound:
    """Find and measure the many small objects that recur in micrographs.

    Parameters
    ----------
    images
        A folder, a file, an array, a stack, or a list of those. Z is depth, so `axes="ZYX"` makes
        each array one volume.
    examples
        For each image, None or an integer array of its size in which some objects are outlined,
        each with its own number. 0 is unknown. A label of a few pixels means the object there.
    channels
        The names or indices of the channels to find objects in. All channels are measured.
    diameter
        The objects' usual width, in the units of the spacing. It is found if it is left out.
    spacing
        The size of a pixel along each spatial axis, in place of what the file states.
    polarity
        Whether the objects are "bright" or "dark". It is found if it is left out.
    track
        Whether the images are a time-lapse, in which each object keeps its number. If it is left
        out, those along an axis T are.
    proposals
        "sam2" adds the segments of SAM 2 to the candidates. It is downloaded on first use.
    negatives
        Like `examples`, with a mark on each false object. It is removed, and so are its likes.
    region
        Search only this part of each image, such as `np.s_[2000:3000, 500:1500]`. What is looked
        for still comes from the whole image, so this previews the result of a large one.
    channel_files
        For one file a channel: the words in their names that tell the channels apart.
    corrections
        An earlier result or saved run, whose corrections go to the same images here. Or, for
        each image, None or its finished mask or labels, which count as accepted.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    given: dict[Key, Any] = {IMAGES: images, EXAMPLES: examples, NEGATIVES: negatives}
    given |= {SPACING: spacing, CHANNEL_FILES: channel_files, CORRECTIONS: corrections}
    given[REGION] = region
    use = None if channels is None else _spelled(channels)
    size = {"diameter": diameter, "polarity": polarity}
    tracks = {"link": None if track is None else "on" if track else "off"}
    changes = {"channels": {"use": use}, "proposals": {"kind": proposals}}
    return call(FIND_OBJECTS, given, options, size=size, tracks=tracks, **changes)


def _spelled(channels: Any) -> str:
    listed = [channels] if isinstance(channels, str | Integral) else channels
    return ", ".join(f"#{each}" if isinstance(each, Integral) else str(each) for each in listed)
