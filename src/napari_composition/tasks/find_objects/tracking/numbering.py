"""Gives each object of a time-lapse the number of its track."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from .linking import Links, Node


def track_numbers(
    counts: Sequence[int], earlier: Links, pins: Mapping[Node, int], reserved: set[int]
) -> list[NDArray[np.int32]]:
    """For each frame, the number of each of its objects.

    `pins` are the numbers that objects have in the user's corrections. A track has its first pin's
    number until its next pin. No new track takes a number that is `reserved`.
    """
    first_pins = dict(pins)
    for node in sorted(earlier, reverse=True):
        if node in first_pins:
            first_pins.setdefault(earlier[node], first_pins[node])
    fresh = (number for number in count(1) if number not in reserved)
    numbers: list[NDArray[np.int32]] = []
    given: set[int] = set()
    for time, size in enumerate(counts):
        own = np.array([pins.get((time, row), 0) for row in range(size)], np.int32)
        taken = set(own.tolist())
        for row in np.flatnonzero(own == 0).tolist():
            if before := earlier.get((time, row)):
                wanted = int(numbers[before[0]][before[1]])
            else:
                wanted = first_pins.get((time, row), 0)
                wanted *= wanted not in given
            own[row] = wanted if wanted and wanted not in taken else next(fresh)
            taken.add(int(own[row]))
        given |= taken
        numbers.append(own)
    return numbers
