"""Finds the images that lack the shared object: the others cannot be composed from them."""

import numpy as np
from numpy.typing import NDArray

from ..compose.regions import Visit

_LEAST_EXCESS = 0.3  # in log error
_DEVIATIONS = 5.0


def lack(
    visits: list[list[Visit]], costs: list[NDArray], masses: list[NDArray]
) -> NDArray[np.float32]:
    """For each image, how much worse than usual the others' objects match into it. 1 is the limit.

    `costs` come from `relative_costs`, and `masses` say how much object each patch holds.
    """
    partners = np.array([visit.partner for own in visits for visit in own])
    fits = np.concatenate(
        [cost @ mass / (mass.sum() + 1e-9) for cost, mass in zip(costs, masses, strict=True)]
    )
    count = len(visits)
    excess = np.bincount(partners, fits, count) / np.maximum(
        np.bincount(partners, minlength=count), 1
    )
    excess -= np.median(excess)
    return (excess / max(_LEAST_EXCESS, _DEVIATIONS * np.median(np.abs(excess)))).astype(np.float32)
