"""Slides a template clip over a video, as an ensemble of descriptors that may slip in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from ...actions.framing import extent, rescaled
from ...descriptors.pyramid import Pyramid
from ...descriptors.space_time import AVI_LENGTH
from ...execution.job import Job
from .settings import Sizes

_REACH = 2.6  # standard deviations of the template's activity; its still rim counts as well
_AXES = 6
_PIECE, _MOST_PIECES = 10, 5  # the template is matched in pieces of this many steps
_SIZE_STEP, _SQUEEZES = 1.22, (0.88, 1.14)
_SHAPES = tuple(product(_SQUEEZES, (1, -1)))  # plain and mirrored
_IN_ORDER = 0.2  # the share of a score that needs the pieces to keep their order


@dataclass(frozen=True)
class Sweep:
    """For each (t, y, x) cell, the best box that is centred on it."""

    scores: NDArray[np.float32]  # 1 where every descriptor is the template's
    sizes: NDArray[np.int16]  # (T, H, W, 2): its rows and columns


def sweep(job: Job, settings: Sizes, pyramids: Sequence[Pyramid]) -> Sweep:
    template, target = (one.grid()[..., :AVI_LENGTH] for one in pyramids)
    centre, spread = extent(pyramids[0], "the template")
    (top, left), (bottom, right) = np.rint([centre - _REACH * spread, centre + _REACH * spread + 1])
    template = template[:, int(max(top, 0)) : int(bottom), int(max(left, 0)) : int(right)]
    rows = template.reshape(-1, AVI_LENGTH).astype(np.float32)
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -_AXES:]  # uncentred, so stillness stays at 0
    template, target = template @ axes, target @ axes

    count = int(np.log(settings.largest / settings.smallest) / np.log(_SIZE_STEP)) + 2
    zooms = np.geomspace(settings.smallest, settings.largest, count)
    margin = np.multiply(template.shape[1:3], zooms[-1] * max(_SQUEEZES) / 2) + 2
    padded = [fft.next_fast_len(int(side), True) for side in target.shape[1:3] + margin]
    spectra = job.call(lambda: fft.rfft2(target, padded, (1, 2)).transpose(1, 2, 0, 3).copy())
    busy = sliding_window_view(np.square(target).sum(3), _PIECE, 0).sum(3)

    def work(zoom: float, number: int) -> tuple[NDArray, tuple[int, ...]]:
        squeeze, facing = _SHAPES[number]
        shaped = rescaled(template[:, :, ::facing], zoom / squeeze, zoom * squeeze)
        return _scores(job, shaped, spectra, padded, busy), shaped.shape[1:3]

    best = Sweep(np.zeros(target.shape[:3], "f4"), np.ones((*target.shape[:3], 2), np.int16))
    for zoom in zooms:  # a few at a time, which bounds the memory
        found = job.map(partial(work, zoom), len(_SHAPES), share=1 / count)
        for scores, size in found:
            better = scores > best.scores
            best.scores[better], best.sizes[better] = scores[better], size
    return best


def _scores(
    job: Job, template: NDArray, spectra: NDArray, padded: list[int], busy: NDArray
) -> NDArray[np.float32]:
    """1 less the squared difference over the sum of both energies, averaged over the pieces."""
    steps, height, width = template.shape[:3]
    places, times = len(busy), spectra.shape[2]
    energies = ndimage.uniform_filter(busy, (1, height, width), mode="constant") * (height * width)
    pieces = min(_MOST_PIECES, -(-steps // _PIECE) + 1)
    total, weight = np.zeros((times, *busy.shape[1:]), np.float32), 1e-6
    for start in np.unique(np.linspace(0, steps - _PIECE, pieces).astype(int)):
        job.check()
        piece = template[start : start + _PIECE]
        own = float(np.square(piece).sum())
        each = spectra @ fft.rfft2(piece, padded, (1, 2)).conj().transpose(1, 2, 3, 0)
        summed = reduce(np.add, (each[:, :, at : at + places, at] for at in range(_PIECE)))
        shared = fft.irfft2(np.moveaxis(summed, 2, 0), padded)
        shared = np.roll(shared, (height // 2, width // 2), (1, 2))[
            :, : busy.shape[1], : busy.shape[2]
        ]
        likeness = 2 * shared / (own + energies + 1)
        due = (np.arange(times) - steps // 2 + start).clip(0, places - 1)
        for share, slack in ((1 - _IN_ORDER, steps), (_IN_ORDER, 3)):
            total += share * own * ndimage.maximum_filter1d(likeness, slack, 0)[due]
        weight += own
    return (total / weight).astype(np.float32)
