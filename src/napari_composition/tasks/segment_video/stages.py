"""The stages of video segmentation, and their layers."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...pipeline.corrections import ACCEPTED
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Planes, View
from ...segmentation.layers import mask_layer, rounds_layer
from .features import describe
from .frames import divide
from .masks import cut
from .matches import match
from .motion import measure
from .saliency import guess
from .voting import agree, vote


def _painted(values: Values, by_superpixel: Callable[[int], NDArray]) -> Callable[[int], NDArray]:
    return lambda index: by_superpixel(index)[values[SUPERPIXELS].superpixels[index].labels]


def _show_superpixels(values: Values) -> list[View]:
    frames, tip = values[SUPERPIXELS].superpixels, "The small regions that vote, each in a colour."
    return [Planes("superpixels", "labels", lambda index: frames[index].labels + 1, tip=tip)]


def _show_motion(values: Values) -> list[View]:
    draw = _painted(values, lambda index: values[MOTION][index].speed)
    tip = "Bright where something moves fast, once the camera's motion is taken away."
    return [Planes("motion", "image", draw, HEAT | {"contrast_limits": (0, 8)}, tip=tip)]


def _show_saliency(values: Values) -> list[View]:
    draw = _painted(values, lambda index: expit(values[SALIENCY].log_odds[index]))
    tip = "The first guess: bright where an object is likely, and flat if nothing moves."
    return [Planes("saliency", "image", draw, HEAT, tip=tip)]


def _show_descriptors(values: Values) -> list[View]:
    features = values[DESCRIPTORS]

    @cache
    def spread() -> NDArray:
        return features[len(features) // 2][:, :3].astype(np.float32).std(0) + 1e-3

    def colours(index: int) -> NDArray[np.uint8]:
        return (255 * expit(1.5 * features[index][:, :3] / spread())).astype(np.uint8)

    tip = "Colour, texture and place, shown as colours. Regions of like colour match."
    return [Planes("descriptors", "image", _painted(values, colours), {"rgb": True}, tip=tip)]


def _show_matches(values: Values) -> list[View]:
    video, matches = values[SUPERPIXELS], values[MATCHES]

    def best_voters(index: int) -> tuple[NDArray, NDArray]:
        superpixels = matches[index].argmax(1)
        return superpixels, np.searchsorted(video.starts, superpixels, "right") - 1

    def offsets(index: int) -> NDArray:
        return (best_voters(index)[1] - index).astype(np.float32)

    def puzzle(index: int) -> NDArray[np.uint8]:
        """Each superpixel is filled with the pixels about its best match."""
        (voters, frames), own = best_voters(index), video.superpixels[index]
        picture = np.zeros((*own.labels.shape, 3), np.uint8)
        for frame in np.unique(frames).tolist():
            pixels = np.nonzero((frames == frame)[own.labels])
            superpixels = own.labels[pixels]
            theirs = video.superpixels[frame].centres[voters[superpixels] - video.starts[frame]]
            shifts = np.rint((theirs - own.centres[superpixels])[:, 1:] * own.labels.shape).astype(
                int
            )
            places = np.ravel_multi_index(tuple(pixels + shifts.T), own.labels.shape, mode="clip")
            picture[pixels] = video.copies[frame].reshape(-1, 3)[places]
        return picture

    reach = min(len(video), 24)
    style = {"colormap": "turbo", "contrast_limits": (-reach, reach), "opacity": 0.7}
    when = "Blue where a region's best match lies in an earlier frame, red where in a later one."
    rebuilt = "The frame, rebuilt from each region's best match in another frame."
    return [
        Planes("matches", "image", _painted(values, offsets), style, tip=when),
        Planes("puzzle", "image", puzzle, {"rgb": True}, tip=rebuilt),
    ]


def _show_consensus(values: Values) -> list[View]:
    rounds, frames = values[CONSENSUS], values[SUPERPIXELS].superpixels
    return [rounds_layer(lambda at, step: rounds[step][at][frames[at].labels], len(rounds))]


def _show_masks(values: Values) -> list[View]:
    return [mask_layer(values[MASKS].__getitem__)]


SUPERPIXELS = Stage(
    "superpixels", "Superpixels", divide, (IMAGES,), _show_superpixels, 1.2, seeded=False
)
MOTION = Stage("motion", "Motion", measure, (SUPERPIXELS,), _show_motion, 3.5, seeded=False)
SALIENCY = Stage(
    "saliency", "Saliency", guess, (SUPERPIXELS, MOTION), _show_saliency, 0.2, seeded=False
)
DESCRIPTORS = Stage(
    "descriptors", "Descriptors", describe, (SUPERPIXELS,), _show_descriptors, 0.5, seeded=False
)
MATCHES = Stage(
    "matches", "Matches", match, (SUPERPIXELS, DESCRIPTORS), _show_matches, 2, seeded=False
)
CONSENSUS = Stage(
    "consensus",
    "Consensus",
    vote,
    (SUPERPIXELS, MOTION, SALIENCY, DESCRIPTORS, MATCHES, HINTS, ACCEPTED),
    _show_consensus,
    0.8,
    seeded=False,
)
AGREEMENT = Stage(
    "agreement",
    "Agreement",
    agree,
    (SUPERPIXELS, MOTION, SALIENCY, MATCHES, CONSENSUS),
    lambda values: [],
    0.05,
    seeded=False,
)
MASKS = Stage(
    "masks", "Masks", cut, (IMAGES, SUPERPIXELS, CONSENSUS, HINTS), _show_masks, 2, seeded=False
)
