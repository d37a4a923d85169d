"""Draws noise curves."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from ...optics.noise_curve import NoiseCurve

_SIZE, _LEFT, _TOP, _RIGHT, _BOTTOM = (300, 400), 16, 40, 384, 264
_COLOURS = ((255, 110, 110), (110, 230, 110), (110, 160, 255), (255, 213, 79), (255, 110, 199))
_INK = (220, 220, 220)


def noise_chart(curves: Sequence[tuple[int | None, NoiseCurve]]) -> NDArray[np.uint8]:
    """Deviation over brightness. Each curve comes with its channel, or None if there is one."""
    chart = np.full((*_SIZE, 3), 24, np.uint8)

    def write(text: str, left: int, bottom: int, share_to_the_left: float = 0) -> None:
        width = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)[0][0]
        at = (round(left - share_to_the_left * width), bottom)
        cv2.putText(chart, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.55, _INK, 1, cv2.LINE_AA)

    if not curves:
        write("no noise", _SIZE[1] // 2, _SIZE[0] // 2, 0.5)
        return chart
    spans = [np.linspace(curve.ends[0], curve.brightest, 100) for _, curve in curves]
    noises = [curve.deviation(span) for (_, curve), span in zip(curves, spans, strict=True)]
    low, high, top = np.min(spans), np.max(spans), 1.1 * np.max(noises)
    cv2.rectangle(chart, (_LEFT, _TOP), (_RIGHT, _BOTTOM), (110, 110, 110))
    write(f"noise, from 0 to {top:.3g}", _LEFT, _TOP - 12)
    write(f"{low:.4g}", _LEFT, _BOTTOM + 24)
    write("brightness", (_LEFT + _RIGHT) // 2, _BOTTOM + 24, 0.5)
    write(f"{high:.4g}", _RIGHT, _BOTTOM + 24, 1)
    for (channel, _), values, noise in zip(curves, spans, noises, strict=True):
        across = np.interp(values, (low, high), (_LEFT, _RIGHT))
        down = np.interp(noise, (0, top), (_BOTTOM, _TOP))
        colour = _INK if channel is None else _COLOURS[channel % len(_COLOURS)]
        line = np.rint(np.column_stack([across, down])).astype(np.int32)
        cv2.polylines(chart, [line], False, colour, 2, cv2.LINE_AA)
    return chart
