"""Takes an image of any dtype and range to floats near 0 to 1, and back again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.item import Item
from .patches import Floats
from .tone import light_of

_SAMPLE_PIXELS = 250_000
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Intensities:
    """An image's channels (H, W, C), and the values that its format calls black and white."""

    pixels: NDArray
    channels: NDArray  # without alpha
    is_rgb: bool
    black: float
    white: float
    hidden: NDArray[np.bool_] | None = None  # where `channels` are made up; see `without_overlays`

    @classmethod
    def read(cls, item: Item) -> "Intensities":
        pixels = item.read()
        if pixels.dtype == bool:
            raise InputError(f"{item.name} is a mask of True and False, not intensities.")
        channels = np.atleast_3d(pixels)
        is_rgb = item.is_rgb and channels.shape[2] in (3, 4)
        channels = channels[..., :3] if is_rgb else channels
        black, white = min(0.0, float(channels.min())), float(channels.max())
        # A 12-bit camera's white is 4095, whatever it is stored in.
        full = 2 ** max(8, int(max(white, 0)).bit_length()) - 1
        if pixels.dtype.kind != "f":
            white = float(min(full, np.iinfo(pixels.dtype).max))
        elif 1 < white < 2**16 and (np.rint(some := channels[::4, ::4]) == some).all():
            white = float(min(full, float(np.finfo(pixels.dtype).max)))
        elif white > 1e-3 or white == black:
            white = max(white, 1.0)
        return cls(pixels, channels, is_rgb, black, white)

    def scaled(self, values: NDArray, low: float | NDArray, span: float | NDArray) -> Floats:
        """`(values - low) / span`, without losing the precision of wide types on the way."""
        wide = np.result_type(values.dtype, np.float32)
        return ((values.astype(wide) - np.asarray(low, wide)) / np.asarray(span, wide)).astype(
            np.float32, copy=False
        )

    def unit(self, values: NDArray) -> Floats:
        """With black at 0 and white at 1."""
        return self.scaled(values, self.black, self.white - self.black)

    def contrast(self, *, from_black: bool = False) -> tuple[NDArray, NDArray]:
        """For each channel, the darkest value in use and the distance to the brightest.

        Red, green and blue share theirs. A few hot pixels do not count.
        """
        step = 1 + int(np.sqrt(self.channels[..., 0].size / _SAMPLE_PIXELS))
        sample = self.channels[::step, ::step].astype(np.float64)
        low, high = np.quantile(sample, [0.0005, 0.9995], axis=None if self.is_rgb else (0, 1))
        low = np.full_like(low, self.black) if from_black else low
        span = np.where(high > low, high - low, self.white - self.black)
        count = self.channels.shape[2]
        return np.broadcast_to(low, count), np.broadcast_to(span, count)

    def grey(
        self, window: tuple[slice, slice] = np.s_[:, :], *, is_curved: bool = False
    ) -> tuple[Floats, float]:
        """One channel at full contrast, and the value at which it is clipped.

        If the image `is_curved` by a camera's tone curve, both are given as light.
        """
        low, span = self.contrast(from_black=is_curved)
        linear = light_of if is_curved else np.asarray
        weights = LUMA if self.is_rgb else np.full(len(low), 1 / len(low), np.float32)
        grey = sum(
            weight * linear(self.scaled(self.channels[(*window, index)], low[index], span[index]))
            for index, weight in enumerate(weights)
        )
        return np.asarray(grey), float(weights @ linear((self.ceiling - low) / span))

    @property
    def ceiling(self) -> float:
        """Values from here up may have been clipped. JPEG leaves them a little below white."""
        return self.white - 0.006 * (self.white - self.black)

    @property
    def top(self) -> float:
        """The most that the dtype holds. Restoring gathers light, so it may well exceed white."""
        dtype = self.pixels.dtype
        if dtype.kind == "f":
            return float(np.finfo(dtype).max)
        # The largest 64-bit integers round up to floats that no longer fit.
        most = float(np.iinfo(dtype).max)
        return most if most < 2**53 else float(np.nextafter(most, 0))

    def put_back(self, restored: NDArray) -> NDArray:
        """The result, of any whole multiple of the size, with its hidden pixels as they were."""
        if self.hidden is not None:
            factor = len(restored) // len(self.hidden)
            for row, column in np.ndindex(factor, factor):
                own = np.atleast_3d(restored[row::factor, column::factor])
                np.copyto(own, np.atleast_3d(self.pixels), where=self.hidden[..., None])
        return restored

    def stored(self, values: NDArray) -> NDArray:
        """Values in the image's own units, as its dtype."""
        dtype = self.pixels.dtype
        wide = values.astype(np.result_type(values, dtype), copy=False)  # or the bounds would round
        held = np.clip(wide, self.black, self.top)
        return (held if dtype.kind == "f" else np.rint(held)).astype(dtype, copy=False)
