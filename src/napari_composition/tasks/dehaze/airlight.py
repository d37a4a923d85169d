"""The colour of the haze: many candidates, weighed by the pairs and by local cues."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ...optics.patches import Floats
from .candidates import Cells, agreement, cell_cues, pair_cues, propose
from .pairs import Pairs
from .weights import DehazeWeights, weighted


def airlight_cues(image: Floats, pairs: Pairs) -> tuple[Floats, dict[str, Floats]]:
    """The candidates, and what speaks for each."""
    cells = Cells.of(image)
    candidates = propose(cells)
    return candidates, cell_cues(cells, candidates) | pair_cues(pairs, candidates)


def estimate_airlight(image: Floats, pairs: Pairs, fitted: DehazeWeights) -> tuple[NDArray, Floats]:
    """The mean of the candidates by their probability, and how well each pair agrees with it.

    Where the cues conflict, the mean errs far less than the likeliest candidate can.
    """
    candidates, cues = airlight_cues(image, pairs)
    airlight = np.float32(softmax(weighted(cues, fitted.airlight)) @ candidates).clip(0, 1)
    return airlight, agreement(pairs, airlight[None])[0]
