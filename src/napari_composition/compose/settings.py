"""Settings of the stages that find and score shared regions."""

from typing import Literal, Self

from ..pipeline.settings import Settings, setting


class Rarity(Settings):
    words: int = setting(
        100, "Size of the codebook. What it describes badly counts as rare.", ge=2, le=1000
    )


class Regions(Settings):
    partners: int = setting(
        30, "Searches for each image, each in one other image. More are steadier.", ge=3, le=120
    )
    mirror: bool = setting(True, "Also find regions that are mirrored left to right.")
    samples: int = setting(
        40,
        "Random tries for each descriptor in each search. More find smaller regions.",
        advanced=True,
        ge=1,
        le=1000,
    )
    advice: float = setting(
        0.33,
        "Share of the searches that go where an image's best partners found matches.",
        advanced=True,
        ge=0,
        le=0.9,
    )

    @property
    def tries_turns(self) -> bool:
        return False

    def once_each(self, count: int) -> Self:
        """For comparing `count` items: where each can meet every other, it does so just once."""
        if self.partners < count:
            return self
        return self.model_copy(update={"partners": max(count - 1, 3), "advice": 0})


class TurningRegions(Regions):
    """For still images, whose descriptors can be turned."""

    turns: bool = setting(
        False, "Also find regions that are turned by quarters, as in things seen from above."
    )

    @property
    def tries_turns(self) -> bool:
        return self.turns


class Affinities(Settings):
    chance: Literal["codebook+own image", "codebook"] = setting(
        "codebook+own image",
        "What a match must beat: the codebook, or also the far parts of its own image. The "
        "second discounts backgrounds, which repeat within an image.",
    )
    robust: bool = setting(
        True,
        "Compare errors by their ratio, and favour large regions. Off is the paper's eq. 4.",
        advanced=True,
    )
