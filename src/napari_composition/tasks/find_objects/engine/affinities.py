"""Stage 3: how well each candidate recurs among the likely objects, against chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from . import filters
from .cues import Cues
from .depth import overhang
from .examples import Marked, given, under
from .regions import choose, overlaps
from .rivals import rival_cues
from .scorer import Weights, fitted, log_odds
from .sharing import Map, in_turn
from .soup import CandidateSoup, Pool, pooled

# What makes two candidates alike. None of these changes when an object turns.
TRAITS = (
    "bulk", "size", "elongation", "misfit", "boldness", "brightness", "significance",
    "texture", "slope", "core", "flux", "outer_slope", "footing", "colour",
)  # fmt: skip
LOCAL = (  # traits that count against those of the neighbours
    "bulk", "size", "elongation", "misfit", "brightness", "significance", "slope", "core",
    "footing", "colour",
)  # fmt: skip
KINDS = ("bulk", "boldness", "elongation", "core", "colour")  # traits that may part two kinds
REFERENCES = 256  # likely objects, and as many chance candidates, that stand for a collection
NEIGHBOURS = 5
TRUSTED = 0.5  # with less trust, the contours fail and only the examples teach
TWIN = {2: 0.65, 3: 0.4}  # by axes, the overlap from which a candidate is the same as an example
LIKELY = -1.5  # the log odds from which a candidate stands for the objects


@dataclass(frozen=True)
class Likes:
    """What the collection's objects are like. Rows are `TRAITS`, divided by `scale`."""

    scale: np.ndarray
    objects: np.ndarray
    chance: np.ndarray
    typical: np.ndarray
    spread: np.ndarray
    examples: np.ndarray
    example_odds: np.ndarray
    negatives: np.ndarray
    bounds: np.ndarray  # the least and the most that each trait may be
    overhang: int = 0  # in a volume: the planes by which the examples outreach their candidates

    @property
    def trust(self) -> float:
        """How well contours alone show the examples, from 0 to 1; 1 without examples."""
        return min(2 * float(expit(np.median(self.example_odds))), 1) if len(self.examples) else 1


def traits(pool: Pool) -> np.ndarray:
    return np.column_stack([pool.cues[name] for name in TRAITS])


def gather_likes(soups: Sequence[CandidateSoup], marks: Sequence[Marked], seed: int = 0) -> Likes:
    """Draw the likely objects of a collection, and candidates at random to compare them with."""
    rng = np.random.default_rng(seed)
    likely, weights, chance, examples, odds, negatives = [], [], [], [], [], []
    overhangs: list[float] = []
    for soup, marked in sorted(zip(soups, marks, strict=True), key=lambda pair: pair[0].key):
        rows, best = traits(soup.pool), choose(soup.pool.regions, soup.pool.odds, LIKELY)
        likely.append(rows[best])
        weights.append(soup.pool.chances[best] ** 2)
        chance.append(rows[rng.permutation(len(rows))[:REFERENCES]])
        shown = _as_found(soup, given(soup, marked))
        examples.append(traits(shown))
        odds.append(shown.odds)
        overhangs += _overhangs(soup, marked.outlined)
        negatives.append(rows[under(soup.pool, marked.negatives)])
    rows, weight, others = map(np.concatenate, (likely, weights, chance))
    scale = others.std(0) + 0.02 if len(others) else np.ones(len(TRAITS), np.float32)
    rows, total = rows / scale, weight.sum() + 1e-6
    typical = weight @ rows / total
    spread = np.sqrt(weight @ np.square(rows - typical) / total)
    # Each is kept with a chance that follows its weight, and none twice.
    drawn = np.argsort(rng.random(len(rows)) / weight)[: min(REFERENCES, int(np.ceil(1.5 * total)))]
    others = others[rng.permutation(len(others))[:REFERENCES]] / scale
    true, false = (np.concatenate(part) / scale for part in (examples, negatives))
    return Likes(
        scale,
        rows[drawn],
        others,
        typical,
        spread,
        true,
        np.concatenate(odds),
        false,
        _bounds(rows[drawn], true),
        round(np.median(overhangs)) if len(overhangs) > 1 else 0,
    )


def _bounds(objects: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Where a trait parts the objects into two clear kinds, only the examples' kind is meant."""
    bounds = np.full((2, len(TRAITS)), np.inf) * [[-1], [1]]
    if len(examples) < 2 or len(objects) < 6:
        return bounds
    for column in map(TRAITS.index, KINDS):
        values = np.sort(objects[:, column])
        values = values.clip(values[2], values[-3])  # a stray speck is no third kind
        below = np.arange(3, len(values) - 2)
        sums = np.cumsum(values - values.mean())[below - 1]
        between = sums**2 / (below * (len(values) - below))  # Otsu's variance between two classes
        low, high = np.split(values, [below[between.argmax()]])
        cut, shown = (low.mean() + high.mean()) / 2, examples[:, column]
        clear = between.max() > 0.87 * values.var() and high.mean() - low.mean() > 1
        if clear and (shown.min() > cut or shown.max() < cut):
            bounds[int(shown.max() < cut), column] = cut
    return bounds


def _as_found(soup: CandidateSoup, examples: Pool) -> Pool:
    """Each example's twin in the soup, if it has one: a hand draws outlines in its own way."""
    if not len(examples):
        return examples
    labels, ious = overlaps(soup.pool.regions, examples.regions.paint(soup.grid.shape))
    picks = np.arange(len(examples)) + len(soup.pool)
    twins = np.flatnonzero(ious > TWIN[len(soup.grid.shape)])
    twins = twins[np.argsort(soup.pool.odds[twins], kind="stable")]
    picks[labels[twins] - 1] = twins
    return pooled([soup.pool, examples]).take(picks)


def _overhangs(soup: CandidateSoup, outlined: Pool) -> list[float]:
    """Of each example in a volume, against the candidate that would stand for it."""
    if len(soup.grid.shape) == 2 or not len(outlined):
        return []
    found = soup.pool.regions.take(choose(soup.pool.regions, soup.pool.odds, LIKELY))
    twins, ious = overlaps(outlined.regions, found.paint(soup.grid.shape))
    pairs = np.flatnonzero(ious > TWIN[3]).tolist()
    return [overhang(outlined.regions[at], found[twins[at] - 1], soup.grid) for at in pairs]


def affinities(
    soup: CandidateSoup, likes: Likes, weights: Weights | None = None, each: Map = in_turn
) -> Pool:
    """The soup's candidates, with odds that also count their likes and their rivals.

    The cue "affinity" is the paper's eq. 4: how much better the likely objects explain a
    candidate than chance candidates do.
    """
    cues = soup.pool.cues | recurrence_cues(soup, soup.pool, likes, each)
    scorer = (weights or fitted())["guided recurrence" if len(likes.examples) else "recurrence"]
    return Pool(soup.pool.regions, cues, log_odds(scorer, cues))


def recurrence_cues(soup: CandidateSoup, pool: Pool, likes: Likes, each: Map = in_turn) -> Cues:
    rows = traits(pool) / likes.scale
    near, by_chance = each(partial(_distance, rows), (likes.objects, likes.chance))
    cues = {"contour": pool.odds, "unlikeness": near, "affinity": by_chance - near}
    local = rows - _neighbours_mean(soup, pool, likes)
    cues["oddness"] = np.log(np.square(local / (likes.spread + 0.2)).mean(1) + 0.05)
    for name in LOCAL:
        column = TRAITS.index(name)
        cues[f"{name} among neighbours"] = local[:, column] * likes.scale[column]
    for name in ("bulk", "significance", "elongation", "boldness"):
        column = TRAITS.index(name)
        off = rows[:, column] - likes.typical[column]
        cues[f"{name} in the collection"] = off / (likes.spread[column] + 0.2)
    if len(likes.examples):
        cues |= _example_cues(rows, likes)
        cues["example affinity"] = near - _distance(rows, likes.examples, nearest=2, skip=0)
        cues["contour against examples"] = pool.odds - np.median(likes.example_odds)
    cues |= rival_cues(pool.regions, pool.chances, soup.grid.shape, each)
    return {name: cue.astype(np.float32) for name, cue in cues.items()}


def _example_cues(rows: np.ndarray, likes: Likes) -> Cues:
    """By trait, how much better the examples explain a candidate than the likely objects do."""
    count, middle, usual = len(likes.examples), likes.examples.mean(0), likes.spread + 0.15
    # A few examples say little about their own spread.
    spread = np.sqrt((count * likes.examples.var(0) + 2 * usual**2) / (count + 1))
    off = np.log1p(np.square((rows - middle) / spread) / 5)
    gains = 3 * (np.log1p(np.square((rows - likes.typical) / usual) / 5) - off) + np.log(
        usual / spread
    )
    return {
        "example gain": np.arcsinh(gains.sum(1)),
        "example's worst loss": gains.min(1),
        "example oddness": off.mean(1),
        **{
            f"{name} against examples": ((rows - middle) / spread)[:, TRAITS.index(name)]
            for name in ("bulk", "misfit", "flux", "brightness")
        },
    }


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = rows @ (-2 * others.T)
    squares += np.square(rows).sum(1)[:, None]
    squares += np.square(others).sum(1)
    return np.maximum(squares, 0, out=squares)


def _distance(
    rows: np.ndarray, others: np.ndarray, nearest: int = NEIGHBOURS, skip: int = 1
) -> np.ndarray:
    """The log distance to the nearest others. The very nearest may be the candidate itself."""
    if len(others) <= skip:
        return np.ones(len(rows))
    blocks = [
        np.sort(squared_distances(block, others))[:, skip : skip + nearest].mean(1)
        for block in np.array_split(rows, len(rows) // 512 + 1)
    ]
    return 0.5 * np.log(np.concatenate(blocks) + 0.1)


def _neighbours_mean(soup: CandidateSoup, pool: Pool, likes: Likes) -> np.ndarray:
    """The likely objects' traits around each candidate; where they are few, the collection's."""
    shape, side = soup.grid.shape, 4 * soup.grid.radius
    best = soup.pool.take(choose(soup.pool.regions, soup.pool.odds, LIKELY))
    cells = tuple(int(length / side) + 1 for length in shape)
    rows = np.column_stack([traits(best) / likes.scale, np.ones(len(best))])
    sums = np.zeros((*cells, rows.shape[1]), np.float32)
    np.add.at(
        sums,
        tuple((best.regions.centres(shape) / side).astype(int).T),
        rows * best.chances[:, None] ** 2,
    )
    bell = filters.correlation(np.exp(-0.5 * np.square(np.arange(-6, 7, dtype=np.float32) / 2.5)))
    for axis in range(len(shape)):
        sums = filters.along(sums, axis, bell)
    local = sums[
        tuple((np.array(np.unravel_index(pool.regions.anchors, shape)) / side).astype(int))
    ]
    return (local[:, :-1] + 2 * likes.typical) / (local[:, -1:] + 2)
