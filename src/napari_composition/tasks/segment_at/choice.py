"""Scores every segment of the soups that holds the point, and blends the best."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, logsumexp, softmax

from ...execution.job import Job
from .settings import Choice
from .windows import Window

# In log odds. One set serves photographs and micrographs.
_SELF_MADE, _LEAKING = 3.0, -1.8
_OBJECTNESS, _SIZE, _DISTINCT, _DEPTH = 0.7, 1.1, 3.2, 4.8
_INTRICACY, _DETAIL, _FRAME, _CLOSER = 1.7, 1.5, -1.2, -3.4
_TEMPERATURE, _PATCH_COMPOSITION, _DOUBT = 1.5, 0.7, 0.02


@dataclass(frozen=True)
class Guess:
    """The best window, and values for each of its patches."""

    window: Window
    segments: NDArray[np.uint16]  # the best ones, numbered, with smaller ones over larger
    composition: NDArray
    log_odds: NDArray


def choose(job: Job, settings: Choice, windows: list[Window]) -> Guess:
    scored = job.map(lambda level: _score(windows[level], settings), len(windows))
    # Areas are shares of each window, so a wish for small segments must favour close ones.
    merits = [
        logsumexp(scores) + _CLOSER * level + settings.size * np.log(window.sides.prod())
        for level, (window, (_, scores)) in enumerate(zip(windows, scored, strict=True))
    ]
    best = int(np.argmax(merits))
    window, (members, scores) = windows[best], scored[best]
    inside = members @ softmax(scores / _TEMPERATURE)
    composition = window.study.composition(inside)
    log_odds = logit(inside.clip(_DOUBT, 1 - _DOUBT))
    log_odds += settings.composition * _PATCH_COMPOSITION * composition
    shown = members[:, np.argsort(-scores)[:12]]
    labels = np.zeros(len(members), np.uint16)
    for rank in np.argsort(-shown.sum(0)):
        labels[shown[:, rank] > 0] = rank + 1
    return Guess(window, labels, composition, log_odds.astype(np.float32))


def _score(window: Window, settings: Choice) -> tuple[NDArray[np.float32], NDArray]:
    """Which patches each segment over the point holds, as a column, and its score."""
    study, scene = window.study, window.study.scene
    patches, soup = scene.patches, scene.segments
    clicked = np.arange(len(patches)) == study.patch_at(window.place)
    held = np.flatnonzero(soup.sums(clicked) > 0.5)
    if not len(held):  # a speck that joins nothing before the whole image is one
        return clicked[:, None].astype(np.float32), np.zeros(1)
    members = np.zeros((len(patches), len(held)), np.float32)
    for column, segment in enumerate(held.tolist()):
        members[soup.members(segment), column] = 1
    areas = soup.areas[held]
    within = members * patches.areas[:, None] / areas
    without = (1 - members) * patches.areas[:, None] / (1 - areas)

    drawn = study.sources @ members  # how much of each patch is composed from the segment
    composition = _SELF_MADE * (drawn * within).sum(0)
    composition += _LEAKING * np.log(((drawn * without).sum(0) + 0.01) / areas)

    sides = np.array(patches.labels.shape) / np.sqrt(patches.labels.size)
    distances = np.hypot(*((patches.centres[:, 1:] - window.place) * sides).T)
    to_frame = (np.minimum(window.place, 1 - window.place) * sides).min() + 0.02
    depth = np.where(members > 0, to_frame, np.minimum(distances, to_frame)[:, None]).min(0)

    first, second = members[patches.pairs.T]
    outline = patches.borders[:, 0] @ (first != second)
    length, strength = patches.borders.T @ (first * second)
    usual = patches.borders[:, 1].sum() / patches.borders[:, 0].sum()
    return members, (
        settings.composition * composition
        + settings.centring * _DEPTH * np.log(depth / np.sqrt(areas / np.pi) + 0.1)
        + (_SIZE + settings.size) * np.log(areas)
        + _OBJECTNESS * soup.objectness[held]
        + _DISTINCT * scene.distinct @ (within - without)
        + _INTRICACY * np.log(outline / np.sqrt(areas * patches.labels.size) + 0.5)
        + _DETAIL * np.log((strength + 1) / (length * usual + 1) + 0.1)
        + _FRAME * patches.frame.sum(1) @ members
    )
