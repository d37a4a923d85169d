"""Buttons that choose video files as the images."""

from itertools import accumulate, pairwise
from pathlib import Path

from qtpy.QtWidgets import QFileDialog

from ...formats.files import TIFF_SUFFIXES
from ...formats.video_files import VIDEO_SUFFIXES
from ...pipeline.inputs import LENGTHS
from ...pipeline.values import Values
from ..qt.parts import button, row
from ..running.script import Argument, Arguments
from .picker import ImpliedPicker

# Some file dialogs mind the case of a suffix.
_PATTERNS = (f"*{each} *{each.upper()}" for each in sorted({*VIDEO_SUFFIXES, *TIFF_SUFFIXES}))
_VIDEO_FILES = f"Videos ({' '.join(_PATTERNS)})"


class VideoFilePicker(ImpliedPicker):
    def add_controls(self) -> None:
        self.button = button("Video file…", "Use a video file, read frame by frame.", self._ask)
        self.host.tools.addWidget(self.button)

    def _ask(self) -> None:
        if path := QFileDialog.getOpenFileName(self.button, "Choose a video", "", _VIDEO_FILES)[0]:
            self.host.picker.choose_paths([Path(path)])


class VideoListPicker(ImpliedPicker):
    """The videos lie in a row on one slider, in the order in which they were added."""

    def add_controls(self) -> None:
        self._paths: list[Path] = []
        tip = "Add files after those that you have added so far."
        self.button = button("Add video files…", tip, self._ask)
        clear = button("Start a new list", "Forget the added files.", self._paths.clear)
        self.host.tools.addLayout(row(self.button, clear))

    def arguments(self, inputs: Values) -> Arguments:
        spans = list(pairwise(accumulate(inputs[LENGTHS], initial=0)))
        code = f"videos = [frames[start:stop] for start, stop in {spans}]"
        return {"videos": Argument(f"frames = nc.read_images(images)\n{code}")}

    def _ask(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self.button, "Add videos", "", _VIDEO_FILES)[0]:
            self._paths.extend(map(Path, paths))
            self.host.picker.choose_paths(self._paths)
