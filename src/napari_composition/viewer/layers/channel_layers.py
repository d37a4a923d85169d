"""A restored picture of several stains as one layer a channel, with its true values."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from napari.layers import Image
from numpy.typing import NDArray

from ...images.pixels import value_range
from ...optics.restored import Restored
from ...pipeline.views import Planes
from ..sources.frame import Frame
from .writer import LayerWriter

STYLE = ("contrast_limits", "gamma", "colormap", "interpolation2d")
_COLOURS = ("magenta", "green", "cyan", "yellow", "red", "blue", "bop orange", "gray")


class ChannelLayers:
    """They take the place of the task's composite, and look as the input's layers do."""

    def __init__(self, writer: LayerWriter) -> None:
        self._writer = writer
        self._frame: Frame | None = None
        self._layers: list[Image] = []
        self._name = ""  # of the composite
        writer.viewer.layers.events.removed.connect(self._uncover)

    def _uncover(self, event: Any) -> None:
        """The writer takes these layers away when a run ends, also if it was cancelled."""
        if event.value in self._layers[:1] and (composite := self._writer.find(self._name)):
            composite.visible = True

    def like(self, frame: Frame) -> Sequence[Image]:
        """The layers whose look the channels of these images have, if any."""
        if self._layers and self._frame == frame:
            return self._layers
        is_split = not frame.needs_stack and 1 < len(frame.sources) == len(frame.images[0].channels)
        return frame.sources if is_split else ()

    def write(self, result: Restored, frame: Frame) -> None:
        (whole, *_), first = result.views["result"], frame.images[0]
        composite, models = self._writer.find(whole.name), self.like(frame)
        is_split = not first.is_rgb and len(first.channels) <= len(_COLOURS)
        is_split &= all((at.channels, at.is_rgb) == (first.channels, False) for at in frame.images)
        if composite is not None and is_split:
            composite.visible = False
        self._frame, self._layers, self._name = frame, [], whole.name
        for channel, (name, colour) in enumerate(zip(first.channels * is_split, cycle(_COLOURS))):

            def draw(index: int, channel: int = channel) -> NDArray:
                return result.picture(index)[..., channel]

            style: dict[str, Any] = {"blending": "additive" if channel else "translucent_no_depth"}
            if models:
                style |= {key: getattr(models[channel], key) for key in STYLE}
            else:
                low, high = value_range(draw(frame.on_view(self._writer.viewer)))
                style |= {"colormap": colour, "contrast_limits": (low, high + (high <= low))}
            tip = "One channel of the result, in the input's units."
            zoom = getattr(whole, "zoom", 1)
            view = Planes(f"{whole.name} {name}", "image", draw, style, True, zoom=zoom, tip=tip)
            self._layers.append(self._writer.write("channels", view, frame, result))


def as_shown(pixels: NDArray, layers: Sequence[Image]) -> NDArray[np.uint8]:
    """(H, W, C) in RGB, as these layers would show its channels together."""
    total = np.zeros((*pixels.shape[:2], 3), np.float32)
    for channel, layer in enumerate(layers):
        if layer.visible:
            low, high = layer.contrast_limits
            levels = (255 * (pixels[..., channel] - np.float64(low)) / (high - low)).clip(0, 255)
            colours = layer.colormap.map(np.linspace(0, 1, 256) ** layer.gamma)[:, :3]
            total += colours[np.rint(levels).astype(np.uint8)]
    return np.rint(255 * total.clip(0, 1)).astype(np.uint8)
