"""Tell a field of many small objects from pictures of one large object."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from . import filters
from .channels import cleaned
from .regions import choose
from .rungs import Rung, rungs
from .scorer import fitted, log_odds

SMALL = 0.075  # the largest radius of a field's objects, as a share of the image's side
MOST_IMAGES = 12
FIELD = 0.04  # most photographs score about -0.4, signs 0, worms 0.1 and nuclei 0.4


def is_field(images: Sequence[np.ndarray]) -> bool:
    """Whether a collection, or one image, shows many small objects and not one large one.

    Parameters
    ----------
    images
        Original values, each of shape (*spatial, channels).
    """
    # A spread of the images by their content, so that their order does not matter.
    ordered = sorted(
        images, key=lambda image: (image.shape, float(np.nansum(filters.sample(image))))
    )
    picks = np.unique(np.linspace(0, len(images) - 1, MOST_IMAGES).round().astype(int))
    scores = [field_score(ordered[index]) for index in picks]
    return bool(np.median(scores) > FIELD)


def field_score(image: np.ndarray) -> float:
    """High where small objects of one size and polarity, on a calm ground, hold most edges."""
    channels = cleaned(image.mean(-1, keepdims=True, dtype=np.float32))
    ladder = rungs(channels.planes[0], channels.seen, np.ones(image.ndim - 1))
    side = channels.seen.size ** (1 / channels.seen.ndim)
    summaries = np.array([_summary(rung, side) for rung in ladder])
    best = int((summaries[:, 0] * summaries[:, 1]).argmax())
    (share, count, disorder), opposite = summaries[best], summaries[best ^ 1, 0]
    return float(share * count - opposite - disorder) if count else -1.0


def _summary(rung: Rung, side: float) -> tuple[float, float, float]:
    """The share of the edges that the objects hold, whether they are several and small, and how
    cluttered and unequal they are."""
    odds = log_odds(fitted()["survey"], rung.cues)
    best = choose(rung.regions, odds, -2)
    if not len(best):
        return 0, 0, 0
    chances, sizes = expit(odds[best]), rung.cues["size"][best]
    weights = chances / chances.sum()
    energy = np.square(filters.gradient(rung.grid.signal)).sum(0) * rung.grid.seen
    cover = filters.dilate(rung.regions.take(best).best(chances, rung.grid.shape), 2)
    small = weights @ np.exp(sizes) * rung.radius < SMALL * side
    spread = np.sqrt(weights @ np.square(sizes - weights @ sizes))
    return (
        (cover * energy).sum() / (energy.sum() + 1e-12),
        small * min(chances.sum() / 3, 1),
        weights @ rung.cues["clutter"][best] + spread / 2,
    )
