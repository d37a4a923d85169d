"""A quick preview of a restoration where the user is looking, and the input beside the result."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
from napari.layers import Image
from numpy.typing import NDArray
from qtpy.compat import isalive
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSlider, QWidget

from ...common.errors import InputError
from ...execution.job import Watcher
from ...formats.intake import by_windows
from ...images.item import Item
from ...images.pixels import to_rgb8, value_ranges
from ...optics.previews import Preview, Previewer
from ...pipeline.settings import TaskSettings
from ...pipeline.values import Values
from ..layers.channel_layers import STYLE, ChannelLayers, as_shown
from ..layers.inset import Inset, window_on_view
from ..qt.parts import button, ignore_wheel, row, set_tip, single_shot
from ..sources.frame import Frame
from ..sources.source import Source
from .host import Host

_SETTLE_MILLISECONDS, _CURTAIN_MILLISECONDS = 150, 20
_CURTAIN_PIXELS = 2000  # each way, at most
_SMALL = 0.4  # of the view's width: a narrower preview is hard to judge

Request = Callable[[], tuple[TaskSettings, Callable[[Frame], Values]]]


class Comparing(QWidget):
    """`request` gives the settings, and a function for any thread that gives the inputs."""

    def __init__(self, host: Host, previewer: Previewer, request: Request) -> None:
        super().__init__()
        self._host, self._previewer, self._request = host, previewer, request
        tip = "Try settings on the middle of the view, in about a second. Run does the whole image."
        self.preview_button = button("Preview", tip, self._toggle, checkable=True)
        self.curtain = QSlider(Qt.Orientation.Horizontal)
        self.curtain.setRange(0, 100)
        set_tip(self.curtain, "Draw the input over the result, from the left of the view.")
        ignore_wheel(self.curtain)
        row(self.preview_button, QLabel("Before"), self.curtain, parent=self).setStretch(2, 1)
        writer = host.session.writer
        self.channels = ChannelLayers(writer)
        self.preview = Inset(writer, "preview", "What these settings give here. Run does it all.")
        self.before = Inset(writer, "before", "The input, as far as the Before slider is drawn.")
        self._read: tuple[Source, Frame] | None = None  # while previewing
        self._shown: tuple[int, Preview] | None = None
        self._stop: threading.Event | None = None  # of the preview that is in work
        self._preview_timer = single_shot(self, self._start_preview)
        self._curtain_timer = single_shot(self, self._draw_curtain)
        self._drawing = 0  # curtains that are in work
        self.curtain.valueChanged.connect(self._curtain_soon)
        host.session.finished.connect(self._take_run)
        host.session.reopened.connect(self._curtain_soon)
        host.picker.changed.connect(self._start_over)
        camera = host.viewer.scene.camera.events
        for event in (camera.center, camera.zoom, host.viewer.dims.events.point):
            event.connect(self._follow)

    @property
    def is_busy(self) -> bool:
        is_waiting = self._preview_timer.isActive() or self._curtain_timer.isActive()
        return is_waiting or self._stop is not None or self._drawing > 0

    def preview_soon(self) -> bool:
        """Whether it is the preview that answers changes now, and not the whole run."""
        if is_on := self.preview_button.isChecked():
            self._preview_timer.start(_SETTLE_MILLISECONDS)
        return is_on

    def end_preview(self) -> None:
        was_on = self.preview_button.isChecked()
        self.abandon()
        if was_on:
            self.preview.hide()
        self._curtain_soon()

    def abandon(self) -> None:
        """Stop, and touch no layer."""
        self.preview_button.setChecked(False)
        self._preview_timer.stop()
        self._curtain_timer.stop()
        self._drop_work()
        self._read = self._shown = None

    def _toggle(self) -> None:
        host = self._host
        if not self.preview_button.isChecked():
            self.end_preview()
            self.preview.hide()
            host.rerun_soon()  # the result must not lag behind the settings
        elif (source := host.picker.source) is None:
            self.end_preview()
            host.status.say("Open some images first.")
        else:
            host.session.cancel()
            host.show_input(partial(self._take_input, source))

    def _take_input(self, source: Source, frame: Frame) -> None:
        self._read = (source, frame)
        self.preview_soon()

    def _take_run(self) -> None:
        if (result := self._host.session.result) is not None:
            start = partial(self._previewer.start_from, result.values, result.settings)
            self._host.session.worker.submit(start, lambda _: None, self._host.status.complain)
        self._curtain_soon()

    def _start_over(self) -> None:
        """Later, since napari may be in the middle of removing the input's layer."""
        if self._read and self._read[0] != self._host.picker.source:
            self.abandon()
            self._curtain_soon()

    def _follow(self) -> None:
        if isalive(self):
            self.preview_soon()
            self._curtain_soon()

    def _drop_work(self) -> None:
        if self._stop is not None:
            self._stop.set()
        self._stop = None

    def _start_preview(self) -> None:
        host = self._host
        self._drop_work()
        if self._read is None or not host.viewer.layers:
            return
        try:
            settings, prepare = self._request()
        except InputError as error:
            host.status.complain(error)
            return
        frame, stop = self._read[1], threading.Event()
        index, seen = window_on_view(host.session.writer, frame)
        self._stop, models = stop, self.channels.like(frame)
        if self._shown and self._shown[0] != index:
            self.preview.hide()

        def work() -> tuple[Preview, NDArray, dict] | None:
            if stop.is_set():
                return None
            found = self._previewer.draw(
                prepare(frame), settings, index, seen, Watcher(cancel=stop)
            )
            return found, *_displayed(found.picture, frame.images[index], models)

        def end(outcome: Any) -> None:
            if stop is not self._stop:
                return
            self._stop = None
            if isinstance(outcome, Exception):
                host.status.complain(outcome)
                return
            found, picture, style = outcome
            self._shown, (rows, columns) = (index, found), found.window
            zoom = picture.shape[1] / (columns.stop - columns.start)
            style |= self._style(frame, picture)
            self.preview.show(frame, picture, (rows.start, columns.start), zoom, style)
            _outline(self.preview.layer)
            size = f"{rows.stop - rows.start} x {columns.stop - columns.start} pixels"
            is_small = columns.stop - columns.start < _SMALL * (seen[1].stop - seen[1].start)
            advice = "Zoom in on the yellow frame to judge it. " * is_small
            host.status.say(f"A preview of {size}. {advice}Press Run to do it all.")
            self._curtain_soon()
            if found.is_coarse:
                self.preview_soon()

        host.status.say("Previewing…")
        host.session.worker.submit(work, end, end)

    def _curtain_soon(self) -> None:
        is_wanted = self.curtain.value() or any(at.is_shown for at in (self.before, self.preview))
        if is_wanted and not self._curtain_timer.isActive():
            self._curtain_timer.start(_CURTAIN_MILLISECONDS)

    def _draw_curtain(self) -> None:
        session, share = self._host.session, self.curtain.value() / 100
        if not self._read:
            self.preview.hide()
        frame = self._read[1] if self._read else session.frame
        if not (share and frame and (self._shown or self._result_layer() is not None)):
            self.before.hide()
            return
        if self._drawing:
            self._curtain_soon()
            return
        index, (rows, columns) = window_on_view(session.writer, frame)
        start, stop = columns.start, columns.stop
        if self._shown:  # the slider then spans the preview
            own = self._shown[1].window[1]
            start, stop = np.clip([own.start, own.stop], start, stop)
        window = (
            rows,
            slice(columns.start, max(round(start + share * (stop - start)), columns.start + 1)),
        )
        step = 1 + max(at.stop - at.start for at in (rows, columns)) // _CURTAIN_PIXELS
        models = self.channels.like(frame)

        def work() -> tuple[NDArray, dict]:
            pixels = by_windows(frame.images[index]).read(window=window)
            some = pixels[step // 2 :: step, step // 2 :: step]
            return _displayed(some, frame.images[index], models)

        def end(outcome: Any) -> None:
            self._drawing -= 1
            if isinstance(outcome, Exception):
                self._host.status.complain(outcome)
            elif self.curtain.value() and outcome[0].size and self._host.viewer.layers:
                picture, style = outcome
                style |= self._style(frame, picture)
                self.before.show(frame, picture, (rows.start, columns.start), 1 / step, style)
                self.before.to_top()

        self._drawing += 1
        session.background.submit(work, end, end)

    def _result_layer(self) -> Image | None:
        layers = self._host.session.writer.layers()
        return next((at for at in layers if at.metadata["is_result"]), None)

    def _style(self, frame: Frame, picture: NDArray) -> dict[str, Any]:
        """That of the result, or else of the input, so that only the pixels differ."""
        if channels := self.channels.like(frame):
            self._follow_looks(channels)
            return {}
        result = self._result_layer()
        if result is not None and not np.can_cast(picture.dtype, result.dtype):
            result = None
        for layer in (result, *frame.sources[: not frame.needs_stack]):
            if isinstance(layer, Image) and layer.rgb == (picture.ndim == 3):
                self._follow_looks([layer])
                return {
                    name: getattr(layer, name)
                    for name in STYLE
                    if not (layer.rgb and name == "colormap")
                }
        return {}

    def _follow_looks(self, layers: Sequence[Image]) -> None:
        for layer, name in product(layers, (*STYLE, "visible")):
            getattr(layer.events, name).connect(self._follow)


def _outline(layer: Any) -> None:
    box = layer.bounding_box
    box.visible, box.points, box.line_color = True, False, "#ffd54f"


def _displayed(
    pixels: NDArray, item: Item, channels: Sequence[Image]
) -> tuple[NDArray, dict[str, Any]]:
    """A part of an image as one layer can hold it, with the contrast of the whole."""
    if channels:
        return as_shown(pixels, channels), {}
    if not item.is_rgb:
        return to_rgb8(pixels, is_rgb=False, ranges=_ranges(item)), {}
    low, high = (0, 255) if pixels.dtype == np.uint8 else _ranges(item)[0]
    return np.ascontiguousarray(pixels), {"contrast_limits": (low, high if high > low else low + 1)}


@lru_cache(1)
def _ranges(item: Item) -> NDArray:
    return value_ranges(item.read(may_be_constant=True), is_rgb=item.is_rgb)
