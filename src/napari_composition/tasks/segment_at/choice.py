"""Scores every segment of the soups that holds the point, and blends the best."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, logsumexp, softmax

from ...execution.job import Job
from ...segmentation.clicks.closeup import part_at
from ...segmentation.cues import NamedCues, weighted
from ...segmentation.proposals.blending import blended, shipped_weights
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.proposals.sam2 import Candidates
from .candidates import ask_again, ballot_for, cell_of, is_backdrop
from .settings import MOST_STEPS, Choice
from .windows import BestWindow, Window

_CLIP = 0.02  # leaves the graph cut free to overrule the blend
_GROWTH, _HELD = 1.6, 0.8  # the next alternative is this much larger, and holds this share
_LEAST_CELLS = 25  # of SAM's grid. The closer looks outline a smaller object better
_SLIP = 3  # cells by which the point may miss the object
_NEARNESS = 0.3  # against SAM's own estimate, when the next alternative is chosen


@dataclass(frozen=True)
class Nest:
    """The best segment, and then ever larger or smaller ones, as far as the one asked for."""

    steps: list[BestWindow]
    is_growing: bool
    goes_on: bool  # whether there is yet another in that direction


@dataclass(frozen=True)
class PointSegments:
    """The segments of one window that hold the point."""

    numbers: NDArray  # in the soup
    members: NDArray[np.float32]  # (superpixels, segments): 1 or 0
    cues: NamedCues


def choose(job: Job, settings: Choice, windows: list[Window]) -> Nest:
    weights = windows[0].composition.weights
    chosen = dict(weights.segment)
    chosen["self_composed"] *= settings.composition
    chosen["composes_rest"] *= settings.composition
    chosen["depth"] *= settings.centring
    chosen["log_pixels"] = settings.size

    found = job.map(lambda zoom: segments_at_point(windows[zoom], zoom), len(windows))
    scores = [weighted(chosen, segments.cues) for segments in found]

    def blend(scores: list[NDArray]) -> BestWindow:
        best = int(np.argmax([logsumexp(each) for each in scores]))
        inside = found[best].members @ softmax(scores[best] / weights.temperature)
        composition = windows[best].composition.log_odds(inside).astype(np.float32)
        log_odds = logit(inside.clip(_CLIP, 1 - _CLIP))
        log_odds += settings.composition * weights.composition * composition
        ranking = found[best].numbers[np.argsort(-scores[best])[: len(found[best].numbers)]]
        return BestWindow(windows[best], ranking, composition, log_odds)

    steps, is_growing = [blend(scores)], settings.alternative > 0
    while settings.alternative and len(steps) <= MOST_STEPS:
        scores = [
            np.where(_is_nested(steps[-1], window, segments, is_growing), own, -np.inf)
            for window, segments, own in zip(windows, found, scores, strict=True)
        ]
        if not any(np.isfinite(each).any() for each in scores):
            break
        if len(steps) > abs(settings.alternative):
            return Nest(steps, is_growing, True)
        steps.append(blend(scores))
    return Nest(steps, is_growing, not settings.alternative)


def choose_with(
    job: Job,
    settings: Choice,
    windows: list[Window],
    candidates: Candidates | None,
    embeddings: Embeddings | None,
) -> Nest:
    """Our own best segment weighs SAM's, if there are any. Those then are the alternatives."""
    if not (candidates and embeddings):
        return choose(job, settings, windows)
    [own] = choose(job, settings.model_copy(update={"alternative": 0}), windows).steps
    cell = cell_of(windows[0])
    votes = ballot_for(candidates, windows[0], own, settings.composition)
    weights = shipped_weights(__package__)
    # The setting is for the logarithm of an area, of which the cue is a half.
    score = weights.score | {"log_area": weights.score["log_area"] + 2 * settings.size}
    first = blended(replace(weights, score=score), votes)
    near = tuple(slice(max(at - _SLIP, 0), at + _SLIP + 1) for at in cell)
    if first[near].max() <= 0 or np.count_nonzero(first > 0) < _LEAST_CELLS:
        return choose(job, settings, windows)
    second = job.call(lambda: ask_again(embeddings, windows[0], first, weights.opposed))
    if second[near].max() > 0 and not is_backdrop(windows[0], second > 0):
        first = second

    steps, is_growing = [replace(own, proposed=first)], settings.alternative > 0
    # A mask will be the one piece that holds the point, so only that piece is compared.
    masks = np.array([part_at(mask, cell) & mask for mask in candidates.stored > 0])
    last = part_at(first > 0, cell) if first[cell] > 0 else first > 0
    while settings.alternative and len(steps) <= MOST_STEPS:
        shared, areas = (masks & last).sum((1, 2)), masks.sum((1, 2))
        inner, outer = (last.sum(), areas) if is_growing else (areas, last.sum())
        fits = masks[:, *cell] & (shared >= _HELD * inner) & (outer >= _GROWTH * inner)
        if not fits.any():
            break
        if len(steps) > abs(settings.alternative):
            return Nest(steps, is_growing, True)
        nearness = -np.abs(np.log((areas + 1) / last.sum()))
        best = np.where(fits, candidates.qualities + _NEARNESS * nearness, -np.inf).argmax()
        steps.append(replace(own, proposed=candidates.log_odds()[best]))
        last = masks[best]
    return Nest(steps, is_growing, not settings.alternative)


def _is_nested(
    last: BestWindow, window: Window, segments: PointSegments, is_growing: bool
) -> NDArray[np.bool_]:
    """Which segments are clearly larger than the last and hold it, or smaller and within it."""
    inside, pixels = last.log_odds > 0, window.pixels()
    area, areas = last.window.pixels() @ inside, pixels @ segments.members
    shared = (pixels * last.window.seen_from(window, inside)) @ segments.members
    inner, outer = (area, areas) if is_growing else (areas, area)
    return (shared >= _HELD * inner) & (outer >= _GROWTH * inner)


def segments_at_point(window: Window, zoom: int) -> PointSegments:
    scene = window.composition.scene
    superpixels, soup = scene.superpixels, scene.segments
    clicked = np.arange(len(superpixels)) == superpixels.at(window.place)
    held = np.flatnonzero(soup.sums(clicked) > 0.5)
    if not len(held):  # a speck that joins nothing before the whole image is one
        return PointSegments(held, clicked[:, None].astype(np.float32), {"zoom": np.full(1, zoom)})
    members = np.zeros((len(superpixels), len(held)), np.float32)
    for column, segment in enumerate(held.tolist()):
        members[soup.members(segment), column] = 1
    areas = soup.areas[held]
    within = members * superpixels.areas[:, None] / areas
    without = (1 - members) * superpixels.areas[:, None] / (1 - areas)
    drawn = window.composition.sources @ members  # how much of a superpixel each segment composes

    sides = np.array(superpixels.labels.shape) / np.sqrt(superpixels.labels.size)
    distances = np.hypot(*((superpixels.centres[:, 1:] - window.place) * sides).T)
    to_frame = (np.minimum(window.place, 1 - window.place) * sides).min() + 0.02
    depth = np.where(members > 0, to_frame, np.minimum(distances, to_frame)[:, None]).min(0)

    first, second = members[superpixels.pairs.T]
    perimeter = superpixels.borders[:, 0] @ (first != second)
    length, strength = superpixels.borders.T @ (first * second)
    cues = {name: cue[held] for name, cue in soup.cues.items()}
    cues |= {f"{name}_contrast": cue @ (within - without) for name, cue in scene.cues.items()}
    cues |= {
        "self_composed": (drawn * within).sum(0),
        "composes_rest": np.log(((drawn * without).sum(0) + 0.01) / areas),
        "depth": np.log(depth / np.sqrt(areas / np.pi) + 0.1),  # of the point, against the radius
        "log_area": np.log(areas),
        "log_pixels": np.log(areas * window.sides.prod()),
        "perimeter": np.log(perimeter / np.sqrt(areas * superpixels.labels.size) + 0.5),
        "inner_edges": np.log(
            (strength + 1) / (length * superpixels.mean_edge_strength() + 1) + 0.1
        ),
        "frame": superpixels.frame.sum(1) @ members,
        "zoom": np.full(len(held), zoom),
    }
    return PointSegments(held, members, cues)
