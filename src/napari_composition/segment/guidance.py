"""Spreads the user's strokes over their own image, and carries them to the other images."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..compose.affinity import surprise
from ..compose.collaboration import query_levels
from ..compose.search import search
from ..core.pixels import resize
from ..descriptors.pyramid import Pyramid
from .patches import Patches
from .priors import geodesic
from .strokes import Strokes

_UNDER_STROKE = 8.0
_NEARNESS = 3.0
_CARRIED = 2.5
_SAMPLES = 120  # the object may be a small part of the example
_MOST_EXAMPLES = 4


@dataclass(frozen=True)
class Example:
    """A hinted image's descriptors, twice: with only its object left in, and with only the rest."""

    inside: Pyramid | None
    outside: Pyramid | None

    @classmethod
    def of(cls, pyramid: Pyramid, belief: NDArray[np.float32]) -> "Example":
        """`belief` is a picture from 1 (object) over 0 (unknown) to -1 (background)."""
        cells = np.concatenate([resize(belief, shape[1:]).ravel() for shape in pyramid.shapes])

        def only(side: NDArray) -> Pyramid | None:
            if side.max() <= 0:
                return None
            kept = side[:, None] >= side.max() / 4
            return replace(pyramid, vectors=np.where(kept, pyramid.vectors, np.int8(-127)))

        return cls(only(cells), only(-cells))


def spread(strokes: Strokes, patches: Patches) -> NDArray[np.float32]:
    """Log odds for each patch of a hinted image, from which kind of stroke is nearer."""
    marks = np.sign(patches.pool(strokes.signs(patches.labels.shape)))
    cue = _UNDER_STROKE * marks
    outside = np.flatnonzero((marks < 0) | (patches.frame.any(1) & (marks == 0)))
    if (marks > 0).any() and len(outside):
        to_inside, to_outside = (
            geodesic(patches, np.flatnonzero(marks > 0)),
            geodesic(patches, outside),
        )
        cue += _NEARNESS * (to_outside - to_inside) / (to_outside + to_inside + 2)
    return cue


def belief(log_odds: NDArray[np.float32]) -> NDArray[np.float32]:
    return 2 * expit(2 * log_odds) - 1


def carry(
    pyramid: Pyramid, patches: Patches, examples: list[Example], rng: np.random.Generator
) -> NDArray[np.float32]:
    """Log odds for each patch: how much easier it is composed from the examples' objects than
    from the rest of them."""
    chosen = [examples[number] for number in rng.permutation(len(examples))[:_MOST_EXAMPLES]]
    insides = [example.inside for example in chosen if example.inside]
    outsides = [example.outside for example in chosen if example.outside]
    if not (insides and outsides):
        return np.zeros(len(patches), np.float32)

    def cost(level: int, targets: list[Pyramid]) -> NDArray[np.float32]:
        grid = pyramid.grid(level)
        errors = [search(grid, target, rng, samples=_SAMPLES).errors for target in targets]
        return surprise(np.min(errors, 0)).reshape(grid.shape[1:3])

    gains = [patches.pool(cost(at, outsides) - cost(at, insides)) for at in query_levels(pyramid)]
    return _CARRIED * np.mean(gains, 0)


def agreement(hinted: list[tuple[Strokes, NDArray]]) -> float:
    """The share of the strokes that pictures of log odds get right, for the worse kind of stroke."""
    signs = np.concatenate([strokes.signs(picture.shape).ravel() for strokes, picture in hinted])
    guesses = np.concatenate([np.sign(picture).ravel() for _, picture in hinted])
    return min(
        (np.mean(guesses[signs == kind] == kind) for kind in (1, -1) if kind in signs), default=1.0
    )
