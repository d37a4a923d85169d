"""The result of a task whose masks a click can correct."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..descriptors.stages import read_rgb
from ..images.corrections import CLICKED, PAINTED, Click, Correction, Outlines, pixel_checksum
from ..images.hints import BACKGROUND, OBJECT
from ..pipeline.corrections import ACCEPTED
from ..pipeline.inputs import HINTS
from ..runs.correctable import Correctable
from .clicks.closeup import ClickedMask, part_at
from .clicks.proposed import with_proposals
from .clicks.region import after_click, warm_up
from .proposals.embeddings import Embeddings

_latest_rgb = lru_cache(maxsize=1)(read_rgb)  # the next click is mostly on the same image


class Segmentation(Correctable):
    def review_order(self) -> list[int]:
        """The images that are not accepted yet, the most doubtful first.

        Those that have had a click come last, in the order of how much their clicks changed.
        """
        left = {
            index: correction
            for index, correction in enumerate(self.corrections)
            if not (correction and correction.is_accepted)
        }
        doubts = {index: _doubt(each) for index, each in left.items() if each and each.clicks}
        unseen = super().review_order() if len(doubts) < len(left) else []
        unseen = [index for index in unseen if index not in doubts]
        return unseen + sorted(doubts, key=lambda index: -doubts[index])

    def expect_click(self, index: int) -> None:
        """Do ahead of time what would slow the first click on this image. Any thread may."""
        warm_up()
        _latest_rgb(self.images[index])
        pixel_checksum(self.images[index])

    def _after_click(self, index: int, before: Outlines, click: Click) -> tuple[str, NDArray]:
        mask, correction = before.mask > 0, self.corrections[index]
        if mask[click.point] == click.is_inside:
            return "mask", mask
        owners = correction.owners() if correction else np.zeros(mask.shape, np.uint8)
        fixed = ((owners == PAINTED) & (mask != click.is_inside)) | self._hinted(index, click)
        if fixed[click.point]:  # the user has changed their mind about this stroke
            fixed &= ~part_at(fixed, click.point)

        width = self._object_width(before)
        if width and (number := before.labels[click.point]):
            return "labels", np.where((before.labels == number) & ~fixed, 0, before.labels)
        rgb = _latest_rgb(self.images[index])
        likelihood = None if width else self._click_likelihood(index)
        source = ClickedMask(
            rgb, mask, click, self._clicks(index), fixed, likelihood, width, owners == CLICKED
        )
        after = after_click(source)
        if embedded := self._embedding(index):
            after = with_proposals(source, after, *embedded)
        if width and click.is_inside:  # an object of its own, though it may touch others
            return "labels", np.where(after & ~mask, before.labels.max() + 1, before.labels)
        return "mask", after

    @property
    def _click_holds_all(self) -> bool:
        """The user has mended the worst error. What other images teach could bring a worse one."""
        return ACCEPTED in self.task.inputs and not self._is_field

    @property
    def _is_field(self) -> bool:
        return any(stage.name == "field" and self.values[stage] for stage in self.task.stages)

    def _hinted(self, index: int, click: Click) -> NDArray[np.bool_] | bool:
        """The pixels under hints of the other side than the click's."""
        strokes = self.values[HINTS][index] if HINTS in self.task.inputs else None
        return strokes is not None and strokes.labels == (BACKGROUND if click.is_inside else OBJECT)

    # What a task's result may say otherwise.

    def _clicks(self, index: int) -> tuple[Click, ...]:
        correction = self.corrections[index]
        return correction.clicks if correction else ()

    def _click_likelihood(self, index: int) -> NDArray | None:
        """What the collection says of each pixel, from 0 to 1."""
        return self.likelihood(index) if hasattr(self, "likelihood") else None

    def _embedding(self, index: int) -> tuple[Embeddings, int] | None:
        """With SAM 2: the run's embeddings, and this image's place among them."""
        return None

    def _object_width(self, before: Outlines) -> float | None:
        """The usual one in pixels, if there are many small objects and a click means just one."""
        if not self._is_field:
            return None
        areas = np.bincount(before.labels[before.labels > 0])
        return float(np.sqrt(np.median(areas[areas > 0]))) if areas.any() else None


@lru_cache(maxsize=4096)
def _doubt(correction: Correction) -> float:
    """Users click on the largest error. So if that was a small share of the mask, little is left.

    Each click counts against it, or one hopeless image would take them all.
    """
    (owners, mask, _), (point, is_inside) = correction.planes(), correction.clicks[-1]
    moved = (owners == CLICKED) & ((mask > 0) == is_inside)
    if not moved[point]:
        return 0.0
    part = part_at(moved, point)
    return np.count_nonzero(part) / np.count_nonzero(part | (mask > 0)) / len(correction.clicks)
