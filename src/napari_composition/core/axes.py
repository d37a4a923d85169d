"""Which axes of an array are rows, columns and channels, and which ones count images."""

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

MAX_CHANNELS = 8


def guess_axes(shape: tuple[int, ...], *, single: bool = False) -> str:
    """One letter an axis: Y and X, S for RGB(A), C for other channels and N for anything else.

    `single` says that the array is one image, so that a short first axis holds its channels.
    """
    long = [axis for axis, size in enumerate(shape) if size != 1]
    if len(long) < 2:
        long = list(range(len(shape)))[-2:]
    if len(long) < 2:
        raise InputError(f"An image needs rows and columns, but this array has shape {shape}.")
    letters = ["N"] * len(shape)
    if len(long) > 2 and shape[long[-1]] <= MAX_CHANNELS:
        last = long.pop()
        letters[last] = "S" if shape[last] in (3, 4) else "C"
    elif single and len(long) == 3 and shape[long[0]] <= MAX_CHANNELS:
        letters[long[0]] = "S" if shape[long[0]] == 3 else "C"
    letters[long[-2]], letters[long[-1]] = "Y", "X"
    return "".join(letters)


def plane_indices(shape: tuple[int, ...], axes: str) -> list[tuple[int | slice, ...]]:
    """For each image in the array, the index that picks it out."""
    counts = [1 if letter in "YXCS" else size for size, letter in zip(shape, axes, strict=True)]
    return [
        tuple(
            slice(None) if letter in "YXCS" else at for at, letter in zip(place, axes, strict=True)
        )
        for place in np.ndindex(*counts)
    ]


def channels_last(plane: NDArray, axes: str) -> NDArray:
    """An image that `plane_indices` picked out, as (H, W) or (H, W, C)."""
    kept = [letter for letter in axes if letter in "YXCS"]
    plane = np.moveaxis(plane, (kept.index("Y"), kept.index("X")), (0, 1))
    plane = plane.reshape(*plane.shape[:2], -1)
    return plane[..., 0] if plane.shape[2] == 1 else plane
