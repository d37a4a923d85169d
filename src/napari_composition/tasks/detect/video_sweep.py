"""Slides a template clip over a video, as an ensemble of descriptors that may slip in time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from ...actions.framing import extent, rescaled
from ...common.pca import Pca
from ...descriptors.pyramid import Pyramid
from ...descriptors.space_time import AVI_LENGTH
from ...execution.job import Job
from .ensemble import match
from .settings import Sizes

_REACH = 2.6  # standard deviations of the template's activity; its still rim counts as well
_PIECE, _MOST_PIECES = 10, 5  # the template is matched in pieces of this many steps
_HOP = 2  # steps between the times at which a piece is tried
_AXES, _MEMBERS = 16, 40
_SIZE_STEP, _SQUEEZES = 1.22, (0.88, 1.14)
_SHAPES = tuple(product(_SQUEEZES, (1, -1)))  # plain and mirrored
_IN_ORDER = 0.2  # the share of a score that needs the pieces to keep their order
_RIGID = np.zeros(1, np.float32)


@dataclass(frozen=True)
class BestBoxes:
    """For each (t, y, x) cell, the best box that is centred on it."""

    scores: NDArray[np.float32]  # 1 where every descriptor is the template's
    sizes: NDArray[np.int16]  # (T, H, W, 2): its rows and columns


def sweep(job: Job, settings: Sizes, pyramids: Sequence[Pyramid]) -> BestBoxes:
    template, target = (one.grid()[..., :AVI_LENGTH] for one in pyramids)
    centre, spread = extent(pyramids[0], "the template")
    (top, left), (bottom, right) = np.rint([centre - _REACH * spread, centre + _REACH * spread + 1])
    template = template[:, int(max(top, 0)) : int(bottom), int(max(left, 0)) : int(right)]
    steps, shape = len(template), target.shape[:3]
    # Each cell's vector is what happens there during one piece, so a piece is a still picture.
    own, theirs = (sliding_window_view(grid, _PIECE, 0) for grid in (template, target))
    own = own.reshape(*own.shape[:3], -1)
    pca = Pca.fit(own.reshape(-1, own.shape[3]), _AXES, centred=False)  # stillness stays at 0
    starts = np.linspace(0, steps - _PIECE, min(_MOST_PIECES, -(-steps // _PIECE) + 1)).astype(int)
    pieces, hops = pca.transform(own[starts]), theirs[::_HOP]
    target = np.array(job.call(lambda: [pca.transform(at.reshape(*shape[1:], -1)) for at in hops]))
    # For each piece, the hop at which it is due if the template is centred on each step.
    due = ((np.arange(shape[0]) - steps // 2 + starts[:, None]) // _HOP).clip(0, len(target) - 1)
    shares = np.square(pieces).sum((1, 2, 3))

    def work(zoom: float, number: int) -> tuple[NDArray, tuple[int, ...]]:
        squeeze, facing = _SHAPES[number]
        shaped = rescaled(pieces[:, :, ::facing], zoom / squeeze, zoom * squeeze)
        scores = np.zeros(shape, np.float32)
        for at, likeness in enumerate(_likeness(job, shaped, target)):
            for share, slack in ((1 - _IN_ORDER, steps // _HOP), (_IN_ORDER, 2)):
                scores += share * shares[at] * ndimage.maximum_filter1d(likeness, slack, 0)[due[at]]
        return scores / (shares.sum() + 1e-6), shaped.shape[1:3]

    count = int(np.log(settings.largest / settings.smallest) / np.log(_SIZE_STEP)) + 2
    best = BestBoxes(np.zeros(shape, np.float32), np.ones((*shape, 2), np.int16))
    for zoom in np.geomspace(settings.smallest, settings.largest, count):  # few at a time fit
        for scores, size in job.map(partial(work, zoom), len(_SHAPES), share=1 / count):
            better = scores > best.scores
            best.scores[better], best.sizes[better] = scores[better], size
    return best


def _likeness(job: Job, pieces: NDArray, target: NDArray) -> Iterator[NDArray]:
    """For each piece, at each centre: 1 less the squared difference over both energies."""
    height, width = pieces.shape[1:3]
    weights, stride = np.zeros((height, width)), int(np.ceil(np.sqrt(height * width / _MEMBERS)))
    weights[(height - 1) % stride // 2 :: stride, (width - 1) % stride // 2 :: stride] = 1
    margins = [(side // 2, (side - 1) // 2) for side in (height, width)]
    padded = np.pad(target, [(0, 1), *margins, (0, 0)])

    def slide(template: NDArray, times: NDArray) -> NDArray:
        """Over all times at once, as one tall picture."""
        tall = match(template, weights, times.reshape(-1, *times.shape[2:]), job.check, _RIGID)
        each = tall[: len(target) * times.shape[1]].reshape(len(target), -1, target.shape[2])
        return each[:, : target.shape[1]]

    energies = np.einsum("...k,...k", padded, padded)[..., None]
    around = slide(np.ones((height, width, 1), np.float32), energies)
    for piece in pieces:
        yield 2 * slide(piece, padded) / (np.square(piece[weights > 0]).sum(1).mean() + around + 1)
