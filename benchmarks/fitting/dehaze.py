"""Fits dehazing. It needs PyTorch.

Both networks first learn from haze that is added to other photographs. They are then tuned briefly
with the haze sets and the clear pictures mixed in. That is done for each half of the scenes apart,
and each half scores the weights of the other. The shipped weights are tuned on both.
"""

import json
import re
from collections import defaultdict
from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch
from optics import airlights, clear_pictures, psnr, read

from napari_composition.execution.job import Job
from napari_composition.formats.intake import as_collection
from napari_composition.optics.intensities import Intensities
from napari_composition.tasks.dehaze.airlight import guess_airlight, refine_airlight
from napari_composition.tasks.dehaze.cells import as_three
from napari_composition.tasks.dehaze.clearing import Haze, SmallScene, clear
from napari_composition.tasks.dehaze.pairs import find_pairs
from napari_composition.tasks.dehaze.settings import Clearing
from napari_composition.tasks.dehaze.weights import DehazeWeights

from .generated_haze import add_haze, clear_view
from .grid_search import best
from .haze_lessons import generated, pale, photograph, photographs, rehazed, varied
from .haze_networks import depth_table, fit_airlight, fit_transmission

GRID = {
    "brightness_tolerance": (0.05, 0.15),
    "hue_tolerance": (0.01, 0.03),
    "trust": (0.25, 0.5, 0.75, 1),
}
_GENERATED, _PALE, _AIRLIGHT_STEPS, _DEPTH_STEPS = 7000, 600, 7000, 12000
_TUNING_STEPS, _TUNING_RATE, _GENERATED_PER_REAL = 800, 0.001, 3
_VARIATIONS = {"real": 20, "middlebury": 30, "ohaze": 30, "clear": 10}


class Case:
    """One picture, with its true airlight, its clear scene and its transmission where known."""

    def __init__(self, kind, pixels, airlight=None, truth=None, transmission=None):
        self.kind, self.pixels, self.airlight = kind, pixels, airlight
        self.truth, self.transmission = truth, transmission
        self.picture = Intensities.read(as_collection(pixels)[0])
        self.scene = SmallScene.of(self.picture)

    @cached_property
    def pairs(self):
        return find_pairs(self.scene.small)

    @cached_property
    def lessons(self):
        rng = np.random.default_rng(int(self.pixels.sum()))
        return [self._lesson(rng) for _ in range(_VARIATIONS.get(self.kind, 0))]

    def _lesson(self, rng):
        if self.kind == "clear":
            return pale(np.uint8(as_three(np.atleast_3d(self.pixels))), rng)
        if self.kind == "middlebury":
            return rehazed(self.truth, self.transmission, rng)
        return varied(self.pixels, rng, self.airlight, self.truth)

    def error(self, airlight):
        return np.linalg.norm(airlight / self.scene.gain - self.airlight)

    def score(self, weights, recurrence):
        """The PSNR if the scene is known, or else the error of the airlight."""
        airlight = guess_airlight(self.scene.small, weights.network)
        if recurrence:
            airlight = refine_airlight(airlight, self.pairs, weights)[0]
        if self.truth is None:
            return self.error(airlight)
        haze = Haze.measure(self.scene, airlight, weights.network, recurrence)
        return psnr(clear(Job(), self.picture, haze, Clearing()), self.truth)


def halves(data):
    """The cases, with all those of one scene in the same half."""
    scenes, haze = defaultdict(list), data / "haze"
    for row, airlight in airlights(haze / "real"):
        hazy = read(haze / "real/hazy" / row["file"])
        place = re.sub(r"[\d.].*|AmpangKuala", "", row["file"])  # some places were taken twice
        skyless = hazy[len(hazy) * 2 // 5 :]
        scenes[place] += [Case("real", hazy, airlight), Case("without sky", skyless, airlight)]
    for row, airlight in airlights(haze / "middlebury"):
        files = {"hazy": row["file"], "clear": row["clear"], "transmission": row["file"]}
        hazy, *known = (read(haze / "middlebury" / at / name) for at, name in files.items())
        scenes[row["clear"]].append(Case("middlebury", hazy, airlight, *known))
    for path in sorted((haze / "ohaze/hazy").iterdir()):
        truth = read(haze / "ohaze/clear" / path.name)
        scenes[path.name].append(Case("ohaze", read(path), truth=truth))
    for name, pixels in clear_pictures(data).items():
        scenes[name].append(Case("clear", pixels, truth=pixels))
    return [[case for at in list(scenes.values())[half::2] for case in at] for half in range(2)]


def kept_back(data):
    """Photographs of classes that no fit sees, as they are and with added haze."""
    rng = np.random.default_rng(0)
    for pixels in map(photograph, photographs(data)[1]):
        yield Case("other clear", pixels, truth=pixels)
        hazy, wanted, _ = add_haze(clear_view(pixels, rng), rng)
        yield Case("added haze", np.uint8(hazy * 255 + 0.5), truth=np.float32(wanted))


def pale_lessons(data):
    rng, paths = np.random.default_rng(0), photographs(data)[0]
    return [pale(photograph(paths[at]), rng) for at in rng.integers(len(paths), size=_PALE)]


def first_fit(data):
    """The layers of both networks, with the lessons that they learnt from and their cues."""
    lessons = [generated(data, number) for number in range(_GENERATED)] + pale_lessons(data)
    guessing = fit_airlight(lessons, _AIRLIGHT_STEPS)
    table = depth_table(lessons, guessing)
    return guessing, fit_transmission(table, _DEPTH_STEPS), lessons, table


def as_weights(layers, *tolerances):
    rows = {name: layer.astype(float).round(3).tolist() for name, layer in layers.items()}
    return DehazeWeights(*tolerances, rows)


def tuned(first, cases):
    guessing, depth, lessons, table = first
    # The pairs' part is fitted to the guesses of a network that has not seen these pictures.
    network = as_weights(guessing, 0, 0, 0).network
    guesses = {at: guess_airlight(at.scene.small, network) for at in cases if at.airlight}

    def loss(case, weights):
        error = case.error(refine_airlight(guesses[case], case.pairs, weights)[0])
        return error + 2 * error**2

    shift = best(as_weights({}, 0, 0, 0), GRID, guesses, loss)
    real = [lesson for case in cases for lesson in case.lessons]
    again = np.random.default_rng(0).permutation(len(lessons))[: _GENERATED_PER_REAL * len(real)]
    mixed = real + [lessons[at] for at in again]
    guessing = fit_airlight(mixed, _TUNING_STEPS, guessing, _TUNING_RATE)
    columns = zip(depth_table(real, guessing), table, strict=True)
    mixed = [torch.cat([new, old[again]]) for new, old in columns]
    depth = fit_transmission(mixed, _TUNING_STEPS, depth, _TUNING_RATE)
    return as_weights(guessing | depth, *(getattr(shift, name) for name in GRID))


def report(title, judged):
    """`judged` pairs each case with the weights for it."""
    for recurrence in (True, False):
        scores = defaultdict(list)
        for case, weights in judged:
            scores[case.kind].append(case.score(weights, recurrence))
        print(title, "with recurrence" if recurrence else "without recurrence")
        for kind, values in scores.items():
            line = f"mean {np.mean(values):.3f}, from {min(values):.3f} to {max(values):.3f}"
            if "clear" in kind:
                reached = [sum(value >= least for value in values) for least in (25, 28)]
                line = "{} reach 25 dB and {} reach 28, ".format(*reached) + line
            print(f"  {kind} ({len(values)}): {line}")


def write(weights, path):
    path.write_text(json.dumps(asdict(weights), separators=(",", ":")).replace("],", "],\n") + "\n")


def cross_validate(data, path):
    first, parts = first_fit(data), halves(data)
    fits = [tuned(first, cases) for cases in parts]
    report("Held out,", [(case, fits[1 - half]) for half in range(2) for case in parts[half]])
    weights = tuned(first, parts[0] + parts[1])
    report("Never seen,", [(case, weights) for case in kept_back(data)])
    if path:
        write(weights, path)
