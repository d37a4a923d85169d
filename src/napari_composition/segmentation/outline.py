"""From log odds for superpixels to a mask at full size, by graph cuts with colour models."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..descriptors.colour import to_lab
from ..execution.job import Job
from ..images.hints import OBJECT, Strokes
from ..images.pixels import resize, stretch_mask
from . import graphcut
from .colour_model import colour_bins, count_colours, log_ratio
from .crumbs import tidied
from .edges import refined
from .settings import GraphCut
from .superpixels import Superpixels

# What a value of 1 means in the settings `colour_weight` and `smoothness`.
_COLOUR_WEIGHT, _SUPERPIXEL_SMOOTHNESS, _PIXEL_SMOOTHNESS = 0.6, 0.1, 2.0
_COLOUR_LIMIT, _SEED, _CERTAIN = 4.0, 2.0, 20.0  # in log odds
_FIRST_BAND, _LATER_BAND = 6, 3  # pixels beside the outline that a cut may change
_TRACED_BAND, _TRACED_SHARE = 2, 0.5  # the share is of the weights of colour and smoothness
WORKING_BYTES = 20  # a pixel


def outline(
    job: Job,
    settings: GraphCut,
    superpixels: Superpixels,
    by_superpixel: NDArray,
    small: NDArray[np.uint8],
    full: NDArray[np.uint8],
    strokes: Strokes | None = None,
    joint: NDArray | None = None,
) -> NDArray[np.bool_]:
    """The mask at the size of `full`, from log odds for the superpixels of `small`.

    `joint` is a colour model to use in place of the image's own.
    """
    if strokes:
        by_superpixel = by_superpixel + superpixels.pool(
            _pinned(np.zeros(small.shape[:2]), strokes)
        )
    mask, colours = _cut_coarsely(superpixels, small, by_superpixel, joint, settings)
    picture = partial(superpixels.paint, by_superpixel)
    return _cut_finely(job, settings, mask, picture, colours, small, full, strokes, _FIRST_BAND)


def traced(
    job: Job,
    settings: GraphCut,
    log_odds: NDArray,
    small: NDArray[np.uint8],
    full: NDArray[np.uint8],
    strokes: Strokes | None = None,
) -> NDArray[np.bool_]:
    """The same from a picture of log odds whose outline is already close, such as SAM's."""
    own = _pinned(resize(log_odds, small.shape), strokes)
    ratio = log_ratio(count_colours(colour_bins(small), expit(2 * own), expit(-2 * own)))
    colours, picture = _TRACED_SHARE * _colour_odds(ratio, settings), partial(resize, log_odds)
    settings = settings.model_copy(update={"smoothness": _TRACED_SHARE * settings.smoothness})
    return _cut_finely(job, settings, own > 0, picture, colours, small, full, strokes, _TRACED_BAND)


def _cut_finely(
    job: Job,
    settings: GraphCut,
    mask: NDArray[np.bool_],
    picture: Callable[[tuple[int, int]], NDArray],
    colours: NDArray,
    small: NDArray[np.uint8],
    full: NDArray[np.uint8],
    strokes: Strokes | None,
    band: int,
) -> NDArray[np.bool_]:
    for number, shape in enumerate(graphcut.pyramid_shapes(small.shape, full.shape[:2])):
        job.check()
        rgb, zoom = resize(full, shape), shape[0] / len(small)
        log_odds = picture(shape) + colours.take(colour_bins(rgb))
        mask = stretch_mask(mask, shape)
        free = graphcut.band(mask, _LATER_BAND if number else max(2, round(band * zoom)))
        smoothness = _PIXEL_SMOOTHNESS * settings.smoothness * zoom
        mask = graphcut.cut_pixels(to_lab(rgb), _pinned(log_odds, strokes), mask, free, smoothness)
    if full[..., 0].size > graphcut.FINEST_AREA:
        mask = refined(job, mask, full)
    return tidied(finished(mask, full.shape[:2], strokes), strokes)


def _colour_odds(ratio: NDArray, settings: GraphCut) -> NDArray[np.float32]:
    return _COLOUR_WEIGHT * settings.colour_weight * ratio.clip(-_COLOUR_LIMIT, _COLOUR_LIMIT)


def finished(mask: NDArray, shape: tuple[int, ...], strokes: Strokes | None) -> NDArray[np.bool_]:
    """The mask at full size, with the label of any stroke on each pixel."""
    mask = stretch_mask(mask, shape)
    return np.where(strokes.labels > 0, strokes.labels == OBJECT, mask) if strokes else mask


def _pinned(log_odds: NDArray, strokes: Strokes | None) -> NDArray:
    return log_odds + _CERTAIN * strokes.signs(log_odds.shape) if strokes else log_odds


def _cut_coarsely(
    superpixels: Superpixels,
    rgb: NDArray,
    log_odds: NDArray,
    joint: NDArray | None,
    settings: GraphCut,
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """A mask of whole superpixels, and the log odds that each colour adds."""
    bins, inside = colour_bins(rgb), expit(2 * log_odds).take(superpixels.labels)
    ratio = log_ratio(count_colours(bins, inside, 1 - inside)) if joint is None else joint
    colours = _colour_odds(ratio, settings)
    total = log_odds + superpixels.pool(colours.take(bins))
    chosen = graphcut.cut_superpixels(
        superpixels, total, _SUPERPIXEL_SMOOTHNESS * settings.smoothness
    )
    # Colours may extend an object. A part that only its colours support is dropped.
    count, parts = cv2.connectedComponents(chosen.take(superpixels.labels).view(np.uint8))
    seeds = chosen & (log_odds >= min(_SEED, log_odds.max()))
    is_seeded = np.zeros(count, bool)
    is_seeded[parts[seeds.take(superpixels.labels)]] = True
    return is_seeded.take(parts), colours
