"""What the results of the restoration tasks have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from math import prod
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..common.checksums import checksum
from ..common.errors import InputError
from ..execution.memory import listed
from ..formats.files import read_metadata, write_image
from ..images.axes import in_axes
from ..pipeline.inputs import AXES
from ..pipeline.outputs import ImageFiles
from ..pipeline.values import Key
from ..runs.replacing import input_files
from ..runs.result import Result
from ..runs.saving import staging
from .jpegs import for_jpeg
from .settings import Saving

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

    def save_jpeg(
        self,
        path: str | PathLike[str],
        quality: int | None = None,
        *,
        index: int = 0,
        overwrite: bool = False,
    ) -> Path:
        """Save one result as a JPEG, with its input's colour profile and EXIF.

        `quality` is from 1 to 100, or else that of the setting `saving.quality`. No file is
        replaced unless `overwrite` is set, and an input never is.
        """
        path, item = Path(path).expanduser(), self.images[index]
        quality = _saving(self).quality if quality is None else quality
        if not (isinstance(quality, Integral) and 1 <= quality <= 100):
            raise InputError(f"quality must be a whole number from 1 to 100, not {quality!r}.")
        if path.suffix.lower() not in (".jpg", ".jpeg"):
            raise InputError(f"{path.name} must end in .jpg or .jpeg.")
        pixels = for_jpeg(self.picture(index), item)
        agreed = {path.name: checksum(path)} if overwrite and path.is_file() else {}
        inputs, metadata = input_files([self.images, self.protected]), read_metadata(item, pixels)
        with staging(path.parent, overwrite=overwrite, earlier=agreed, inputs=inputs) as scratch:
            write_image(scratch / path.name, pixels, item, metadata=metadata, quality=int(quality))
        return path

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


def _saving(result: Restored) -> Saving:
    return cast(Any, result.settings).saving


def _as_jpeg(result: Restored, index: int) -> NDArray | None:
    return for_jpeg(result.picture(index), result.images[index]) if _saving(result).jpeg else None


def restored_files(layer: str) -> ImageFiles:
    return ImageFiles("restored", Restored.picture, layer=layer, is_photograph=True)


JPEG_FILES = ImageFiles(
    "jpeg", _as_jpeg, ".jpg", is_photograph=True, quality=lambda result: _saving(result).quality
)
KERNEL_FILES = ImageFiles("kernels", lambda result, at: result.kernels[at], lies_over_image=False)
