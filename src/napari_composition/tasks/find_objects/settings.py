"""The settings of Find objects."""

from typing import ClassVar, Literal

from ...images.series import Series
from ...pipeline.corrections import ACCEPTED, CORRECTIONS, NUMBERED
from ...pipeline.model import MODEL
from ...pipeline.settings import Settings, TaskSettings, setting
from ...segmentation.settings import Proposals
from .inputs import (
    CHANNEL_FILES,
    EXAMPLES,
    MARKED,
    NEGATIVES,
    REGION,
    SERIES,
    SPACING,
    SPACINGS,
    Micrographs,
)


class ChannelChoice(Settings):
    use: str = setting(
        "",
        "The channels to find objects in, by name or number, with commas between them. "
        "Empty chooses among all that hold more than noise. Every channel is measured.",
    )


class ObjectSize(Settings):
    diameter: float = setting(
        0.0,
        "The objects' usual width, in the image's unit of length, or in pixels if it has none. "
        "0 finds it.",
        ge=0,
    )
    polarity: Literal["auto", "bright", "dark"] = setting(
        "auto", "Whether the objects are brighter or darker than what is around them."
    )
    together: bool = setting(
        True,
        "Let the whole collection vote. Off, each image chooses its size, polarity and channel.",
        advanced=True,
    )


class Likeness(Settings):
    recurrence: bool = setting(
        True, "Prefer candidates that are like the other objects. Off, only contours count."
    )


class PixelVotes(Settings):
    vote: bool = setting(
        True, "Let the surest objects and the examples vote on every pixel, and mend the soup."
    )


class TileSize(Settings):
    megapixels: float = setting(
        0.0,
        "The size of a tile. 0 chooses it, and uses tiles only for images of over 25 megapixels. "
        "Smaller tiles need less memory, and more time.",
        ge=0,
        advanced=True,
    )


class Selection(Settings):
    keep: str = setting(
        "",
        "Conditions on the table's columns that an object must meet, with commas between them, "
        "such as: area > 50, border = 0",
    )


class Linking(Settings):
    link: Literal["auto", "on", "off"] = setting(
        "auto",
        "Whether the images are a time-lapse, in which each object keeps its number. "
        "auto links those along an axis T.",
    )
    longest_step: float = setting(
        0.0,
        "How far an object may move between frames, in the unit of the diameter. 0 finds it.",
        ge=0,
    )
    longest_gap: int = setting(2, "For how many frames an object may be missing.", ge=0, le=20)
    divisions: bool = setting(True, "Where one object becomes two, they are its daughters.")

    def takes(self, series: Series) -> bool:
        return self.link == "on" or (self.link == "auto" and series.is_stated)


class FindObjectsSettings(TaskSettings):
    """Count and measure cells, nuclei or particles."""

    task: ClassVar[str] = "find_objects"
    inputs: ClassVar = (
        CHANNEL_FILES, SPACING, Micrographs(), SPACINGS, EXAMPLES, NEGATIVES, CORRECTIONS, ACCEPTED,
        MODEL, SERIES, NUMBERED, MARKED, REGION,
    )  # fmt: skip
    shortcuts: ClassVar = {
        "channels": "channels.use",
        "diameter": "size.diameter",
        "polarity": "size.polarity",
        "keep": "objects.keep",
        "track": "tracks.link",
    }

    channels: ChannelChoice = ChannelChoice()
    size: ObjectSize = ObjectSize()
    proposals: Proposals = Proposals()
    affinities: Likeness = Likeness()
    consensus: PixelVotes = PixelVotes()
    tiles: TileSize = TileSize()
    objects: Selection = Selection()
    tracks: Linking = Linking()
