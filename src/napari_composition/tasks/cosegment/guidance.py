"""Spreads the user's strokes over their own image, and carries them to the other images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ...compose.collaboration import query_levels
from ...compose.regions import find_field
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...images.hints import Hints, Strokes
from ...images.order import Order
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from ...segmentation.priors import radius
from ...segmentation.superpixels import Patches
from .evidence import Evidence, LargeObjects

_UNDER_STROKE, _MARKED, _UNMARKED, _HELD = 8.0, 2.0, -4.0, 12.0
_CORRECTION, _VERDICT, _COLOUR = 4.5, 2.0, 2.3
_OUTSKIRTS, _MOST_BACKGROUNDS = 0.75, 30
_CHANCE_REGION = 10  # cells that may agree by accident
_SEARCHES, _SAMPLES, _MOST_EXAMPLES = 6, 80, 4


@dataclass(frozen=True)
class Example:
    """What a hinted image teaches, as two pictures of -1, 0 and 1."""

    index: int
    verdict: NDArray[np.float32]  # background or object
    correction: NDArray[np.float32]  # where the strokes changed that

    @classmethod
    def of(cls, index: int, strokes: Strokes, before: Evidence, after: Evidence) -> "Example":
        labels = before.patches.labels
        old, new = (np.sign(evidence.log_odds())[labels] for evidence in (before, after))
        signs = strokes.signs(labels.shape)
        verdict = np.where(signs == 0, new, signs)
        return cls(index, verdict, (verdict - old) / 2)


def hinted(order: Order, hints: Hints) -> dict[int, Strokes]:
    """The images that have strokes, in order. Duplicates may have different ones."""

    def place(entry: tuple[int, Strokes]) -> tuple:
        index, strokes = entry
        return order.ranks[index], order.digests[index], strokes.key

    return dict(sorted(((at, strokes) for at, strokes in enumerate(hints) if strokes), key=place))


def guide(
    job: Job,
    order: Order,
    evidence: list[Evidence],
    copies: Sequence[NDArray],
    pyramids: Sequence[Pyramid],
    hints: Hints,
    strength: float,
) -> list[Evidence]:
    """Every image's evidence, with what the strokes add."""
    evidence, examples = list(evidence), []
    for index, strokes in hinted(order, hints).items():
        job.check()
        before = evidence[index]
        if isinstance(before, LargeObjects):
            evidence[index] = obey(before, strokes)
        examples.append(Example.of(index, strokes, before, evidence[index]))
    tints = _tints(job, order, evidence, copies, examples)

    def work(index: int) -> Evidence:
        own = evidence[index]
        carried = _carry(index, pyramids, own.patches, examples, job.rng(order.ranks[index]))
        return own.plus(strength * (carried + tints[index]))

    return job.map(work, len(evidence), share=0.1)


def agreement(pairs: list[tuple[Strokes, NDArray]]) -> float:
    """The share of the strokes that pictures of log odds get right, for the worse kind."""
    signs = np.concatenate([strokes.signs(picture.shape).ravel() for strokes, picture in pairs])
    guesses = np.concatenate([np.sign(picture).ravel() for _, picture in pairs])
    shares = [float(np.mean(guesses[signs == kind] == kind)) for kind in (1, -1) if kind in signs]
    return min(shares, default=1.0)


def obey(evidence: LargeObjects, strokes: Strokes) -> LargeObjects:
    """Marked objects stay and unmarked ones go. Segments should hold the object strokes alone."""
    patches, segments = evidence.patches, evidence.segments
    signs = strokes.signs(patches.labels.shape)
    inside, outside = (patches.pool(signs == kind) * patches.areas for kind in (1, -1))
    held = segments.sums(inside / (inside.sum() + 1e-9) - outside / (outside.sum() + 1e-9))
    for_patches = evidence.for_patches.copy()
    if inside.any():
        found = (evidence.log_odds() > 0)[patches.labels]
        parts = cv2.connectedComponents(found.view(np.uint8))[1]
        marked, barred = (np.isin(parts, parts[found & (signs == kind)]) for kind in (1, -1))
        np.maximum(
            for_patches, _MARKED, out=for_patches, where=patches.pool(marked & ~barred) > 0.5
        )
        unmarked = patches.pool(found & ~marked) > 0.5
        for_patches[unmarked] = _UNMARKED
        held -= 2 * segments.sums(unmarked * patches.areas) / segments.areas
    return replace(
        evidence,
        for_patches=for_patches + _UNDER_STROKE * np.sign(inside - outside),
        for_segments=evidence.for_segments + _HELD * held,
    )


def _carry(
    index: int,
    pyramids: Sequence[Pyramid],
    patches: Patches,
    examples: list[Example],
    rng: np.random.Generator,
) -> NDArray[np.float32]:
    """Log odds for each patch of one image, from the examples' places that it is composed of.

    Every match passes on what the strokes corrected, so strokes that only confirm do no harm.
    Large regions, which are no accidents, also pass on the example's whole verdict.
    """
    cues = []
    for number in rng.permutation(len(examples))[:_MOST_EXAMPLES]:
        example = examples[number]
        for level in np.resize(query_levels(pyramids[index]), _SEARCHES):
            found = find_field(pyramids, index, level, example.index, rng, samples=_SAMPLES)
            sizes = found.region_sizes()[found.cells(patches.centres)]
            certainty = np.log(np.maximum(sizes / _CHANCE_REGION, 1))
            correction, verdict = (
                found.fetch(picture[None], patches.centres)
                for picture in (example.correction, example.verdict)
            )
            cues.append(_CORRECTION * correction + _VERDICT * certainty * verdict)
    return np.mean(cues, 0).astype(np.float32)


def _tints(
    job: Job,
    order: Order,
    evidence: list[Evidence],
    copies: Sequence[NDArray],
    examples: list[Example],
) -> list[NDArray]:
    """Log odds against the colours of the background, as far as the other images bear them out."""

    def outskirts(index: int) -> NDArray:
        own = evidence[index]
        outside = ((radius(own.patches) > _OUTSKIRTS) & (own.log_odds() < 0))[own.patches.labels]
        return count_colours(colour_bins(copies[index]), np.zeros_like(outside), outside)

    # What borders on a marked object may be more of it, so only sure background is counted:
    # the outskirts of all images, and what the strokes rejected.
    sample = order.sample(_MOST_BACKGROUNDS)
    counts = [np.mean(job.map(lambda at: outskirts(sample[at]), len(sample), share=0), 0)]
    counts += [
        count_colours(colour_bins(copies[one.index]), one.verdict > 0, one.correction < 0)
        for one in examples
    ]
    favour = log_ratio(np.sum(counts, 0)).clip(-4, 0)

    def work(index: int) -> tuple[NDArray, float]:
        own = evidence[index]
        tint = own.patches.centred(own.patches.pool(favour.take(colour_bins(copies[index]))))
        return tint, own.patches.correlation(tint, np.tanh(own.log_odds()))

    tints, fits = zip(*job.map(work, len(evidence), share=0.05), strict=True)
    weight = _COLOUR * max(float(np.median(order.pick(fits)[:])), 0) ** 2
    return [weight * tint for tint in tints]
