"""What was written into each layer, and whether the user has painted on it since."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.layers import Layer
from numpy.typing import NDArray

from ...images.item import Collection
from ...pipeline.views import Planes, View
from ..sources.frame import Frame
from .sparse import SparseStack


@dataclass
class Content:
    view: View
    frame: Frame
    token: Any  # the stage's value: while it is the same object, the layer is up to date
    is_blank: bool  # it is drawn only when it is shown
    background: (
        ref[Any] | None
    )  # the `Worker` that draws it then, for as long as its widget is open
    data: Any = None  # of a layer that may be painted on
    checksums: list[int] = field(default_factory=list)  # of each plane, if that is a plain array
    rounds: Any = None  # the whole data of a view with steps
    is_saved: bool = False  # from a saved run that does not say which of its masks are corrected
    run: Any = None  # the result that a layer with a role shows
    _keys: list[Hashable] = field(default_factory=list)  # of the images, after `let_go`

    def data_for(self, data: Any, is_visible: bool) -> Any:
        """A hidden layer holds only its last round, since napari shows no slider of one step."""
        self.rounds = data if getattr(self.view, "steps", None) else None
        return data if is_visible or self.rounds is None else data[-1:]

    def is_painted(self, data: Any) -> bool:
        """Whether the layer's present data is not what was written."""
        if self.data is None:
            return False
        if self.is_saved:
            return True
        if isinstance(self.data, SparseStack):
            return data is not self.data or bool(data.changed())
        return data.shape != self.data.shape or checksums(data) != self.checksums

    def painted_images(self, data: Any) -> list[int]:
        """Those whose part of the layer may differ from what was written."""
        count = len(self.frame.images)
        if self.data is None or data.shape != self.data.shape:
            return []
        if isinstance(self.data, SparseStack):
            return data.changed() if data is self.data else list(range(count))
        differs = np.not_equal(checksums(data), self.checksums).reshape(count, -1)
        return np.flatnonzero(differs.any(1)).tolist()

    def rewrite(self, data: Any, index: int, picture: NDArray) -> None:
        """Replace one image's part of the layer, which then counts as written."""
        place, self.data = self.frame.place(index), data
        plane = np.zeros(self.frame.size, data.dtype)
        plane[*map(slice, picture.shape)] = picture
        if isinstance(data, SparseStack):
            data.settle(index, plane)
            return
        data[place] = plane
        if not self.checksums:  # the user has put an array in the place of a sparse stack
            self.checksums = checksums(data)
        own = checksums(plane)
        self.checksums[index * len(own) : (index + 1) * len(own)] = own

    def covered(self, images: Collection) -> bool:
        """Whether a layer that was set aside lies over these images."""
        return self._keys == _keys(images)

    def let_go(self) -> None:
        """A layer that is set aside must keep neither its run nor its input's pixels in memory."""
        self.run, self._keys = None, _keys(self.frame.images)
        self.frame = replace(self.frame, images=(), sources=())
        self.token, self.view = None, Planes(self.view.name, "labels", np.zeros, visible=True)


# Kept out of the layers' metadata, which napari copies and other plugins save.
CONTENTS: WeakKeyDictionary[Layer, Content] = WeakKeyDictionary()


def _keys(images: Collection) -> list[Hashable]:
    return [(item.key, item.shape) for item in images]


def checksums(data: NDArray) -> list[int]:
    planes = np.ascontiguousarray(data).reshape(-1, *data.shape[-2:])
    return [zlib.crc32(plane.data) for plane in planes]
