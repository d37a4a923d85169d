"""What lies round the picture: padding, a frame, a data strip, or the rim of a round field."""

import numpy as np
from scipy import ndimage

from . import filters

LEAST_PICTURE = 0.25  # of the image. With less, what looks like padding is the background
STRIP = 0.25  # of the image's height, at most
THUMBNAIL = 128  # pixels along the shorter side
LEAST_FIELD = 0.4  # a round field's radius, as a share of the shorter side
ROUNDNESS = 0.024  # how far its rim strays from a circle, in radii
RIM = 0.06  # radii within which the light fades


def surround(plane: np.ndarray, darkest: np.ndarray) -> np.ndarray:
    """The mask of what is no part of the picture, in an image that runs from 0 to 1."""
    outside = _padding(plane, darkest)
    if plane.ndim == 2:
        outside[_data_strip(plane)] = True
        for own, mask in ((plane, outside), (plane.T, outside.T)):
            mask[: _blank_rows(own)] = mask[len(own) - _blank_rows(own[::-1]) :] = True
    if (disc := _round_field(plane)) is not None:
        outside |= ~disc
    return outside


def _padding(plane: np.ndarray, darkest: np.ndarray) -> np.ndarray:
    """Flat black that reaches the border, beside one large picture that is nowhere black."""
    none = np.zeros_like(darkest)
    if np.count_nonzero(darkest) < darkest.size / max(darkest.shape):
        return none
    flat = filters.dilate(filters.erode(darkest.view(np.uint8), 1), 1).view(bool)
    if np.count_nonzero(darkest & ~flat) > 0.01 * np.count_nonzero(flat):
        return none  # a background that was clipped at zero frays
    rim = filters.dilate(flat.view(np.uint8), 1) > flat
    if not rim.any() or np.median(plane[rim]) < 0.5 * np.median(filters.sample(plane[~flat])):
        return none  # or the picture fades into it
    if np.bincount(ndimage.label(~flat)[0].ravel())[1:].max(initial=0) < LEAST_PICTURE * flat.size:
        return none
    parts = ndimage.label(flat)[0]
    rims = np.concatenate([parts.take([0, -1], axis).ravel() for axis in range(parts.ndim)])
    # A black object that is cut by the border does not run far along it.
    lengths = np.bincount(rims, minlength=parts.max() + 1)
    return flat & (lengths > 0.05 * len(rims))[parts]


def _blank_rows(plane: np.ndarray) -> int:
    """How many of the first rows have one value, which the picture after them does not share."""
    colour = plane[0, 0]
    count = next((at for at, row in enumerate(plane) if (row != colour).any()), 0)
    # A frame also runs down the sides.
    after = np.trim_zeros(plane[count] - colour)
    is_picture = len(after) > LEAST_PICTURE * plane.shape[1] and np.mean(after != 0) > 0.8
    return count if count and is_picture and np.mean(np.diff(after) != 0) > 0.3 else 0


def _data_strip(plane: np.ndarray) -> np.ndarray:
    """The rows at the bottom of a flat image that are black or white paper with writing on it."""
    first = len(plane) - round(STRIP * len(plane))
    strip, low = np.zeros(len(plane), bool), plane[first:, :: plane.shape[1] // 256 + 1]
    for paper in (0, 1):
        blank = np.mean(np.abs(low - paper) < 0.08, 1)
        # The picture ends along a straight line.
        for row in np.flatnonzero((blank[3:] > 0.9) & (blank[:-3] < 0.4))[:1] + 3:
            # Unlike the darker tiles of a mosaic, paper has no noise, and its writing is bold.
            is_written = np.ptp(low[row:]) > 0.7 and np.median(np.abs(np.diff(low[row:]))) < 0.002
            if is_written and blank[: row - 2].mean() < 0.4 and blank[row:].mean() > 0.6:
                strip[first + row - 2 :] = True
    return strip


def _round_field(image: np.ndarray) -> np.ndarray | None:
    """What an eyepiece, a well or a dish shows, if that is a circle that fills most of it."""
    plane = image[(len(image) // 2,) * (image.ndim - 2)]
    step = max(min(plane.shape) // THUMBNAIL, 1)
    small = filters.blur(plane[::step, ::step], 1)
    ends = np.array([1, -2]) if min(small.shape) > THUMBNAIL // 2 else np.zeros(2, int)
    outer, inner = np.median(small[ends[:, None], ends]), np.median(small)
    lit = (small - outer) / ((inner - outer) or np.inf)
    parts = ndimage.label(lit < 0.5)[0]
    corners = parts[ends[:, None], ends]
    dark = np.isin(parts, corners[corners > 0])
    rim = np.argwhere(filters.dilate(dark.view(np.uint8), 1) > dark).astype(float)
    if len(rim) < min(small.shape) or dark.all():
        return None
    fit = np.linalg.lstsq(np.c_[2 * rim, np.ones(len(rim))], np.square(rim).sum(1))[0]
    centre, radii = fit[:2], np.linalg.norm(rim - fit[:2], axis=1)
    radius = np.median(radii)
    is_round = np.quantile(np.abs(radii - radius), 0.8) < ROUNDNESS * radius
    if not (is_round and LEAST_FIELD * min(small.shape) < radius < max(small.shape)):
        return None
    away = np.linalg.norm(np.moveaxis(np.indices(small.shape), 0, -1) - centre, axis=-1) / radius
    beyond = lit[away > 1 + RIM]
    if not len(beyond) or np.quantile(np.abs(beyond), 0.9) > 0.15:
        return None  # uneven light has no rim, and objects lie beyond it
    shares = 1 - np.arange(0.01, 2 * RIM, 0.01)
    is_full = (at for at in shares if np.median(lit[np.abs(away - at) < 0.01]) > 0.9)
    radius *= next(is_full, shares[-1]) - 0.02
    rows, columns = (
        np.arange(side) / step - at for side, at in zip(plane.shape, centre, strict=True)
    )
    return np.square(columns) < (radius**2 - np.square(rows))[:, None]
