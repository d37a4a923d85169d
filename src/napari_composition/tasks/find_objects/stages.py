"""The stages of Find objects. Each spreads one step of the engine over the images."""

from collections.abc import Callable
from typing import Any

from ...pipeline.corrections import ACCEPTED, CORRECTIONS, NUMBERED
from ...pipeline.inputs import IMAGES
from ...pipeline.model import MODEL
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Key, Values
from ...pipeline.views import View
from . import choosing, comparing, layers, proposals, sizes
from .inputs import EXAMPLES, MARKED, NEGATIVES, REGION, SERIES, SPACINGS
from .tiles import search_tiles

_LIKENESS: SettingsOf = SettingsOf("affinities")


def _showing(show: Callable[..., list[View]], *keys: Key | str) -> Callable[[Values], list[View]]:
    """A stage names itself by its text, since it does not exist yet."""
    own: list[Any] = [Key(key) if isinstance(key, str) else key for key in keys]
    return lambda values: show(*(values[key] for key in own))


CHANNELS = Stage(
    "channels", "Channels", sizes.survey, (IMAGES, SPACINGS, MODEL),
    _showing(layers.signal, IMAGES, "channels"), seeded=False,
)  # fmt: skip
# A further example seldom changes the size, and then the soup need not be made again.
SIZE = Stage(
    "size", "Size of the objects", sizes.size, (IMAGES, CHANNELS, EXAMPLES, ACCEPTED, MODEL),
    _showing(layers.size, IMAGES, "size"), 0.1, seeded=False, is_key=True,
)  # fmt: skip
SOUP = Stage(
    "soup", "Soup of candidates", comparing.make_soups, (IMAGES, CHANNELS, SIZE, MARKED),
    _showing(layers.soup, IMAGES, "soup"), seeded=False,
)  # fmt: skip
PROPOSALS = Stage(
    "proposals", "Proposals", proposals.propose, (IMAGES, CHANNELS, SOUP),
    _showing(proposals.show, SOUP, "proposals"), 0.5, seeded=False,
)  # fmt: skip
AFFINITIES = Stage(
    "affinities", "Affinities", comparing.compare,
    (SIZE, SOUP, EXAMPLES, NEGATIVES, ACCEPTED, MODEL),
    _showing(layers.affinities, IMAGES, SOUP, _LIKENESS, "affinities"), 0.4,
)  # fmt: skip
CONSENSUS = Stage(
    "consensus", "Consensus", comparing.vote, (SOUP, AFFINITIES, MODEL, PROPOSALS),
    _showing(layers.consensus, IMAGES, SOUP, _LIKENESS, AFFINITIES, "consensus"), 2,
)  # fmt: skip
TILES = Stage(
    "tiles", "Tiles", search_tiles,
    (IMAGES, CHANNELS, SIZE, SOUP, _LIKENESS, AFFINITIES, CONSENSUS, EXAMPLES, NEGATIVES, REGION),
    _showing(layers.region, IMAGES, REGION), 1.5,
)  # fmt: skip
OBJECTS = Stage(
    "objects", "Objects", choosing.choose,
    (
        IMAGES, CHANNELS, SIZE, SOUP, AFFINITIES, CONSENSUS, TILES, EXAMPLES, SettingsOf("tracks"),
        SERIES, NUMBERED,
    ),
    _showing(layers.objects, "objects"), 0.3,
)  # fmt: skip
# The objects' numbers are their tracks', so the stage before has done the linking.
TRACKS = Stage(
    "tracks", "Tracks", lambda _, __, found: found.lineages or None, (OBJECTS,),
    _showing(layers.tracks, IMAGES, OBJECTS, CORRECTIONS), 0,
)  # fmt: skip
