"""A page whose result is a restored picture, which is shown like its input."""

from functools import partial
from typing import cast
from weakref import WeakSet

import numpy as np
from napari.layers import Image

from ...pipeline.views import Planes
from ..sources.frame import Frame
from .page import TaskPage


class RestoringPage(TaskPage):
    opened = ("result",)
    advice = "Hide the result to compare it with the input."
    more_notes = "{} more changed little or not at all."

    def add_controls(self) -> None:
        self._styled: WeakSet[Image] = WeakSet()
        self.session.finished.connect(self._match_input)

    def _match_input(self) -> None:
        frame, writer = cast(Frame, self.session.frame), self.session.writer
        source = None if frame.needs_stack else frame.sources[0]
        for layer in writer.layers():
            if not (layer.metadata["is_result"] and isinstance(layer, Image)):
                continue
            if (
                isinstance(source, Image)
                and layer.dtype == source.dtype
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
