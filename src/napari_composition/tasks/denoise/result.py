"""The result of denoising."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...formats.tables import Columns, joined
from ...images.pixels import resize
from ...optics.denoising import likes_of
from ...optics.likes import SIDE
from ...optics.noise import Band, curves_of
from ...optics.restored import Restored
from .stages import NOISE, RESULT, SCENES, removed_from

_AROUND = 48  # pixels that are read round a patch
_FAINT = 0.008  # of the way from an image's least value to its median


class Like(NamedTuple):
    """A patch of 8 x 8 pixels, by its first corner. `alikeness` is 1 for the same patch."""

    image: int
    row: int
    column: int
    alikeness: float


class Denoised(Restored):
    """`.image`, and for each image its noise, what was removed and how well its patches recur."""

    def noise(self, values: NDArray | float, index: int = 0, channel: int = 0) -> NDArray:
        """The standard deviation of an image's noise at these values, in the image's own units."""
        if not 0 <= channel < (count := len(self.images[index].channels)):
            raise InputError(f"channel is {channel}, but the channels are 0 to {count - 1}.")
        curve = curves_of(self.values[NOISE][index]).get(channel)
        return curve.deviation(np.asarray(values)) if curve else np.zeros(np.shape(values))

    def removed(self, index: int = 0) -> NDArray:
        """An image less its result, as floats."""
        return removed_from(self.values, index)

    def recurrence(self, index: int = 0) -> NDArray:
        """At each pixel, from 0 to 1, how alike the likes of its patches are."""
        coarse = self.values[RESULT].recurrence[index] / np.float32(255)
        return resize(coarse, self.images[index].shape)

    def likes(self, point: tuple[float, float], index: int = 0) -> list[Like]:
        """The patch round a (row, column) and then its likes, the most alike first."""
        index = range(len(self.images))[index]
        scene, shape = self.values[SCENES][index], np.array(self.images[index].shape)
        pixel = np.array(self.images[index].pixel_at(point))
        if not (noise := self.values[NOISE][index]):
            return []
        corner = (pixel - SIDE // 2).clip(0, shape - SIDE)
        start = np.maximum(corner - _AROUND, 0)
        window = tuple(map(slice, start, corner + SIDE + _AROUND))
        clean = np.stack([np.atleast_3d(self.picture(at)[window]) for at in scene.images])
        band = max(noise, key=lambda band: _contrast(clean, band))
        own = (scene.images.index(index), *(corner - start))
        places, alikeness = likes_of(clean[..., band.channels], band, scene.others, own)
        return [
            Like(scene.images[plane], int(row + start[0]), int(column + start[1]), float(alike))
            for (plane, row, column), alike in zip(places, alikeness, strict=True)
        ]

    @property
    def notes(self) -> list[str]:
        return [" ".join(self._notes_on(index)) for index in range(len(self.images))]

    def _notes_on(self, index: int) -> Iterator[str]:
        name, curves = self.names[index], curves_of(self.values[NOISE][index]).values()
        if all(curve.typical < _FAINT * (curve.median - curve.ends[0]) for curve in curves):
            yield f"{name} shows next to no noise, so it changed little."
            yield "If its noise forms grains, set grain to smooth."
        elif self.values[RESULT].is_coarse[index]:
            yield f"{name} has so few counts that rounding brings noise back. Turn floats on."
        if count := self.values[RESULT].hot_pixels[index]:
            yield f"Hot or dead pixels that were replaced in {name}: {count:,}."

    def _noise_table(self) -> Columns:
        rows: list[Columns] = []
        for item, noise in zip(self.images, self.values[NOISE], strict=True):
            curves = curves_of(noise)
            for channel, name in enumerate(item.channels):
                curve = curves.get(channel)
                dark, bright = curve.deviation(np.array(curve.ends)) if curve else (0.0, 0.0)
                found = {"typical": curve.typical if curve else 0.0, "dark": dark, "bright": bright}
                noises = {f"noise_{key}": [float(value)] for key, value in found.items()}
                rows.append({"image": [item.name], "channel": [name], **noises})
        return joined(rows)


def _contrast(planes: NDArray, band: Band) -> float:
    """Against the noise."""
    return float(planes[..., band.channels[0]].std(dtype=float)) / band.curves[0].typical
