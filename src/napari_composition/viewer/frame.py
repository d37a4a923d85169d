"""Where a collection lies in the viewer, so that every result lands on its image."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from numpy.typing import NDArray

from ..core.intake import Collection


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

    def plane(self) -> "Geometry":
        """That of the rows and columns alone."""
        return Geometry(
            self.scale[-2:],
            self.translate[-2:],
            _rows(np.array(self.rotate)[-2:, -2:]),
            self.shear[-1:],
            _rows(np.array(self.affine)[-3:, -3:]),
            self.units[-2:],
            self.axis_labels[-2:],
        )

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
    """The images as one array of shape `lead + size`, each in the top left corner of its plane."""

    images: Collection
    lead: tuple[int, ...]
    geometry: Geometry
    needs_stack: bool  # no layer of the user's shows the images like this
    sources: tuple[Layer, ...] = field(default=(), compare=False)  # the user's layers

    @classmethod
    def stacked(cls, images: Collection, layers: tuple[Layer, ...] = ()) -> "Frame":
        """A stack of the plugin's own, placed like the first of the layers that it came from."""
        geometry = Geometry.of(layers[0]).plane() if layers else Geometry()
        if len(images) == 1:
            return cls(images, (), geometry, True, layers)
        return cls(images, (len(images),), geometry.with_slider("image"), True, layers)

    @property
    def size(self) -> tuple[int, int]:
        height, width = np.max([item.shape for item in self.images], 0).tolist()
        return height, width

    def place(self, index: int) -> tuple[int, ...]:
        """An image's position on the leading axes."""
        return tuple(map(int, np.unravel_index(index, self.lead))) if self.lead else ()

    def crop(self, data: NDArray, index: int) -> NDArray:
        """One image's part of a layer's array, as a view."""
        height, width = self.images[index].shape
        return data[self.place(index)][:height, :width]

    def locate(self, world: tuple[float, ...]) -> tuple[int, tuple[float, float]]:
        """The nearest image to a position in the viewer, and the (row, column) in it."""
        ndim = len(self.lead) + 2
        position = np.linalg.solve(self._to_world(), (*(0,) * ndim, *world, 1)[-ndim - 1 :])
        place = tuple(np.rint(position[:-3]).astype(int))
        index = int(np.ravel_multi_index(place, self.lead, mode="clip")) if self.lead else 0
        return index, (position[-3], position[-2])

    def on_view(self, viewer: ViewerModel) -> int:
        return self.locate(viewer.dims.point)[0]

    def go_to(self, viewer: ViewerModel, index: int) -> None:
        if self.lead and viewer.dims.ndim >= len(self.lead) + 2:
            world = self._to_world() @ (*self.place(index), 0, 0, 1)
            viewer.dims.set_point(range(-len(self.lead) - 2, -2), world[:-3].tolist())

    def _to_world(self) -> NDArray:
        geometry, ndim = self.geometry, len(self.lead) + 2
        shear, own = np.eye(ndim), np.eye(ndim + 1)
        shear[np.triu_indices(ndim, 1)] = geometry.shear
        own[:-1, :-1] = geometry.rotate @ shear * geometry.scale
        own[:-1, -1] = geometry.translate
        return geometry.affine @ own


def _rows(matrix: NDArray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))


def _grown(matrix: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    return ((1.0,) + (0.0,) * len(matrix), *((0.0, *row) for row in matrix))
