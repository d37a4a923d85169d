"""Every score here is a weighted sum of named cues, so that a regression can fit the weights."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

NamedCues = dict[str, NDArray]


def weighted(weights: Mapping[str, float], cues: NamedCues) -> NDArray[np.float32]:
    """A cue may be absent, as salience is for most descriptors."""
    terms = (weight * cues[name] for name, weight in weights.items() if name in cues)
    return np.asarray(sum(terms), np.float32)
