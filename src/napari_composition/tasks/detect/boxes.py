"""From overlapping peaks to one box for each object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...descriptors import dinov2
from ...execution.job import Job
from ...images.item import Collection, Item
from ...images.pixels import resize, shape_with_area
from .settings import Boxes, Candidates, TemplateDescriptors
from .sweep import Sweep
from .template import Template

_PEAKS_PER_BOX = 20
_SAME_OBJECT, _VOTE_WIDTH = 0.5, 0.05
_TOKENS, _TOKEN_SIDE = 36, 14
_JUDGEMENT = 0.3  # the network's share of a score


@dataclass(frozen=True)
class Found:
    """One image's boxes, as (top, left, bottom, right), best first."""

    boxes: NDArray[np.float64]
    scores: NDArray[np.float32]


def overlaps(box: NDArray, others: NDArray) -> NDArray:
    """The intersection over union of one box with each of the others."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(1)
    return shared / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared)


def choose(
    job: Job,
    settings: Candidates,
    images: Collection,
    template: Template,
    how: TemplateDescriptors,
    sweeps: Sequence[Sweep],
) -> list[Found]:
    most = min(settings.most, settings.judged) if how.kind == "dinov2" else settings.most
    found = job.map(lambda i: _thin(job, sweeps[i], settings.overlap, most), len(images), share=0.1)
    if how.kind != "dinov2":
        return found
    with dinov2.Dinov2(how.model, how.device).loaded(job) as describe:
        work = partial(_judge, job=job, describe=describe, template=template)
        return job.spread(work, images, found, share=0.9)


def keep(job: Job, settings: Boxes, candidates: list[Found]) -> list[Found]:
    least = min(settings.threshold, max(one.scores[0] for one in candidates))
    return [
        Found(one.boxes[one.scores >= least], one.scores[one.scores >= least]) for one in candidates
    ]


def _thin(job: Job, sweep: Sweep, overlap: float, most: int) -> Found:
    """The best peak takes the mean box of its close rivals, which refines its size. And so on."""
    order = np.argsort(-sweep.scores, kind="stable")[: max(most, 100) * _PEAKS_PER_BOX]
    boxes, scores = sweep.boxes[order], sweep.scores[order]
    chosen: list[NDArray] = []
    merits = []
    while len(boxes) and len(chosen) < most:
        job.check()
        shared = overlaps(boxes[0], boxes)
        votes = np.exp((scores - scores[0]) / _VOTE_WIDTH) * (shared > _SAME_OBJECT)
        chosen.append(votes @ boxes / votes.sum(dtype=float))
        merits.append(scores[0])
        boxes, scores = boxes[shared <= overlap], scores[shared <= overlap]
    return Found(np.array(chosen), as_likelihood(np.array(merits)))


def as_likelihood(scores: NDArray) -> NDArray[np.float32]:
    """From 0 to 1, in the same order. Structure alone gives at most about 0.75."""
    return np.tanh(1.2 * scores.clip(0)).astype(np.float32)


def _judge(item: Item, found: Found, job: Job, describe: Callable, template: Template) -> Found:
    """Tokens depend on their surroundings, so each box is cut out, just as the template was."""
    small, large = template.beside(item)
    shape = shape_with_area(small.shape, _TOKENS * _TOKEN_SIDE**2, _TOKEN_SIDE)

    def tokens(rgb: NDArray) -> NDArray:
        job.check()
        vectors = describe(resize(rgb, shape), _TOKENS * 85).vectors.astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    wanted, likeness = tokens(small), []
    boxes = found.boxes
    for top, left, bottom, right in np.rint(boxes).astype(int):
        products = wanted @ tokens(large[top:bottom, left:right]).T
        likeness.append((products.max(0).mean() + products.max(1).mean()) / 2)
    scores = (1 - _JUDGEMENT) * found.scores + _JUDGEMENT * np.square(likeness)
    order = np.argsort(-scores, kind="stable")
    return Found(boxes[order], scores[order])
