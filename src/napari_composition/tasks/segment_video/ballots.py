"""Who votes for the patches of one frame, and how their votes are counted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from .settings import Voting

_SALIENCY, _DISTANT, _ADJACENT, _BESIDE, _LEAN = 0.2, 0.8, 0.3, 0.2, 0.25  # in log odds
_CONVICTION = 2.0
_DOUBT = 0.05  # keeps a unanimous vote from being infinitely sure
_OWN_VOTE = 0.05  # decides for a patch that nothing else votes on


def beliefs_of(log_odds: NDArray) -> NDArray[np.float32]:
    return expit(_CONVICTION * log_odds).astype(np.float32)


@dataclass(frozen=True)
class Ballots:
    """A row for each patch. The first two have a column for each patch of the video."""

    distant: sparse.csr_array
    adjacent: sparse.csr_array
    beside: sparse.csr_array

    def count(
        self, settings: Voting, first: NDArray, own: NDArray, beliefs: NDArray, say: NDArray
    ) -> NDArray[np.float32]:
        """New log odds, from the `first` ones and the frame's `own` beliefs.

        `beliefs` and `say`, which is how much each voter counts, span the whole video.
        """
        distant = poll(self.distant, beliefs, say, own, 1e-4)
        adjacent = poll(self.adjacent, beliefs, say, own, _OWN_VOTE)
        return (
            _SALIENCY * settings.saliency * first
            + _DISTANT * settings.distant * _log_odds(distant)
            + _ADJACENT * settings.adjacent * _log_odds(adjacent)
            + _BESIDE * _log_odds(self.beside @ own)
            + _LEAN
        ).astype(np.float32)


def poll(
    voters: sparse.csr_array, beliefs: NDArray, say: NDArray, own: NDArray, own_say: float
) -> NDArray:
    """The weighted mean belief of each patch's voters and itself."""
    weights = sparse.csr_array(
        (voters.data * say.take(voters.indices), voters.indices, voters.indptr), voters.shape
    )
    return (weights @ beliefs + own_say * own) / (weights.sum(1) + own_say)


def _log_odds(share: NDArray) -> NDArray:
    return np.log((share + _DOUBT) / (1 - share + _DOUBT))
