"""Whether a photograph is hazy at all, and whether it was taken under water."""

import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from .candidates import Cells, cell_cues, pair_cues
from .cues import brightness, halved, least_transmission, local_mean, local_minimum
from .pairs import Pairs
from .regions import Regions
from .weights import DehazeWeights, weighted

_ODDS = (1.0, 2.4)  # the log odds at which none of the haze goes, and all
_DEPTH = (0.12, 0.16)  # likewise, the range of the veil over the picture
_GROUND = (0.09, 0.12)  # the share of bare ground on every side at which all goes, and none
_EVEN, _LEAST_EVEN = 0.04, 0.012  # how far a ground's colour varies: of the contrast, and at least
_SIDE = 21  # of a neighbourhood at half size
# The values at which each sign of water is absent and complete. Too few pictures exist to fit them.
_AIRLIGHT_RED, _OBJECT_RED, _WATER_VEIL = (0.65, 0.5), (0.75, 0.6), (0.08, 0.16)


def haze_cues(
    image: Floats, airlight: NDArray, sky: Floats, regions: Regions, pairs: Pairs
) -> dict[str, float]:
    """The signs that a picture is hazy.

    Pale walls look like haze to any local test. But haze lifts the blacks of detailed things too,
    changes slowly from place to place, and takes contrast where it adds light.
    """
    half, superpixels = halved(image), regions.superpixels
    veil = 1 - least_transmission(local_minimum(half, _SIDE), airlight).clip(0, 1)
    bound, local = np.exp(regions.log_bound), regions.cues["level"]
    land, detail = superpixels.areas * (1.001 - local["blank"]), np.exp(local["texture"]) * bound
    fit = cell_cues(Cells.of(image), airlight[None]) | pair_cues(pairs, airlight[None])
    unevenness = np.abs(veil - local_mean(veil, _SIDE))[sky <= max(0.3, sky.min())].mean()
    cues = {
        "bias": 1,
        "black_share": np.log(0.01 + np.average(bound > 0.93, weights=land)),
        "nearest": np.quantile(bound, 0.9),
        "veil": np.average(veil, weights=local_mean(_detail(half), 5).clip(1e-9)),
        "black_details": np.average(bound, weights=detail * superpixels.areas),
        "jumps": np.log(0.005 + np.abs(np.diff(bound[superpixels.pairs])).mean()),
        "unevenness": np.log(0.005 + unevenness),
        "depth": np.ptp(np.quantile(veil, [0.05, 0.95])),
        # Without colour, a pale landscape looks just like haze.
        "grey": np.ptp(half[::4, ::4], axis=2).max() < 0.01,
    } | {name: fit[name][0] for name in ("depth_fades", "excess_contrast", "rising_pairs")}
    return {name: float(cue) for name, cue in cues.items()}


def haziness(cues: dict[str, float], fitted: DehazeWeights) -> float:
    """From 0 to 1: how much of the apparent haze to remove."""
    likely = np.interp(weighted(cues, fitted.haziness), _ODDS, (0, 1))
    # A pale texture looks like thick haze, but it has no depth.
    return float(min(likely, np.interp(cues["depth"], _DEPTH, (0, 1))))


def flatness(image: Floats) -> float:
    """From 0 to 1: things lie on one even, bright ground, as on a slide or a page.

    Such a ground passes for the airlight, and pale things on it for far ones. But it shows on
    every side of the picture, whereas a hazy scene has a near side, which hides the distance.
    """
    smooth = local_mean(image, 5)
    grey = brightness(smooth)
    darkest, bright, brightest = np.quantile(grey, [0.005, 0.6, 0.98])
    ground = np.median(smooth[grey >= bright], 0)
    bare = np.abs(smooth - ground).max(2) < max(_EVEN * (brightest - darkest), _LEAST_EVEN)
    thirds = [part.mean() for axis in (0, 1) for part in np.array_split(bare, 3, axis)[::2]]
    return float(np.interp(min(thirds), _GROUND, (0, 1)))


def submersion(image: Floats, airlight: NDArray) -> float:
    """From 0 to 1: both the veil and the objects behind it have lost their red. RGB only."""
    detail = _detail(image)  # so that a blue sky does not count
    veil = np.average(local_minimum(image, 15).sum(2), weights=detail) / (airlight.sum() + 0.02)
    signs = (
        (_redness(airlight), _AIRLIGHT_RED),
        (np.average(_redness(image), weights=detail), _OBJECT_RED),
        (veil, _WATER_VEIL),
    )
    return float(np.prod([np.clip((sign - no) / (yes - no), 0, 1) for sign, (no, yes) in signs]))


def _detail(image: Floats) -> Floats:
    grey = brightness(image)
    return np.abs(grey - local_mean(grey, 3)) + np.float32(1e-9)


def _redness(colours: NDArray) -> NDArray:
    return colours[..., 0] / (colours[..., 1:].max(-1) + 0.02)
