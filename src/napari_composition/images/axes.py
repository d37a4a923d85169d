"""Which axes of an array are rows, columns and channels, and which ones count images.

Each axis has a letter: Y and X, S for RGB(A), C for other channels, T for time, Z for depth,
P for stage positions, and N for anything else that counts images. With `volumes`, Z lies within an
image and does not count.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError

Index = tuple[int | slice, ...]
Window = tuple[slice, ...]  # one for each spatial axis, or none for the whole image
IN_IMAGE = "YXCS"
RGB = ("red", "green", "blue")
MAX_GUESSED_CHANNELS = 8
LETTERS = (
    "T for time, Z for depth, P for positions, N for other images, C for channels, S for RGB, "
    "and Y and X"
)


def guess_axes(shape: tuple[int, ...], *, single: bool = False) -> str:
    """`single` says that the array is one image, so that a short first axis holds its channels."""
    long = [axis for axis, size in enumerate(shape) if size != 1]
    if len(long) < 2:
        long = list(range(len(shape)))[-2:]
    if len(long) < 2:
        raise InputError(f"An image needs rows and columns, but this array has shape {shape}.")
    letters = ["N"] * len(shape)
    if len(long) > 2 and shape[long[-1]] <= MAX_GUESSED_CHANNELS:
        last = long.pop()
        letters[last] = "S" if shape[last] in (3, 4) else "C"
    elif single and len(long) == 3 and shape[long[0]] <= MAX_GUESSED_CHANNELS:
        letters[long[0]] = "S" if shape[long[0]] == 3 else "C"
    letters[long[-2]], letters[long[-1]] = "Y", "X"
    return "".join(letters)


def own_letters(labels: Sequence[str], positions: str) -> str:
    """Ours for a reader's names of axes. The first that is among `positions` becomes P."""
    letters = [label if label in [*"TZ", *IN_IMAGE] else "N" for label in labels]
    for at in [at for at, label in enumerate(labels) if label in [*positions]][:1]:
        letters[at] = "P"
    return "".join(letters)


def spelled(axes: Any) -> str:
    """The user's axes in capitals, if they could be those of some array."""
    if not isinstance(axes, str):
        raise InputError(f"axes must be a string such as 'ZYX', not {type(axes).__name__}.")
    letters = axes.strip().upper().replace("Q", "N").replace("I", "N")  # tifffile's unknown axes
    if strange := [letter for letter in letters if letter not in "TZPN" + IN_IMAGE]:
        raise InputError(f"The axes {axes!r} hold {strange[0]!r}. Use {LETTERS}.")
    if twice := [letter for letter in "TZP" + IN_IMAGE if letters.count(letter) > 1]:
        raise InputError(f"The axes {axes!r} name {twice[0]} twice. Only N may repeat.")
    if not 0 <= letters.find("Y") < letters.find("X"):
        raise InputError(
            f"The axes {axes!r} need Y and then X. List them in the order of the array's shape, "
            "as in 'TZCYX'."
        )
    return letters


def fitted(axes: str, shape: tuple[int, ...], name: str) -> str:
    """The user's axes for an array of this shape. Those of length 1 may have been left out."""
    letters = spelled(axes)
    if len(letters) != len(shape):
        if len(letters) != sum(size != 1 for size in shape):
            raise InputError(
                f"The axes {letters} are {len(letters)}, but {name} has {len(shape)}: "
                f"its shape is {shape}."
            )
        given = iter(letters)
        letters = "".join("N" if size == 1 else next(given) for size in shape)
    if "S" in letters and (count := shape[letters.index("S")]) > 4:
        raise InputError(f"S stands for RGB or RGBA, but {name} has {count} there. Use C.")
    return letters


def axes_of(shape: tuple[int, ...], axes: str | None, name: str, *, single: bool = False) -> str:
    """The user's axes if there are any, else a guess."""
    return guess_axes(shape, single=single) if axes is None else fitted(axes, shape, name)


def axes_within(axes: str, shape: tuple[int, ...]) -> str | None:
    """The axes of a stack, for an array that may be such a stack, one image of it, or a sketch."""
    long = sum(size != 1 for size in shape)
    own = "".join(letter for letter in spelled(axes) if letter in IN_IMAGE)
    if len(axes) in (len(shape), long):
        return axes
    return own if len(own) == long else None


def axes_for(source: Any, axes: str | None) -> str | None:
    """For one of a call's two inputs, of which only the other may be a stack."""
    is_array = axes and hasattr(source, "ndim")
    return (axes_within(str(axes), source.shape) or axes) if is_array else axes


def lead_axes(axes: str, volumes: bool = False) -> str:
    """The letters of the axes that count images."""
    return "".join(letter for letter in axes if letter not in IN_IMAGE + "Z" * volumes)


def lead_shape(shape: tuple[int, ...], axes: str, volumes: bool = False) -> tuple[int, ...]:
    """The lengths of the axes that count images."""
    lead = lead_axes(axes, volumes)
    return tuple(size for size, letter in zip(shape, axes, strict=True) if letter in lead)


def image_shape(shape: tuple[int, ...], axes: str, volumes: bool = False) -> tuple[int, ...]:
    """([depth,] rows, columns). A single plane is no volume."""
    sizes = dict(zip(axes, shape, strict=True))
    return tuple(sizes[axis] for axis in ("ZYX" if volumes and sizes.get("Z", 1) > 1 else "YX"))


def channel_count(shape: tuple[int, ...], axes: str) -> int:
    return math.prod(size for size, letter in zip(shape, axes, strict=True) if letter in "CS")


def has_rgb(shape: tuple[int, ...], axes: str) -> bool:
    """Whether the images are grey or RGB(A), rather than unrelated channels."""
    return "C" not in axes or shape[axes.index("C")] == 1


def channel_names(shape: tuple[int, ...], axes: str, stated: Sequence[Any] = ()) -> tuple[str, ...]:
    """Distinct names, without alpha. A channel that has none is called by its index."""
    count = channel_count(shape, axes)
    if count > 1 and has_rgb(shape, axes):
        return RGB
    given = stated if len(stated) == count else [None] * count
    names = [str(name or "").strip() or str(index) for index, name in enumerate(given)]
    return tuple(f"{name} {at}" if names.count(name) > 1 else name for at, name in enumerate(names))


def image_index(
    shape: tuple[int, ...], axes: str, number: int, window: Window = (), volumes: bool = False
) -> Index:
    """The index that picks one image, or a window of it, out of the array."""
    place = map(int, np.unravel_index(number, lead_shape(shape, axes, volumes)))
    within = dict.fromkeys(IN_IMAGE + "Z" * volumes, slice(None))
    within.update(zip("XYZ", window[::-1], strict=False))
    return tuple(within[letter] if letter in within else next(place) for letter in axes)


def channels_last(pixels: NDArray, axes: str, volumes: bool = False) -> NDArray:
    """What `image_index` picked out, as ([D,] H, W[, C]) in native byte order."""
    spatial = "Z" * volumes + "YX"
    kept, count = "".join(letter for letter in axes if letter in spatial + "CS"), len(spatial)
    is_grey_and_alpha = has_rgb(pixels.shape, kept)
    pixels = np.moveaxis(pixels, [kept.index(axis) for axis in spatial], range(count))
    pixels = pixels.reshape(*pixels.shape[:count], -1)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if pixels.shape[-1] == 2 and is_grey_and_alpha:
        return pixels[..., [0, 0, 0, 1]]
    return pixels[..., 0] if pixels.shape[-1] == 1 else pixels


def in_axes(planes: Sequence[NDArray], shape: tuple[int, ...], axes: str) -> NDArray:
    """Undoes `image_index` and `channels_last`. The planes may have more rows and columns."""
    sizes = [
        planes[0].shape["YX".index(at)] if at in "YX" else n
        for n, at in zip(shape, axes, strict=True)
    ]
    whole = np.empty(sizes, planes[0].dtype)
    kept = [letter for letter in axes if letter in IN_IMAGE]
    for number, plane in enumerate(planes):
        target = whole[image_index(shape, axes, number)]
        target = np.moveaxis(target, (kept.index("Y"), kept.index("X")), (0, 1))
        is_grey_and_alpha = plane.size == 2 * target.size
        target[...] = (plane[..., [0, 3]] if is_grey_and_alpha else plane).reshape(target.shape)
    return whole
