"""Visual inference from what recurs in your own images."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from .core.errors import InputError

if TYPE_CHECKING:
    from .optics.deblur import deblur as deblur
    from .optics.deblur import deconvolve as deconvolve
    from .optics.dehaze import dehaze as dehaze
    from .optics.settings import DeblurSettings as DeblurSettings
    from .optics.settings import DehazeSettings as DehazeSettings
    from .optics.settings import UpscaleSettings as UpscaleSettings
    from .optics.upscale import upscale as upscale
    from .recognise.actions.describe import describe_video as describe_video
    from .recognise.actions.settings import ClusterVideosSettings as ClusterVideosSettings
    from .recognise.actions.settings import CompareVideosSettings as CompareVideosSettings
    from .recognise.actions.settings import DescribeVideoSettings as DescribeVideoSettings
    from .recognise.actions.settings import DetectActionSettings as DetectActionSettings
    from .recognise.actions.settings import IrregularBehaviourSettings as IrregularBehaviourSettings
    from .recognise.cluster.settings import ClusterSettings as ClusterSettings
    from .recognise.cluster.task import cluster as cluster
    from .recognise.detect.settings import DetectSettings as DetectSettings
    from .recognise.detect.task import detect as detect
    from .recognise.irregular.settings import IrregularSettings as IrregularSettings
    from .recognise.irregular.task import find_irregular as find_irregular
    from .recognise.similarity.settings import SimilaritySettings as SimilaritySettings
    from .recognise.similarity.task import similarity as similarity
    from .reopen import load as load
    from .segment.at_point.settings import SegmentAtSettings as SegmentAtSettings
    from .segment.at_point.task import segment_at as segment_at
    from .segment.cosegment import cosegment as cosegment
    from .segment.settings import CosegmentSettings as CosegmentSettings
    from .segment.video.settings import SegmentVideoSettings as SegmentVideoSettings
    from .segment.video.task import segment_video as segment_video
    from .viewer.layers import show as show

__version__ = version("napari-composition")

# Imported on first use, so that `--help` and plugin discovery stay quick.
_HOMES = {
    "cluster": "recognise.cluster.task",
    "ClusterSettings": "recognise.cluster.settings",
    "similarity": "recognise.similarity.task",
    "SimilaritySettings": "recognise.similarity.settings",
    "cosegment": "segment.cosegment",
    "CosegmentSettings": "segment.settings",
    "deblur": "optics.deblur",
    "deconvolve": "optics.deblur",
    "DeblurSettings": "optics.settings",
    "dehaze": "optics.dehaze",
    "DehazeSettings": "optics.settings",
    "upscale": "optics.upscale",
    "UpscaleSettings": "optics.settings",
    "detect": "recognise.detect.task",
    "DetectSettings": "recognise.detect.settings",
    "SegmentVideoSettings": "segment.video.settings",
    "segment_video": "segment.video.task",
    "find_irregular": "recognise.irregular.task",
    "IrregularSettings": "recognise.irregular.settings",
    "segment_at": "segment.at_point.task",
    "SegmentAtSettings": "segment.at_point.settings",
    "describe_video": "recognise.actions.describe",
    "ClusterVideosSettings": "recognise.actions.settings",
    "CompareVideosSettings": "recognise.actions.settings",
    "DescribeVideoSettings": "recognise.actions.settings",
    "DetectActionSettings": "recognise.actions.settings",
    "IrregularBehaviourSettings": "recognise.actions.settings",
    "show": "viewer.layers",
    "load": "reopen",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
