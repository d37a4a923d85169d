"""The result of deblurring."""

from numpy.typing import NDArray

from ...optics.restored import RestoredWithKernel
from .stages import KERNEL


class Deblurred(RestoredWithKernel):
    """`.image` and `.kernel`. For several images, also the lists `.restored` and `.kernels`."""

    @property
    def notes(self) -> list[str]:
        return [blur.note for blur in self.values[KERNEL]]

    @property
    def tones(self) -> list[str]:
        """For each image, "camera" if a tone curve was allowed for, or else "linear"."""
        return ["camera" if blur.is_curved else "linear" for blur in self.values[KERNEL]]

    @property
    def kernels(self) -> list[NDArray]:
        return [blur.kernel for blur in self.values[KERNEL]]
