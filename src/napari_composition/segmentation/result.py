"""The result of a task whose masks a click can correct."""

import numpy as np
from numpy.typing import NDArray

from ..images.corrections import Click, Outlines
from ..runs.correctable import Correctable


class Segmentation(Correctable):
    def _after_click(self, index: int, before: Outlines, click: Click) -> tuple[str, NDArray]:
        mask = before.mask > 0
        mask[click.point] = np.bool_(click.is_inside)
        return "mask", mask
