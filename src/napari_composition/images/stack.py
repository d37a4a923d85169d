"""An array, or a series in a file, whose images are read one at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axes import channels_last, lead_shape, plane_index
from .units import Placement


@dataclass(frozen=True, eq=False)
class Stack:
    """`read(number)` gives an image upright, as (H, W) or (H, W, C). `shape` is upright too."""

    shape: tuple[int, ...]
    axes: str
    read: Callable[[int], NDArray]
    placement: Placement = field(default_factory=Placement)
    spacing: float | None = None  # between planes along Z, in the placement's unit
    interval: float | None = None  # seconds between planes along T
    orientation: int = 1  # how the file stores it, as EXIF numbers that
    rate: Fraction | None = None  # frames a second, in a video file

    @classmethod
    def of(cls, array: Any, axes: str) -> "Stack":
        """From anything that has a shape and can be indexed like a NumPy array."""
        shape = tuple(array.shape)

        def read(number: int) -> NDArray:
            return channels_last(np.asarray(array[plane_index(shape, axes, number)]), axes)

        return cls(shape, axes, read)

    @property
    def count(self) -> int:
        return math.prod(lead_shape(self.shape, self.axes))
