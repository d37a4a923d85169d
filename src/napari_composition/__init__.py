"""Visual inference from what recurs in your own images."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from .common.errors import InputError

if TYPE_CHECKING:
    from .actions.settings import ClusterVideosSettings as ClusterVideosSettings
    from .actions.settings import CompareVideosSettings as CompareVideosSettings
    from .actions.settings import DescribeVideoSettings as DescribeVideoSettings
    from .actions.settings import DetectActionSettings as DetectActionSettings
    from .actions.settings import IrregularBehaviourSettings as IrregularBehaviourSettings
    from .optics.settings import DeblurSettings as DeblurSettings
    from .optics.settings import DehazeSettings as DehazeSettings
    from .optics.settings import UpscaleSettings as UpscaleSettings
    from .runs.reopen import load as load
    from .tasks.cluster.settings import ClusterSettings as ClusterSettings
    from .tasks.cluster.task import cluster as cluster
    from .tasks.cosegment.settings import CosegmentSettings as CosegmentSettings
    from .tasks.cosegment.task import cosegment as cosegment
    from .tasks.deblur.task import deblur as deblur
    from .tasks.deblur.task import deconvolve as deconvolve
    from .tasks.dehaze.task import dehaze as dehaze
    from .tasks.describe_video.task import describe_video as describe_video
    from .tasks.detect.settings import DetectSettings as DetectSettings
    from .tasks.detect.task import detect as detect
    from .tasks.find_irregular.settings import IrregularSettings as IrregularSettings
    from .tasks.find_irregular.task import find_irregular as find_irregular
    from .tasks.segment_at.settings import SegmentAtSettings as SegmentAtSettings
    from .tasks.segment_at.task import segment_at as segment_at
    from .tasks.segment_video.settings import SegmentVideoSettings as SegmentVideoSettings
    from .tasks.segment_video.task import segment_video as segment_video
    from .tasks.similarity.settings import SimilaritySettings as SimilaritySettings
    from .tasks.similarity.task import similarity as similarity
    from .tasks.upscale.task import upscale as upscale
    from .viewer.layers.writer import show as show

__version__ = version("napari-composition")

# Imported on first use, so that `--help` and plugin discovery stay quick.
_HOMES = {
    "cluster": "tasks.cluster.task",
    "ClusterSettings": "tasks.cluster.settings",
    "similarity": "tasks.similarity.task",
    "SimilaritySettings": "tasks.similarity.settings",
    "cosegment": "tasks.cosegment.task",
    "CosegmentSettings": "tasks.cosegment.settings",
    "deblur": "tasks.deblur.task",
    "deconvolve": "tasks.deblur.task",
    "DeblurSettings": "optics.settings",
    "dehaze": "tasks.dehaze.task",
    "DehazeSettings": "optics.settings",
    "upscale": "tasks.upscale.task",
    "UpscaleSettings": "optics.settings",
    "detect": "tasks.detect.task",
    "DetectSettings": "tasks.detect.settings",
    "SegmentVideoSettings": "tasks.segment_video.settings",
    "segment_video": "tasks.segment_video.task",
    "find_irregular": "tasks.find_irregular.task",
    "IrregularSettings": "tasks.find_irregular.settings",
    "segment_at": "tasks.segment_at.task",
    "SegmentAtSettings": "tasks.segment_at.settings",
    "describe_video": "tasks.describe_video.task",
    "ClusterVideosSettings": "actions.settings",
    "CompareVideosSettings": "actions.settings",
    "DescribeVideoSettings": "actions.settings",
    "DetectActionSettings": "actions.settings",
    "IrregularBehaviourSettings": "actions.settings",
    "show": "viewer.layers.writer",
    "load": "runs.reopen",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
