"""One round of voting, for a frame or for many at once."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

LEAST_WEIGHT = 0.02  # of a frame's votes, where one with motion has 1
_CLIP = 0.05  # keeps a unanimous vote from being infinitely sure
_OWN_WEIGHT = 0.05  # decides for a superpixel that the flow does not follow


def counted(
    strengths: Mapping[str, float],
    first: NDArray,
    distant: sparse.csr_array,
    adjacent: sparse.csr_array,
    own: NDArray,
    votes: NDArray,
    weights: NDArray,
) -> NDArray[np.float32]:
    """New log odds from the `first` guess and from the mean vote of each kind of voter.

    `votes` and their `weights` span all voters. Each column of votes is counted by itself.
    """

    def log_odds(voters: sparse.csr_array, own_weight: float) -> NDArray:
        entries = voters.data * weights.take(voters.indices), voters.indices, voters.indptr
        matrix = sparse.csr_array(entries, voters.shape)
        mean = ((matrix @ votes + own_weight * own).T / (matrix.sum(1) + own_weight)).T
        return np.log((mean + _CLIP) / (1 - mean + _CLIP))

    return (
        strengths["saliency"] * first
        + strengths["distant"] * log_odds(distant, 1e-4)
        + strengths["adjacent"] * log_odds(adjacent, _OWN_WEIGHT)
        + strengths["bias"]
    )
