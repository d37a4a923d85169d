"""Where a collection lies in the viewer, so that every result lands on its image."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from numpy.typing import NDArray

from ...common.errors import InputError
from ...images.item import Collection, Item


@dataclass(frozen=True)
class Geometry:
    """A layer's transform, units and axis labels. The last two axes are rows and columns."""

    scale: tuple[float, ...] = (1.0, 1.0)
    translate: tuple[float, ...] = (0.0, 0.0)
    rotate: tuple[tuple[float, ...], ...] = ((1.0, 0.0), (0.0, 1.0))
    shear: tuple[float, ...] = (0.0,)
    affine: tuple[tuple[float, ...], ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    units: tuple[Any, ...] = ("pixel", "pixel")
    axis_labels: tuple[str, ...] = ("-2", "-1")

    @classmethod
    def of(cls, layer: Layer) -> "Geometry":
        return cls(
            tuple(layer.scale),
            tuple(layer.translate),
            _rows(layer.rotate),
            tuple(layer.shear),
            _rows(layer.affine.affine_matrix),
            tuple(layer.units),
            tuple(layer.axis_labels),
        )

    @classmethod
    def stated_by(cls, images: Collection) -> "Geometry":
        """That of one of these images, if they agree on it."""
        first, *others = {item.placement for item in images}
        geometry = cls().with_slider("z") if images[0].is_volume else cls()
        if others:
            return geometry
        units = (first.unit,) * len(first.scale)
        return replace(geometry, scale=first.scale, translate=first.translate, units=units)

    def plane(self, axes: Sequence[int] = (-2, -1)) -> "Geometry":
        """That of the rows and columns alone, or of the axes of a volume."""
        ndim = len(self.scale)
        own = [axis % ndim for axis in axes]
        pick = itemgetter(*own)
        shear = self.shear_matrix()[np.ix_(own, own)][np.triu_indices(len(own), 1)]
        return Geometry(
            pick(self.scale),
            pick(self.translate),
            _rows(np.array(self.rotate)[np.ix_(own, own)]),
            tuple(shear.tolist()),
            _rows(np.array(self.affine)[np.ix_([*own, ndim], [*own, ndim])]),
            pick(self.units),
            pick(self.axis_labels),
        )

    def shear_matrix(self) -> NDArray:
        shear = np.eye(ndim := len(self.scale))
        shear[np.triu_indices(ndim, 1)] = self.shear
        return shear

    def spanning(self, axis: int, count: int) -> "Geometry":
        """With one thick plane on that axis in place of `count`, so that it shows at them all."""
        scale, translate = list(self.scale), list(self.translate)
        translate[axis] += scale[axis] * (count - 1) / 2
        scale[axis] *= count
        return replace(self, scale=tuple(scale), translate=tuple(translate))

    def with_slider(self, label: str) -> "Geometry":
        """With one more axis in front, which counts pictures."""
        return Geometry(
            (1.0, *self.scale),
            (0.0, *self.translate),
            _grown(self.rotate),
            (0.0,) * len(self.scale) + self.shear,
            _grown(self.affine),
            ("pixel", *self.units),
            (label, *self.axis_labels),
        )

    def keywords(self, zoom: float = 1, corner: tuple[float, float] = (0, 0)) -> dict[str, Any]:
        """For a layer with `zoom` pixels to each of an image, which starts at `corner`."""
        scale, offset = np.array(self.scale), np.zeros(len(self.scale))
        offset[-2:] = np.add(corner, (1 / zoom - 1) / 2) * scale[-2:]
        scale[-2:] /= zoom
        return {
            "scale": scale,
            "translate": self.translate + np.array(self.rotate) @ offset,
            "rotate": np.array(self.rotate),
            "shear": np.array(self.shear),
            "affine": np.array(self.affine),
            "units": self.units,
            "axis_labels": self.axis_labels,
        }


@dataclass(frozen=True)
class Frame:
    """The images as one array of shape `lead + size`, each in the first corner of its part.

    `size` and the points in an image are ([depth,] rows, columns).
    """

    images: Collection
    lead: tuple[int, ...]
    geometry: Geometry
    needs_stack: bool  # no layer of the user's shows the images like this
    sources: tuple[Layer, ...] = field(default=(), compare=False)  # the user's layers
    colormaps: Mapping[Item, Any] = field(default_factory=dict, compare=False)  # of those layers

    @classmethod
    def stacked(
        cls, images: Collection, layers: tuple[Layer, ...] = (), geometry: Geometry | None = None
    ) -> "Frame":
        """A stack of the plugin's own, from those layers. `geometry` is that of one image."""
        if len({item.is_volume for item in images}) > 1:
            raise InputError("Some of the images are volumes, and others are flat. Run them apart.")
        geometry = geometry or Geometry.stated_by(images)
        if len(images) == 1:
            return cls(images, (), geometry, True, layers)
        return cls(images, (len(images),), geometry.with_slider("image"), True, layers)

    @cached_property
    def size(self) -> tuple[int, ...]:
        return tuple(np.max([item.shape for item in self.images], 0).tolist())

    @property
    def ndim(self) -> int:
        return len(self.lead) + len(self.size)

    @property
    def is_volume(self) -> bool:
        return self.images[0].is_volume

    @cached_property
    def is_tiled(self) -> bool:
        return any(item.is_tiled for item in self.images)

    @cached_property
    def is_large(self) -> bool:
        return any(item.is_large for item in self.images)

    def place(self, index: int) -> tuple[int, ...]:
        """An image's position on the leading axes."""
        return tuple(map(int, np.unravel_index(index, self.lead))) if self.lead else ()

    def crop(self, data: NDArray, index: int) -> NDArray:
        """One image's part of a layer's array, as a view."""
        return data[self.place(index)][*map(slice, self.images[index].shape)]

    def locate(self, world: tuple[float, ...]) -> tuple[int, tuple[float, ...]]:
        """The nearest image to a position in the viewer, and the point in it."""
        ndim, count = self.ndim, len(self.lead)
        position = np.linalg.solve(self._to_world(), (*(0,) * ndim, *world, 1)[-ndim - 1 :])
        place = tuple(np.rint(position[:count]).astype(int))
        index = int(np.ravel_multi_index(place, self.lead, mode="clip")) if self.lead else 0
        return index, tuple(position[count:-1])

    def world(self, index: int, points: Iterable[Sequence[float]]) -> NDArray:
        """Where points of an image lie in the viewer, a row for each."""
        return np.array([self._to_world() @ (*self.place(index), *at, 1) for at in points])[:, :-1]

    def corners(self, index: int) -> NDArray:
        """(n, 2): where an image's corners lie in the viewer's plane."""
        own = product(*((-0.5, side - 0.5) for side in self.images[index].shape))
        return self.world(index, own)[:, -2:]

    def on_view(self, viewer: ViewerModel) -> int:
        return self.locate(viewer.dims.point)[0]

    def go_to(self, viewer: ViewerModel, index: int, depth: int | None = None) -> None:
        """Without a `depth`, the slider of a volume's planes stays."""
        if viewer.dims.ndim >= self.ndim:
            (world,) = self.world(index, [(depth or 0, 0, 0)[-len(self.size) :]])
            for axis, size in enumerate(self.lead if depth is None else (*self.lead, self.size[0])):
                if size > 1:  # the channel on view stays
                    viewer.dims.set_point(axis - self.ndim, float(world[axis]))

    def _to_world(self) -> NDArray:
        geometry, ndim = self.geometry, self.ndim
        own = np.eye(ndim + 1)
        own[:-1, :-1] = geometry.rotate @ geometry.shear_matrix() * geometry.scale
        own[:-1, -1] = geometry.translate
        return geometry.affine @ own


def _rows(matrix: NDArray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))


def _grown(matrix: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    return ((1.0,) + (0.0,) * len(matrix), *((0.0, *row) for row in matrix))
