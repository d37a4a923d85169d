"""What the stages of dehazing, deblurring and upscaling have in common."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.util import montage

from ..execution.job import Job
from ..execution.memory import at_once
from ..execution.spool import SpooledList
from ..images.item import Collection
from ..images.pixels import resize, to_rgb8
from ..pipeline.inputs import IMAGES
from ..pipeline.values import Value, Values
from ..pipeline.views import Figure, Planes, View
from .restored import PICTURES

_KERNEL_CELL = 96
_KERNELS_SHOWN = 18
WORKING_BYTES = 60  # for each pixel of an image that is in work


def for_each_image(work: Callable[..., Value]) -> Callable[..., Sequence[Value]]:
    """A stage's function, from `work(job, settings, one image, its earlier values...)`."""

    def run(job: Job, settings: Any, images: Collection, *earlier: Sequence) -> Sequence[Value]:
        one = partial(work, job, settings)
        return SpooledList.spread(
            job, one, images, *earlier, at_once=at_once(images, WORKING_BYTES)
        )

    return run


def result_view(name: str, values: Values) -> View:
    """The restored pictures, over their inputs."""
    pictures = values[PICTURES]
    zoom = len(pictures[0]) // values[IMAGES][0].shape[0]
    is_uniform = all(item.is_rgb for item in values[IMAGES]) and all(
        picture.shape[2:] in ((), (3,), (4,)) and picture.dtype == pictures[0].dtype
        for picture in pictures
    )
    tip = "The result. Hide it to compare it with the input below."
    view = partial(Planes, name, "image", visible=True, zoom=zoom, tip=tip)
    if is_uniform:
        return view(pictures.__getitem__, {"rgb": any(picture.ndim == 3 for picture in pictures)})

    def composite(index: int) -> NDArray:
        """One layer holds neither unrelated channels nor several dtypes."""
        return to_rgb8(pictures[index], is_rgb=values[IMAGES][index].is_rgb)

    return view(composite, {"rgb": True}, is_composite=True)


def kernel_sheet(kernels: Sequence[NDArray], tip: str) -> View:
    """The first kernels in rows of three, each at full size and brightness."""

    def cell(kernel: NDArray) -> NDArray:
        side = max(kernel.shape) + 2
        square = np.pad(kernel / kernel.max(), [((side - n) // 2,) * 2 for n in kernel.shape])
        return resize(square, (_KERNEL_CELL, _KERNEL_CELL), nearest=True)

    def draw() -> NDArray:
        cells = np.stack([cell(kernel) for kernel in kernels[:_KERNELS_SHOWN]])
        layout = (-(-len(cells) // 3), min(3, len(cells)))
        return montage(cells, fill=0, grid_shape=layout, padding_width=2)

    style = {"colormap": "inferno", "contrast_limits": (0, 1)}
    return Figure("kernel", draw, style, visible=True, tip=tip)
