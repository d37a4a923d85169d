"""Learn from a collection's surest objects, and its examples, what a pixel of an object is like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_, call

import numpy as np
from scipy.special import expit

from . import filters, regression, watershed
from .affinities import TRUSTED, Likes
from .candidates import cut
from .examples import Marked, given
from .grid import Grid, ball_area
from .regions import PixelRegions, choose, of_labels
from .scenes import crowd
from .sharing import Map, in_turn
from .soup import CandidateSoup, Pool
from .surroundings import random_turns, surroundings

SAMPLES = 30_000  # pixels that are learnt from
PASTES = 300
MOST_IMAGES = 12
SURE, DOUBTFUL = -0.3, -1.8  # log odds


@dataclass(frozen=True)
class Voters:
    """What pixels of objects look like in a collection.

    Attributes
    ----------
    model
        None where there was no object to learn from.
    trust
        How well contours alone show the examples, from 0 to 1; 1 without examples.
    """

    model: regression.Regression | None
    trust: float


@dataclass(frozen=True)
class Teacher:
    """An image to learn from. Where `pool` is None, objects may lie anywhere unnoticed."""

    grid: Grid
    examples: PixelRegions
    found: PixelRegions
    pool: Pool | None


def gather_voters(
    soups: Sequence[CandidateSoup],
    pools: Sequence[Pool],
    marks: Sequence[Marked],
    likes: Likes,
    seed: int = 0,
    each: Map = in_turn,
) -> Voters:
    """Learn from the examples, and from the surest objects if the examples bear them out.

    Parameters
    ----------
    pools
        Each soup's candidates with their affinities.
    """
    rng, teachers = np.random.default_rng(seed), []
    for soup, pool, marked in sorted(
        zip(soups, pools, marks, strict=True), key=lambda row: row[0].key
    ):
        examples = given(soup, marked).regions
        found = pool.regions.take(choose(pool.regions, pool.odds, SURE))
        if (len(examples) or len(found)) and soup.grid.seen.any():
            teachers.append(Teacher(soup.grid, examples, found, pool))
    teachers = sorted(teachers, key=lambda one: not len(one.examples))[:MOST_IMAGES]
    trust = likes.trust
    if not teachers:
        return Voters(None, trust)
    if trust >= TRUSTED:
        return Voters(_learn(teachers, 1.0, rng, each), trust)
    # The contours fail here. What the examples alone find takes the place of the sure objects.
    teachers = [replace(one, found=one.found.take(np.empty(0, int)), pool=None) for one in teachers]
    first = Voters(_learn(teachers, 0.0, rng, each), trust)
    teachers = each(lambda one: replace(one, found=_voted(one.grid, first)), teachers)
    return Voters(_learn(teachers, 0.6, rng, each), trust)


def vote(grid: Grid, voters: Voters, each: Map = in_turn) -> list[np.ndarray]:
    """Each pixel's chance of being inside an object, and how near the object's middle it is.

    One further plane for each axis holds the way to that middle, in radii.
    """
    votes = np.zeros((2 + grid.signal.ndim, grid.signal.size), np.float32)
    if (model := voters.model) is not None:
        around, upright = surroundings(grid), np.eye(len(grid.shape))[None]
        # Only the black squares of a chessboard vote, and the blur fills in the rest.
        first, *others = (index % 2 for index in np.indices(grid.shape, sparse=True))
        pixels = np.flatnonzero(reduce(and_, [first == at for at in others], around.busy))

        def poll(block: np.ndarray) -> None:
            cast = model(around.describe(block, upright))
            cast[:, 2:] = np.arctanh(1.96 * cast[:, 2:] - 0.98)
            votes[:, block] = 2 ** len(others) * cast.T

        each(poll, np.array_split(pixels, len(pixels) // 4096 + 1))
    smooth = filters.correlation(np.array([0.25, 0.5, 0.25], np.float32))
    return each(partial(filters.every_axis, apply=smooth), list(votes.reshape(-1, *grid.shape)))


def voted_relief(grid: Grid, inside: np.ndarray, middle: np.ndarray, level: float) -> np.ndarray:
    return (middle + 1e-3) * ((inside > level) & grid.seen)


def _voted(grid: Grid, voters: Voters) -> PixelRegions:
    inside, middle, *_ = vote(grid, voters)
    found = cut(grid.shape, [partial(voted_relief, grid, inside, middle, 0.5)])
    whole = (found.necks[:, 0] < 0.7) & (found.necks[:, 1] >= 0.7)
    large = found.regions.areas > ball_area(0.6 * grid.radius, inside.ndim)
    return found.regions.take(np.flatnonzero(whole & large & (found.regions.means(middle) > 0.3)))


def _learn(
    teachers: list[Teacher], faith: float, rng: np.random.Generator, each: Map
) -> regression.Regression:
    """The more `faith` there is in the found objects, the less weight the examples need."""
    shown = max(sum(len(one.examples) for one in teachers), 1)
    streams = rng.spawn(len(teachers))

    def lesson(index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        one = teachers[index]
        elsewhere = (1 + faith) / 2 / len(teachers)
        shares = (
            (1 - 0.8 * faith) / 2 * len(one.examples) / shown,
            elsewhere * 0.7 * faith,
            elsewhere * (1 - 0.7 * faith),
        )
        return _lesson(one, shares, streams[index], each)

    lessons = each(lesson, range(len(teachers)))
    rows, targets, guessed = map(np.concatenate, zip(*lessons, strict=True))
    return regression.fit(rows, targets, guessed, rng)


def _lesson(
    teacher: Teacher, shares: tuple[float, float, float], rng: np.random.Generator, each: Map
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Described pixels, their targets, and which of them are only guessed to be background.

    The `shares` of all samples go to the examples, the found objects, and the rest of the image.
    """
    grid, examples = teacher.grid, teacher.examples.paint(teacher.grid.shape)
    found = teacher.found.take(np.flatnonzero(teacher.found.means(examples > 0) < 0.2))
    labels = np.where(examples, examples + len(found), found.paint(grid.shape))
    count, known = len(found) + len(teacher.examples), grid.seen
    if teacher.pool is not None:
        grid, labels = crowd(grid, labels, min(round(PASTES * sum(shares)), 2 * count), rng)
        doubtful = teacher.pool.regions.best(teacher.pool.odds - DOUBTFUL, grid.shape) > 0
        known = known & (_widen(labels, 1) | ~doubtful)
    near, taught, pasted = _widen(labels, 3), _widen(examples, 3), _widen(labels > count, 3)
    around, middles = each(call, (partial(surroundings, grid), partial(_middles, labels, grid)))
    weights = (
        taught & grid.seen,
        (near & known & ~taught) * (np.float32(1) + pasted),
        (known & ~near) * np.sqrt(around.edges + grid.noise),
    )
    pixels = np.concatenate([
        _draw(weight, SAMPLES * share, rng) for weight, share in zip(weights, shares, strict=True)
    ])  # fmt: skip
    turns = random_turns(rng, labels.ndim)
    ways = expit(2 * _ways(labels, pixels, turns) / grid.radius)
    targets = np.column_stack([labels.reshape(-1)[pixels] > 0, middles[pixels], ways])
    guessed = ~near.reshape(-1)[pixels] & (teacher.pool is None)
    return around.describe(pixels, turns), targets.astype(np.float32), guessed


def _ways(labels: np.ndarray, pixels: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """From each pixel to the centre of its object, as its turned rings see it."""
    flat, objects = labels.reshape(-1), of_labels(labels)
    centres = np.zeros((flat.max() + 1, labels.ndim))
    centres[flat[objects.anchors]] = objects.centres(labels.shape)
    ways = centres[flat[pixels]] - np.column_stack(np.unravel_index(pixels, labels.shape))
    return np.einsum("ni,nij->nj", ways, np.linalg.inv(turns)[np.arange(len(ways)) % len(turns)])


def _widen(labels: np.ndarray, reach: int) -> np.ndarray:
    return filters.dilate((labels > 0).view(np.uint8), reach).view(bool)


def _draw(weights: np.ndarray, count: float, rng: np.random.Generator) -> np.ndarray:
    pixels = np.flatnonzero(weights > 0)
    if not len(pixels):
        return pixels
    totals = np.cumsum(weights.reshape(-1)[pixels], dtype=float)
    return pixels[np.searchsorted(totals, np.sort(rng.random(int(count))) * totals[-1])]


def _middles(labels: np.ndarray, grid: Grid) -> np.ndarray:
    """From 0 on each object's outline to 1 at its deepest pixel."""
    flat = labels.reshape(-1)
    inner, held = flat > 0, np.flatnonzero(flat)
    for step in grid.steps:
        inner &= (flat == np.roll(flat, step)) & (flat == np.roll(flat, -step))
    depth = watershed.depth(inner, grid.steps) + np.float32(0.5) * (flat > 0)
    deepest = np.full(flat.max() + 1, 0.5, np.float32)
    np.maximum.at(deepest, flat[held], depth[held])
    return depth / deepest[flat]
