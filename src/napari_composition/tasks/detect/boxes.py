"""From overlapping peaks to one box for each object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...descriptors.protocol import Describe, descriptor_for
from ...execution.job import Job
from ...images.item import Collection, Item
from ...images.pixels import resize, shape_with_area
from .peaks import Peaks
from .settings import Boxes, Candidates, TemplateDescriptors
from .template import Template
from .turning import areas_of, corners_of, turned, turned_overlaps, wrapped
from .weights import WEIGHTS

_PEAKS_PER_BOX = 20
_SAME_OBJECT, _VOTE_WIDTH = 0.5, 0.05  # the overlap and the gap in score of a close rival
_SAME_ANGLE = 30  # degrees
_CROP_SIDE, _CROP_AREA = 14, 3060  # whole patches, and about 36 descriptors


@dataclass(frozen=True)
class Found:
    """Best first. A box is its first corner, then its last: (top, left, bottom, right)."""

    boxes: NDArray[np.float64]  # before they are turned about their centres
    scores: NDArray[np.float32]
    angles: NDArray[np.float64]

    @property
    def corners(self) -> NDArray[np.float64]:
        return corners_of(self.boxes, self.angles)

    def __getitem__(self, which: NDArray) -> "Found":
        return Found(self.boxes[which], self.scores[which], self.angles[which])


def overlaps(box: NDArray, others: NDArray) -> NDArray:
    """The intersection over union of one box with each of the others, in any dimension."""
    (first, last), (firsts, lasts) = np.split(box, 2), np.split(others, 2, 1)
    shared = (np.minimum(last, lasts) - np.maximum(first, firsts)).clip(0).prod(1)
    return shared / ((last - first).prod() + (lasts - firsts).prod(1) - shared)


def suppress_non_maxima(
    job: Job,
    boxes: NDArray,
    scores: NDArray,
    overlap: float,
    most: int,
    angles: NDArray | None = None,
) -> Found:
    """Each box that is kept becomes the mean of its close rivals, which refines its size."""
    order = np.argsort(-scores, kind="stable")[: max(most, 100) * _PEAKS_PER_BOX]
    left = Found(boxes, scores, np.zeros(len(scores)) if angles is None else angles)[order]
    corners, is_turned = left.corners, left.angles.any()
    chosen: list[NDArray] = []
    merits, turns = [], []
    while len(left.scores) and len(chosen) < most:
        job.check()
        if is_turned:
            shared, areas = turned_overlaps(corners[0], corners), areas_of(corners)
            # At some angle, a mere part of an object often resembles the whole.
            covered = shared / (1 + shared) * (areas[0] / areas + 1)
            stays = (shared <= overlap) & (covered <= 2 * overlap)
        else:
            shared = overlaps(left.boxes[0], left.boxes)
            stays = shared <= overlap
        apart = wrapped(left.angles - left.angles[0])
        votes = np.exp((left.scores - left.scores[0]) / _VOTE_WIDTH)
        votes *= (shared > _SAME_OBJECT) & (np.abs(apart) < _SAME_ANGLE)
        votes[0], stays[0] = 1, False
        chosen.append(votes @ left.boxes / votes.sum(dtype=float))
        merits.append(left.scores[0])
        turns.append(left.angles[0] + votes @ apart / votes.sum())
        left, corners = left[stays], corners[stays]
    kept = np.reshape(chosen, (-1, boxes.shape[1]))
    return Found(kept, np.array(merits, scores.dtype), wrapped(turns))


def choose(
    job: Job,
    settings: Candidates,
    images: Collection,
    template: Template,
    how: TemplateDescriptors,
    peaks: Sequence[Peaks],
) -> list[Found]:
    share = WEIGHTS.rescoring[how.family]
    most = min(settings.most, settings.judged) if share else settings.most

    def best(index: int) -> Found:
        own = peaks[index]
        kept = suppress_non_maxima(job, own.boxes, own.scores, settings.overlap, most, own.angles)
        return replace(kept, scores=as_likelihood(kept.scores))

    found = job.map(best, len(images), share=0.1)
    if not share:
        return found
    with descriptor_for(how).loaded(job) as describe:
        work = partial(_rescore, job=job, describe=describe, template=template, share=share)
        return job.spread(work, images, found, share=0.9)


def keep(job: Job, settings: Boxes, candidates: list[Found]) -> list[Found]:
    least = min(settings.threshold, max(one.scores.max(initial=0) for one in candidates))
    return [one[one.scores >= least] for one in candidates]


def as_likelihood(scores: NDArray) -> NDArray[np.float32]:
    """From 0 to 1, in the same order. Structure alone gives at most about 0.75."""
    return np.tanh(1.2 * scores.clip(0)).astype(np.float32)


def _rescore(
    item: Item, found: Found, job: Job, describe: Describe, template: Template, share: float
) -> Found:
    """A network's tokens depend on their surroundings, so each box is cut out like the template."""
    small, large = template.beside(item)
    shape = shape_with_area(small.shape, (6 * _CROP_SIDE) ** 2, _CROP_SIDE)

    def vectors_of(rgb: NDArray) -> NDArray:
        job.check()
        vectors = describe(resize(rgb, shape), _CROP_AREA).vectors.astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    wanted, likeness = vectors_of(small), []
    for box, angle in zip(np.rint(found.boxes).astype(int), found.angles, strict=True):
        first, last = np.split(box, 2)
        crop = turned(large, -angle, np.maximum(last - first, 1), centre=(first + last) / 2)
        products = wanted @ vectors_of(crop).T
        likeness.append((products.max(0).mean() + products.max(1).mean()) / 2)
    scores = (1 - share) * found.scores + share * np.square(likeness)
    return replace(found, scores=scores)[np.argsort(-scores, kind="stable")]
