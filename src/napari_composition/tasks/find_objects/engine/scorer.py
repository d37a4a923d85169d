"""The fitted part: sums of one broken line a cue, whose numbers are in `weights.json`."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np

from .cues import Cues

# For each cue, the knots of its line and the line's heights at them.
Scorer = Mapping[str, tuple[list[float], list[float]]]
Weights = Mapping[str, Scorer]


@cache
def fitted() -> Weights:
    return json.loads(files(__package__.rpartition(".")[0]).joinpath("weights.json").read_text())


def log_odds(scorer: Scorer, cues: Cues) -> np.ndarray:
    """How much likelier each candidate is to be an object than not."""
    terms = [np.interp(cues[name], *line) for name, line in scorer.items()]
    return np.asarray(np.sum(terms, 0, dtype=np.float32))
