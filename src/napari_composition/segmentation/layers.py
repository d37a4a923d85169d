"""Layers that several of the tasks with masks show."""

from collections.abc import Callable

from numpy.typing import NDArray
from scipy.special import expit

from ..pipeline.views import HEAT, MASK_COLOURS, Planes


def mask_layer(mask: Callable[[int], NDArray]) -> Planes:
    style = {"colormap": MASK_COLOURS, "opacity": 0.5}
    tip = "The result: the object is coloured. You can correct it with napari's brush."
    return Planes("masks", "labels", mask, style, visible=True, tip=tip, role="mask")


def candidates_layer(labels: Callable[[int], NDArray]) -> Planes:
    tip = "The segments that SAM 2 proposes. Smaller ones are drawn over larger ones."
    return Planes("candidates", "labels", labels, tip=tip)


def rounds_layer(log_odds: Callable[[int, int], NDArray], steps: int) -> Planes:
    """`log_odds(index, step)` gives one image's picture after so many rounds."""

    def draw(index: int) -> NDArray:
        return expit([log_odds(index, step) for step in range(steps)])

    tip = "Bright where the object is likely. The round slider steps through the voting."
    return Planes("consensus", "image", draw, HEAT, steps=steps, tip=tip)
