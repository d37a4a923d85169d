"""Detection: its stages, and the public call."""

from concurrent.futures import Executor
from typing import Any, Literal

from ...actions import calls as of_videos
from ...execution.progress import ProgressLike
from ...formats.intake import as_collection
from ...formats.video_lists import is_video
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from . import boxes
from . import stages as views
from .result import Detections
from .settings import DetectSettings, StructureKind
from .sweep import check_sizes, sweep
from .template import as_template

_INPUTS = ("images", "template", "descriptors")
DETECT = Task(
    "Detect",
    DetectSettings,
    (
        # Only settles how to describe: the descriptors of many images would not fit in memory.
        Stage(
            "descriptors",
            "Descriptors",
            lambda job, settings, *_: settings.model_copy(),
            ("images", "template"),
            views.show_descriptors,
            0.01,
            seeded=False,
        ),
        Stage("likelihood", "Likelihood", sweep, _INPUTS, views.show_likelihood, seeded=False),
        Stage(
            "candidates",
            "Candidates",
            boxes.choose,
            (*_INPUTS, "likelihood"),
            lambda _: [],
            0.2,
            seeded=False,
        ),
        Stage("boxes", "Boxes", boxes.keep, ("candidates",), views.show_boxes, 0.01, seeded=False),
    ),
    Detections,
    check=check_sizes,
)


def detect(
    template: Any,
    target: Any,
    descriptors: StructureKind | Literal["avi"] | None = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Detections:
    """Find every instance of a template, across changes of colour, texture and size.

    A clip as the template is searched for in one video, and gives `ActionDetections`. The
    keywords are those of `cosegment`, with `DetectSettings`. Detection draws no random numbers.

    Parameters
    ----------
    template
        An array or a file, cut closely round the object. A picture of two values is a sketch.
    target
        An image, or a folder, a stack or a list of images.
    descriptors
        "self-similarity+hog" (the default), "self-similarity", "hog" or "dinov2".
    """
    if is_video(template, axes) or descriptors == "avi":
        return of_videos.detect(
            template, target, (descriptors, axes, settings, seed, progress, executor)
        )
    chosen = DetectSettings.coerce(settings, seed=seed, descriptors={"kind": descriptors})
    return DETECT.run(
        chosen,
        progress,
        executor,
        template=as_template(template, axes=axes),
        images=as_collection(target, axes),
    )
