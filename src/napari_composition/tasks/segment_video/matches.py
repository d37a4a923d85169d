"""The matches stage: each superpixel finds its nearest neighbours in frames near and far."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...common.lazy import Lazy, Only
from ...compose.codebook import nearest
from ...compose.consensus import vote_matrix
from ...execution.job import Job
from ...execution.spool import SpooledList
from .frames import VideoGraph
from .settings import Matches

_NOISE = 0.02  # squared distances below this say nothing
_SHARPNESS = 1.5
_BATCH = 400  # keeps the table of distances in the cache


def match(
    job: Job, settings: Matches, video: VideoGraph, features: SpooledList[NDArray]
) -> SpooledList[sparse.csr_array]:
    count = len(video)
    others = [partners(index, count, settings) for index in range(count)]
    needed = Lazy(lambda index: Only(features, [index, *others[index]]), count)
    return SpooledList.spread(job, partial(voters, job, video.starts), needed, range(count), others)


def partners(index: int, count: int, settings: Matches) -> list[int]:
    """A frame's window: frames on both sides, ever more sparsely. At an end it folds back."""
    reach = min(settings.reach, count - 1)
    steps = np.linspace(np.sqrt(2), np.sqrt(reach), -(-settings.partners // 2)) ** 2
    chosen = set()
    for offset in np.outer(np.rint(steps).astype(int), (1, -1)).ravel()[: settings.partners]:
        options = (index + offset, index - offset - 2 * np.sign(offset), index + np.sign(offset))
        chosen.add(next((int(at) for at in options if 0 <= at < count), index))
    return sorted(chosen - {index})


def voters(
    job: Job, starts: NDArray, features: Sequence[NDArray], index: int, others: Sequence[int]
) -> sparse.csr_array:
    """The weight of each superpixel of the video as a voter for each superpixel of one frame.

    Superpixels are few enough to compare them all. The randomised search of co-segmentation
    needs a match to be wide, and misses limbs and small objects.
    """
    own = features[index].astype(np.float32)
    found, errors = np.empty((len(others), len(own)), np.int32), np.empty((len(others), len(own)))
    for row, other in enumerate(others):
        job.check()
        theirs = features[other].astype(np.float32)
        for start in range(0, len(own), _BATCH):
            batch = slice(start, start + _BATCH)
            found[row, batch], errors[row, batch] = nearest(own[batch], theirs)
        found[row] += starts[other]
    return vote_matrix(found, np.log(errors + _NOISE, dtype=np.float32), starts[-1], _SHARPNESS)
