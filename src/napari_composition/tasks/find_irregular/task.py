"""Irregularities by composition (Boiman and Irani 2007): the stages, and the public call."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, Literal

from ...actions import calls as of_videos
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...execution.progress import ProgressLike
from ...formats.intake import Collection, as_collection
from ...formats.video_lists import listed_videos
from ...images.axes import axes_for
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from ...pipeline.views import Planes, View
from ..cosegment.stages import HEAT, MASK_COLOURS
from . import compose, cues, maps
from .result import Flags, Irregularities
from .settings import CueKind, IrregularSettings

Values = Mapping[str, Any]


def _show_puzzle(values: Values) -> list[View]:
    composer, copies = values["regions"][0].composer, values["copies"]
    return [Planes("puzzle", "image", lambda i: composer.puzzle(i, copies), {"rgb": True})]


def _show_maps(values: Values) -> list[View]:
    style = {**HEAT, "contrast_limits": (0, 3)}
    return [Planes("irregularity", "image", values["irregularity"].__getitem__, style)]


def _show_masks(values: Values) -> list[View]:
    style = {"colormap": MASK_COLOURS, "opacity": 0.4}
    return [Planes("masks", "labels", values["masks"].mask, style, visible=True)]


FIND_IRREGULAR = Task(
    "Find irregularities",
    IrregularSettings,
    (
        Stage(
            "copies",
            COPIES.title,
            lambda job, settings, images, others: COPIES.run(job, settings, images + others),
            ("images", "references"),
            lambda _: [],
            0.2,
            seeded=False,
        ),
        Stage(
            "descriptors",
            DESCRIPTORS.title,
            cues.describe,
            ("images", "references", "copies"),
            lambda values: DESCRIPTORS.show({"descriptors": values["descriptors"][0].pyramids}),
            0.3,
            seeded=False,
        ),
        Stage(
            "regions",
            "Composition",
            compose.compose,
            ("images", "copies", "descriptors"),
            _show_puzzle,
        ),
        Stage("irregularity", "Irregularity", maps.calibrate, ("regions",), _show_maps, 0.05),
        Stage("masks", "Masks", Flags.of, ("images", "irregularity"), _show_masks, 0.01),
    ),
    Irregularities,
)


def as_references(references: Any, axes: str | None = None) -> Collection:
    return () if references is None else as_collection(references, axes_for(references, axes))


def find_irregular(
    images: Any,
    references: Any = None,
    descriptors: CueKind | Literal["avi"] | None = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Irregularities:
    """Find what cannot be composed from large pieces of regular images.

    A video file, or a list or a folder of videos, gives `IrregularBehaviour`. The keywords are
    those of `cosegment`, with `IrregularSettings`.

    Parameters
    ----------
    images
        A folder, a file, an array, a stack of arrays, or a list of those, in any mix of sizes.
    references
        Images without faults, in the same forms. Without them, each image is composed from the
        rest of itself, which finds what is salient.
    descriptors
        "contrast+hog" (the default), "dinov2", or another kind that `cosegment` takes.
    """
    if videos := listed_videos(images, descriptors, axes):
        return of_videos.find_irregular(
            videos, references, (descriptors, axes, settings, seed, progress, executor)
        )
    chosen = IrregularSettings.coerce(settings, seed=seed, descriptors={"kind": descriptors})
    inputs = {
        "images": as_collection(images, axes_for(images, axes)),
        "references": as_references(references, axes),
    }
    return FIND_IRREGULAR.run(chosen, progress, executor, **inputs)
