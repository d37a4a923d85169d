"""Video segmentation by non-local consensus voting: its stages, and the public call."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from ...descriptors.settings import DescriptorKind
from ...execution.progress import ProgressLike
from ...formats.video import as_video
from ...images.hints import as_hints
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from . import features as looks
from . import footage, masks, matches, motion, saliency, voting
from . import stages as views
from .result import VideoSegmentation
from .settings import SegmentVideoSettings

# The name, title, work, needs, layers and cost of each stage. None draws random numbers.
_STAGES: tuple[tuple[Any, ...], ...] = (
    ("superpixels", "Superpixels", footage.divide, ("images",), views.show_superpixels, 1.2),
    ("motion", "Motion", motion.measure, ("superpixels",), views.show_motion, 3.5),
    ("saliency", "Saliency", saliency.guess, ("superpixels", "motion"), views.show_saliency, 0.2),
    ("descriptors", "Descriptors", looks.describe, ("superpixels",), views.show_descriptors, 0.5),
    ("matches", "Matches", matches.match, ("superpixels", "descriptors"), views.show_matches, 2),
    (
        "consensus", "Consensus", voting.vote,
        ("superpixels", "motion", "saliency", "descriptors", "matches", "hints"),
        views.show_consensus, 0.8,
    ),
    (
        "masks", "Masks", masks.cut, ("images", "superpixels", "consensus", "hints"),
        views.show_masks, 2,
    ),
)  # fmt: skip
SEGMENT_VIDEO = Task(
    "Segment video",
    SegmentVideoSettings,
    tuple(replace(Stage(*stage), seeded=False) for stage in _STAGES),
    VideoSegmentation,
)


def segment_video(
    video: Any,
    descriptors: DescriptorKind | None = None,
    hints: Any = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> VideoSegmentation:
    """Find the objects that move against their background, in every frame.

    Parameters
    ----------
    video
        An array (T, H, W) or (T, H, W, C), a video file, a TIFF stack, or a folder of frames.
    descriptors
        "hog+colour" (the default), "hog", "colour", "self-similarity" or "dinov2".
    hints
        For each frame, None or an integer array of its size: 0 unknown, 1 object, 2 background.
    axes
        Those of each array or TIFF, such as "ZYX" or "TCYX", where the guess would be wrong.
    settings
        `SegmentVideoSettings`, a nested dict such as `{"masks": {"threshold": 0.4}}`, a settings
        file or a saved run's folder. `descriptors` takes precedence over it.
    seed
        Has no effect: no stage draws random numbers.
    progress
        True for a bar in the terminal, or a function that is given each `Progress`.
    executor
        Any `concurrent.futures.Executor`, over whose workers the images are spread.
    """
    chosen = SegmentVideoSettings.coerce(settings, seed=seed, descriptors={"kind": descriptors})
    frames = as_video(video, axes)
    return SEGMENT_VIDEO.run(
        chosen, progress, executor, images=frames, hints=as_hints(hints, frames)
    )
