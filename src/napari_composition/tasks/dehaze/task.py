"""Blind dehazing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.errors import InputError
from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import at_once, listed
from ...execution.spool import SpooledList
from ...formats.tables import Columns, joined
from ...images.item import Collection, Item
from ...optics.intensities import Picture
from ...optics.restored import WORKING_BYTES, Restored, restored_files, result_view
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import ImageFiles, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.settings import Settings
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import Marks, Planes, View
from .airlight import estimate_airlight
from .clearing import Haze, Scene, clear
from .haziness import haziness, submersion
from .pairs import Pairs, find_pairs
from .settings import GIVEN_AIRLIGHT, Clearing, DehazeSettings, Pairing, Veil
from .transmission import fit_transmission

_PAIRS_SHOWN = 150


@dataclass(frozen=True)
class Airlight:
    """From 0 to 1 in each channel, with the weight of each pair in it."""

    colour: NDArray
    weights: NDArray


class Dehazed(Restored):
    """`.image`, `.airlight` and `.transmission`. For several images, also lists of each."""

    @property
    def airlights(self) -> list[NDArray]:
        return [found.colour for found in self.values[AIRLIGHT]]

    @property
    def airlight(self) -> NDArray:
        """The colour of the haze, from 0 to 1 in each channel. One row an image, if several."""
        return self._one_or_stack(self.airlights, "airlights")

    @property
    def transmissions(self) -> list[NDArray]:
        return listed(
            Lazy(self.transmission_of, len(self.images)), self.images, 4, "transmission_of"
        )

    def transmission_of(self, index: int) -> NDArray:
        """One of `transmissions`, without the memory that all of them take."""
        picture, haze = Picture.read(self.images[index]), self.values[TRANSMISSION][index]
        return haze.transmission(picture.unit(picture.channels) * haze.scene.gain)

    @property
    def transmission(self) -> NDArray:
        """At each pixel, the share of the scene's light that came through the haze."""
        return self._one_or_stack(self.transmissions, "transmissions")

    @property
    def notes(self) -> list[str]:
        return [
            f"{name} shows little haze, so little was removed. Turn spare_clear off to remove more."
            if haze.amount < 0.5
            else ""
            for name, haze in zip(self.names, self.values[TRANSMISSION], strict=True)
        ]

    def _airlight_table(self) -> Columns:
        rows: list[Columns] = [
            {"image": [name]} | {f"channel_{at}": [value] for at, value in enumerate(colour)}
            for name, colour in zip(self.names, self.airlights, strict=True)
        ]
        return joined(rows)


Paired = Sequence[tuple[Scene, Pairs]]


def _pair(job: Job, settings: Pairing, images: Collection) -> Paired:
    work = partial(_pair_one, settings=settings)
    return SpooledList.spread(job, work, images, at_once=at_once(images, WORKING_BYTES))


def _pair_one(item: Item, settings: Pairing) -> tuple[Scene, Pairs]:
    scene = Scene.of(Picture.read(item))
    if not settings.recurrence:
        return scene, Pairs.none(scene.small.shape[2])
    return scene, find_pairs(scene.small)


def _find_airlights(
    job: Job, _: Settings, paired: Paired, given: tuple[float, ...] | None
) -> list[Airlight]:
    return job.spread(partial(_find_airlight, given), paired)


def _find_airlight(given: tuple[float, ...] | None, paired: tuple[Scene, Pairs]) -> Airlight:
    scene, pairs = paired
    colour, weights = estimate_airlight(scene.small, pairs)
    if given is None:
        return Airlight(colour / scene.gain, weights)
    if len(given) != len(colour) or not all(
        isinstance(v, float | int) and 0 <= v <= 1 for v in given
    ):
        raise InputError(f"The airlight needs {len(colour)} value(s) from 0 to 1, not {given}.")
    return Airlight(np.array(given, np.float32), weights)


def _measure(
    job: Job, settings: Veil, paired: Paired, airlights: Sequence[Airlight]
) -> Sequence[Haze]:
    return SpooledList.spread(job, partial(_measure_one, settings), paired, airlights)


def _measure_one(settings: Veil, paired: tuple[Scene, Pairs], found: Airlight) -> Haze:
    scene, pairs = paired
    airlight = found.colour * scene.gain
    water = submersion(scene.small, airlight) if scene.is_rgb else 0.0
    amount = max(water, haziness(scene.small, airlight)) if settings.spare_clear else 1.0
    return Haze(scene, airlight, fit_transmission(scene.small, airlight, pairs), amount, water)


def _clear(
    job: Job, settings: Clearing, images: Collection, hazes: Sequence[Haze]
) -> Sequence[NDArray]:
    work = partial(_clear_one, job=job, settings=settings)
    return SpooledList.spread(job, work, images, hazes, at_once=at_once(images, WORKING_BYTES))


def _clear_one(item: Item, haze: Haze, job: Job, settings: Clearing) -> NDArray:
    return clear(job, Picture.read(item), haze, settings)


def _show_airlight(values: Values) -> list[View]:
    def lines(index: int) -> tuple[NDArray, dict[str, NDArray]]:
        pairs, weights = values[PAIRS][index][1], values[AIRLIGHT][index].weights
        best = np.argsort(-weights, kind="stable")[:_PAIRS_SHOWN]
        near, far = np.moveaxis(pairs.centres[best] * values[IMAGES][index].shape - 0.5, 1, 0)
        table = {"ratio": pairs.ratio[best], "correlation": pairs.correlation[best]}
        return np.stack([near, far - near], 1), table

    def swatch(index: int) -> NDArray:
        colour = values[AIRLIGHT][index].colour
        return np.full((2, 2, 3), 255 * (colour if len(colour) == 3 else colour.mean()), np.uint8)

    style = {"edge_color": "ratio", "edge_colormap": "turbo", "vector_style": "line"}
    return [
        Marks("pairs", "vectors", lines, style),
        Planes("airlight", "image", swatch, {"rgb": True}),
    ]


def _show_transmission(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        haze = values[TRANSMISSION][index]
        return haze.transmission(haze.scene.small)

    return [Planes("transmission", "image", draw, {"colormap": "turbo", "contrast_limits": (0, 1)})]


PAIRS = Stage("pairs", "Pairing patches", _pair, (IMAGES,), lambda _: [], seeded=False)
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
    _clear,
    (IMAGES, TRANSMISSION),
    lambda values: [result_view("dehazed", values)],
    seeded=False,
)
DEHAZE = Task(
    "Dehaze",
    DehazeSettings,
    (PAIRS, AIRLIGHT, TRANSMISSION, RESULT),
    Dehazed,
    outputs=(
        restored_files("dehazed"),
        ImageFiles("transmission", Dehazed.transmission_of, layer="transmission"),
        TableFile("airlights.csv", Dehazed._airlight_table),
    ),
    is_per_image=True,
    sample="fog",
)


def dehaze(image: Any, *, airlight: ArrayLike | None = None, **options: Unpack[Options]) -> Dehazed:
    """Remove haze.

    Parameters
    ----------
    image
        An array or a file. Of a stack, a list or a folder, each image is done by itself.
    airlight
        The colour of the haze, from 0 to 1 in each channel, in place of the estimate.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    return call(DEHAZE, {IMAGES: image, GIVEN_AIRLIGHT: airlight}, options)
