"""The result of upscaling."""

from numpy.typing import NDArray

from ...optics.restored import RestoredWithKernel
from . import lens
from .stages import KERNEL


class Upscaled(RestoredWithKernel):
    """`.image` and `.kernel`. The input is `convolve(image, kernel)[::factor, ::factor]`."""

    @property
    def kernels(self) -> list[NDArray]:
        factor = self.picture(0).shape[0] // self.images[0].shape[0]
        return [lens.gaussian(covariance, factor) for covariance in self.values[KERNEL]]
