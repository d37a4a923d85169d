"""Numbers the separate objects in the masks, and measures them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from ..common.threads import kernel

_NECK = 0.78  # a neck is at most this wide, against the narrower of the bodies that it joins
_RIPPLE = 2.0  # pixels added to all widths, so that the jags of thin objects are no necks
_SPLIT_AREA = 512**2  # larger clumps are split on a coarser grid
_STRIP_ROWS = 64


@dataclass(frozen=True)
class Instances:
    """The objects of each mask, numbered from 1. They are computed when asked for."""

    masks: Sequence[NDArray[np.bool_]]
    split: bool
    min_area: int

    def __call__(self, index: int) -> NDArray[np.int32]:
        labels = cv2.connectedComponents(self.masks[index].view(np.uint8))[1]
        if not self.split and self.min_area <= 1:
            return labels
        if self.split:
            _split_at_necks(labels)
        return numbered(labels, self.min_area)


def numbered(labels: NDArray, min_area: int) -> NDArray[np.int32]:
    """The objects of at least this many pixels, from 1 and without gaps."""
    kept = np.bincount(labels.ravel()) >= max(min_area, 1)
    kept[0] = False
    return (np.cumsum(kept) * kept).astype(np.int32).take(labels)


def measure(
    labels: NDArray, pixels: NDArray, scale: tuple[float, ...], translate: tuple[float, ...]
) -> dict[str, NDArray]:
    """A column for each measurement, with a row for each object.

    scikit-image's `regionprops_table` takes twenty times as long, or more.
    """
    values = np.atleast_3d(pixels)
    sums = np.zeros((int(labels.max()) + 1, 3 + values.shape[2]))
    for top in range(0, len(labels), _STRIP_ROWS):
        if (strip := np.ascontiguousarray(labels[top : top + _STRIP_ROWS], np.int32)).any():
            _add_up(strip, np.ascontiguousarray(values[top : top + _STRIP_ROWS], float), top, sums)
    sizes = sums[present := np.flatnonzero(sums[:, 0]), 0]
    rows, columns, *channels = sums[present, 1:].T / sizes
    table = {
        "label": present,
        "area": sizes * abs(scale[0] * scale[1]),
        "centroid_row": rows * scale[0] + translate[0],
        "centroid_column": columns * scale[1] + translate[1],
        "mean_intensity": np.mean(channels, 0),
    }
    if len(channels) > 1:
        table |= {f"mean_channel_{k}": channel for k, channel in enumerate(channels)}
    return table


@kernel
def _add_up(labels: NDArray, values: NDArray, top: int, sums: NDArray) -> None:
    """For each label: its pixels, their rows and columns, and each channel."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label > 0:
                sums[label, 0] += 1
                sums[label, 1] += top + y
                sums[label, 2] += x
                for channel in range(values.shape[2]):
                    sums[label, 3 + channel] += values[y, x, channel]


def _split_at_necks(labels: NDArray[np.int32]) -> None:
    count = labels.max()
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        clump = labels[box] == label
        step = int(np.sqrt(clump.size / _SPLIT_AREA)) + 1
        coarse = np.pad(clump[::step, ::step], 1)
        depth = np.log(cv2.distanceTransform(coarse.view(np.uint8), cv2.DIST_L2, 0) + _RIPPLE)
        if depth.max() + np.log(_NECK) < np.log(1 + _RIPPLE):
            continue
        cores = (
            local_maxima(reconstruction(depth + np.log(_NECK), depth, method="dilation")) & coarse
        )
        markers, found = ndimage.label(cores, np.ones((3, 3)))
        if found > 1:
            parts = watershed(-depth, markers, connectivity=2)[1:-1, 1:-1]
            parts = parts.repeat(step, 0).repeat(step, 1)[: len(clump), : clump.shape[1]]
            moved = clump & (parts > 1)
            labels[box][moved] = parts[moved] + count - 1
            count += found - 1
