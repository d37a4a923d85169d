"""What a run has learnt of its objects, and how that is brought to bear on one new image."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...common.errors import InputError
from ...images.item import Item
from ...images.units import converted
from ...pipeline.model import Model
from .engine.affinities import Likes
from .engine.sizing import LOG_RADII, ExampleSizes, SizeVotes, Sizing, decide
from .engine.voters import Voters
from .packing import unpacked


@dataclass(frozen=True)
class Learnt:
    """`votes` and `hints` are those of a bounded sample of the run's images."""

    channels: list[tuple[str, ...]]  # each set of names that the objects were looked for in
    pixel: float  # the finest side of the images' usual pixel
    unit: str
    votes: list[SizeVotes]
    hints: list[ExampleSizes | None]
    likes: Likes
    voters: Voters | None

    def channels_in(self, item: Item, chosen: list[int]) -> list[int]:
        """The run's channels in the run's order, if the image names them. Else those chosen."""
        own = {item.channels[at].casefold(): at for at in chosen}
        for names in sorted(self.channels, key=len, reverse=True):
            if all(name.casefold() in own and not name.isdecimal() for name in names):
                return [own[name.casefold()] for name in names]
        return chosen

    def sizing(
        self, item: Item, votes: SizeVotes, hint: ExampleSizes | None, **choices: Any
    ) -> Sizing:
        """What the image would get as one more of the run's. `choices` are those of `decide`."""
        own = min(map(abs, item.placement.scale))
        pixel = self._pixel_in(item.placement.stated_unit) or own
        shift = float(np.log(pixel / own))
        if choices["diameter"]:  # it is in the run's unit
            choices["diameter"] *= pixel / self.pixel
        surveys = [replace(each, votes=_moved(each.votes, shift)) for each in self.votes]
        hints = [
            each
            and replace(each, log_radii=each.log_radii + shift, clicks=_moved(each.clicks, shift))
            for each in self.hints
        ]
        return decide([*surveys, votes], [*hints, hint], **choices)[-1]

    def _pixel_in(self, unit: str) -> float | None:
        """None if only one of the two states its pixel size. They then count as equal."""
        if "pixel" in (unit, self.unit):
            return None
        return converted((self.pixel, self.unit), unit) or self.pixel


@lru_cache(maxsize=2)
def learnt_in(model: Model) -> Learnt:
    try:
        return unpacked(model.arrays)
    except (LookupError, TypeError, ValueError, AttributeError, ImportError):
        raise InputError(
            "The applied run's model is damaged, or from another version. Make that run again."
        ) from None


def _moved(votes: dict[int, NDArray], shift: float) -> dict[int, NDArray]:
    """For objects that span more pixels, by this much in the logarithm."""
    steps = shift / (LOG_RADII[1] - LOG_RADII[0])
    return {
        channel: ndimage.shift(own, (0,) * (own.ndim - 1) + (steps,), order=1) if steps else own
        for channel, own in votes.items()
    }
