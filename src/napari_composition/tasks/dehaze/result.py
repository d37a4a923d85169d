"""The result of dehazing."""

from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...execution.memory import listed
from ...formats.tables import Columns, joined
from ...optics.intensities import Intensities
from ...optics.restored import Restored
from .stages import AIRLIGHT, TRANSMISSION


class Dehazed(Restored):
    """`.image`, `.airlight` and `.transmission`. For several images, also lists of each."""

    @property
    def airlights(self) -> list[NDArray]:
        return [found.colour for found in self.values[AIRLIGHT]]

    @property
    def airlight(self) -> NDArray:
        """The colour of the haze, from 0 to 1 in each channel. One row an image, if several."""
        return self._one_or_stack(self.airlights, "airlights")

    @property
    def transmissions(self) -> list[NDArray]:
        return listed(
            Lazy(self.transmission_of, len(self.images)), self.images, 4, "transmission_of"
        )

    def transmission_of(self, index: int) -> NDArray:
        """One of `transmissions`, without the memory that all of them take."""
        picture, haze = Intensities.read(self.images[index]), self.values[TRANSMISSION][index]
        return haze.transmission(picture.unit(picture.channels) * haze.scene.gain)

    @property
    def transmission(self) -> NDArray:
        """At each pixel, the share of the scene's light that came through the haze."""
        return self._one_or_stack(self.transmissions, "transmissions")

    @property
    def notes(self) -> list[str]:
        return [
            f"{name} shows little haze, so little was removed. Turn spare_clear off to remove more."
            if haze.amount < 0.5
            else ""
            for name, haze in zip(self.names, self.values[TRANSMISSION], strict=True)
        ]

    def _airlight_table(self) -> Columns:
        rows: list[Columns] = [
            {"image": [name]} | {f"channel_{at}": [value] for at, value in enumerate(colour)}
            for name, colour in zip(self.names, self.airlights, strict=True)
        ]
        return joined(rows)
