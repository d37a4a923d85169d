"""Decides whether the images show large objects or fields of spots."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.hints import Hints, Strokes
from .settings import Likelihood
from .spots import BRIGHT, DARK, Spots, Survey, field_polarity

_CHOSEN = {"large objects": None, "bright spots": BRIGHT, "dark spots": DARK}
_SURVEYED = 9
_CONTRADICTED, _CONFIRMED = 0.25, 0.5


def choose_polarity(
    job: Job,
    settings: Likelihood,
    copies: Copies,
    trust: float,
    hints: Hints,
    large_objects: Callable[[int], NDArray],
) -> int | None:
    """BRIGHT or DARK for spots, else None. `large_objects` draws an image's log odds for None."""
    if settings.layout != "auto":
        return _CHOSEN[settings.layout]
    if settings.density_only:
        return None
    sample = copies.distinct.sample(_SURVEYED)
    surveys = job.map(lambda number: Survey.of(copies[sample[number]]), len(sample), share=0.1)
    polarity = field_polarity(surveys, trust)
    if not any(hints):
        return polarity

    def fit(choice: int | None) -> float:
        def draw(index: int) -> NDArray:
            rgb = copies[index]
            return Spots.of(rgb, choice).log_odds(rgb) if choice else large_objects(index)

        return job.call(lambda: agreement([(one, draw(i)) for i, one in enumerate(hints) if one]))

    if fit(polarity) >= _CONTRADICTED:
        return polarity
    # Large objects bend to any strokes, so spots must explain the strokes as they are.
    best_fit, best = max((fit(choice), choice) for choice in (BRIGHT, DARK))
    is_field = np.median([survey.count for survey in surveys]) > 4
    return best if is_field and best_fit >= max(_CONFIRMED, fit(None)) else None


def agreement(pairs: list[tuple[Strokes, NDArray]]) -> float:
    """The share of the strokes that pictures of log odds get right, for the worse kind."""
    signs = np.concatenate([strokes.signs(picture.shape).ravel() for strokes, picture in pairs])
    guesses = np.concatenate([np.sign(picture).ravel() for _, picture in pairs])
    shares = [float(np.mean(guesses[signs == kind] == kind)) for kind in (1, -1) if kind in signs]
    return min(shares, default=1.0)
