"""Fitting, trimming and enlarging blur kernels."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...optics.fourier import centred, transfer
from ...optics.patches import Floats
from ...optics.spectra import fast_side, filtered, image_of

IDENTITY = np.ones((1, 1), np.float32)
_FIT_STEPS = 30
_LOOSENESS = 0.85  # how much of the data's hold on a loose change is let go
_LOPSIDED = 0.3  # radii between the peak and the centre of mass
_MOST_PIECES = 10
_STRAY_MASS = 0.04
_FAINT, _HALO = 0.05, 0.18  # of the peak


def fit(
    power: Floats,
    cross: NDArray,
    shape: tuple[int, ...],
    blur: Floats,
    cost: Floats | float = 0.0,
    loose: Sequence[Floats] = (),
) -> Floats:
    """The non-negative kernel with the least squared error, starting from `blur` and at its size.

    The normal equations are given as spectra on a frame of `shape`: the sharp image's `power`,
    and its product with the blurred one. Each pixel's value also has a `cost`, which mostly decides
    the `loose` changes of `blur`. Solved by accelerated projected gradients.
    """
    rows, columns = blur.shape
    lags = (2 * rows - 1, 2 * columns - 1)
    size = tuple(fast_side(n) for n in lags)
    normal = transfer(image_of(power)[centred(lags, shape)], size).real
    target = image_of(cross)[centred(blur.shape, shape)] - cost
    rate = 1 / max(normal.max(), 1e-12)
    padded = np.zeros(size, np.float32)

    def response(values: Floats) -> Floats:
        padded[:rows, :columns] = values
        return filtered(padded, normal)[:rows, :columns]

    if loose:
        held = np.array([response(change).ravel() for change in loose])
        overlaps = held @ np.reshape(loose, held.shape).T
        released = _LOOSENESS * np.linalg.pinv(overlaps, 1e-5) @ held
    fitted = ahead = blur
    for step in range(_FIT_STEPS):
        slope = response(ahead) - target
        if loose:
            slope -= (released @ (ahead - blur).ravel() @ held).reshape(blur.shape)
        fitted, before = np.maximum(ahead - rate * slope, 0), fitted
        ahead = fitted + step / (step + 3) * (fitted - before)
    return fitted / fitted.sum() if fitted.any() else blur


def softened(blur: Floats, sigma: float) -> Floats:
    """By a Gaussian, at the same size."""
    return cv2.GaussianBlur(blur, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT) if sigma else blur


def evenness(blur: Floats) -> float:
    """The path's usual height over its peak: well below 1 if the camera paused on its way.

    Faint light all round a peak is no path, and does not count.
    """
    peak = np.subtract(np.unravel_index(blur.argmax(), blur.shape), np.array(blur.shape) // 2)
    if np.hypot(*(moments(blur)[0] - peak)) < _LOPSIDED * radius(blur):
        return 1.0
    usual = 2.5 * np.exp(np.average(np.log(blur + 1e-12), weights=blur))
    return min(float(usual / blur.max()), 1.0)


def trim(blur: Floats, faint: float, margin: int) -> Floats:
    """Drop stray specks, and centre what is above `faint` of the peak in odd sides with a margin.

    The margin lets the next fit grow the kernel, so its size need not be known.
    """
    # A camera's path has few pieces. Many pieces are noise, so raise the threshold above them.
    while ndimage.label(strong := blur > faint * blur.max(), np.ones((3, 3)))[1] > _MOST_PIECES:
        if (faint := 1.25 * faint) > 0.8:
            break
    parts, count = ndimage.label(ndimage.binary_dilation(strong), np.ones((3, 3)))
    mass = np.bincount(parts.ravel(), blur.ravel(), count + 1)
    mass[0] = 0
    kept = (mass >= min(_STRAY_MASS, mass.max()))[parts]
    window = []
    pad = margin + 1
    for places in np.nonzero(kept & strong):
        centre = (places.min() + places.max()) // 2
        radius = places.max() - centre + margin
        window.append(slice(pad + centre - radius, pad + centre + radius + 1))
    blur = np.pad(blur * kept, pad)[tuple(window)]
    return blur / blur.sum()


def without_halo(blur: Floats) -> Floats:
    """A faint glow round a peak comes from a scene of soft things, and not from a blur."""
    blur = blur * (blur > _HALO * evenness(blur) ** 3 * blur.max())
    return blur / blur.sum()


def likeness(blur: Floats, other: Floats) -> float:
    """The normalised correlation at the best shift."""
    overlap = cv2.matchTemplate(np.pad(blur, max(other.shape)), other, cv2.TM_CCORR).max()
    return float(overlap / np.linalg.norm(blur) / np.linalg.norm(other))


def is_round(blur: Floats) -> bool:
    """Whether it is a filled spot, as from defocus."""
    blur = ndimage.gaussian_filter(np.pad(blur, 3), 0.7)  # noise makes it grainy
    least, most = np.linalg.eigvalsh(moments(blur)[1])
    area = 1 / np.square(blur).sum()  # which is 4 pi variances, for a disc and for a Gaussian
    return bool(least > most / 2 and area > 0.75 * 2 * np.pi * (least + most))


def spun(blur: Floats) -> Floats:
    """Averaged over all turns about its centre of mass."""
    blur = recentre(on_pixel(blur))
    distance = np.hypot(*(np.indices(blur.shape) - len(blur) // 2))
    nearness = np.exp(-2 * np.square(distance.reshape(-1, 1) - np.arange(len(blur))))
    profile = blur.ravel() @ nearness / nearness.sum(0)
    return trim(np.interp(distance, range(len(blur)), profile).astype(np.float32), _FAINT, 1)


def enlarge(blur: Floats, factor: float) -> Floats:
    """The same blur on a grid that is `factor` times finer."""
    middle = np.array(blur.shape) // 2
    radii = np.ceil(middle * factor).astype(int)
    start, shape = middle - radii / factor, tuple(2 * radii + 1)
    blur = ndimage.affine_transform(
        blur, np.eye(2) / factor, start, shape, order=1, mode="grid-constant"
    )
    return blur / blur.sum()


def moments(blur: NDArray) -> tuple[NDArray, NDArray]:
    """The centre of mass, as an offset from the middle, and the covariance about it."""
    places = np.indices(blur.shape).reshape(2, -1) - np.array(blur.shape)[:, None] // 2
    centre = places @ blur.ravel()
    return centre, (places * blur.ravel()) @ places.T - np.outer(centre, centre)


def on_pixel(blur: Floats) -> Floats:
    """Move the centre of mass to the nearest pixel. The blurred image cannot tell where it is."""
    centre = moments(blur)[0]
    blur = ndimage.shift(blur, np.round(centre) - centre, mode="grid-constant").clip(0)
    return blur / blur.sum()


def recentre(blur: Floats) -> Floats:
    """Pad to a square with the centre of mass in the middle, so that the image does not move."""
    shift = np.round(moments(blur)[0]).astype(int)
    radii = np.array(blur.shape) // 2
    reach = (radii + np.abs(shift)).max()
    return np.pad(blur, np.column_stack([reach - radii - shift, reach - radii + shift]))


def radius(blur: NDArray) -> float:
    """The root mean square distance from the centre of mass, in pixels."""
    return float(np.sqrt(max(0.0, np.trace(moments(blur)[1]))))
