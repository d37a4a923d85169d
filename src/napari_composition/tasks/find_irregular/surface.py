"""Two descriptors of a surface, on axes along which the references vary by 1.

So a departure counts for much where regular images never depart, however small it is. Both measure
a place against its two sides, and so are blind to edges, to shading and to the rim of a part.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from ...descriptors.pyramid import Pyramid

# Lengths are in pixels.
_CELL = 16
_LINE_ANGLES, _LINE_LENGTH, _LINE_BLUR, _LINE_REACH = 8, 11, 0.7, 2
_SPOTS = ((1, 4), (2, 7), (4, 16), (6, 32))  # the blur, and the distance of the surroundings
_SEAMS = ((5, 31), (7, 61), (11, 61))  # the depth of the strip on each side, and its length
_GRAIN, _FLAT = 2, 1e-5  # the coarsest detail that is grain; a variance that is none
_USUAL_MARK = 0.02  # in log lightness
_RIDGE, _NOISE = 0.01, 0.002  # in mean variances; in the descriptors' units
_GAIN = 6

# Dark and bright marks take turns. Mirroring reverses the angles of the lines.
_TURNED = np.r_[-np.arange(_LINE_ANGLES) % _LINE_ANGLES, _LINE_ANGLES + np.arange(len(_SPOTS))]
MIRRORS = (2 * _TURNED[:, None] + (0, 1)).ravel(), np.arange(2 * len(_SEAMS))


def describe(lab: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each cell, its strongest marks and its strongest seams."""
    light = np.log(lab[..., 0] + 15)  # a mark is as strong in the shade as in the light
    seams = [*_seams(light), *(each.T for each in _seams(light.T.copy()))]
    marks = np.dstack(list(map(_peaks, _marks(light))))
    # Stretching an image's contrast strengthens all of its marks. This takes half of that back.
    roughness = np.median(marks[..., : 2 * _LINE_ANGLES].mean(2)) / _USUAL_MARK
    return marks / np.sqrt(roughness + 0.1), np.dstack(list(map(_peaks, seams)))


def _marks(light: NDArray) -> Iterator[NDArray]:
    """How much darker, and how much brighter, each line and spot is than all of its sides."""

    def against(picture: NDArray, angles: Iterable[float], reach: int) -> tuple[NDArray, NDArray]:
        steps = (np.rint([reach * np.cos(at), -reach * np.sin(at)]).astype(int) for at in angles)
        sides = [side for step in steps for side in _sides(picture, *step)]
        return np.minimum.reduce(sides) - picture, picture - np.maximum.reduce(sides)

    smooth = cv2.GaussianBlur(light, (0, 0), _LINE_BLUR)
    for angle in np.arange(_LINE_ANGLES) * np.pi / _LINE_ANGLES:
        yield from against(cv2.filter2D(smooth, -1, _line(angle)), [angle], _LINE_REACH)
    for blur, reach in _SPOTS:
        yield from against(cv2.GaussianBlur(light, (0, 0), blur), np.arange(4) * np.pi / 4, reach)


def _line(angle: float) -> NDArray[np.float32]:
    """A kernel that averages along a line."""
    y, x = np.indices((_LINE_LENGTH,) * 2) - _LINE_LENGTH // 2
    on = (abs(y * np.cos(angle) - x * np.sin(angle)) < 0.47) & (np.hypot(y, x) < _LINE_LENGTH / 2)
    return (on / on.sum()).astype(np.float32)


def _seams(light: NDArray) -> Iterator[NDArray]:
    """How much worse the grain above a row composes that below it than in the rows nearby."""
    grain = light - cv2.GaussianBlur(light, (0, 0), _GRAIN)
    for depth, length in _SEAMS:
        below, above = _sides(cv2.blur(grain, (1, depth)), depth // 2 + 1, 0)
        change, energy = (
            cv2.GaussianBlur(cv2.blur(each, (length, 1)), (0, 0), 3, sigmaY=1)
            for each in ((below - above) ** 2, below**2 + above**2)
        )
        misfit = change / (energy + _FLAT)  # one less their correlation
        seams = misfit - np.maximum(*_sides(misfit, depth + 1, 0))
        seams[: 2 * depth] = seams[-2 * depth :] = 0  # these rows have one side only
        yield cv2.blur(seams, (length, 1), borderType=cv2.BORDER_CONSTANT)  # a corner is no seam


def _sides(picture: NDArray, down: int, across: int) -> list[NDArray]:
    """The picture as seen a step ahead of each pixel, and a step behind."""
    rim, (height, width) = max(abs(down), abs(across)), picture.shape
    padded = cv2.copyMakeBorder(picture, rim, rim, rim, rim, cv2.BORDER_REPLICATE)
    return [padded[rim + way * down :, rim + way * across :][:height, :width] for way in (1, -1)]


def _peaks(picture: NDArray) -> NDArray[np.float32]:
    for axis in (1, 0):
        cells = max(3, picture.shape[axis] // _CELL)
        picture = np.maximum.reduceat(
            picture, np.arange(cells) * picture.shape[axis] // cells, axis
        )
    return picture.clip(0)


def whitening(grids: Iterable[NDArray], mirror: NDArray) -> NDArray[np.float32]:
    """The mean, then the rows of a matrix. Both are the same for mirror images."""
    rows = np.concatenate([grid.reshape(-1, len(mirror)) for grid in grids])
    rows = np.concatenate([rows, rows[:, mirror]])
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    spreads = np.sqrt(variances + _RIDGE * variances.mean() + _NOISE**2)
    return np.vstack([rows.mean(0), axes / spreads @ axes.T]).astype(np.float32)


def whitened(grid: NDArray, table: NDArray, mirror: NDArray) -> Pyramid:
    return Pyramid.of([_GAIN * ((grid - table[0]) @ table[1:])[None]], mirror)
