"""What the results of dehazing, deblurring and upscaling have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..execution.memory import listed
from ..images.axes import in_axes
from ..pipeline.inputs import AXES
from ..pipeline.outputs import ImageFiles
from ..pipeline.values import Key
from ..runs.result import Result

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
