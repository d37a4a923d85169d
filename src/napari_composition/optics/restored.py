"""What the three methods' results and views have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray
from skimage.util import montage

from ..common.errors import InputError
from ..execution.memory import listed
from ..images.axes import in_axes
from ..images.pixels import resize, to_rgb8
from ..pipeline.inputs import AXES, IMAGES
from ..pipeline.outputs import ImageFiles
from ..pipeline.values import Key, Values
from ..pipeline.views import Figure, Planes, View
from ..runs.result import Result

_KERNEL_CELL = 96
_KERNELS_SHOWN = 18
WORKING_BYTES = 60  # a pixel
PICTURES: Key[Sequence[NDArray]] = Key("result")  # the last stage of each task


class Restored(Result):
    """The result of a task whose last stage, "result", holds one picture for each image."""

    @cached_property
    def restored(self) -> list[NDArray]:
        """The result for each image, in that image's dtype and range."""
        pictures = self.values[PICTURES]
        return listed(
            pictures, self.images, pictures[0].nbytes / prod(self.images[0].shape), "picture"
        )

    def picture(self, index: int) -> NDArray:
        """One of `restored`, without the memory that all of them take."""
        return vars(self).get("restored", self.values[PICTURES])[index]

    @property
    def image(self) -> NDArray:
        """The result for the one image, or a stack of them if several of one size were given.

        For one array or file whose `axes` were given, it has those axes.
        """
        origin = self.images[0].origin
        if (
            self.values.get(AXES)
            and origin.count == len(self.images) == self.images[-1].origin.index + 1
        ):
            return in_axes(self.restored, origin.shape, origin.axes)
        return self._one_or_stack(self.restored, "restored")

    def _one_or_stack(self, values: Sequence[NDArray], plural: str) -> NDArray:
        if len(values) == 1:
            return values[0]
        if len({value.shape for value in values}) > 1:
            raise InputError(f"These {len(values)} results differ in size. Use .{plural}.")
        return np.stack(values)


class RestoredWithKernel(Restored):
    """A result that also has a blur kernel for each image."""

    @property
    @abstractmethod
    def kernels(self) -> list[NDArray]:
        """The convolution kernel of each image. Each sums to 1."""

    @property
    def kernel(self) -> NDArray:
        """The kernel of the one image, or a stack of kernels, padded to one size."""
        side = max(len(kernel) for kernel in self.kernels)
        padded = [np.pad(kernel, (side - len(kernel)) // 2) for kernel in self.kernels]
        return self._one_or_stack(padded, "kernels")


def restored_files(layer: str) -> ImageFiles:
    return ImageFiles("restored", Restored.picture, layer=layer, is_photograph=True)


KERNEL_FILES = ImageFiles("kernels", lambda result, at: result.kernels[at], lies_over_image=False)


def result_view(name: str, values: Values) -> View:
    """The restored pictures, over their inputs."""
    pictures = values[PICTURES]
    zoom = len(pictures[0]) // values[IMAGES][0].shape[0]
    is_uniform = all(item.is_rgb for item in values[IMAGES]) and all(
        picture.shape[2:] in ((), (3,), (4,)) and picture.dtype == pictures[0].dtype
        for picture in pictures
    )
    if is_uniform:
        style = {"rgb": any(picture.ndim == 3 for picture in pictures)}
        return Planes(name, "image", pictures.__getitem__, style, visible=True, zoom=zoom)

    def composite(index: int) -> NDArray:
        """One layer holds neither unrelated channels nor several dtypes."""
        return to_rgb8(pictures[index], is_rgb=values[IMAGES][index].is_rgb)

    return Planes(
        name, "image", composite, {"rgb": True}, visible=True, zoom=zoom, is_composite=True
    )


def kernel_sheet(name: str, kernels: Sequence[NDArray]) -> View:
    """The first kernels in rows of three, each at full size and brightness."""

    def cell(kernel: NDArray) -> NDArray:
        side = max(kernel.shape) + 2
        square = np.pad(kernel / kernel.max(), [((side - n) // 2,) * 2 for n in kernel.shape])
        return resize(square, (_KERNEL_CELL, _KERNEL_CELL), nearest=True)

    def draw() -> NDArray:
        cells = np.stack([cell(kernel) for kernel in kernels[:_KERNELS_SHOWN]])
        layout = (-(-len(cells) // 3), min(3, len(cells)))
        return montage(cells, fill=0, grid_shape=layout, padding_width=2)

    return Figure(name, draw, {"colormap": "inferno", "contrast_limits": (0, 1)}, visible=True)
