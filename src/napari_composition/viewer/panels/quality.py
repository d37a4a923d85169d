"""One plain choice, from fast to best, which sets the descriptors and the proposals."""

from typing import NamedTuple

from qtpy.QtWidgets import QComboBox, QWidget

from ...common.threads import thread_count
from ..qt.parts import Note, column, ignore_wheel, labelled
from ..sources.frame import Frame
from .form import SettingsForm

_DESCRIPTORS, _PROPOSALS = "descriptors.kind", "proposals.kind"
_MEGABYTES = {"DINOv2": 88, "SAM 2": 156}  # of the default models


class Level(NamedTuple):
    title: str
    networks: tuple[str, ...]
    seconds: float  # an image, on one core of an ordinary CPU


class QualityChoice(QWidget):
    """It follows the form, so that a saved run or a change under Stages shows here too."""

    def __init__(self, form: SettingsForm, levels: tuple[Level, ...]) -> None:
        super().__init__()
        self._form, self._levels, self._count = form, levels, 0
        self.box, self.note = QComboBox(), Note()
        self.box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.box.setPlaceholderText("As set under Stages")
        for level in levels:
            self.box.addItem(f"{level.title}: {' and '.join(level.networks) or 'no download'}")
        ignore_wheel(self.box)
        column(labelled("Quality", self.box), self.note, parent=self).setSpacing(2)
        self.box.activated.connect(self.choose)
        form.changed.connect(self._follow)
        self._follow()

    def choose(self, number: int) -> None:
        networks, controls = self._levels[number].networks, self._form.controls
        if ("DINOv2" in networks) != ("DINOv2" in self._networks()):
            plain = self._form.kind().model_dump()["descriptors"]["kind"]
            controls[_DESCRIPTORS].value = "dinov2" if "DINOv2" in networks else plain
        controls[_PROPOSALS].value = "sam2" if "SAM 2" in networks else "none"
        self._follow()

    def expect(self, frame: Frame) -> None:
        """A run would work on all of these images"""
        self._count = len(frame.images)
        self._follow()

    def _networks(self) -> tuple[str, ...]:
        controls = self._form.controls
        has_dino = _DESCRIPTORS in controls and controls[_DESCRIPTORS].value == "dinov2"
        return ("DINOv2",) * has_dino + ("SAM 2",) * (controls[_PROPOSALS].value == "sam2")

    def _follow(self) -> None:
        networks, known = self._networks(), [level.networks for level in self._levels]
        number = known.index(networks) if networks in known else -1
        self.box.setCurrentIndex(number)
        size = sum(_MEGABYTES[name] for name in networks)
        download = f"Downloads {size} MB, once." if size else "Downloads nothing."
        start = ", and 10 s to start." if size else "."
        time = self._time(self._levels[number]) + start if number >= 0 else ""
        self.note.setText(f"{download} {time}")

    def _time(self, level: Level) -> str:
        if self._count < 2:
            return f"About {level.seconds:g} s an image"
        seconds = level.seconds * self._count / min(thread_count(), self._count)
        amount = f"{max(seconds, 1):.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
        return f"About {amount} for these {self._count} images"
