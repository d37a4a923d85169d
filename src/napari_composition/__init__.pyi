"""The public names, for editors and type checkers. At run time they come from the registry."""

from .common.errors import InputError as InputError
from .formats.intake import as_collection
from .images.corrections import Correction as Correction
from .runs.reopen import load as load
from .tasks.cluster.settings import ClusterSettings as ClusterSettings
from .tasks.cluster.settings import ClusterVideosSettings as ClusterVideosSettings
from .tasks.cluster.task import cluster as cluster
from .tasks.cosegment.settings import CosegmentSettings as CosegmentSettings
from .tasks.cosegment.task import cosegment as cosegment
from .tasks.deblur.deconvolve import deconvolve as deconvolve
from .tasks.deblur.settings import DeblurSettings as DeblurSettings
from .tasks.deblur.task import deblur as deblur
from .tasks.dehaze.settings import DehazeSettings as DehazeSettings
from .tasks.dehaze.task import dehaze as dehaze
from .tasks.denoise.settings import DenoiseSettings as DenoiseSettings
from .tasks.denoise.task import denoise as denoise
from .tasks.describe_video.settings import DescribeVideoSettings as DescribeVideoSettings
from .tasks.describe_video.task import describe_video as describe_video
from .tasks.detect.settings import DetectActionSettings as DetectActionSettings
from .tasks.detect.settings import DetectSettings as DetectSettings
from .tasks.detect.task import detect as detect
from .tasks.find_irregular.settings import IrregularBehaviourSettings as IrregularBehaviourSettings
from .tasks.find_irregular.settings import IrregularSettings as IrregularSettings
from .tasks.find_irregular.task import find_irregular as find_irregular
from .tasks.find_objects.settings import FindObjectsSettings as FindObjectsSettings
from .tasks.find_objects.task import find_objects as find_objects
from .tasks.segment_at.settings import SegmentAtSettings as SegmentAtSettings
from .tasks.segment_at.task import segment_at as segment_at
from .tasks.segment_video.settings import SegmentVideoSettings as SegmentVideoSettings
from .tasks.segment_video.task import segment_video as segment_video
from .tasks.similarity.settings import CompareVideosSettings as CompareVideosSettings
from .tasks.similarity.settings import SimilaritySettings as SimilaritySettings
from .tasks.similarity.task import similarity as similarity
from .tasks.upscale.settings import UpscaleSettings as UpscaleSettings
from .tasks.upscale.task import upscale as upscale
from .viewer.layers.writer import show as show

__version__: str
read_images = as_collection
