"""Redraws the outline of a large image at its full size, by the colours on either side of it."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from ..execution.job import Job
from ..images.pixels import resize, shape_with_area, stretch_mask
from .graphcut import band

_AREA, _REACH, _AROUND = 640**2, 4, 21  # the colours are learnt at this size; pixels of that
_NOISE, _LEAST_SHARE = 30.0, 0.03  # a variance in grey levels, and a share of the pixels around
_COLOUR_LIMIT, _HELD = 6.0, 2.0  # in log odds
_CRUMB = 8  # an area at the size at which colours are learnt
_TILE, _MARGIN, _GRAIN = 256, 4, 0.8  # pixels of the image


def refined(job: Job, mask: NDArray[np.bool_], full: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The mask at the size of `full`. Where both sides look alike, it is only made smooth."""
    small = shape_with_area(full.shape, _AREA)
    coarse = stretch_mask(mask, small)
    loose = band(coarse, _REACH)
    rule = _colour_rule(resize(full, small), coarse & ~loose, ~coarse & ~loose)
    freedom = cv2.blur(loose.astype(np.float32), (3, 3))
    # Blurring takes the steps of the coarser cut out of the outline.
    soft = cv2.GaussianBlur(mask.view(np.uint8) * np.uint8(255), (0, 0), 1.0)
    result, (height, width) = stretch_mask(mask, full.shape), full.shape[:2]
    for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
        job.check()
        rows = slice(max(top - _MARGIN, 0), min(top + _TILE + _MARGIN, height))
        columns = slice(max(left - _MARGIN, 0), min(left + _TILE + _MARGIN, width))
        if not (free := _tile_of(freedom, full.shape, rows, columns)).any():
            continue
        own = _tile_of(rule, full.shape, rows, columns)
        by_colour = np.einsum("yxc,yxc->yx", own[..., :3], full[rows, columns]) + own[..., 3]
        by_colour = cv2.GaussianBlur(by_colour, (0, 0), _GRAIN).clip(-_COLOUR_LIMIT, _COLOUR_LIMIT)
        held = _HELD * (_tile_of(soft, full.shape, rows, columns) / np.float32(127.5) - 1)
        inside = (held + free * by_colour > 0)[top - rows.start :, left - columns.start :]
        result[top : top + _TILE, left : left + _TILE] = inside[:_TILE, :_TILE]
    # A loose tip of a hair would count as an object of its own.
    _, parts, stats, _ = cv2.connectedComponentsWithStats(result.view(np.uint8))
    stays = stats[:, cv2.CC_STAT_AREA] > _CRUMB * result.size / _AREA
    return result & stays[parts]


def _colour_rule(rgb: NDArray[np.uint8], inside: NDArray, outside: NDArray) -> NDArray[np.float32]:
    """For each place, Fisher's discriminant: the weights of the colours in log odds, and a bias."""
    colours, window = rgb.astype(np.float32), (_AROUND, _AROUND)
    shares = [cv2.blur(side.astype(np.float32), window) for side in (inside, outside)]
    known = np.minimum(*shares) > _LEAST_SHARE
    means, spread = [], _NOISE * np.eye(3, dtype=np.float32)
    for side, share in zip((inside, outside), shares, strict=True):
        own, weight = colours * side[..., None], share[known][:, None]
        mean = cv2.blur(own, window)[known] / weight
        rows = [cv2.blur(own * own[..., [at]], window)[known] / weight for at in range(3)]
        spread = spread + (np.stack(rows, 1) - mean[:, None] * mean[..., None]) / 2
        means.append(mean)
    weights = np.linalg.solve(spread, (means[0] - means[1])[..., None])[..., 0]
    rule = np.zeros((*known.shape, 4), np.float32)
    rule[known] = np.column_stack([weights, -(weights * (means[0] + means[1])).sum(1) / 2])
    return rule


def _tile_of(picture: NDArray, shape: tuple[int, ...], rows: slice, columns: slice) -> NDArray:
    """That part of the picture, had it been stretched to this shape."""
    down, across = np.divide(picture.shape[:2], shape[:2])
    top, left = (rows.start + 0.5) * down - 0.5, (columns.start + 0.5) * across - 0.5
    return cv2.warpAffine(
        picture, np.array([[across, 0, left], [0, down, top]]),
        (columns.stop - columns.start, rows.stop - rows.start),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE,
    )  # fmt: skip
