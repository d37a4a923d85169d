"""The stages of dehazing, and their layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.item import Item
from ...optics.intensities import Intensities
from ...optics.overlays import without_overlays
from ...optics.stages import for_each_image, result_view
from ...pipeline.inputs import IMAGES
from ...pipeline.settings import Settings
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Marks, Planes, View
from .airlight import estimate_airlight
from .clearing import clear
from .haze import Haze, SmallScene, Survey
from .pairs import Pairs, find_pairs
from .settings import GIVEN_AIRLIGHT, Clearing, HazeEstimation, Pairing
from .weights import WEIGHTS

_PAIRS_SHOWN = 150
_CELL = 8  # pixels each way in which paired patches are counted


@dataclass(frozen=True)
class PairedScene:
    scene: SmallScene
    pairs: Pairs
    recurrence: bool


@dataclass(frozen=True)
class Airlight:
    """From 0 to 1 in each channel, with how well each pair agrees with the estimate."""

    colour: NDArray
    weights: NDArray


def _pair(job: Job, settings: Pairing, item: Item) -> PairedScene:
    scene = SmallScene.of(without_overlays(Intensities.read(item)))
    channels = scene.small.shape[2]
    pairs = find_pairs(scene.small) if settings.recurrence else Pairs.none(channels)
    return PairedScene(scene, pairs, settings.recurrence)


def _find_airlights(
    job: Job, _: Settings, paired: Sequence[PairedScene], given: tuple[float, ...] | None
) -> list[Airlight]:
    return job.spread(partial(_find_airlight, given), paired)


def _find_airlight(given: tuple[float, ...] | None, paired: PairedScene) -> Airlight:
    colour, weights = estimate_airlight(paired.scene.small, paired.pairs, WEIGHTS)
    if given is None:
        return Airlight(colour / paired.scene.gain, weights)
    if len(given) != len(colour) or not all(0 <= value <= 1 for value in given):
        raise InputError(f"The airlight needs {len(colour)} value(s) from 0 to 1, not {given}.")
    return Airlight(np.array(given, np.float32), weights)


def _measure(
    job: Job, settings: HazeEstimation, paired: Sequence[PairedScene], airlights: Sequence[Airlight]
) -> Sequence[Haze]:
    return SpooledList.spread(job, partial(_measure_one, settings), paired, airlights)


def _measure_one(settings: HazeEstimation, paired: PairedScene, found: Airlight) -> Haze:
    pairs = paired.pairs if paired.recurrence else None
    haze = Survey.of(paired.scene, pairs, found.colour * paired.scene.gain).haze(WEIGHTS)
    return haze if settings.spare_clear else replace(haze, amount=1.0)


def _clear(job: Job, settings: Clearing, item: Item, haze: Haze) -> NDArray:
    return clear(job, without_overlays(Intensities.read(item)), haze, settings)


def _show_pairs(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        paired = values[PAIRS][index]
        cells = [side // _CELL for side in paired.scene.small.shape[:2]]
        far = paired.pairs.centres[:, 1]
        return np.histogramdd(far, cells, [(0, 1), (0, 1)])[0].astype(np.float32)

    tip = "Bright where faint patches recur elsewhere with more contrast, as they do behind haze."
    return [Planes("paired patches", "image", draw, HEAT | {"contrast_limits": (0, 40)}, tip=tip)]


def _show_airlight(values: Values) -> list[View]:
    def lines(index: int) -> tuple[NDArray, dict[str, NDArray]]:
        pairs, weights = values[PAIRS][index].pairs, values[AIRLIGHT][index].weights
        best = np.argsort(-weights, kind="stable")[:_PAIRS_SHOWN]
        near, far = np.moveaxis(pairs.centres[best] * values[IMAGES][index].shape - 0.5, 1, 0)
        table = {"ratio": pairs.ratio[best], "correlation": pairs.correlation[best]}
        return np.stack([near, far - near], 1), table

    def swatch(index: int) -> NDArray:
        colour = values[AIRLIGHT][index].colour
        return np.full((2, 2, 3), 255 * (colour if len(colour) == 3 else colour.mean()), np.uint8)

    style = {"edge_color": "ratio", "edge_colormap": "turbo", "vector_style": "line"}
    tip = (
        "The pairs that agree best with the airlight, each from its near patch to its far one. "
        "Blue pairs differ most in contrast, and so in depth."
    )
    return [
        Marks("pairs", "vectors", lines, style, tip=tip),
        Planes("airlight", "image", swatch, {"rgb": True}, tip="The colour of the haze."),
    ]


def _show_transmission(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        haze = values[TRANSMISSION][index]
        return haze.transmission(haze.scene.small)

    style = {"colormap": "turbo", "contrast_limits": (0, 1)}
    tip = "The share of the scene's light that came through: red is near, blue is far."
    return [Planes("transmission", "image", draw, style, tip=tip)]


def _show_result(values: Values) -> list[View]:
    return [result_view("dehazed", values)]


PAIRS = Stage(
    "pairs", "Pairing patches", for_each_image(_pair), (IMAGES,), _show_pairs, seeded=False
)


AIRLIGHT = Stage(
    "airlight",
    "Finding the airlight",
    _find_airlights,
    (PAIRS, GIVEN_AIRLIGHT),
    _show_airlight,
    seeded=False,
)


TRANSMISSION = Stage(
    "transmission",
    "Measuring the haze",
    _measure,
    (PAIRS, AIRLIGHT),
    _show_transmission,
    seeded=False,
)


RESULT = Stage(
    "result",
    "Removing the haze",
    for_each_image(_clear),
    (IMAGES, TRANSMISSION),
    _show_result,
    seeded=False,
)
