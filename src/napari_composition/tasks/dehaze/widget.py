"""What the Dehaze widget adds: a click that gives the airlight."""

from typing import ClassVar

import numpy as np

from ...optics.intensities import Intensities
from ...viewer.inputs.marker import Mark, MarkPicker
from ...viewer.sources.frame import Frame
from ...viewer.widgets.restoring import RestoringPage
from .settings import GIVEN_AIRLIGHT
from .task import DEHAZE

_PICK_RADIUS = 2


class AirlightPicker(MarkPicker):
    text, layer_name = "Pick the airlight", "picked airlight"
    tip = "Click where the haze is thickest, such as the sky just above the horizon."

    def value_of(self, mark: Mark, frame: Frame) -> list[float]:
        picture = Intensities.read(frame.images[mark.image])
        last = np.array(picture.pixels.shape[:2]) - 1
        centre = np.rint(mark.corners[0]).clip(0, last).astype(int)
        near = tuple(slice(max(0, at - _PICK_RADIUS), at + _PICK_RADIUS + 1) for at in centre)
        return np.median(picture.unit(picture.channels[near]), (0, 1)).tolist()


class DehazePage(RestoringPage):
    task = DEHAZE
    is_local = False
    own_pickers: ClassVar = {GIVEN_AIRLIGHT: AirlightPicker}
