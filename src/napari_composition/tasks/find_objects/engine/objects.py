"""Stage 5: choose among the candidates, and draw them at the image's own resolution."""

import numpy as np

from . import filters
from .affinities import Likes, squared_distances, traits
from .channels import ALL
from .examples import Marked, under
from .grid import MARGIN
from .marks import split_marks
from .regions import choose
from .sizing import Sizing
from .soup import CandidateSoup, Pool

ENOUGH = -1.0  # the log odds from which a candidate adds more matches than mistakes
SNAP = 0.3  # how far the image's own edge may move an outline, in pixels of the grid


def select(soup: CandidateSoup, pool: Pool, likes: Likes, marked: Marked) -> Pool:
    """The candidates that become objects, beside the outlined examples. The best come first."""
    odds = pool.odds.copy()
    odds[pool.regions.means(marked.outlined.regions.paint(soup.grid.shape) > 0) > 0.2] = -np.inf
    clicked = under(Pool(pool.regions, {}, odds), marked.clicks)
    odds[clicked] += 100
    chosen = choose(pool.regions, odds, ENOUGH)
    # False objects are dropped after the choice, or their rivals would take their place.
    false = _like_negatives(traits(pool)[chosen] / likes.scale, likes) & ~np.isin(chosen, clicked)
    for pixel in marked.negatives:
        false |= np.isin(chosen, pool.regions.holding(pixel))
    return pool.take(chosen[~false])


def _like_negatives(rows: np.ndarray, likes: Likes) -> np.ndarray:
    """Whether each is nearer to a false object than to an example or to the other objects."""
    if not len(likes.negatives) or not len(likes.objects):
        return np.zeros(len(rows), bool)
    away = squared_distances(likes.objects, likes.negatives).min(1)
    others = np.median(likes.objects[away >= np.median(away)], 0)
    to_true = squared_distances(rows, np.vstack([others, likes.examples])).min(1)
    return squared_distances(rows, likes.negatives).min(1) < 0.7 * to_true


def draw_objects(
    image: np.ndarray,
    sizing: Sizing,
    soup: CandidateSoup,
    chosen: Pool,
    examples: np.ndarray | None = None,
) -> np.ndarray:
    """Labels of the image's spatial shape.

    Label `i + 1` is `chosen`'s candidate `i`, and the outlined examples follow, as they were given.
    """
    shape, grid = image.shape[:-1], soup.grid
    zoom = np.divide(shape, np.subtract(grid.shape, 2 * MARGIN))
    labels, claims = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    channels = list(sizing.used) if sizing.channel == ALL else [sizing.channel]
    for index in range(len(chosen)):
        box, claim = enlarge(chosen.regions[index], grid.shape, zoom, shape)
        if zoom.max() > 1.5:
            claim = _snap(claim, image[box][..., channels].mean(-1, dtype=np.float32), zoom.min())
        won = claim > claims[box]
        labels[box][won], claims[box][won] = index + 1, claim[won]
    outlined = split_marks(examples, len(shape))[0]
    numbers = np.repeat(np.arange(len(outlined)) + len(chosen) + 1, outlined.areas)
    labels.reshape(-1)[outlined.pixels] = numbers
    return labels


def enlarge(
    pixels: np.ndarray, grid_shape: tuple[int, ...], zoom: np.ndarray, shape: tuple[int, ...]
) -> tuple[tuple[slice, ...], np.ndarray]:
    """A box of the image, and in it a smooth field that is positive inside the region."""
    places = np.array(np.unravel_index(pixels, grid_shape)) - MARGIN
    lows, highs = places.min(1) - 2, places.max(1) + 3
    field = np.zeros(highs - lows, np.float32)
    field[tuple(places - lows[:, None])] = 1
    box = []
    for low, high, scale, length in zip(
        lows.tolist(), highs.tolist(), zoom.tolist(), shape, strict=True
    ):
        side = slice(max(int((low + 1) * scale), 0), min(int((high - 1) * scale) + 1, length))
        centres = (np.arange(side.start, side.stop, dtype=np.float32) + 0.5) / scale - 0.5
        nodes = np.arange(low, high, dtype=np.float32)
        bells = np.exp(-2 * np.square(centres - nodes[:, None]))
        bells[(nodes < 0) | (nodes > length / scale - 0.5)] = 0  # the border is no outline
        field = (field.reshape(len(field), -1).T @ (bells / bells.sum(0))).reshape(
            *field.shape[1:], -1
        )
        box.append(side)
    return tuple(box), field - 0.47


def _snap(claim: np.ndarray, values: np.ndarray, zoom: float) -> np.ndarray:
    """Pull an outline towards the image's edge, as far as the values there agree with it."""
    band = np.abs(claim) < 0.4
    near, side = filters.blur(values, zoom / 3)[band], claim[band]
    if len(near) < 2 or not near.std() > 0:
        return claim
    near = (near - near.mean()) / near.std()
    agreement = near @ side / (len(side) * side.std() + 1e-9)
    claim[band] += np.clip(0.3 * agreement * near, -SNAP, SNAP)
    return claim
