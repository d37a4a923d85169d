"""The planes of a stack that hold only noise or blur, as those above and below the objects do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.item import Collection, Item
from ..images.pixels import resize
from .job import Job
from .memory import at_once

ADVICE = "For a z-stack, use Find objects, which counts each object once through all planes."

_OCTAVES, _LEAST_SIDE, _PADDING, _RIM = 3, 20, 8, 2
_HOT = 2.5  # times what 99 pixels in 100 stand out from their neighbours
_OUTLIER = 7.0  # deviations
_ROUNDING = 0.015  # the least deviation, as a share of the step between values
_FADING = 0.8  # from one octave to the next; white noise halves
_FAINT = 0.5  # of the strongest detail in the stack
# Along Z, a plane holds only glow if its detail is this far from the faintest plane's to a usual
# one's at most, and under this many deviations.
_GLOW, _DISTINCT = 0.15, 15.0
_WORKING_BYTES = 32  # a pixel


class _Survey(NamedTuple):
    peak: float  # the strongest detail
    deviation: float  # that of the details, in the octave where it is largest
    is_noise: bool


def empty_planes(job: Job, images: Collection) -> NDArray[np.bool_]:
    """Which images are noise or glow, and faint beside another plane of their stack.

    Images that are no planes of a stack are not read.
    """
    stacks = defaultdict(list)
    for index, item in enumerate(images):
        stacks[item.origin.path, item.origin.name].append(index)
    stacked = [planes for planes in stacks.values() if len(planes) > 1]
    wanted = [index for planes in stacked for index in planes]

    def measure(at: int) -> _Survey:
        item = images[wanted[at]]
        return _survey(item.without_alpha(item.read()))

    found = job.map(measure, len(wanted), share=0, at_once=at_once(images, _WORKING_BYTES))
    surveys, empty = dict(zip(wanted, found, strict=True)), np.zeros(len(images), bool)
    for planes in stacked:
        peaks, deviations, is_bare = map(
            np.array, zip(*(surveys[at] for at in planes), strict=True)
        )
        if _has_depth(images[planes[0]]):
            least, usual = np.percentile(peaks, [0, 75])
            is_bare |= (peaks <= least + _GLOW * (usual - least)) & (peaks < _DISTINCT * deviations)
        empty[planes] = is_bare & (peaks < _FAINT * peaks.max())
    return empty


def advice_for(images: Collection, empty: Sequence[bool] | NDArray[np.bool_]) -> str:
    """What to tell the user of a task on planes, if the images seem to be a z-stack."""
    if count := sum(empty):
        return f"{count} of {len(images)} planes are only noise or blur, and stay empty. {ADVICE}"
    return ADVICE if len(images) > 1 and any(map(_has_depth, images)) else ""


def _has_depth(item: Item) -> bool:
    return dict(zip(item.origin.axes, item.origin.shape, strict=True)).get("Z", 1) > 1


def is_noise(pixels: NDArray) -> bool:
    """Whether a picture shows nothing but noise, hot pixels and uneven light."""
    return _survey(pixels).is_noise


def _survey(pixels: NDArray) -> _Survey:
    """Noise has no outliers, and averages out."""
    strongest, roughest, verdicts = 0.0, 0.0, []
    for channel in np.moveaxis(np.atleast_3d(pixels), 2, 0):
        plane, most = np.ascontiguousarray(channel, np.float32), np.inf
        steps = np.diff(np.unique(_sample(plane)))
        floor = _ROUNDING * float(steps.min()) if len(steps) else 0
        for size in _details(plane):
            deviation, peak = max(1.48 * float(np.median(size)), floor), float(size.max())
            verdicts.append(peak <= _OUTLIER * deviation and deviation <= max(most, floor))
            strongest, roughest = max(strongest, peak), max(roughest, deviation)
            most = _FADING * deviation
    return _Survey(strongest, roughest, bool(verdicts) and all(verdicts))


def _sample(plane: NDArray) -> NDArray:
    return plane.flat[:: plane.size // 5000 | 1]


def _details(plane: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    """The size of each octave's detail, without hot pixels, gentle curves and the rim."""
    plane = plane - plane.min()
    excess = plane - cv2.medianBlur(plane, 3)
    plane -= excess * (np.abs(excess) > _HOT * np.percentile(np.abs(_sample(excess)), 99))
    pyramid, inner = [plane], slice(_PADDING + _RIM, -_PADDING - _RIM)
    while len(pyramid) <= _OCTAVES and min(pyramid[-1].shape) >= 2 * _LEAST_SIDE:
        pyramid.append(resize(pyramid[-1], tuple(side // 2 for side in pyramid[-1].shape)))
    # Noise is often smooth from one pixel to the next, so the finest is left out if it can be.
    for plane in pyramid[-_OCTAVES:] if len(pyramid) > 1 else ():
        wide = np.pad(plane, _PADDING, "reflect", reflect_type="odd")  # slopes go on unbent
        detail = cv2.GaussianBlur(wide, (0, 0), 0.8) - cv2.GaussianBlur(wide, (0, 0), 1.5)
        yield np.abs(detail - cv2.GaussianBlur(detail, (0, 0), 1.5))[inner, inner]
