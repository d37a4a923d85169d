"""Detection: the task, and the public call."""

from typing import Any, Literal, Unpack

from ...actions.clips import video_inputs
from ...common.errors import InputError
from ...formats.video_lists import is_video
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import ImageFiles, PictureFile, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...samples.hearts import heart_sketch
from .inputs import TEMPLATE
from .result import Detections
from .settings import DetectSettings, StructureKind
from .stages import BOXES, CANDIDATES, LIKELIHOOD, overview
from .sweep import check_sizes
from .video import DETECT_ACTION, ActionDetections

DETECT = Task(
    "Detect",
    DetectSettings,
    (LIKELIHOOD, CANDIDATES, BOXES),
    Detections,
    outputs=(
        ImageFiles("maps", Detections.map_of, layer="likelihood"),
        TableFile("boxes.csv", Detections.table),
        TableFile("images.csv", Detections._counts),
        PictureFile("template.png", lambda result: result.values[TEMPLATE].picture()),
        PictureFile("overview.png", lambda result: overview(result.values)),
    ),
    check=check_sizes,
    sample="hearts",
    sample_inputs=lambda: {TEMPLATE: heart_sketch()},
)


def detect(
    template: Any,
    target: Any,
    descriptors: StructureKind | Literal["avi"] | None = None,
    *,
    rotation: bool | None = None,
    **options: Unpack[Options],
) -> Detections | ActionDetections:
    """Find every instance of a template, across changes of colour, texture and size.

    Parameters
    ----------
    template
        An array or a file, cut closely round the object. A picture of two values is a sketch.
        A clip is searched for as an action.
    target
        An image, or a folder, a stack or a list of images. For a clip, one video.
    descriptors
        "self-similarity+hog" (the default), "self-similarity", "hog" or "dinov2". "avi" takes
        each stack or folder as a video.
    rotation
        Also find instances that are turned, and give their `angles`. Not for actions.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    axes, kind = options.get("axes"), {"kind": descriptors}
    if is_video(template, axes) or descriptors == "avi":
        if rotation:
            raise InputError("rotation is for pictures. An action is only searched for upright.")
        given = video_inputs([template, target], axes)
        return call(DETECT_ACTION, given, options, descriptors=kind)
    given = {IMAGES: target, TEMPLATE: template}
    return call(DETECT, given, options, descriptors=kind, likelihood={"rotation": rotation})
