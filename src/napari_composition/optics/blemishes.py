"""What is neither picture nor noise, and so is kept from the filter: hot pixels and blank areas."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from .noise_curve import NoiseCurve

_STEPS = np.indices((5, 5)).reshape(2, -1) - 2
_DISTANCES = np.square(_STEPS).sum(0)
_AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_HOT = 9.0  # deviations
_GLARING = 0.5  # of the picture's brightness. Clean photographs have fainter specks of their own
_SPILL = 0.12  # of its height. The sharpest lens gives a spot's four neighbours twice as much
_CLEAR, _REACH = 8.0, 4  # deviations of the picture within that many pixels
_SOME = 0.3  # of a sensor's hot pixels stand as clear, and fewer of a photograph's glints do
_BY_CHANCE = 0.2  # of the other pixels: if more have a blank area's value, they are picture
_BLANK = np.ones((7, 7), np.uint8)


def mend_hot_pixels(plane: NDArray, curve: NoiseCurve) -> NDArray[np.bool_]:
    """Replaces each pixel that is far brighter or darker than any lens could have made it.

    The plane, of float64, is changed in place. Gives the places.
    """
    nearest = plane.clip(cv2.erode(plane, _AROUND), cv2.dilate(plane, _AROUND))
    is_hot = np.abs(plane - nearest) > _HOT / 2 * curve.deviation(nearest)
    if not is_hot.any():
        return is_hot
    rows, columns = np.nonzero(is_hot)
    near = np.pad(plane, 2, "reflect")[
        rows + 2 + _STEPS[0, :, None], columns + 2 + _STEPS[1, :, None]
    ]
    ground, beside = np.median(near[_DISTANCES > 2], 0), near[_DISTANCES == 1].mean(0)
    height, noise = np.abs(plane[is_hot] - ground), curve.deviation(ground)
    is_alone = np.ptp(near[(_DISTANCES > 0) & (_DISTANCES < 3)], 0) < _SPILL * height + 5 * noise
    least = np.maximum(_HOT * noise, _GLARING * (curve.median - curve.ends[0]))
    is_sure = is_alone & (height > least) & (np.abs(beside - ground) < _SPILL * height)
    is_hot[rows, columns] = is_sure
    if not is_sure.any():
        return is_hot
    seen, plane[is_hot] = plane[is_hot], beside[is_sure]
    # Hot pixels fall on calm places too. Glints lie in texture, of which they are the extremes.
    around = sliding_window_view(np.pad(plane, _REACH, "reflect"), (2 * _REACH + 1,) * 2)[is_hot]
    is_glint = height[is_sure] < _CLEAR * around.std((1, 2))
    if is_glint.mean() > 1 - _SOME:
        glints = rows[is_sure][is_glint], columns[is_sure][is_glint]
        plane[glints], is_hot[glints] = seen[is_glint], False
    return is_hot


def blank_areas(plane: NDArray) -> NDArray[np.bool_]:
    """Areas of one value that end sharply, as masks, padding, scale bars and saturation do.

    The gaps between sparse photons are no such areas: most pixels beside them have that value too.
    """
    is_same = np.zeros(plane.shape, np.uint8)
    is_same[1:, 1:] = (plane[1:, 1:] == plane[:-1, 1:]) & (plane[1:, 1:] == plane[1:, :-1])
    middles = cv2.erode(is_same, _BLANK[1:, 1:], anchor=(2, 2))
    if not middles.any():
        return middles.astype(bool)
    count, areas = cv2.connectedComponents(cv2.dilate(middles, _BLANK), connectivity=4)
    values = np.zeros(count)
    values[areas[middles > 0]] = plane[middles > 0]
    grown = cv2.dilate(areas.astype(np.float32), _AROUND).astype(int)
    rim = (areas == 0) & (grown > 0)
    votes = np.where(plane[rim] == values[grown[rim]], -1, 1)
    is_blank = (np.bincount(grown[rim], votes, count) >= 0) & (np.arange(count) > 0)
    blank = is_blank[areas] & (plane == values[areas])
    if blank.any():  # a mask has narrow parts too
        is_equal = plane == values[np.argmax(np.bincount(areas[blank]))]
        if (is_equal & ~blank).sum() < _BY_CHANCE * (~blank).sum():
            blank |= ndimage.binary_propagation(blank & is_equal, mask=is_equal)
    return blank


def mirror_into(plane: NDArray, blank: NDArray[np.bool_]) -> None:
    """Fills the blank areas with the picture beside them, so that no light leaks across."""
    if blank.any() and not blank.all():
        nearest = ndimage.distance_transform_edt(blank, None, False, True)[:, blank]
        beyond = (2 * nearest - np.nonzero(blank)).clip(0, np.array(blank.shape)[:, None] - 1)
        plane[blank] = plane[*np.where(blank[*beyond], nearest, beyond)]
