"""A page whose result is a restored picture: it is previewed, and shown like its input."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar, cast
from weakref import WeakSet

import numpy as np
from napari.layers import Image
from qtpy.QtWidgets import QFileDialog

from ...common.errors import InputError
from ...optics.previews import Previewer
from ...pipeline.settings import TaskSettings
from ...pipeline.views import Planes
from ..panels.comparing import Comparing
from ..qt.parts import button
from ..sources.frame import Frame
from .page import TaskPage


class RestoringPage(TaskPage):
    opened = ("result",)
    advice = "Drag the Before slider to compare the result with the input."
    more_notes = "{} more changed little or not at all."
    is_local: ClassVar[bool] = True  # see `Previewer`
    comparing: Any = None

    def add_controls(self) -> None:
        self._styled: WeakSet[Image] = WeakSet()
        self.session.finished.connect(self._match_input)
        previewer = Previewer(self.task, is_local=self.is_local)
        self.comparing = Comparing(
            self, previewer, lambda: (self.preview_settings(), self._inputs_reader())
        )
        self.tools.addWidget(self.comparing)
        tip = "Save the picture on view as a JPEG, at the quality under Saving."
        self.jpeg_button = button("JPEG…", tip, self._ask_where_to_save)
        cast(Any, self.exports.layout()).insertWidget(1, self.jpeg_button)
        self.jpeg_button.setEnabled(False)
        for signal in (self.session.finished, self.session.reopened):
            signal.connect(lambda: self.jpeg_button.setEnabled(self.session.result is not None))

    def preview_settings(self) -> TaskSettings:
        return self.form.read()

    @property
    def is_busy(self) -> bool:
        return super().is_busy or bool(self.comparing and self.comparing.is_busy)

    def run(self, *, reread: bool = True) -> None:
        self.comparing.end_preview()
        super().run(reread=reread)

    def rerun_soon(self) -> None:
        if not (self.comparing and self.comparing.preview_soon()):
            super().rerun_soon()

    def run_on_mark(self) -> None:
        if not self.comparing.preview_soon():
            super().run_on_mark()

    def cancel(self) -> None:
        self.comparing.end_preview()
        super().cancel()

    def set_closed(self, is_closed: bool) -> None:
        super().set_closed(is_closed)
        if is_closed:
            self.comparing.curtain.setValue(0)

    def abandon(self) -> None:
        self.comparing.abandon()
        super().abandon()

    def save_jpeg(self, path: Path, *, overwrite: bool = False) -> None:
        """The picture on view, as the last run left it."""
        try:
            result, quality = self.result_on_view(), cast(Any, self.form.read()).saving.quality
        except InputError as error:
            self.status.complain(error)
            return
        index = cast(Frame, self.session.frame).on_view(self.viewer)
        self.session.background.submit(
            partial(cast(Any, result).save_jpeg, path, quality, index=index, overwrite=overwrite),
            lambda saved: self.status.say(f"Saved {saved} at quality {quality}."),
            self.status.complain,
        )

    def _ask_where_to_save(self) -> None:
        frame = cast(Frame, self.session.frame)
        name = f"{frame.images[frame.on_view(self.viewer)].stem}-{self.task.name}.jpg"
        if text := QFileDialog.getSaveFileName(self, "Save as JPEG", name, "JPEG (*.jpg *.jpeg)")[
            0
        ]:
            has_suffix = Path(text).suffix.lower() in (".jpg", ".jpeg")  # then the dialog has asked
            self.save_jpeg(Path(text if has_suffix else f"{text}.jpg"), overwrite=has_suffix)

    def _match_input(self) -> None:
        frame, writer = cast(Frame, self.session.frame), self.session.writer
        self.comparing.channels.write(cast(Any, self.session.result), frame)
        is_plain = not frame.needs_stack and not self.comparing.channels.like(frame)
        source = frame.sources[0] if is_plain else None
        for layer in writer.layers():
            if not (layer.metadata["is_result"] and isinstance(layer, Image)):
                continue
            if (
                isinstance(source, Image)
                and layer.dtype in (source.dtype, np.float32)
                and layer not in self._styled
            ):
                self._styled.add(layer)
                for name in ("contrast_limits_range", "contrast_limits", "gamma", "colormap"):
                    setattr(layer, name, getattr(source, name))
            if layer.dtype != np.uint8:  # whose range is always the whole one
                work = partial(_extremes, cast(Planes, writer.content(layer).view), frame)
                self.session.background.submit(work, partial(_widen, layer), self.status.complain)


def _extremes(view: Planes, frame: Frame) -> list[float]:
    pictures = map(view.draw, range(len(frame.images)))
    return [float(end(picture)) for picture in pictures for end in (np.nanmin, np.nanmax)]


def _widen(layer: Image, values: list[float]) -> None:
    """Sharpening gives peaks above the input's, which the contrast slider has to reach."""
    ends = [*layer.contrast_limits_range, *values]
    layer.contrast_limits_range = min(ends), max(ends)
