"""What the Denoise widget adds: a click shows a patch's likes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from napari.layers import Image

from ...images.pixels import resize, to_rgb8, value_ranges
from ...optics.likes import SIDE
from ...viewer.layers.channel_layers import as_shown
from ...viewer.panels.explain import Card, ExplainPanel
from ...viewer.running.spotlight import Spot
from ...viewer.widgets.page import TaskPage
from ...viewer.widgets.restoring import RestoringPage
from .result import Denoised
from .task import DENOISE

_AROUND, _ZOOM = 4, 4
_CARD = (SIDE + 2 * _AROUND) * _ZOOM
_INVITATION = "Click on the image to see the patches that were filtered together with that one."


class DenoisePage(RestoringPage):
    task = DENOISE
    more_notes = TaskPage.more_notes

    def add_controls(self) -> None:
        super().add_controls()
        self.explain = ExplainPanel(self, self._show_likes, _INVITATION, (2 * _CARD, _CARD))
        self.tabs.addTab(self.explain, "Explain")

    def _show_likes(self, result: Denoised, index: int, point: Any) -> tuple[str, list[Card]]:
        return show_likes(result, index, point, self.comparing.channels.like(self.session.frame))


def show_likes(
    result: Denoised, index: int, point: Any, channels: Sequence[Image] = ()
) -> tuple[str, list[Card]]:
    if not (likes := result.likes(point, index)):
        return "This image has no noise, so no patches were filtered.", []
    own = {like.image for like in likes}
    pairs = {at: (result.images[at].read(), result.picture(at)) for at in own}
    is_rgb = result.images[index].is_rgb
    ranges = value_ranges(pairs[index][1], is_rgb=is_rgb)
    cards: list[Card] = []
    draw = partial(to_rgb8, is_rgb=is_rgb, ranges=ranges)
    draw = partial(as_shown, layers=channels) if channels else draw
    for like in likes:
        spans = zip((like.row, like.column), result.images[index].shape, strict=True)
        around = np.ix_(
            *((at + np.arange(-_AROUND, SIDE + _AROUND)).clip(0, n - 1) for at, n in spans)
        )
        halves = [draw(each[around]) for each in pairs[like.image]]
        picture = resize(np.hstack(halves), (_CARD, 2 * _CARD), nearest=True)
        for left in (0, _CARD):
            start, stop = _AROUND * _ZOOM - 1, (_AROUND + SIDE) * _ZOOM
            cv2.rectangle(picture, (left + start, start), (left + stop, stop), (255, 213, 79))
        where = f"{like.image - index:+d} planes, " * (like.image != index)
        caption = f"{where}{like.alikeness:.0%} alike" if cards else "the patch itself"
        box = (slice(like.row, like.row + SIDE), slice(like.column, like.column + SIDE))
        cards.append((picture, caption, Spot(like.image, box)))
    text = (
        f"The patch and its {len(likes) - 1} likes, each before and after. Click one to go there."
    )
    return text, cards
