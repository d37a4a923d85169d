"""Decides whether the images show large objects or fields of small ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.hints import Hints
from ...images.item import Collection, Item
from ...segmentation.cues import weighted
from ..find_objects.engine.channels import cleaned, informative
from ..find_objects.engine.layout import field_score
from ..find_objects.table import values_of
from .looks import details, looks
from .settings import Likelihood

_POLARITIES = {"auto": "auto", "bright spots": "bright", "dark spots": "dark"}
_SURVEYED, _LEAST_SHARE = 15, 0.4
# Log odds of a field, after a logistic regression on photographs and micrographs.
_LOOKS = {"plainness": 1.0, "plain grey": 1.75, "parts": 1.75, "grain": -5.0, "evenness": 5.1}
_SCORE, _BIAS = 8.75, -5.0
_PLAIN, _GOOD_SCORE = 0.7, 0.5
# Votes: the strongest, an empty well's, that of an image that fails on its looks, and a lost poll.
_MOST_SAY, _BLANK, _UNLIKELY, _SETTLED = 4.0, 0.1, -0.5, -6.0
_CONTRADICTED, _CONFIRMED = 0.4, 0.8


@dataclass(frozen=True)
class FieldLayout:
    """All that the search of a field takes from the settings, so that no others repeat it."""

    polarity: str
    is_steered: bool  # by the strokes


def choose_layout(
    job: Job, _: None, images: Collection, copies: Copies, hints: Hints, settings: Likelihood
) -> FieldLayout | None:
    """None stands for large objects."""
    if settings.layout == "auto":
        is_field = not settings.density_only and _is_field(job, images, copies, hints)
    else:
        is_field = settings.layout != "large objects"
    return FieldLayout(_POLARITIES[settings.layout], settings.hints > 0) if is_field else None


def look_like_fields(job: Job, images: Collection, copies: Copies, leniency: float = 0.0) -> bool:
    """Whether a sample of the images votes for fields. `leniency` is added to each one's log odds.

    Most photographs fail on their looks alone, which spares them the engine's costly score.
    """
    sample = copies.distinct.sample(_SURVEYED)
    seen = job.map(lambda at: looks(copies[sample[at]]), len(sample), share=0.2)
    likely = [
        (images[index], cues)
        for index, cues in zip(sample, seen, strict=True)
        if cues["plainness"] > _PLAIN and _odds(cues, _GOOD_SCORE) > 0
    ]

    def poll() -> bool:
        total = _UNLIKELY * (len(sample) - len(likely))
        for item, cues in likely:
            job.check()
            total += np.clip(_field_odds(item, cues) + leniency, -_MOST_SAY, _MOST_SAY)
            if total < _SETTLED:
                break
        return bool(total > 0)

    return len(likely) >= _LEAST_SHARE * len(sample) and job.call(poll, share=0.8)


def _field_odds(item: Item, cues: dict) -> float:
    """An empty well may as well be a field."""
    values = values_of(item)
    if not informative(cleaned(values.mean(-1, keepdims=True, dtype=np.float32))):
        return _BLANK
    return _odds(cues, field_score(values))


def _odds(cues: dict, score: float) -> float:
    return float(weighted(_LOOKS, cues)) + _SCORE * score + _BIAS


def _is_field(job: Job, images: Collection, copies: Copies, hints: Hints) -> bool:
    is_field = look_like_fields(job, images, copies)
    if not any(hints):
        return is_field
    pairs = job.call(lambda: _under_strokes(copies, hints))
    fit = max(_agreement(signs, found) for signs, found in pairs)
    if is_field:
        return fit >= _CONTRADICTED
    # Large objects bend to any strokes, so small ones must explain the strokes as they are.
    return fit >= _CONFIRMED and 1 in pairs[0][0]


def _under_strokes(copies: Copies, hints: Hints) -> list[tuple[NDArray, NDArray]]:
    """For bright and for dark objects: the strokes' signs, and whether each lies on one."""
    signs, found = [], []
    for index, strokes in enumerate(hints):
        if strokes:
            own = strokes.signs(copies[index].shape[:2])
            signs.append(own[own != 0])
            found.append([details(copies[index], side)[own != 0] for side in (1, -1)])
    return [(np.concatenate(signs), side) for side in np.concatenate(found, 1)]


def _agreement(signs: NDArray, found: NDArray) -> float:
    """The share of the strokes that the small objects get right, for the worse kind."""
    shares = [np.mean(found[signs == kind] == (kind > 0)) for kind in (1, -1) if kind in signs]
    return float(min(shares, default=1.0))
