"""An array, or a series in a file, whose images are read one at a time."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axes import (
    RGB,
    Window,
    channel_names,
    channels_last,
    has_rgb,
    image_index,
    image_shape,
    lead_shape,
)
from .orientation import upright
from .units import Placement


@dataclass(frozen=True, eq=False)
class Stack:
    """The fields are as stored. Its properties, and the images that it reads, are upright."""

    arrays: Sequence[Any]  # the levels of a pyramid, finest first, each indexed as in NumPy
    axes: str
    plane: Placement = field(default_factory=Placement)  # of its rows and columns
    spacing: float | None = None  # between planes along Z, in the placement's unit
    first_depth: float = 0.0  # where the first of those planes lies
    interval: float | None = None  # seconds between planes along T
    names: Sequence[str | None] = ()  # of its channels
    about: tuple[tuple[str, str], ...] = ()  # see `Origin`
    files: tuple[Path, ...] = ()  # all that it is read from, unless the bytes of one would do
    orientation: int = 1  # as EXIF numbers it
    rate: Fraction | None = None  # frames a second, in a video file
    convert: Callable[[NDArray], NDArray] = np.asarray  # from stored values to intensities
    reading: Callable[[], AbstractContextManager] = nullcontext  # names the file in errors
    volumes: bool = False  # whether Z, if it has one, is the depth of its images

    @classmethod
    def of(cls, array: Any, axes: str, volumes: bool = False) -> "Stack":
        """From a NumPy, Dask or Zarr array, or from napari's multiscale data."""
        return cls(list(array) if hasattr(array, "shapes") else [array], axes, volumes=volumes)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return self._upright_shape(self.arrays[0])

    @property
    def is_volume(self) -> bool:
        return len(image_shape(self.shape, self.axes, self.volumes)) == 3

    @property
    def is_rgb(self) -> bool:
        return has_rgb(self.shape, self.axes)

    @property
    def count(self) -> int:
        return math.prod(lead_shape(self.shape, self.axes, self.volumes))

    @property
    def levels(self) -> tuple[tuple[int, ...], ...]:
        """The shape of an image at each level."""
        places = [self.axes.index(axis) for axis in "Z" * self.is_volume + "YX"]
        shapes = map(self._upright_shape, self._pyramid)
        return tuple(tuple(shape[at] for at in places) for shape in shapes)

    @property
    def channels(self) -> tuple[str, ...]:
        return RGB if self.names == RGB else channel_names(self.shape, self.axes, self.names)

    @property
    def placement(self) -> Placement:
        """Voxels whose depth is not stated are taken to be as deep as they are wide."""
        scale, translate = self.plane.scale, self.plane.translate
        scale = scale[::-1] if self.orientation > 4 else scale
        if self.is_volume:
            scale, translate = (self.spacing or scale[-1], *scale), (self.first_depth, *translate)
        return Placement(scale, translate, self.plane.unit)

    def read(self, number: int, window: Window = (), level: int = 0) -> NDArray:
        """An image as ([D,] H, W[, C])."""
        array, is_volume, is_turned = self._pyramid[level], self.is_volume, self.orientation > 1
        index = image_index(array.shape, self.axes, number, () if is_turned else window, is_volume)
        with self.reading():
            pixels = self.convert(channels_last(np.asarray(array[index]), self.axes, is_volume))
        return upright(pixels, self.orientation, int(is_volume))[window] if is_turned else pixels

    @cached_property
    def _pyramid(self) -> list[Any]:
        """Without levels that have fewer images, as when planes are images and Z is reduced."""
        spatial = "Z" * self.is_volume + "YX"

        def others(array: Any) -> list[int]:
            return [
                n for n, axis in zip(array.shape, self.axes, strict=True) if axis not in spatial
            ]

        alike = [array for array in self.arrays if len(array.shape) == len(self.axes)]
        return [array for array in alike if others(array) == others(alike[0])]

    def _upright_shape(self, array: Any) -> tuple[int, ...]:
        shape, rows, columns = list(array.shape), self.axes.index("Y"), self.axes.index("X")
        if self.orientation > 4:
            shape[rows], shape[columns] = shape[columns], shape[rows]
        return tuple(shape)
