"""Settings of clustering."""

from typing import ClassVar

from ...actions.settings import ActionSettings
from ...compose.settings import Rarity, Regions
from ...descriptors.settings import ShapeDescriptors, WorkingCopies
from ...pipeline.corrections import ACCEPTED, CORRECTIONS
from ...pipeline.inputs import IMAGES, LENGTHS, Videos
from ...pipeline.model import MODEL
from ...pipeline.settings import Settings, TaskSettings, redefault, setting


class SmallCopies(WorkingCopies):
    size: int = redefault(WorkingCopies, "size", 216)


class Signatures(Settings):
    colour: float = setting(0.2, "How much colour counts, beside the descriptors.", ge=0, le=5)


class WideSearch(Regions):
    partners: int = redefault(Regions, "partners", 60)
    samples: int = redefault(Regions, "samples", 30)


class Linking(Settings):
    composition: float = setting(
        1.0, "Weight of the shared regions, beside the images' signatures.", ge=0, le=10
    )


class Clusters(Settings):
    count: int = setting(0, "The number of clusters. 0 estimates it.", ge=0, le=1000)


class ClusterMasks(Settings):
    cosegment: bool = setting(False, "Find the shared object within each cluster.")


class SortedCopies(Settings):
    sorted_copies: bool = setting(False, "Also copy the images into a folder for each cluster.")


class ClusterSettings(TaskSettings):
    """Sort images into groups that can be composed from each other."""

    task: ClassVar[str] = "cluster"
    inputs: ClassVar = (IMAGES, CORRECTIONS, ACCEPTED, MODEL)
    shortcuts: ClassVar = {"clusters": "clusters.count"}

    copies: SmallCopies = SmallCopies()
    descriptors: ShapeDescriptors = ShapeDescriptors()
    rarity: Rarity = Rarity()
    signatures: Signatures = Signatures()
    regions: WideSearch = WideSearch()
    affinities: Linking = Linking()
    clusters: Clusters = Clusters()
    masks: ClusterMasks = ClusterMasks()
    export: SortedCopies = SortedCopies()


class VideoSearch(Regions):
    partners: int = redefault(Regions, "partners", 40)
    samples: int = redefault(Regions, "samples", 20)


class ClusterVideosSettings(ActionSettings):
    """Sort videos by what happens in them."""

    task: ClassVar[str] = "cluster_videos"
    inputs: ClassVar = (Videos(are_alike=True), LENGTHS)
    shortcuts: ClassVar = {"clusters": "clusters.count"}

    regions: VideoSearch = VideoSearch()
    clusters: Clusters = Clusters()
