"""What the images teach: by their likely objects, by marks on them, or by being accepted.

An accepted image always teaches the voters. It overrules the size, or what the objects are like,
only where the collection had that wrong: its objects are more alike than those of all images, so
to ask for their likes would lose the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...images.corrections import Correction
from .engine import affinities, examples
from .engine.affinities import Likes, squared_distances, traits
from .engine.examples import Marked
from .engine.marks import split_marks
from .engine.objects import ENOUGH
from .engine.regions import choose, overlaps
from .engine.sizing import Sizing
from .engine.soup import CandidateSoup, Pool

_MOST_TEACHERS = 48  # images whose objects stand for the collection, and as many with marks
_MOST_EXAMPLES = 512
_RULED_OUT = 20  # log odds
_OTHER_SIZE = 1.5  # a ratio of diameters
_AGREEING = 0.3  # matched objects, as a share of those that are accepted or found
_MOST_DEBRIS = 0.25  # of the likely objects. What is like more of them is of their own kind


@dataclass(frozen=True)
class Accepted:
    """An accepted image's objects, and how its candidates fare against them."""

    marked: Marked
    is_right: NDArray[np.bool_]  # for each candidate
    false: NDArray[np.intp]  # the candidates that would pass for objects, if it is empty
    is_news: bool  # its objects are not those that would be found


def teachers_among(keys: Sequence[int], is_marked: Sequence[bool]) -> list[int]:
    """A bounded sample of the images that follows from their content, and not from their order."""
    ranked = sorted(range(len(keys)), key=keys.__getitem__)
    marked = {*[at for at in ranked if is_marked[at]][:_MOST_TEACHERS]}
    return [at for rank, at in enumerate(ranked) if rank < _MOST_TEACHERS or at in marked]


def is_overruled(found: Sizing, taught: Sizing) -> bool:
    ratio = max(found.diameter / taught.diameter, taught.diameter / found.diameter)
    return ratio > _OTHER_SIZE or (found.polarity, found.used) != (taught.polarity, taught.used)


def accepted_labels(correction: Correction) -> NDArray:
    """Without slivers, which would pass for clicks."""
    labels = correction.outlines().labels
    return split_marks(labels, labels.ndim)[0].paint(labels.shape)


def accepted(soup: CandidateSoup, labels: NDArray, has_set_size: bool) -> Accepted:
    marked, pool = examples.mark(soup, labels), soup.pool
    true, likely = marked.outlined.regions, choose(pool.regions, pool.odds, ENOUGH)
    is_right = overlaps(pool.regions, true.paint(soup.grid.shape))[1] > 0.5
    if not len(true):
        return Accepted(marked, is_right, likely, False)
    # What is left out among objects is so like them that its likes cannot be removed.
    hits = int(np.count_nonzero(is_right[likely]))
    agrees = hits >= _AGREEING * (len(true) + len(likely) - hits)
    return Accepted(marked, is_right, likely[:0], has_set_size or not agrees)


def gather_likes(
    soups: Sequence[CandidateSoup],
    marks: Sequence[Marked],
    checked: Sequence[Accepted | None],
    seed: int,
) -> Likes:
    def lesson(index: int) -> CandidateSoup:
        soup = soups[index]
        if (own := checked[index]) is None:
            return soup
        odds = soup.pool.odds - np.float32(_RULED_OUT) * ~own.is_right
        return replace(soup, pool=replace(soup.pool, odds=odds))

    shown = [
        replace(own.marked, negatives=marked.negatives) if own and own.is_news else marked
        for marked, own in zip(marks, checked, strict=True)
    ]
    likes = affinities.gather_likes(Lazy(lesson, len(soups)), shown, seed)
    false = [traits(soups[at].pool)[own.false] for at, own in enumerate(checked) if own]
    debris = [rows / likes.scale for rows in false if _is_debris(rows / likes.scale, likes)]
    few = _few(len(likes.examples))
    return replace(
        likes,
        examples=likes.examples[few],
        example_odds=likes.example_odds[few],
        negatives=np.vstack([likes.negatives, *(rows[_few(len(rows))] for rows in debris)]),
    )


def without_candidates(pool: Pool) -> Pool:
    """To the voters, all that is neither an example nor a candidate is background."""
    return pool.take(np.empty(0, int))


def _is_debris(false: NDArray, likes: Likes) -> bool:
    """An image may be marked empty though it has objects, as when it is out of focus."""
    if not len(false) or not len(likes.objects):
        return False
    to_false = squared_distances(likes.objects, false).min(1)
    return bool(np.mean(to_false < np.square(likes.objects - likes.typical).sum(1)) < _MOST_DEBRIS)


def _few(count: int) -> slice:
    return slice(None, None, count // _MOST_EXAMPLES + 1)
