"""Blind dehazing."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.errors import InputError
from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import at_once, listed
from ...execution.progress import ProgressLike
from ...execution.spool import Spool
from ...formats.files import write_image
from ...formats.intake import Collection, Item, as_collection
from ...formats.tables import Columns, joined
from ...optics.intensities import Picture
from ...optics.restored import WORKING_BYTES, Restored, result_view
from ...optics.settings import Clearing, DehazeSettings, Pairing, Veil
from ...pipeline.settings import Settings, SettingsLike
from ...pipeline.stages import Stage, Task
from ...pipeline.views import Marks, Planes, View
from .airlight import estimate_airlight
from .clearing import Haze, Scene, clear
from .haziness import haziness, submersion
from .pairs import Pairs, find_pairs
from .transmission import fit_transmission

_PAIRS_SHOWN = 150


@dataclass(frozen=True)
class Airlight:
    """From 0 to 1 in each channel, with the weight of each pair in it."""

    colour: NDArray
    weights: NDArray


class Dehazed(Restored):
    """`.image`, `.airlight` and `.transmission`. For several images, also lists of each."""

    layer_files: ClassVar = {"dehazed": "restored", "transmission": "transmission"}

    @property
    def airlights(self) -> list[NDArray]:
        return [found.colour for found in self.values["airlight"]]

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
        picture, haze = Picture.read(self.images[index]), self.values["transmission"][index]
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
            for name, haze in zip(self.names, self.values["transmission"], strict=True)
        ]

    def write_one(self, folder: Path, index: int, stem: str) -> None:
        super().write_one(folder, index, stem)
        path = folder / "transmission" / f"{stem}.tif"
        write_image(path, self.transmission_of(index), self.images[index])

    def tables(self) -> dict[str, Columns]:
        rows: list[Columns] = [
            {"image": [name]} | {f"channel_{at}": [value] for at, value in enumerate(colour)}
            for name, colour in zip(self.names, self.airlights, strict=True)
        ]
        return {"airlights.csv": joined(rows)}


def dehaze(
    image: Any,
    *,
    airlight: ArrayLike | None = None,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Dehazed:
    """Remove haze from an image, or from each one of a stack or folder.

    `airlight`, from 0 to 1 in each channel, replaces the estimate.
    """
    return DEHAZE.run(
        DehazeSettings.coerce(settings, seed=seed),
        progress,
        executor,
        axes=axes,
        images=as_collection(image, axes),
        given_airlight=None if airlight is None else tuple(np.ravel(airlight).tolist()),
    )


Paired = Sequence[tuple[Scene, Pairs]]


def _pair(job: Job, settings: Pairing, images: Collection) -> Paired:
    work = partial(_pair_one, settings=settings)
    return Spool.spread(job, work, images, at_once=at_once(images, WORKING_BYTES))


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
    return Spool.spread(job, partial(_measure_one, settings), paired, airlights)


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
    return Spool.spread(job, work, images, hazes, at_once=at_once(images, WORKING_BYTES))


def _clear_one(item: Item, haze: Haze, job: Job, settings: Clearing) -> NDArray:
    return clear(job, Picture.read(item), haze, settings)


def _show_airlight(values: Mapping[str, Any]) -> list[View]:
    def lines(index: int) -> tuple[NDArray, dict[str, NDArray]]:
        pairs, weights = values["pairs"][index][1], values["airlight"][index].weights
        best = np.argsort(-weights, kind="stable")[:_PAIRS_SHOWN]
        near, far = np.moveaxis(pairs.centres[best] * values["images"][index].shape - 0.5, 1, 0)
        table = {"ratio": pairs.ratio[best], "correlation": pairs.correlation[best]}
        return np.stack([near, far - near], 1), table

    def swatch(index: int) -> NDArray:
        colour = values["airlight"][index].colour
        return np.full((2, 2, 3), 255 * (colour if len(colour) == 3 else colour.mean()), np.uint8)

    style = {"edge_color": "ratio", "edge_colormap": "turbo", "vector_style": "line"}
    return [
        Marks("pairs", "vectors", lines, style),
        Planes("airlight", "image", swatch, {"rgb": True}),
    ]


def _show_transmission(values: Mapping[str, Any]) -> list[View]:
    def draw(index: int) -> NDArray:
        haze = values["transmission"][index]
        return haze.transmission(haze.scene.small)

    return [Planes("transmission", "image", draw, {"colormap": "turbo", "contrast_limits": (0, 1)})]


DEHAZE = Task(
    "Dehaze",
    DehazeSettings,
    (
        Stage("pairs", "Pairing patches", _pair, ("images",), lambda _: [], seeded=False),
        Stage(
            "airlight",
            "Finding the airlight",
            _find_airlights,
            ("pairs", "given_airlight"),
            _show_airlight,
            seeded=False,
        ),
        Stage(
            "transmission",
            "Measuring the haze",
            _measure,
            ("pairs", "airlight"),
            _show_transmission,
            seeded=False,
        ),
        Stage(
            "result",
            "Removing the haze",
            _clear,
            ("images", "transmission"),
            lambda values: [result_view("dehazed", values)],
            seeded=False,
        ),
    ),
    Dehazed,
)
