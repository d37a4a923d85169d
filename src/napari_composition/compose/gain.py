"""How much better than chance a match is, which every task that composes is built on.

Chance is an error too: the one that a descriptor has when it is explained without the match, for
instance by a codebook. Errors are squared distances between descriptors.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

ERROR_FLOOR = 500  # errors below this are noise


def log_cost(errors: ArrayLike) -> NDArray[np.float32]:
    """The cost of an error under heavy-tailed noise, where one bad cell spoils no region."""
    return np.log(np.asarray(errors, np.float32) + ERROR_FLOOR)


def gain(chance: ArrayLike, errors: ArrayLike) -> NDArray[np.float32]:
    """The log of their ratio, which is positive where the match beats chance."""
    return log_cost(chance) - log_cost(errors)


def bits_saved(chance: ArrayLike, errors: ArrayLike, freedom: int) -> NDArray[np.float32]:
    """The gain as a code length, for descriptors with `freedom` independent values."""
    return gain(chance, errors) * np.float32(freedom / 2 / np.log(2))
