"""Settings of similarity."""

from typing import ClassVar

from ...actions.settings import ActionSettings, Tries
from ...compose.settings import Rarity, Regions
from ...descriptors.settings import ShapeDescriptors, WorkingCopies
from ...pipeline.inputs import IMAGES
from ...pipeline.settings import Settings, TaskSettings, redefault, setting
from .inputs import QUERY


class QueryCodebook(Rarity):
    words: int = redefault(Rarity, "words", 4)


class QuerySearch(Settings):
    mirror: bool = redefault(Regions, "mirror", True)
    samples: int = redefault(Regions, "samples", 80)


class PieceCost(Settings):
    piece_cost: float = setting(
        1.0,
        "Scales the bits that it takes to name a piece. Higher asks for larger pieces.",
        ge=0,
        le=20,
    )


class SimilaritySettings(TaskSettings):
    """Rank images by how much of a query can be composed from each."""

    task: ClassVar[str] = "similarity"
    inputs: ClassVar = (IMAGES, QUERY)

    copies: WorkingCopies = WorkingCopies()
    descriptors: ShapeDescriptors = ShapeDescriptors()
    rarity: QueryCodebook = QueryCodebook()
    regions: QuerySearch = QuerySearch()
    savings: PieceCost = PieceCost()


class CompareVideosSettings(ActionSettings):
    """Measure how well the action in the first video can be composed from the others."""

    task: ClassVar[str] = "compare_videos"

    savings: Tries = Tries()
