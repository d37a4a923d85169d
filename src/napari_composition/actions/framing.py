"""Cuts the action out of a clip at a standard size, so that place and zoom drop out."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..compose.gain import bits_saved
from ..compose.regions import NearestNeighbourField
from ..descriptors.pyramid import Pyramid
from ..descriptors.space_time import AVI_LENGTH
from ..images.pixels import resize

_SIDE, _REACH = 10, 2.3  # in cells, and in standard deviations of the activity
_PLACE = 127  # a shift by half the window costs as much as a missing movement


def energy(grid: NDArray) -> NDArray[np.float32]:
    return np.square(grid[..., :AVI_LENGTH], dtype=np.float32).sum(-1)


def extent(pyramid: Pyramid, name: str) -> tuple[NDArray, NDArray]:
    """The (row, column) of the activity's centre and its standard deviations, in cells."""
    weights = energy(pyramid.grid()).sum(0, np.float64)
    if not weights.any():
        raise InputError(f"Nothing moves in {name}, so it shows no action.")
    places = np.indices(weights.shape).reshape(2, -1)
    centre = np.average(places, 1, weights.ravel())
    return centre, np.sqrt(np.average((places.T - centre) ** 2, 0, weights.ravel()) + 0.5)


@dataclass(frozen=True)
class Framed:
    """A window on the activity. Its vectors also hold their place, which keeps regions whole."""

    pyramid: Pyramid
    to_clip: NDArray[np.float64]  # from the window's cells to the clip's, as OpenCV's affine
    clip_shape: tuple[int, ...]

    @classmethod
    def of(cls, pyramid: Pyramid, name: str) -> "Framed":
        centre, spread = extent(pyramid, name)
        # Halfway to a square: a squeezed action stays alike, and a tall one unlike a wide one.
        half = _REACH * np.sqrt(spread * np.sqrt(spread.prod()))
        (down, across), (top, left) = 2 * half / (_SIDE - 1), centre - half
        to_clip = np.array([[across, 0, left], [0, down, top]])
        grid = pyramid.grid()[..., :AVI_LENGTH].astype(np.float32)
        window = _warp(np.moveaxis(grid, 3, 1), to_clip, (_SIDE, _SIDE), cv2.WARP_INVERSE_MAP)
        y, x = np.meshgrid(*[np.linspace(-_PLACE, _PLACE, _SIDE)] * 2, indexing="ij")
        # Mirroring may only reorder a vector, so the column is there with both signs.
        places = np.broadcast_to([y, 0.7 * x, -0.7 * x], (len(grid), 3, _SIDE, _SIDE))
        vectors = np.moveaxis(np.concatenate([window, places], 1), 1, 3)
        mirror = np.r_[: AVI_LENGTH + 1, AVI_LENGTH + 2, AVI_LENGTH + 1]
        return cls(Pyramid.of([vectors], mirror), to_clip, grid.shape[1:3])

    def bits(self, field: NearestNeighbourField) -> NDArray[np.float32]:
        """(T, H, W): the bits that a partner saves in each cell, against expecting stillness."""
        own = energy(self.pyramid.grid())
        return bits_saved(own, field.errors.reshape(own.shape), AVI_LENGTH).clip(0)

    def in_clip(self, cells: NDArray[np.float32]) -> NDArray[np.float32]:
        """A (T, H, W) grid of the window, put back where it came from."""
        return _warp(cells, self.to_clip, self.clip_shape, 0)


def _warp(planes: NDArray, affine: NDArray, shape: tuple[int, ...], flags: int) -> NDArray:
    warped = [
        cv2.warpAffine(plane, affine, shape[::-1], flags=cv2.INTER_LINEAR | flags)
        for plane in planes.reshape(-1, *planes.shape[-2:])
    ]
    return np.reshape(warped, (*planes.shape[:-2], *shape))


def rescaled(grid: NDArray, down: float, across: float) -> NDArray[np.float32]:
    """A (T, H, W, values) grid with its rows and columns stretched by these factors."""
    shape = np.maximum(np.rint(np.multiply(grid.shape[1:3], (down, across))), 2).astype(int)
    return np.array([resize(plane.astype(np.float32), tuple(shape)) for plane in grid])
