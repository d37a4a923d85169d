"""A few planes of a volume as one flat image, on which the objects' width is found.

Along the depth they are blurred and often stretched, so only their sections tell their width.
"""

import numpy as np
from scipy import ndimage

from . import filters
from .marks import CLICK_SIDE

PLANES = 6


def joined(volume: np.ndarray, planes: np.ndarray) -> np.ndarray:
    return volume[planes].reshape(-1, volume.shape[-1])


def busy_planes(signal: np.ndarray) -> np.ndarray:
    """Planes that are spread evenly over the detail, so that empty ones have no say."""
    small = filters.resize(signal, [len(signal), *(max(side // 4, 1) for side in signal.shape[1:])])
    energy = sum(np.square(np.diff(small, axis=axis)).sum((1, 2), dtype=float) for axis in (1, 2))
    totals = np.cumsum(energy - np.min(energy))
    return np.unique(np.searchsorted(totals, (np.arange(PLANES) + 0.5) / PLANES * totals[-1]))


def widest_sections(examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The planes on which the examples are widest, and the examples on those planes, joined."""
    sections = np.zeros_like(examples)
    for number, box in enumerate(ndimage.find_objects(examples), 1):
        if box is not None:
            mask = examples[box] == number
            plane = mask.sum((1, 2)).argmax()
            places = np.argwhere(mask[plane])
            if np.ptp(places, axis=0).min() < CLICK_SIDE:  # a click, or drawn from the side
                places = places[[len(places) // 2]]
            sections[box][plane][tuple(places.T)] = number
    planes = np.flatnonzero(sections.any((1, 2)))
    return planes, joined(sections, planes)
