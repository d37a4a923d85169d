"""Which images teach the others, and how: by their votes, by copies of them, and by colours.

An image's masks flip at the slightest nudge where two segments nearly tie, and one image's chance
matches say little of another. So strokes that only touch up their own image teach nothing at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...compose.collaboration import query_levels
from ...compose.regions import find_field
from ...execution.job import Job
from ...images.corrections import Corrections
from ...images.hints import Hints, Strokes
from ...images.order import Order
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from ...segmentation.evidence import SoupEvidence
from ...segmentation.priors import radius
from .likelihood import FirstGuess
from .recurrence import gain_threshold

_SURE = 4.0  # in log odds
# How far strokes must move their own mask, as one less the Jaccard index of the two.
_AMONG_COPIES, _FOR_COLOURS, _FOR_VOTES = 0.05, 0.2, 0.4
_COLOUR, _TELLING_COLOURS = 2.3, 0.75  # the second is a correlation with the other images' masks
_OUTSKIRTS, _MOST_BACKGROUNDS = 0.75, 30
_LABEL, _CHANCE_REGION = 3.0, 10  # the second counts the cells that may agree by accident
_SEARCHES, _SAMPLES, _MOST_SEARCHED = 6, 80, 4


@dataclass(frozen=True)
class Teacher:
    inside: NDArray[np.float32]  # for each superpixel, from 0 to 1
    authority: float = 1.0

    @property
    def log_odds(self) -> NDArray[np.float32]:
        return _SURE * (2 * self.inside - 1)


def in_order(order: Order, given: Hints | Corrections) -> list[int]:
    """The images that have something, whatever their places in the list."""
    keys = {
        at: (order.ranks[at], order.digests[at], own.key) for at, own in enumerate(given) if own
    }
    return sorted(keys, key=keys.__getitem__)


def accepted_teachers(job: Job, guess: FirstGuess, accepted: Corrections) -> dict[int, Teacher]:
    indices = in_order(guess.order, accepted)

    def teacher(at: int) -> Teacher:
        superpixels, own = guess.scenes[indices[at]].superpixels, accepted[indices[at]]
        assert own is not None
        return Teacher(superpixels.pool(own.outlines().mask > 0).clip(0, 1))

    return dict(zip(indices, job.map(teacher, len(indices), share=0), strict=True))


def hinted_teachers(
    guess: FirstGuess,
    hints: Hints,
    before: Sequence[NDArray],
    after: dict[int, NDArray],
    strength: float,
) -> tuple[dict[int, Teacher], NDArray | None]:
    """The images whose strokes say which object is meant, and log odds for colours, if they tell.

    `before` and `after` are the log odds that the cut would get without and with the strokes.
    """
    teachers, counts = {}, {}
    for index, log_odds in after.items():
        superpixels, strokes = guess.scenes[index].superpixels, hints[index]
        assert strokes is not None
        old, new, areas = before[index] > 0, log_odds > 0, superpixels.areas
        change = areas @ (old != new) / (areas @ (old | new) + 1e-9)
        # Among copies of one thing a match is never chance, so any change may be passed on.
        is_meant = gain_threshold(guess.peak) > 0 and change > _AMONG_COPIES
        if is_meant or (change > _FOR_VOTES and _contradict(strokes, old[superpixels.labels])):
            teachers[index] = Teacher(new.astype(np.float32), strength)
        if change > _FOR_COLOURS:
            sides = (side[superpixels.labels] for side in (new, old & ~new))
            counts[index] = count_colours(colour_bins(guess.copies[index]), *sides)
    colours = _telling_colours(guess, before, counts) if counts else None
    return teachers, None if colours is None else strength * colours


def with_copied_labels(job: Job, guess: FirstGuess, teachers: dict[int, Teacher]) -> FirstGuess:
    """Where the images show copies of things, large shared regions take their teacher's label."""
    if not teachers or not gain_threshold(guess.peak):
        return guess

    def work(index: int) -> tuple[SoupEvidence, NDArray]:
        rng, centres, cues = (
            job.rng(guess.streams[index]),
            guess.evidence[index].superpixels.centres,
            [],
        )
        for other in rng.permutation(list(teachers))[:_MOST_SEARCHED].tolist():
            labels = teachers[other].authority * (2 * teachers[other].inside - 1)
            for level in np.resize(query_levels(guess.pyramids[index]), _SEARCHES):
                found = find_field(
                    guess.pyramids, index, level, other, rng, samples=_SAMPLES, turns=guess.turns
                )
                sizes = found.region_sizes()[found.cells(centres)]
                certainty = np.log(np.maximum(sizes / _CHANCE_REGION, 1))
                cues.append(certainty * labels[found.fetch(guess.labels[other][None], centres)])
        evidence = guess.evidence[index].plus(_LABEL * np.array(cues, np.float32).mean(0))
        return evidence, evidence.log_odds()

    evidence, log_odds = zip(*job.map(work, len(guess.evidence), share=0), strict=True)
    return replace(guess, evidence=list(evidence), log_odds=list(log_odds))


def _contradict(strokes: Strokes, mask: NDArray[np.bool_]) -> bool:
    """Whether they say "not this, but that"."""
    signs = strokes.signs(mask.shape)
    return bool((signs[mask] < 0).any() and (signs[~mask] > 0).any())


def _telling_colours(
    guess: FirstGuess, log_odds: Sequence[NDArray], counts: dict[int, NDArray]
) -> NDArray | None:
    """Log odds against background colours, if those alone nearly give the other images' masks.

    That holds for one stain on one kind of slide, and hardly ever for photographs.
    """
    ranks, hinted = guess.order.ranks, list(counts)
    sample = [at for at in guess.order.sample(_MOST_BACKGROUNDS) if ranks[at] not in ranks[hinted]]
    if not sample:
        return None
    seen = [
        (guess.scenes[at].superpixels, colour_bins(guess.copies[at]), log_odds[at]) for at in sample
    ]
    # What borders on a marked object may be more of it, so only sure background is counted:
    # the outskirts of the images, and what the strokes rejected.
    total = np.sum(list(counts.values()), 0)
    for superpixels, bins, own in seen:
        outside = ((radius(superpixels) > _OUTSKIRTS) & (own < 0))[superpixels.labels]
        total += count_colours(bins, np.zeros_like(outside), outside) / len(seen)
    ratio = log_ratio(total).clip(-4, 0)
    fits = [at.correlation(at.pool(ratio.take(bins)), np.tanh(own)) for at, bins, own in seen]
    fit = float(np.median(fits))
    return _COLOUR * fit**2 * ratio if fit > _TELLING_COLOURS else None
