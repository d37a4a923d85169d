"""The stages of video segmentation, and their layers."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...images.masks import as_labels
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, MASK_COLOURS, Planes, View
from . import features as looks
from . import footage, masks, matches, motion, saliency, voting


def _painted(values: Values, by_patch: Callable[[int], NDArray]) -> Callable[[int], NDArray]:
    return lambda index: by_patch(index)[values[SUPERPIXELS].patches[index].labels]


def show_superpixels(values: Values) -> list[View]:
    return [Planes("superpixels", "labels", lambda i: values[SUPERPIXELS].patches[i].labels + 1)]


def show_motion(values: Values) -> list[View]:
    draw = _painted(values, lambda index: values[MOTION][index].speed)
    return [Planes("motion", "image", draw, HEAT | {"contrast_limits": (0, 8)})]


def show_saliency(values: Values) -> list[View]:
    draw = _painted(values, lambda index: expit(values[SALIENCY].log_odds[index]))
    return [Planes("saliency", "image", draw, HEAT)]


def show_descriptors(values: Values) -> list[View]:
    looks = values[DESCRIPTORS]

    @cache
    def spread() -> NDArray:
        return looks[len(looks) // 2][:, :3].astype(np.float32).std(0) + 1e-3

    def colours(index: int) -> NDArray[np.uint8]:
        return (255 * expit(1.5 * looks[index][:, :3] / spread())).astype(np.uint8)

    return [Planes("descriptors", "image", _painted(values, colours), {"rgb": True})]


def show_matches(values: Values) -> list[View]:
    footage, matches = values[SUPERPIXELS], values[MATCHES]

    def best_voters(index: int) -> tuple[NDArray, NDArray]:
        patches = matches[index].argmax(1)
        return patches, np.searchsorted(footage.starts, patches, "right") - 1

    def offsets(index: int) -> NDArray:
        return (best_voters(index)[1] - index).astype(np.float32)

    def puzzle(index: int) -> NDArray[np.uint8]:
        """Each superpixel is filled with the pixels about its best match."""
        (voters, frames), own = best_voters(index), footage.patches[index]
        picture = np.zeros((*own.labels.shape, 3), np.uint8)
        for frame in np.unique(frames).tolist():
            pixels = np.nonzero((frames == frame)[own.labels])
            patches = own.labels[pixels]
            theirs = footage.patches[frame].centres[voters[patches] - footage.starts[frame]]
            shifts = np.rint((theirs - own.centres[patches])[:, 1:] * own.labels.shape).astype(int)
            places = np.ravel_multi_index(tuple(pixels + shifts.T), own.labels.shape, mode="clip")
            picture[pixels] = footage.copies[frame].reshape(-1, 3)[places]
        return picture

    reach = min(len(footage), 24)
    style = {"colormap": "turbo", "contrast_limits": (-reach, reach), "opacity": 0.7}
    return [
        Planes("matches", "image", _painted(values, offsets), style),
        Planes("puzzle", "image", puzzle, {"rgb": True}),
    ]


def show_consensus(values: Values) -> list[View]:
    rounds, footage = values[CONSENSUS].log_odds, values[SUPERPIXELS]

    def draw(index: int) -> NDArray:
        return expit([each[index] for each in rounds])[:, footage.patches[index].labels]

    return [Planes("consensus", "image", draw, HEAT, steps=len(rounds))]


def show_masks(values: Values) -> list[View]:
    style = {"colormap": MASK_COLOURS, "opacity": 0.5}
    return [Planes("masks", "labels", lambda i: as_labels(values[MASKS][i]), style, visible=True)]


SUPERPIXELS = Stage(
    "superpixels", "Superpixels", footage.divide, (IMAGES,), show_superpixels, 1.2, seeded=False
)
MOTION = Stage("motion", "Motion", motion.measure, (SUPERPIXELS,), show_motion, 3.5, seeded=False)
SALIENCY = Stage(
    "saliency", "Saliency", saliency.guess, (SUPERPIXELS, MOTION), show_saliency, 0.2, seeded=False
)
DESCRIPTORS = Stage(
    "descriptors",
    "Descriptors",
    looks.describe,
    (SUPERPIXELS,),
    show_descriptors,
    0.5,
    seeded=False,
)
MATCHES = Stage(
    "matches", "Matches", matches.match, (SUPERPIXELS, DESCRIPTORS), show_matches, 2, seeded=False
)
CONSENSUS = Stage(
    "consensus",
    "Consensus",
    voting.vote,
    (SUPERPIXELS, MOTION, SALIENCY, DESCRIPTORS, MATCHES, HINTS),
    show_consensus,
    0.8,
    seeded=False,
)
MASKS = Stage(
    "masks",
    "Masks",
    masks.cut,
    (IMAGES, SUPERPIXELS, CONSENSUS, HINTS),
    show_masks,
    2,
    seeded=False,
)
