"""Colours that the airlight might have, and what speaks for each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ...images.pixels import resize, shape_with_area
from ...optics.patches import Floats
from .cues import brightness, least_transmission, local_maximum, local_mean, local_minimum
from .pairs import Pairs

CANDIDATES = 512
_CELLS, _CELL = 300, 12  # about this many cells, of this many pixels each way
_WINDOW = 5  # cells each way
_PAIRS = 1000
_UNKNOWN_SHARE = (0.15, 15)  # what is assumed without pairs, and how many pairs that is worth
_FLAT, _FAINT = 0.004, 0.015  # the contrast of a sky, and of what is nearly lost in the haze


@dataclass(frozen=True)
class Cells:
    """An image as a coarse grid. Colours are (rows, columns, channels)."""

    mean: Floats
    low: Floats
    high: Floats
    contrast: Floats

    @classmethod
    def of(cls, image: Floats) -> "Cells":
        shape = [min(max(2, side), _CELLS // 2) for side in shape_with_area(image.shape, _CELLS)]
        image = np.atleast_3d(resize(image, (shape[0] * _CELL, shape[1] * _CELL)))
        centres = (slice(_CELL // 2, None, _CELL),) * 2
        variance = resize(brightness((image - local_mean(image, 7)) ** 2), tuple(shape))
        return cls(
            np.atleast_3d(resize(image, tuple(shape))),
            local_minimum(image, _CELL)[centres],
            local_maximum(image, _CELL)[centres],
            np.sqrt(variance),
        )


def propose(cells: Cells) -> Floats:
    """(candidates, channels): around the colours of pale, faint cells, and around daylight."""
    colours = _rows(cells.mean)
    haziest = colours[np.argsort((2 * cells.contrast - cells.low.mean(2)).ravel(), kind="stable")]
    steps = np.arange(CANDIDATES)[:, None] + 0.5
    start = haziest[(0.6 * len(haziest) * (steps[:, 0] / CANDIDATES) ** 2).astype(int)]
    # Multiples of irrational numbers fill a cube more evenly than random ones do.
    reach, *evenly = np.hsplit((steps + 0.5) * np.sqrt([2, 3, 5, 7, 11]) % 1, 5)
    further, brighter, greyer, warmer = ndtri(evenly)
    warmth = np.sign(np.arange(colours.shape[1])[::-1] - (colours.shape[1] - 1) / 2)
    moves = (
        (0.12 + 0.35 * further) * (start - haziest[len(haziest) // 2 :].mean(0))
        + (0.04 + 0.12 * brighter) * start
        + 0.6 * greyer * (start.mean(1, keepdims=True) - start)
        + 0.04 * warmer * warmth
    )
    daylight = (0.8 + 0.1 * brighter) * (
        1 + reach * (0.08 * warmer * warmth + (_hue(start) - 1) / 2)
    )
    candidates = start + 1.5 * reach * moves
    candidates[::4] = daylight[::4]
    return candidates.clip(0, 1).astype(np.float32)


def cell_cues(cells: Cells, candidates: Floats) -> dict[str, Floats]:
    """For each candidate, how well the picture's colours and contrasts agree with it."""
    contrast = cells.contrast.ravel()
    flat, faint = _near(contrast**2, _FLAT), _near(contrast**2, _FAINT)
    distances = _squared_distances(candidates, _rows(cells.mean))
    bound = least_transmission(_rows(cells.low), candidates[:, None])
    outshining = (-bound).clip(0) / len(contrast)
    bound = bound.clip(0) + 0.05
    depth = -np.log(bound)
    depth -= depth.mean(1, keepdims=True)
    spread = depth.std(1)
    faintness = np.log(contrast + 0.002).mean() - np.log(contrast + 0.002)
    columns = bound.reshape(-1, *cells.contrast.shape)
    steps = np.diff(columns, axis=1) / (columns[:, 1:] + columns[:, :-1])
    height = np.linspace(0.5, -0.5, len(cells.contrast)).repeat(cells.contrast.shape[1])
    remoteness = np.log(distances + 0.03**2) / 2
    hue = _hue(candidates)
    cues = {
        "seen_in_flat": np.log(0.002 + _near(distances, 0.1) ** 2 @ flat / len(flat)),
        "seen_in_detail": np.log(0.002 + _near(distances, 0.03) ** 2 @ (1 - faint) / len(flat)),
        # The sky is often brighter than the horizon. Things with detail seldom are.
        "outshone": np.log(0.001 + outshining.sum(1)),
        "outshone_by_faint": np.log(0.001 + outshining @ faint),
        "outshone_by_detail": np.log(0.0003 + outshining @ (1 - faint)),
        "depth_range": spread,
        "depth_fades": depth @ faintness / len(flat) / (spread * faintness.std() + 0.01),
        "depth_rises": -remoteness @ height / len(flat) / (remoteness.std(1) + 0.05),
        "depth_continues": np.log(_near(steps**2, 0.02).mean((1, 2))),
        "unlike_scene": np.log(0.03 + np.linalg.norm(hue - _hue(cells.mean.mean((0, 1))), axis=1)),
    }
    # In a wide window, each channel is black somewhere, and so shows the veil alone.
    low = _rows(local_minimum(cells.low, _WINDOW)[::2, ::2])
    high = _rows(local_maximum(cells.high, _WINDOW)[::2, ::2])
    veil = low.mean(1).clip(0) + 1e-3
    alike = _near(_squared_distances(hue, low / veil[:, None]), 0.02)
    # No contrast can be greater than the transmission.
    room = least_transmission(low, candidates[:, None]).clip(0) + 0.03
    return cues | {
        "hue_of_blacks": np.log(0.01 + alike @ veil / veil.sum()),
        "excess_contrast": np.log(((high - low).mean(1) + 0.02) / room).clip(0).mean(1),
    }


def pair_cues(pairs: Pairs, candidates: Floats) -> dict[str, Floats]:
    """For each candidate, the share of the pairs that it explains."""
    some = slice(None, None, 1 + len(pairs.ratio) // _PAIRS)
    explained = agreement(pairs, candidates, some)
    share, count = _UNKNOWN_SHARE
    trust = len(explained.T) / (len(explained.T) + count)
    kinds = {
        "close_pairs": (pairs.correlation[some] - 0.8) ** 2,
        "rising_pairs": (pairs.centres[some, 0, 0] - pairs.centres[some, 1, 0]).clip(0),
    }
    return {
        name: np.log(trust * explained @ weights / (weights.sum() + 1e-6) + (1 - trust) * share)
        for name, weights in kinds.items()
    }


def agreement(pairs: Pairs, airlights: Floats, some: slice = slice(None)) -> Floats:
    """(airlights, pairs), from 0 to 1: how nearly eq. 6 holds, for the far patch's size."""
    ratio, (near, far) = pairs.ratio[some, None], np.moveaxis(pairs.means[some], 1, 0)
    misfit = _squared_distances(airlights, (far - ratio * near) / (1 - ratio)) * (1 - ratio.T) ** 2
    return _near(misfit / (_squared_distances(airlights, far) + 0.001), 0.2) ** 2


def _near(squares: Floats, width: float) -> Floats:
    return 1 / (1 + squares / width**2)


def _squared_distances(first: Floats, second: Floats) -> Floats:
    """As between colours of three channels, whatever their number."""
    squares = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
    return squares.clip(0) * (3 / first.shape[1])


def _hue(colours: Floats) -> Floats:
    return colours / (colours.mean(-1, keepdims=True) + 0.02)


def _rows(colours: Floats) -> Floats:
    return colours.reshape(-1, colours.shape[-1])
