"""Carries what the user corrected on some frames to the others, within limits that spare them.

Only corrections travel, so a stroke that confirms changes nothing elsewhere. An object stroke never
removes anything, and a background stroke never adds.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from ...compose.codebook import nearest
from ...execution.job import Job
from ...images.corrections import Corrections
from ...images.hints import Hints
from ...images.pixels import resize
from .frames import VideoGraph
from .lessons import TOLERANCE, Lesson
from .motion import Motion
from .saliency import LOWEST

_TEACHERS = 2  # for each frame, the nearest ones
_DOUBT = 0.05  # beside the weights of a match and of the flow, which are at most 1
_STRENGTH = 9.0  # in log odds: enough to overturn a unanimous vote
_MOST_AMENDED = 0.06  # of a frame's mask, which bounds what its Jaccard index can lose


def teach(
    job: Job,
    video: VideoGraph,
    motion: Sequence[Motion],
    features: Sequence[NDArray],
    unaided: Sequence[NDArray],
    hints: Hints,
    accepted: Corrections,
) -> list[NDArray[np.float32]]:
    """The log odds that were found without the user, with what the user changes in every frame."""
    taught, lessons = list(unaided), {}
    for index, (strokes, correction) in enumerate(zip(hints, accepted, strict=True)):
        if not (strokes or correction):
            continue
        job.check()
        superpixels = video.superpixels[index]
        if correction:
            mask = (correction.outlines().mask > 0).astype(np.float32)
            signs = np.sign(resize(mask, superpixels.labels.shape) - 0.5)
        elif strokes:
            signs = strokes.signs(superpixels.labels.shape)
        lessons[index] = Lesson.of(superpixels, features[index], unaided[index] > 0, signs)

    teachers = np.array([index for index, lesson in lessons.items() if lesson.changes.any()])

    def pupils(teacher: int, step: int) -> Iterator[int]:
        def is_near(index: int) -> bool:
            return int(np.sum(abs(teachers - index) < abs(teacher - index))) < _TEACHERS

        return takewhile(is_near, range(teacher + step, len(video) if step > 0 else -1, step))

    for teacher, step in ((int(at), step) for at in teachers for step in (1, -1)):
        lesson, theirs = lessons[teacher], features[teacher].astype(np.float32)
        carried = lesson.changes
        for index in pupils(teacher, step):
            job.check()
            superpixels, own = video.superpixels[index], features[index].astype(np.float32)
            matches, errors = nearest(own, theirs)
            trust = np.exp(-errors / TOLERANCE)
            flow = motion[index].landing[:, video.span(index - step)]
            carried = trust * lesson.changes[matches] + flow @ carried
            carried /= trust + flow.sum(1) + _DOUBT

            # Far from the teacher no single match is sure, but most of a region's are right.
            smoothing = superpixels.diffusion()
            both = np.stack([lesson.changes, _still_due(lesson, theirs, own, unaided[index])], 1)
            wide, objects = np.rint(smoothing @ (smoothing @ both[matches])).T
            odds = np.where(objects, -LOWEST * objects, taught[index])
            # An accepted mask changes slivers along its outline, which stand for no region.
            pull = carried if accepted[teacher] else np.where(wide, wide, carried)
            limit = max(lesson.error**2, _MOST_AMENDED)  # mostly wrong masks have little to lose
            taught[index] = _amended(odds, pull, superpixels.areas, limit)

    for index, lesson in lessons.items():
        known = np.where(lesson.marks, lesson.marks, lesson.changes)
        taught[index] = np.where(known, -LOWEST * known, taught[index])
    return taught


def _still_due(lesson: Lesson, theirs: NDArray, own: NDArray, unaided: NDArray) -> NDArray:
    """Its whole objects, less the added ones if this frame has found what is marked of them."""
    marked = (lesson.objects > 0) & (lesson.marks > 0)
    if marked.any() and np.mean(unaided[nearest(theirs[marked], own)[0]] > 0) > 0.25:
        return lesson.objects.clip(max=0)
    return lesson.objects


def _amended(odds: NDArray, pull: NDArray, areas: NDArray, limit: float) -> NDArray[np.float32]:
    """The firmest changes, up to a share of the mask's area."""
    moved = (odds + _STRENGTH * pull).clip(LOWEST, -LOWEST)
    turned = np.flatnonzero((moved > 0) != (odds > 0))
    turned = turned[np.argsort(-np.abs(moved[turned]), kind="stable")]
    turned = turned[areas[turned].cumsum() <= limit * (areas @ (odds > 0))]
    amended = odds.astype(np.float32)
    amended[turned] = moved[turned]
    return amended
