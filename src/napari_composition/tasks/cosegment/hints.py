"""Carries the user's strokes to the other images, through shared regions and through colours."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...compose.collaboration import query_levels
from ...compose.regions import find_field
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...images.hints import Hints, Strokes
from ...images.order import Order
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from ...segmentation.evidence import SoupEvidence
from ...segmentation.hints import HintedImage, with_strokes
from ...segmentation.priors import radius

_COLOUR = 2.3
_OUTSKIRTS, _MOST_BACKGROUNDS = 0.75, 30
_CHANCE_REGION = 10  # cells that may agree by accident
_SEARCHES, _SAMPLES, _MOST_EXAMPLES = 6, 80, 4


def hinted(order: Order, hints: Hints) -> dict[int, Strokes]:
    """The images that have strokes, in order. Duplicates may have different ones."""

    def place(entry: tuple[int, Strokes]) -> tuple:
        index, strokes = entry
        return order.ranks[index], order.digests[index], strokes.key

    return dict(sorted(((at, strokes) for at, strokes in enumerate(hints) if strokes), key=place))


def spread_hints(
    job: Job,
    order: Order,
    evidence: list[SoupEvidence],
    copies: Sequence[NDArray],
    pyramids: Sequence[Pyramid],
    hints: Hints,
    strength: float,
) -> list[SoupEvidence]:
    """Every image's evidence, with what the strokes add."""
    evidence, examples = list(evidence), {}
    for index, strokes in hinted(order, hints).items():
        job.check()
        before = evidence[index]
        evidence[index] = with_strokes(before, strokes)
        after = evidence[index].log_odds()
        examples[index] = HintedImage.of(before.superpixels, strokes, before.log_odds(), after)
    by_colour = _colour_cues(job, order, evidence, copies, examples)

    def work(index: int) -> SoupEvidence:
        rng, centres, cues = job.rng(order.ranks[index]), evidence[index].superpixels.centres, []
        for other in rng.permutation(list(examples))[:_MOST_EXAMPLES].tolist():
            for level in np.resize(query_levels(pyramids[index]), _SEARCHES):
                found = find_field(pyramids, index, level, other, rng, samples=_SAMPLES)
                matches = found.fetch(evidence[other].superpixels.labels[None], centres)
                sizes = found.region_sizes()[found.cells(centres)]
                certainty = np.log(np.maximum(sizes / _CHANCE_REGION, 1))
                cues.append(examples[other].transfer(matches, certainty))
        return evidence[index].plus(strength * (np.mean(cues, 0, np.float32) + by_colour[index]))

    return job.map(work, len(evidence), share=0.1)


def _colour_cues(
    job: Job,
    order: Order,
    evidence: list[SoupEvidence],
    copies: Sequence[NDArray],
    examples: dict[int, HintedImage],
) -> list[NDArray]:
    """Log odds against background colours, weighted by how well they fit the other images."""

    def outskirts(index: int) -> NDArray:
        own = evidence[index]
        outside = ((radius(own.superpixels) > _OUTSKIRTS) & (own.log_odds() < 0))[
            own.superpixels.labels
        ]
        return count_colours(colour_bins(copies[index]), np.zeros_like(outside), outside)

    # What borders on a marked object may be more of it, so only sure background is counted:
    # the outskirts of all images, and what the strokes rejected.
    sample = order.sample(_MOST_BACKGROUNDS)
    counts = [np.mean(job.map(lambda at: outskirts(sample[at]), len(sample), share=0), 0)]
    for index, example in examples.items():
        labels = evidence[index].superpixels.labels
        inside, outside = example.labels[labels] > 0, example.correction[labels] < 0
        counts.append(count_colours(colour_bins(copies[index]), inside, outside))
    ratio = log_ratio(np.sum(counts, 0)).clip(-4, 0)

    def work(index: int) -> tuple[NDArray, float]:
        own = evidence[index]
        cue = own.superpixels.centred(own.superpixels.pool(ratio.take(colour_bins(copies[index]))))
        return cue, own.superpixels.correlation(cue, np.tanh(own.log_odds()))

    cues, fits = zip(*job.map(work, len(evidence), share=0.05), strict=True)
    weight = _COLOUR * max(float(np.median(order.pick(fits)[:])), 0) ** 2
    return [weight * cue for cue in cues]
