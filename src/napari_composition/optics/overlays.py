"""Finds what never passed through the lens: borders, masks, scale bars and hot pixels.

They have neither blur nor haze, so they mislead every estimate, and sharpening makes them ring.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from .blemishes import mend_hot_pixels, mirror_into
from .intensities import Intensities
from .noise import curves_of, measure_noise, some_strips

Mask = NDArray[np.bool_]

# Shares of the contrast.
_LEVEL = 0.03  # a border may vary by this much, as it does in a JPEG
_STEP = 0.05  # a lower outline does no harm, and may be the work of rounding or JPEG
_LEAST_PICTURE = 32  # pixels each way
_LEAST_MASK, _LEAST_BAR = 7, 16  # pixels: the width of a mask, and the length of a bar
_DEPTHS = (1, 2, 5)  # beyond an outline, at which its step is measured
_AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def without_overlays(
    picture: Intensities, speck: float | None = None, *, any_shape: bool = True
) -> Intensities:
    """The picture with its overlays marked as `hidden`, and filled with what lies beside them.

    Hot pixels count if they stand out by `speck`, a share of the contrast. Unless `any_shape` is
    set, only rectangles count.
    """
    span = picture.contrast()[1]
    inside = _within_borders(picture.channels, span)
    hidden = np.ones(picture.channels.shape[:2], bool)
    hidden[inside] = _masks_and_bars(picture.channels[inside], span, any_shape)
    channels = picture.channels
    if hidden.any():
        channels = channels.copy()
        mirror_into(channels, hidden)
    for at, least in enumerate(speck * span if speck else ()):
        if (is_speck := _specks(channels[..., at], least)).any():
            channels = channels.copy() if channels is picture.channels else channels
            hidden |= _mend(channels[..., at], is_speck)
    return replace(picture, channels=channels, hidden=hidden) if hidden.any() else picture


def _within_borders(channels: NDArray, span: NDArray) -> tuple[slice, slice]:
    spans = []
    for lines in (channels, channels.swapaxes(0, 1)):
        start, stop = _border(lines, span), len(lines) - _border(lines[::-1], span)
        spans.append(slice(start, stop) if stop - start >= _LEAST_PICTURE else slice(None))
    return spans[0], spans[1]


def _border(lines: NDArray, span: NDArray) -> int:
    """How many of the first lines have one colour, if the picture then starts all at once."""
    lines = lines[:, :: 1 + lines.shape[1] // 256]
    colour = np.median(lines[0], 0)

    def away(some: NDArray) -> NDArray:
        return (np.abs(some.astype(float) - colour) / span).max(-1)

    if away(lines[0]).mean() > _LEVEL / 10:
        return 0
    rest = away(lines)
    first = int(np.argmax(rest.mean(1) > _LEVEL))
    if not 0 < first < len(lines) - _LEAST_PICTURE:
        return 0
    # Medians, or a row of objects on a plain ground would make a step.
    last, near, next_, far = (np.median(rest[first + depth - 1]) for depth in (0, *_DEPTHS))
    is_step = next_ > max(_STEP, 0.85 * far, 4 * last) and far > next_ / 2
    return first + bool(near < 0.85 * next_) if is_step else 0  # a line may be part of each


def _masks_and_bars(channels: NDArray, span: NDArray, any_shape: bool) -> Mask:
    """Black areas, and black or white bars. Other white areas may be saturated parts of a scene."""
    planes = np.moveaxis(channels, -1, 0).copy()
    found = np.zeros(channels.shape[:2], bool)
    for is_white, end in enumerate((np.min, np.max)):
        colour = [end(plane) for plane in planes]
        is_equal = np.logical_and.reduce([at == v for at, v in zip(planes, colour, strict=True)])
        wide = _holds(is_equal, _LEAST_MASK, _LEAST_MASK) & (any_shape and not is_white)
        long = _holds(is_equal, 2, _LEAST_BAR) | _holds(is_equal, _LEAST_BAR, 2)
        if not (wide.any() or long.any()):
            continue
        count, areas, boxes, _ = cv2.connectedComponentsWithStats(
            is_equal.view(np.uint8), connectivity=4
        )
        is_cut = _end_sharply(areas, count, channels, np.array(colour, float), span)
        width, height, size = boxes[:, 2:].T
        is_bar = (size == width * height) & (np.bincount(areas[long], minlength=count) > 0)
        if not any_shape:
            is_cut &= is_bar
        elif not (is_cut & is_bar).any():  # else its letters count too
            is_cut &= np.bincount(areas[wide], minlength=count) > 0
        if is_cut.any():
            found |= is_cut[areas]
    if not found.any():
        return found
    found = cv2.dilate(found.view(np.uint8), _AROUND).view(bool) | found  # a smoothed outline
    # Blurred points on a black ground end sharply too, but they are not one picture.
    sizes = cv2.connectedComponentsWithStats((~found).view(np.uint8))[2][1:, 4]
    return found & (sizes.max(initial=0) > max(_LEAST_PICTURE**2, sizes.sum() / 2))


def _holds(mask: Mask, height: int, width: int) -> Mask:
    """Where a rectangle of this size fits in."""
    shape = np.ones((height, width), np.uint8)
    return cv2.erode(mask.view(np.uint8), shape, borderValue=0).view(bool)


def _end_sharply(
    areas: NDArray, count: int, channels: NDArray, colour: NDArray, span: NDArray
) -> Mask:
    """For each area of this colour, whether its outline is a step, and not a slope or a speck."""
    sums, lengths = np.zeros((len(_DEPTHS), count)), np.zeros(count)
    for turns in range(4):
        own, pixels = np.rot90(areas, turns), np.rot90(channels, turns)
        is_in = own[: 1 - _DEPTHS[-1]] > 0
        rows, columns = np.nonzero(is_in[:-1] & ~is_in[1:])
        owners = own[rows, columns]
        lengths += np.bincount(owners, minlength=count)
        for total, depth in zip(sums, _DEPTHS, strict=True):
            heights = np.abs(pixels[rows + depth, columns] - colour) / span
            total += np.bincount(owners, heights.mean(1), count)
    near, next_, far = sums
    is_level = (next_ > 0.85 * np.maximum(near, far)) & (far > 0.75 * next_)
    return is_level & (near > 0.6 * next_) & (next_ > _STEP * lengths)


def _specks(plane: NDArray, height: float) -> Mask:
    """A quick test, which spares most pictures the measuring of their noise."""
    values = np.ascontiguousarray(plane, np.result_type(plane, np.float32))
    least, most = cv2.erode(values, _AROUND), cv2.dilate(values, _AROUND)
    return np.maximum(values - most, least - values) > np.maximum(float(height), most - least)


def _mend(plane: NDArray, is_speck: Mask) -> Mask:
    """Replaces the specks that are hot pixels in place, and gives their places."""
    curve = curves_of(measure_noise([some_strips(plane)[..., None]])).get(0)
    if curve is None:
        return np.zeros(plane.shape, bool)
    values = plane.astype(float)
    is_hot = mend_hot_pixels(values, curve) & is_speck
    plane[is_hot] = values[is_hot]
    return is_hot
