"""What the three methods' results and views have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.util import montage

from ..common.errors import InputError
from ..execution.job import Job
from ..execution.memory import at_once, listed
from ..formats.files import TIFF_SUFFIXES, read_metadata, write_image
from ..images.axes import in_axes
from ..images.pixels import resize, to_rgb8
from ..pipeline.views import Figure, Planes, View
from ..runs.result import Result
from ..runs.saving import file_stems

_KERNEL_CELL = 96
_KERNELS_SHOWN = 18
WORKING_BYTES = 60  # a pixel


class Restored(Result):
    """The result of a task whose last stage, "result", holds one picture for each image."""

    @cached_property
    def restored(self) -> list[NDArray]:
        """The result for each image, in that image's dtype and range."""
        pictures = self.values["result"]
        return listed(
            pictures, self.images, pictures[0].nbytes / prod(self.images[0].shape), "picture"
        )

    def picture(self, index: int) -> NDArray:
        """One of `restored`, without the memory that all of them take."""
        return vars(self).get("restored", self.values["result"])[index]

    @property
    def image(self) -> NDArray:
        """The result for the one image, or a stack of them if several of one size were given.

        For one array or file whose `axes` were given, it has those axes.
        """
        origin = self.images[0].origin
        if (
            self.values.get("axes")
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

    def write(self, folder: Path) -> None:
        stems = file_stems(self.images)
        count, most = len(stems), at_once(self.images, WORKING_BYTES)
        Job().map(lambda index: self.write_one(folder, index, stems[index]), count, at_once=most)

    def write_one(self, folder: Path, index: int, stem: str) -> None:
        item, pixels = self.images[index], self.picture(index)
        was_tiff = item.path is not None and item.path.suffix.lower() in TIFF_SUFFIXES
        fits_png = pixels.dtype in (np.uint8, np.uint16) and (item.is_rgb or pixels.ndim == 2)
        suffix = ".png" if fits_png and not was_tiff else ".tif"
        path = folder / "restored" / (stem + suffix)
        write_image(path, pixels, item, metadata=read_metadata(item, pixels))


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

    def write(self, folder: Path) -> None:
        super().write(folder)
        for stem, kernel in zip(file_stems(self.images), self.kernels, strict=True):
            write_image(folder / "kernels" / f"{stem}.tif", kernel)


def result_view(name: str, values: Mapping[str, Any]) -> View:
    """The restored pictures, over their inputs."""
    pictures = values["result"]
    zoom = len(pictures[0]) // values["images"][0].shape[0]
    is_uniform = all(item.is_rgb for item in values["images"]) and all(
        picture.shape[2:] in ((), (3,), (4,)) and picture.dtype == pictures[0].dtype
        for picture in pictures
    )
    if is_uniform:
        style = {"rgb": any(picture.ndim == 3 for picture in pictures)}
        return Planes(name, "image", pictures.__getitem__, style, visible=True, zoom=zoom)

    def composite(index: int) -> NDArray:
        """One layer holds neither unrelated channels nor several dtypes."""
        return to_rgb8(pictures[index], is_rgb=values["images"][index].is_rgb)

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
