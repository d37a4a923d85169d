"""Gives back the light that filtering has taken from spots and from neighbourhoods."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from .noise_curve import NoiseCurve
from .patches import Floats

_WIDTHS = 2 ** (np.arange(7) / 2)  # of Gaussians. A spot's surround is twice as wide as itself
_SPOT_NOISE = 0.189  # of a spot less its surround, for a width of 1 and white noise of 1
# In deviations. Noise alone reaches the first a few times in a megapixel, and never the second. The
# filter takes little from a spot that is brighter than the third.
_LIKELY, _SURE, _BRIGHT = 4.2, 5.2, 20.0
_ELONGATED = 0.12  # the product of two curvatures over their sum squared, which is 0.25 if round
_CALM = 0.08  # of a spot's height: how much its ground may vary
_RING = np.exp(2j * np.pi * np.arange(16) / 16)
_MEAN_SIDE = 33  # thrice over, the box in which the mean is kept


def give_back(
    seen: NDArray, evened: Floats, estimate: Floats, curve: NoiseCurve, coarseness: float
) -> NDArray:
    """The values for a plane's `estimate`, which is on the scale of the `evened` input.

    A spot that has no likes is what the filter harms most. So each spot that stands clear of the
    noise, on a calm ground, gets its sum back. What a neighbourhood has then lost goes mostly to
    its noisiest pixels.
    """
    means, unit = curve.restored(estimate).clip(*curve.ends), curve.deviations.max()
    lost = ((seen - means) / unit).astype(np.float32)
    kept = lost.copy()
    _take_spots(kept, _spot_scores(evened / coarseness), estimate / np.float32(coarseness))
    shares = np.square(curve.deviation(means) / unit, dtype=np.float32)
    returned = lost - kept + shares * _around(kept / _around(shares))
    return means + unit * returned


def _around(plane: Floats) -> Floats:
    for _ in range(3):
        plane = cv2.blur(plane, (_MEAN_SIDE, _MEAN_SIDE), borderType=cv2.BORDER_REFLECT)
    return plane


def _spot_scores(evened: Floats) -> Floats:
    """For each width, by how many deviations each place is brighter than its surround."""
    blurred = [
        cv2.GaussianBlur(evened, (2 * round(3 * at) + 1,) * 2, at, borderType=cv2.BORDER_REFLECT)
        for at in _WIDTHS
    ]
    scores = np.empty((len(_WIDTHS) - 2, *evened.shape), np.float32)
    for at, score in enumerate(scores):
        np.multiply(blurred[at] - blurred[at + 2], np.float32(_WIDTHS[at] / _SPOT_NOISE), score)
    return scores


@kernel
def _take_spots(lost: Floats, scores: Floats, estimate: Floats) -> None:
    count, height, width = scores.shape
    for level in range(count):
        for row in range(1, height - 1):
            for column in range(1, width - 1):
                own = scores[level, row, column]
                if not (_LIKELY < own < _BRIGHT and _is_peak(scores, level, row, column)):
                    continue
                near, size = scores[level, row - 1 :, column - 1 :], _WIDTHS[level]
                down, across = near[0, 1] + near[2, 1] - 2 * own, near[1, 0] + near[1, 2] - 2 * own
                twist = (near[0, 0] + near[2, 2] - near[0, 2] - near[2, 0]) / 4
                is_round = down * across - twist**2 > _ELONGATED * (down + across) ** 2
                tall = own / size * _SPOT_NOISE / 0.3  # that much of its height is in the score
                if is_round and _unrest(estimate, row, column, 3.2 * size + 1) < _CALM * tall:
                    middle = row + (near[0, 1] - near[2, 1]) / (2 * down)
                    centre = column + (near[1, 0] - near[1, 2]) / (2 * across)
                    share = min((own - _LIKELY) / (_SURE - _LIKELY), 1.0)
                    _take_bell(lost, middle, centre, size, share)


@kernel
def _is_peak(scores: Floats, level: int, row: int, column: int) -> bool:
    for other in range(max(level - 1, 0), min(level + 2, len(scores))):
        for down in range(row - 1, row + 2):
            for across in range(column - 1, column + 2):
                if scores[other, down, across] > scores[level, row, column]:
                    return False
    return True


@kernel
def _unrest(plane: Floats, row: int, column: int, radius: float) -> float:
    """The standard deviation on a ring."""
    mean = square = 0.0
    for step in _RING:
        down = min(max(round(row + radius * step.imag), 0), len(plane) - 1)
        across = min(max(round(column + radius * step.real), 0), plane.shape[1] - 1)
        value = plane[down, across] - plane[row, column]
        mean, square = mean + value / len(_RING), square + value**2 / len(_RING)
    return np.sqrt(max(square - mean**2, 0.0))


@kernel
def _take_bell(lost: Floats, row: float, column: float, size: float, share: float) -> None:
    """Takes a share of the Gaussian that leaves a sum of zero under a somewhat wider one."""
    top, left = max(int(row - 4 * size), 0), max(int(column - 4 * size), 0)
    part = lost[top : int(row + 4 * size) + 2, left : int(column + 4 * size) + 2]
    wide, found, whole = np.empty(part.shape), 0.0, 0.0
    for i in range(len(part)):
        for j in range(part.shape[1]):
            wide[i, j] = np.exp(-((top + i - row) ** 2 + (left + j - column) ** 2) / (4 * size**2))
            found, whole = found + wide[i, j] * part[i, j], whole + wide[i, j] ** 3
    for i in range(len(part)):
        for j in range(part.shape[1]):
            part[i, j] -= share * found / whole * wide[i, j] ** 2
