"""Decides whether the images show large objects or fields of small ones."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import picked
from ...common.threads import thread_count
from ...descriptors.stages import Copies
from ...execution.empty_planes import empty_planes, is_noise
from ...execution.job import Job
from ...images.hints import Hints
from ...images.item import Collection
from ...segmentation.cues import weighted
from .looks import details, looks, reduced
from .settings import Likelihood

_POLARITIES = {"auto": "auto", "bright spots": "bright", "dark spots": "dark"}
# The log odds of a field, by its looks. `benchmarks/fit.py layout` refits them.
WEIGHTS_FILE = files(__package__) / "layout_weights.json"
_WEIGHTS = json.loads(WEIGHTS_FILE.read_text())
_SURVEYED = 15
# Votes: the strongest, an empty well's, and a lead that ends the poll.
_MOST_SAY, _BLANK, _SETTLED = 4.0, 0.1, 8.0
_ONE_OBJECT, _HEAP, _STEEPNESS = 0.8, 0.75, 20
_CONTRADICTED, _CONFIRMED = 0.4, 0.8


@dataclass(frozen=True)
class FieldLayout:
    """All that the search of a field takes from the settings, so that no others repeat it."""

    polarity: str
    is_steered: bool  # by the strokes


def choose_layout(
    job: Job, _: None, copies: Copies, hints: Hints, settings: Likelihood
) -> FieldLayout | None:
    """None stands for large objects."""
    if settings.layout == "auto":
        is_field = not settings.density_only and _is_field(job, copies, hints)
    else:
        is_field = settings.layout != "large objects"
    return FieldLayout(_POLARITIES[settings.layout], settings.hints > 0) if is_field else None


def find_empty(job: Job, _: None, images: Collection, hints: Hints) -> NDArray[np.bool_]:
    """The planes of stacks that get no mask: those of bare noise, unless they have strokes."""
    return empty_planes(job, images) & [not strokes for strokes in hints]


def look_like_fields(job: Job, copies: Copies, leniency: float = 0.0) -> bool:
    """Whether a sample of the images votes for fields. `leniency` adds to each one's log odds."""
    sample, total = copies.distinct.sample(_SURVEYED), 0.0
    # They come by brightness. The middling ones go first, since two may settle it.
    sample = sample[np.argsort(abs(np.arange(len(sample)) - len(sample) / 2), kind="stable")]
    for start in range(0, len(sample), thread_count()):
        some = picked(copies, sample[start : start + thread_count()])
        votes = job.map(partial(_vote, some, leniency), len(some), share=0)
        for vote in votes:  # in turn, so that any number of threads ends the poll alike
            if abs(total := total + vote) >= _SETTLED:
                return total > 0
    return total > 0


def field_odds(weights: Mapping[str, float], cues: dict[str, Any]) -> Any:
    """The log odds of a field. A heap overrules the other looks, and one plain outline all."""
    odds = weighted(weights, cues) + _STEEPNESS * np.maximum(cues["heap"] - _HEAP, 0)
    return np.minimum(odds, _STEEPNESS * (_ONE_OBJECT - cues["one outline"]))


def _vote(pictures: Sequence[NDArray[np.uint8]], leniency: float, index: int) -> float:
    """An empty well may as well be a field."""
    if is_noise(reduced(rgb := pictures[index])):
        return _BLANK
    return float(np.clip(field_odds(_WEIGHTS, looks(rgb)) + leniency, -_MOST_SAY, _MOST_SAY))


def _is_field(job: Job, copies: Copies, hints: Hints) -> bool:
    is_field = look_like_fields(job, copies)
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
