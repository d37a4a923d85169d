"""Consensus: in rounds, each superpixel takes the votes of those that it matches elsewhere.

The superpixels of all images or frames are numbered in one run. `starts` has the number of each
image's first superpixel, and then their total. An image needs only its own rows of the vote matrix
and one number for each voter, so a long video is streamed.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..execution.job import Job
from ..execution.spool import SpooledList


def vote_matrix(
    voters: NDArray, costs: NDArray, total: int, sharpness: float, most: int = 8
) -> sparse.csr_array:
    """(superpixels, total): a softmax over the cheapest of the (candidates, superpixels) voters."""
    best = np.argsort(costs.T, axis=1)[:, :most]
    weights = np.exp(-sharpness * np.take_along_axis(costs.T, best, 1))
    weights /= weights.sum(1, keepdims=True)
    rows = np.arange(len(best) + 1, dtype=np.int32) * best.shape[1]
    columns = np.take_along_axis(voters.T, best, 1)
    return sparse.csr_array((weights.ravel(), columns.ravel(), rows), (len(best), total))


def vote_in_rounds(
    job: Job,
    first: Sequence[NDArray],
    starts: NDArray,
    cast: Callable[[NDArray], NDArray],
    count: Callable[[NDArray, int], NDArray],
    rounds: int,
    share: float = 1.0,
    fixed: Mapping[int, NDArray] | None = None,
) -> list[Sequence[NDArray[np.float32]]]:
    """Log odds by round (`first` comes first), image and superpixel.

    `cast(log_odds)` gives one image's votes, and `count(all_votes, index)` its new log odds.
    """
    history = [first]
    for _ in range(rounds):
        votes = all_votes(history[-1], starts, cast, fixed)
        history.append(SpooledList.of(job, partial(count, votes), len(first), share=share / rounds))
    return history


def all_votes(
    log_odds: Sequence[NDArray],
    starts: NDArray,
    cast: Callable[[NDArray], NDArray],
    fixed: Mapping[int, NDArray] | None = None,
) -> NDArray[np.float32]:
    """`fixed` holds log odds that replace an image's own, and those of images that only vote."""
    votes = np.empty(starts[-1], np.float32)
    for index, own in chain(enumerate(log_odds), (fixed or {}).items()):
        votes[starts[index] : starts[index + 1]] = cast(own)
    return votes
