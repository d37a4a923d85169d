"""Stage 5: choose among the candidates, and draw them at the image's own resolution."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from . import filters
from .affinities import TRUSTED, Likes, squared_distances, traits
from .channels import ALL
from .cues import Cues
from .depth import lengthened, without_fringes
from .dirt import rescaled
from .enlarge import enlarge
from .examples import Marked, under
from .grid import unframed
from .marks import sections, split_marks
from .regions import choose, overlaps
from .sizing import Sizing
from .soup import CandidateSoup, Pool, pooled

GLARE = 7  # a speck's contrast, in typical contrasts; dividing nuclei stay below it
ENOUGH = -0.8  # the log odds from which a candidate adds more matches than mistakes
BAR = 1.8  # the odds that a candidate must beat are this power of the objects' mean chance
CLICKED = 100  # log odds
CROWDING = 0.8  # the power of its width by which a candidate's gain is divided
VARIANT = 0.7  # the overlap from which two candidates are outlines of one object


def select(soup: CandidateSoup, pool: Pool, likes: Likes, marked: Marked) -> Pool:
    """The candidates that become objects, beside the outlined examples. The best come first."""
    odds = pool.odds.copy()
    for taken in filter(None, (marked.outlined, marked.grown)):
        odds[pool.regions.means(taken.regions.paint(soup.grid.shape) > 0) > 0.2] = -np.inf
    clicked = under(Pool(pool.regions, {}, odds), marked.clicks)
    odds[clicked] += CLICKED
    # Crowding would break up ragged objects, whose fragments have the better contours.
    chosen = _worthwhile(pool, odds, soup.grid.shape, CROWDING if likes.trust >= TRUSTED else 0)
    # False objects are dropped after the choice, or their rivals would take their place.
    rows = traits(pool)[chosen] / likes.scale
    other_kind = ((rows < likes.bounds[0]) | (rows > likes.bounds[1])).any(1)
    false = _like_negatives(rows, likes) | other_kind | _specks(pool.take(chosen).cues)
    # What fills the image, and ends mostly at its border, is the ground that objects lie on.
    is_vast = pool.regions.areas[chosen] > np.count_nonzero(soup.grid.seen) / 2
    false |= is_vast & (pool.cues["border"][chosen] > 0.5)
    false &= ~np.isin(chosen, clicked)
    for pixel in marked.negatives:
        false |= np.isin(chosen, pool.regions.holding(pixel))
    found = pooled([pool.take(chosen[~false]), *filter(None, [marked.grown])])
    if likes.overhang:
        return replace(found, regions=lengthened(found.regions, soup.grid, likes.overhang))
    return found


def _worthwhile(
    pool: Pool, odds: np.ndarray, shape: tuple[int, ...], crowding: float
) -> np.ndarray:
    """Candidates that hardly overlap, and add more matches than mistakes."""
    chances, likely = expit(odds), choose(pool.regions, odds, ENOUGH)
    # The better the other objects are, the likelier one must be to add more than it costs.
    cost = expit(max(BAR * np.log(chances[likely].sum() / (len(likely) + 1) + 1e-9), ENOUGH))
    # A large candidate takes the place of several small ones, so it must promise more.
    gains = (chances - cost) / pool.regions.areas ** (crowding / len(shape)) + (odds > CLICKED / 2)
    # That settles which objects there are. Each then takes its likeliest outline.
    settled = pool.regions.take(choose(pool.regions, gains, 0)).paint(shape)
    is_variant = (overlaps(pool.regions, settled)[1] > VARIANT) & (gains > 0)
    return choose(pool.regions, np.where(is_variant, odds, -np.inf), -np.inf)


def foreground(labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The objects, and the clumps that the consensus finds of their kind but could not part."""
    return (labels > 0) | (filters.resize(unframed(inside).astype(np.float32), labels.shape) > 0.55)


def _specks(cues: Cues) -> np.ndarray:
    """Whether each object is no larger than the others, and glares as they do not."""
    bold, bulk = cues["boldness"] + np.log1p(np.abs(cues["contrast"])), cues["bulk"]
    if not len(bold):
        return np.zeros(0, bool)
    return (bold > np.quantile(bold, 0.75) + np.log(GLARE)) & (bulk < np.median(bulk) + 0.4)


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
    likes: Likes,
    examples: np.ndarray | None = None,
) -> np.ndarray:
    """Labels of the image's spatial shape.

    Label `i + 1` is `chosen`'s candidate `i`, and the outlined examples follow, as they were given.
    """
    channels = [sizing.channel] if sizing.channel != ALL else list(sizing.used) or [0]
    values = image[..., channels[0]]
    if len(channels) > 1:
        values = image[..., channels].mean(-1, dtype=float)
    values = np.nan_to_num(values, posinf=0, neginf=0)
    values = rescaled(values, float(values.min()), float(values.max()))
    labels = enlarge(unframed(chosen.regions.paint(soup.grid.shape)), values)
    if labels.ndim == 3 and likes.overhang <= 0:  # else the examples include their blur
        labels = without_fringes(labels, filters.blur(values, 0.5))
    for _, drawn in sections(examples):
        numbers = np.bincount(labels.flat[drawn], minlength=2)[1:]
        labels.flat[drawn] = (numbers.argmax() + 1) * numbers.any()
    outlined = split_marks(examples, labels.ndim)[0]
    numbers = np.repeat(np.arange(len(outlined)) + len(chosen) + 1, outlined.areas)
    labels.reshape(-1)[outlined.pixels] = numbers
    return labels
