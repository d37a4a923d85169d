"""What the three methods' results and views have in common."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.files import TIFF_SUFFIXES, write_image
from ..core.result import Result
from ..core.saving import file_stems
from ..core.views import Figure, Planes, View

Value = TypeVar("Value")
_KERNEL_CELL = 96
_KERNEL_ROWS = 12


class Restored(Result):
    """The result of a task whose last stage, "result", holds one picture for each image."""

    @property
    def restored(self) -> list[NDArray]:
        """The result for each image, in that image's dtype and range."""
        return self.values["result"]

    @property
    def image(self) -> NDArray:
        """The result for the one image, or a stack of them if several of one size were given."""
        return self._one_or_stack(self.restored, "restored")

    def _one_or_stack(self, values: Sequence[NDArray], plural: str) -> NDArray:
        if len(values) == 1:
            return values[0]
        if len({value.shape for value in values}) > 1:
            raise InputError(f"These {len(values)} results differ in size. Use .{plural}.")
        return np.stack(values)

    def write(self, folder: Path) -> None:
        for item, stem, pixels in zip(
            self.images, file_stems(self.images), self.restored, strict=True
        ):
            was_tiff = item.path is not None and item.path.suffix.lower() in TIFF_SUFFIXES
            fits_png = pixels.dtype in (np.uint8, np.uint16) and (item.is_rgb or pixels.ndim == 2)
            suffix = ".png" if fits_png and not was_tiff else ".tif"
            write_image(folder / "restored" / (stem + suffix), pixels)


class RestoredWithKernel(Restored):
    """A result whose stage "kernel" holds, for each image, something with a `.kernel`."""

    @property
    def kernels(self) -> list[NDArray]:
        """The convolution kernel of each image. Each sums to 1."""
        return [found.kernel for found in self.values["kernel"]]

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
    return Planes(name, "image", pictures.__getitem__, visible=True, zoom=zoom)


def kernel_sheet(name: str, rows: Callable[[], Sequence[Sequence[NDArray]]]) -> View:
    """Kernels side by side, each at full brightness: one row for each of the first images."""

    def draw() -> NDArray:
        shown = rows()[:_KERNEL_ROWS]
        sheet = np.zeros((len(shown), _KERNEL_CELL, max(map(len, shown)), _KERNEL_CELL), np.float32)
        for row, kernels in enumerate(shown):
            for column, kernel in enumerate(kernels):
                side = max(kernel.shape) + 2
                square = np.pad(
                    kernel / kernel.max(), [((side - n) // 2,) * 2 for n in kernel.shape]
                )
                cell = cv2.resize(
                    square, (_KERNEL_CELL,) * 2, interpolation=cv2.INTER_NEAREST_EXACT
                )
                sheet[row, :, column] = cell
        return sheet.reshape(len(shown) * _KERNEL_CELL, -1)

    return Figure(name, draw, {"colormap": "inferno", "contrast_limits": (0, 1)}, visible=True)
