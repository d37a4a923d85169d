"""Video segmentation by non-local consensus voting: the task, and the public call."""

from typing import Any, Unpack

from ...descriptors.settings import DescriptorKind
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.outputs import ImageFiles, OtherFiles, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Key
from .result import VideoSegmentation
from .settings import SegmentVideoSettings
from .stages import AGREEMENT, CONSENSUS, DESCRIPTORS, MASKS, MATCHES, MOTION, SALIENCY, SUPERPIXELS

SEGMENT_VIDEO = Task(
    "Segment video",
    SegmentVideoSettings,
    (SUPERPIXELS, MOTION, SALIENCY, DESCRIPTORS, MATCHES, CONSENSUS, AGREEMENT, MASKS),
    VideoSegmentation,
    outputs=(
        ImageFiles(
            "masks", lambda result, index: result.masks[index], ".png", layer="masks", role="mask"
        ),
        TableFile("frames.csv", VideoSegmentation._frames),
        OtherFiles("masks.tif", VideoSegmentation._write_stack),
        OtherFiles("overlay.mp4", VideoSegmentation._write_overlay),
    ),
    sample="passers_by",
)


def segment_video(
    video: Any,
    descriptors: DescriptorKind | None = None,
    hints: Any = None,
    *,
    corrections: Any = None,
    **options: Unpack[Options],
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
    corrections
        As `cosegment` takes them.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    given: dict[Key, Any] = {IMAGES: video, HINTS: hints, CORRECTIONS: corrections}
    return call(SEGMENT_VIDEO, given, options, descriptors={"kind": descriptors})
