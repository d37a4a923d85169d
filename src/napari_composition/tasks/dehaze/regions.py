"""The scene as superpixels, with the cues to the transmission of each and the links among them."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from ...segmentation.superpixels import Superpixels
from .cues import brightness, least_transmission, local_mean
from .partners import Partners

REGIONS = 900
SKY_KEPT = 0.7  # the sky hides nothing, so stretching it would only show noise and bands
Cues = dict[str, NDArray]


@dataclass(frozen=True)
class Regions:
    """`cues` has a table for each field of `TransmissionWeights`."""

    superpixels: Superpixels
    log_bound: Floats  # the transmission if the region's extreme pixel were black, or white
    least: Floats  # likewise for its average pixel, or what a sky keeps
    links: NDArray  # (n, 2): neighbours, then partners
    log_ratios: Floats  # of the partners
    cues: dict[str, Cues]

    @classmethod
    def of(
        cls, image: Floats, airlight: NDArray, blank: Floats, sky: Floats, partners: Partners
    ) -> "Regions":
        offsets = image - airlight
        distance = np.sqrt(3 * brightness(offsets**2))
        superpixels = _divide(offsets, distance)
        least, bound, detail, distance = _measure(superpixels, image, airlight, distance)
        log_bound, neighbours = np.log(bound), superpixels.pairs
        first, second = neighbours.T
        places = superpixels.centres[:, 1:] - 0.5
        height = -places[:, 0]

        # The bound is only tight where something is dark. Pale objects are holes in it.
        nearest = _spread(np.maximum, log_bound, neighbours, 1)
        closed = _spread(np.minimum, _spread(np.maximum, nearest, neighbours, 2), neighbours, 3)
        plane = np.column_stack([np.ones_like(height), places])
        ground = plane @ np.linalg.lstsq(plane, nearest)[0]
        # Things of many colours that all give one bound stand at that depth.
        even = np.exp(-(((log_bound[first] - log_bound[second]) / 0.25) ** 2))
        edges = superpixels.borders[:, 1] / superpixels.borders[:, 0]
        shares = superpixels.pool(offsets) / np.maximum(airlight, 0.1)
        texture = np.log(detail + 0.001) - log_bound + 3
        shared = {
            "bias": np.ones_like(bound),
            "hole": closed - log_bound,
            "distance": np.log(distance + 0.03) - log_bound,
            "saturation": (np.ptp(shares, axis=1) / bound).clip(0, 1.5),
            "blank": superpixels.pool(blank),
        }
        level = {
            "log_bound": log_bound,
            "edges": _around(superpixels, np.log(edges + 0.005) + 3),
            "beside_nearer": nearest - log_bound,
            "texture": texture,
            "height": height * log_bound,
            "evenness": _around(superpixels, even),
            "like_airlight": np.exp(-distance / 0.05),
        }
        steps = np.linalg.norm(superpixels.colours[first] - superpixels.colours[second], axis=1)
        rise = height[first] - height[second]
        border = {
            "bias": np.ones_like(steps),
            "step": np.log(steps / 200 + 0.03) + 2,
            "nearness": np.minimum(log_bound[first], log_bound[second]) + 1,
            "texture": np.minimum(texture[first], texture[second]),
            "stacked": 30 * np.abs(rise),
        }
        below = partners.centres[:, 0, 0] - partners.centres[:, 1, 0]
        partner = {
            "bias": np.ones_like(below),
            "misfit": np.log(partners.misfit + 0.03) + 2,
            "ratio": np.abs(partners.log_ratio),
            "nearer_is_lower": np.tanh(10 * partners.log_ratio * below),
        }
        labels = superpixels.labels
        ends = labels[*np.moveaxis(partners.centres * labels.shape, 2, 0).astype(int)]
        cues = {
            "level": shared | level,
            "trust": shared | {"below_ground": ground - log_bound},
            "border": border,
            "slope": {"rise": 3 * rise},
            "partner": partner,
        }
        links = np.concatenate([neighbours, ends])
        least = np.maximum(least, SKY_KEPT * superpixels.pool(sky))
        return cls(superpixels, log_bound, least, links, partners.log_ratio, cues)


def _divide(offsets: Floats, distance: Floats) -> Superpixels:
    """Colours near the airlight are drawn apart first, since haze has pressed them together."""
    channels = offsets.shape[2]
    three = np.dstack([brightness(offsets[..., min(k, channels - 1) :: 3]) for k in range(3)])
    three *= (200 / np.sqrt(distance + 0.03))[..., None]
    smooth = cv2.GaussianBlur(three, (0, 0), 1)
    slopes = cv2.Sobel(smooth, -1, 1, 0) ** 2 + cv2.Sobel(smooth, -1, 0, 1) ** 2
    step = max(3, round(np.sqrt(distance.size / REGIONS)))
    return Superpixels.of(three, np.sqrt(3 * brightness(slopes)) / 1600, step)


def _measure(
    superpixels: Superpixels, image: Floats, airlight: NDArray, distance: Floats
) -> tuple[Floats, ...]:
    """Each region's mean bound, its greatest, its detail and its distance from the airlight.

    The rim of a region is left out, as its pixels may belong to another depth.
    """
    labels, square = superpixels.labels, np.ones((3, 3))
    is_inner = cv2.erode(labels, square) == cv2.dilate(labels, square)
    dark = least_transmission(image, airlight).clip(0, 1)
    above = (image - airlight) / np.maximum(1 - airlight, 0.2)
    white = reduce(np.maximum, np.moveaxis(above, 2, 0)).clip(0)
    grey, weight = brightness(image), is_inner + np.float32(1e-3)
    maps = (dark, white, white**2, np.abs(grey - local_mean(grey, 3)), distance)
    sums = superpixels.pool(cv2.merge([weight, *(weight * each for each in maps)]))
    least, white, squares, detail, distance = sums.T[1:] / sums.T[0]
    darkest = least.copy()
    np.maximum.at(darkest, labels.ravel(), (dark * is_inner).ravel())
    whitest = (white + np.sqrt((squares - white**2).clip(0))).clip(0, 1)
    return least, np.maximum(darkest, whitest) + 0.03, detail, distance


def _spread(extreme: np.ufunc, values: Floats, neighbours: NDArray, rounds: int) -> Floats:
    for _ in range(rounds):
        values, others = values.copy(), values[neighbours[:, ::-1]]
        extreme.at(values, neighbours.ravel(), others.ravel())
    return values


def _around(superpixels: Superpixels, of_borders: Floats) -> Floats:
    """For each region, the mean of a value over the borders in its surroundings."""
    ends, count = superpixels.pairs.ravel(), len(superpixels)
    values = np.bincount(ends, of_borders.repeat(2), count) / np.bincount(ends, None, count).clip(1)
    diffusion = superpixels.diffusion()
    for _ in range(4):
        values = diffusion @ values
    return values
