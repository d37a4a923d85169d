"""Turns a given kernel, or a picture of a bead, into the kernel that is to be removed."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ...common.errors import InputError
from ...formats.files import read_pixels
from ...optics.patches import Floats
from .kernels import moments, radius

_NEGLIGIBLE = 1e-7  # of the peak: less than single precision holds
_LEAST_OFFSET = 0.01  # of all the light in the frame
_MOST_PIECES = 10  # of a computed kernel. More are noise
_LEAST_CONTRAST = 10  # of a bead, in units of its background's unevenness
_SIGNIFICANT = 3  # standard deviations
_MARGIN = 2  # pixels round what is significant, for the tails and to bridge dark rings


def as_kernel(given: ArrayLike | PathLike[str]) -> Floats:
    """A convolution kernel that sums to 1, with no wide margin and its centre at `size // 2`.

    A computed kernel keeps its values and its centre. A measured one is told by its background:
    that is no part of the blur, and nor is the place where the bead happened to lie.
    """
    is_file = isinstance(given, str | PathLike)
    psf = read_pixels(Path(str(given)).expanduser()) if is_file else np.asarray(given)
    psf = psf.squeeze() if psf.ndim > 2 else psf
    if psf.ndim != 2 or psf.dtype.kind not in "buif" or not psf.size:
        raise InputError(f"The kernel must be a 2D array of numbers, not {psf.dtype} {psf.shape}.")
    psf = psf.astype(np.float64)
    bead = _bead(psf) if np.isfinite(psf).all() else None
    psf = psf if bead is None else bead
    if not np.isfinite(psf).all() or psf.sum() <= 0:
        raise InputError("The kernel must be finite, and its sum must be above 0.")
    psf /= psf.sum()
    offset = moments(psf)[0]
    if bead is not None or np.hypot(*offset) > 2 * radius(psf) + 1:  # or it misses the middle
        psf = _centred(psf, offset)
    psf = _cropped(psf)
    return (psf / psf.sum()).astype(np.float32)


def _bead(psf: NDArray) -> NDArray | None:
    """The brightest spot alone, if it stands on a level background of offset or noise."""
    if min(psf.shape) <= 2 * _MARGIN:
        return None
    smooth = ndimage.gaussian_filter(psf, 1)
    peak = np.unravel_index(smooth.argmax(), psf.shape)
    distance = np.hypot(*(np.indices(psf.shape) - np.reshape(peak, (2, 1, 1))))
    far, nearer = np.array_split(psf.ravel()[np.argsort(-distance, None, "stable")], 4)[:2]
    level, upper = np.quantile(far, [0.5, 0.84])
    is_speckled = ndimage.label(psf > 0)[1] > _MOST_PIECES
    if not (is_speckled or far.min() < 0 or level * psf.size > _LEAST_OFFSET * psf.sum()):
        return None
    noise = (upper - level) or far.std() * is_speckled  # where most pixels counted nothing
    slope = np.median(nearer) - level
    # The tail of a computed kernel that fills its frame is still falling there.
    is_level = slope < max(level / 2, noise)
    if not is_level or psf[peak] - level <= _LEAST_CONTRAST * max(noise, slope):
        return None
    # The median of whole or clipped counts is off by a part of one, which a large frame sums up.
    background = far[far <= level + (_SIGNIFICANT + 2) * noise].mean()
    threshold = _SIGNIFICANT * noise / np.sqrt(4 * np.pi)  # what smoothing leaves of the noise
    bright = smooth - background > max(threshold, _NEGLIGIBLE * (psf[peak] - level))
    parts, _ = ndimage.label(ndimage.binary_dilation(bright, iterations=_MARGIN))
    spot = parts == parts[peak]
    # Where noise is as strong as the tail, cutting it off at zero would add a halo.
    tail = smooth - background < _SIGNIFICANT * noise
    return (np.where(tail, smooth, psf) - background).clip(0) * spot


def _centred(psf: NDArray, offset: NDArray) -> NDArray:
    """With the centre of mass in the middle, so that the image does not move."""
    whole = np.round(offset).astype(int)
    psf = np.pad(psf, np.column_stack([np.abs(whole) - whole, np.abs(whole) + whole]))
    psf = np.pad(_cropped(psf), 1)
    near = ndimage.binary_dilation(psf > 0)  # a spline's ripples go on for ever
    return ndimage.shift(psf, whole - offset, mode="grid-constant").clip(0) * near


def _cropped(psf: NDArray) -> NDArray:
    window = []
    kept = np.nonzero(np.abs(psf) > _NEGLIGIBLE * psf.max())
    for places, middle in zip(kept, np.array(psf.shape) // 2, strict=True):
        reach = min(middle, np.abs(places - middle).max() + _MARGIN)
        window.append(slice(middle - reach, middle + reach + 1))
    return psf[tuple(window)]
