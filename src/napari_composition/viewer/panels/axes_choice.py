"""Shows how the input's axes are read, where there is more than one way, and lets that change."""

import math
from itertools import permutations

from qtpy.QtWidgets import QWidget

from ...images.axes import MAX_GUESSED_CHANNELS, channel_count, has_rgb, lead_shape
from ...images.limits import MAX_CHANNELS, MIN_SIDE
from ..qt.choices import ChoiceBox
from ..qt.parts import labelled, set_tip
from ..sources.source import Source

_TIP = "T is time, Z depth, N any other series of images, C channels and S the colours of RGB."


class AxesChoice(QWidget):
    """`box.choice` is None for the guess."""

    def __init__(self) -> None:
        super().__init__()
        self.box = ChoiceBox(_TIP)
        self.setLayout(labelled("Axes", self.box))

    def offer(self, source: Source) -> None:
        names: dict[str | None, str] = {}
        chosen, each = source.axes, " each" * source.is_several
        if layout := source.layout():
            shape = tuple(size for size in layout[0] if size != 1)
            guess = "".join(axis for size, axis in zip(*layout, strict=True) if size != 1)
            if len(shape) > 2 and "Y" in guess and "X" in guess:
                others = [axes for axes in _readings(shape) if axes != guess]
                names = {None: f"{_described(shape, guess, source.volumes)}{each} (guessed)"}
                names |= {axes: _described(shape, axes, source.volumes) + each for axes in others}
                set_tip(self.box, f"The shape is {' x '.join(map(str, shape))}. {_TIP}")
        if chosen and chosen not in names:  # from the command line
            names |= {None: names.get(None, "As in the files"), chosen: chosen}
        self.box.offer(names, chosen)
        self.setVisible(len(names) > 1)


def _readings(shape: tuple[int, ...]) -> list[str]:
    endings = ["YX"] if shape[-1] >= MIN_SIDE else []
    endings += ["YXS"] * (shape[-1] in (3, 4)) + ["YXC"] * (shape[-1] <= MAX_GUESSED_CHANNELS)
    found = []
    for ending in endings:
        count = len(shape) - len(ending)
        letters = "TZ" + "C" * (ending == "YX")
        starts = ["".join(start) for start in permutations(letters, min(count, len(letters)))]
        found += [start.rjust(count, "N") + ending for start in starts]
    found += ["N" * (len(shape) - 3) + "SYX"] * (shape[-3] == 3 and "YX" in endings)
    return [axes for axes in found if channel_count(shape, axes) <= MAX_CHANNELS]


def _described(shape: tuple[int, ...], axes: str, volumes: bool) -> str:
    count, channels = math.prod(lead_shape(shape, axes, volumes)), channel_count(shape, axes)
    images = ("volume" if volumes and "Z" in axes else "image") + "s" * (count != 1)
    if not has_rgb(shape, axes):
        return f"{axes}: {count} {images} of {channels} channels"
    return f"{axes}: {count} {'RGB' if channels > 2 else 'grey'} {images}"
