"""The result of a task whose masks a click can correct."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..descriptors.stages import read_rgb
from ..images.corrections import PAINTED, Click, Outlines
from ..runs.correctable import Correctable
from .clicks.closeup import ClickedMask, part_at
from .clicks.region import after_click

_latest_rgb = lru_cache(maxsize=1)(read_rgb)  # the next click is mostly on the same image


class Segmentation(Correctable):
    def _after_click(self, index: int, before: Outlines, click: Click) -> tuple[str, NDArray]:
        mask, correction = before.mask > 0, self.corrections[index]
        if mask[click.point] == click.is_inside:
            return "mask", mask
        fixed = None
        if correction and (painted := correction.owners() == PAINTED).any():
            fixed = painted & (mask != click.is_inside)
            if fixed[click.point]:
                fixed &= ~part_at(fixed, click.point)
        # An earlier click that the user has since overruled no longer counts.
        earlier = [each for each in self._clicks(index) if mask[each.point] == each.is_inside]
        earlier = [each for each in earlier if each.point != click.point]

        width = _usual_width(before.labels) if self._is_field else None
        if width and (number := before.labels[click.point]):
            own = before.labels == number
            return "labels", np.where(own if fixed is None else own & ~fixed, 0, before.labels)
        likelihood = None if width else self._click_likelihood(index)
        rgb = _latest_rgb(self.images[index])
        after = after_click(ClickedMask(rgb, mask, click, earlier, fixed, likelihood, width))
        if width and click.is_inside:  # an object of its own, though it may touch others
            return "labels", np.where(after & ~mask, before.labels.max() + 1, before.labels)
        return "mask", after

    # What a task's result may say otherwise.

    def _clicks(self, index: int) -> tuple[Click, ...]:
        correction = self.corrections[index]
        return correction.clicks if correction else ()

    def _click_likelihood(self, index: int) -> NDArray | None:
        """What the collection says of each pixel, from 0 to 1."""
        return self.likelihood(index) if hasattr(self, "likelihood") else None

    @property
    def _is_field(self) -> bool:
        """Whether the images hold many small objects, so that a click means just one."""
        return any(stage.name == "field" and self.values[stage] for stage in self.task.stages)


def _usual_width(labels: NDArray[np.int32]) -> float | None:
    areas = np.bincount(labels[labels > 0])
    return float(np.sqrt(np.median(areas[areas > 0]))) if areas.any() else None
