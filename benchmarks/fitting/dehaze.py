"""Fits dehazing by exhaustive search and logistic regression, from no earlier values.

Groups under real/ and added/ score the airlight's error, middlebury/ and ohaze/ the PSNR, and
clear/ and msrc/ the share of clear pictures that stay within 28 dB. added/ are video frames with
haze of a known airlight. The fit also sees each real photograph without its upper two fifths,
where the sky is. Whether a picture is hazy is also learnt from grey copies.
"""

import csv
import re
from collections import defaultdict
from dataclasses import asdict
from functools import cache, cached_property

import numpy as np
from optics import read
from skimage import data as bundled
from sklearn.linear_model import LogisticRegression

from napari_composition.execution.job import Job
from napari_composition.formats.intake import as_collection
from napari_composition.images.pixels import resize
from napari_composition.optics.intensities import Intensities
from napari_composition.tasks.dehaze.airlight import estimate_airlight
from napari_composition.tasks.dehaze.clearing import Haze, SmallScene, clear
from napari_composition.tasks.dehaze.cues import find_sky, halved
from napari_composition.tasks.dehaze.haziness import haze_features, submersion
from napari_composition.tasks.dehaze.pairs import find_pairs
from napari_composition.tasks.dehaze.settings import Clearing
from napari_composition.tasks.dehaze.weights import DehazeWeights

from .grid_search import best

AIRLIGHT_GRID = {
    "tolerance": (0.06, 0.09, 0.14),
    "extrapolation": (0, 0.25, 0.5),
    "support": (175, 350, 700),  # more makes the airlight of thick haze too bright for its removal
}
TRANSMISSION_GRID = {"closing": (0.75, 1), "gain": (1, 1.08), "offset": (0, 0.02, 0.04)}
ALWAYS_HAZY = DehazeWeights(0, 0, 0, 0, 0, 0, haze_odds=(0, 0, 0, 0, 0, 9))


class Case:
    """One picture at the working size, with its true airlight or its clear scene if known."""

    def __init__(self, kind, pixels, airlight=None, truth=None):
        self.kind, self.airlight = kind, airlight
        self.scene = SmallScene.of(Intensities.read(as_collection(pixels)[0]))
        self.half, self.pairs = halved(self.scene.small), find_pairs(self.scene.small)
        if truth is not None:
            small = self.scene.small / self.scene.gain
            self.picture = Intensities(small, small, self.scene.is_rgb, 0.0, 1.0)
            self.truth = np.atleast_3d(resize(truth, small.shape)) / np.float32(255)

    @property
    def has_grey_twin(self):
        return self.kind in ("real", "paired", "clear") and self.half.shape[2] == 3

    @cached_property
    def in_grey(self):
        return Case(self.kind, np.uint8(255 * self.scene.small.mean(2) / self.scene.gain))


@cache
def airlight_of(case, weights):
    return estimate_airlight(case.half, case.pairs, weights)[0]


def airlight_error(case, weights):
    return np.linalg.norm(airlight_of(case, weights) / case.scene.gain - case.airlight)


@cache
def psnr(case, weights):
    haze = Haze.measure(case.scene, case.pairs, airlight_of(case, weights), weights)
    cleared = clear(Job(), case.picture, haze, Clearing()).clip(0, 1)
    return -10 * np.log10(np.mean((cleared - case.truth) ** 2) + 1e-10)


def airlights(folder):
    with (folder / "airlights.csv").open() as file:
        for row in csv.DictReader(file):
            yield row, read(folder / "hazy" / row["file"]), [float(row[c]) for c in "rgb"]


def groups(data):
    found, haze = defaultdict(list), data / "haze"
    for row, hazy, airlight in airlights(haze / "real"):
        place = re.sub(r"[\d.].*|AmpangKuala", "", row["file"])  # some places were taken twice
        skyless = hazy[len(hazy) * 2 // 5 :]
        found[f"real/{place}"] += [Case("real", hazy, airlight), Case("crop", skyless, airlight)]
    for row, hazy, airlight in airlights(haze / "middlebury"):
        truth = read(haze / "middlebury/clear" / row["clear"])
        found[f"middlebury/{row['clear']}"].append(Case("paired", hazy, airlight, truth))
    for path in sorted((haze / "ohaze/hazy").iterdir()):
        truth = read(haze / "ohaze/clear" / path.name)
        found[f"ohaze/{path.stem}"].append(Case("paired", read(path), truth=truth))

    random = np.random.default_rng(0)
    for path in sorted(data.glob("templates/*/source.jpg"))[::4]:
        truth = read(path)
        far, near, level, tint = random.uniform((0.05, 0.6, 0.6, -0.1), (0.4, 0.95, 0.9, 0.1))
        transmission = np.geomspace(far, near, len(truth))[:, None, None]
        airlight = level + tint * np.array([1, 0, -1])
        hazy = np.uint8(np.rint(truth * transmission + 255 * airlight * (1 - transmission)))
        found[f"added/{path.parent.name}"].append(Case("added", hazy, airlight, truth))

    folders = ("haze/middlebury/clear", "haze/ohaze/clear", "upscale/high", "blur/sun/sharp")
    pictures = {path.stem: read(path) for f in folders for path in sorted((data / f).iterdir())}
    for name in ("astronaut", "brick", "camera", "chelsea", "coffee", "coins", "rocket"):
        pictures[name] = getattr(bundled, name)()
    for name, pixels in pictures.items():
        found[f"clear/{name}"].append(Case("clear", pixels, truth=pixels))
    for folder in sorted((data / "cosegment/msrc").iterdir()):
        for path in sorted((folder / "images").iterdir())[::6][:3]:
            found[f"msrc/{folder.name}"].append(Case("clear", read(path), truth=read(path)))
    return found


def fit(groups):
    cases = [case for group in groups for case in group]
    known = [case for case in cases if case.airlight is not None]
    weights = best(ALWAYS_HAZY, AIRLIGHT_GRID, known, airlight_error)

    features, is_hazy = [], []
    for case in cases + [case.in_grey for case in cases if case.has_grey_twin]:
        # A crop may hold no haze, and water is told by its colour.
        if case.kind != "crop":
            airlight = airlight_of(case, weights)
            if len(airlight) < 3 or submersion(case.half, airlight) < 0.5:
                sky = find_sky(case.half, airlight)
                features.append(haze_features(case.half, airlight, sky, case.pairs))
                is_hazy.append(case.kind != "clear")
    centre, spread = np.mean(features, 0), np.std(features, 0)
    model = LogisticRegression(C=3, class_weight="balanced")
    slopes = model.fit((features - centre) / spread, is_hazy).coef_[0] / spread
    odds = np.append(slopes, model.intercept_ - slopes @ centre).round(2).tolist()

    paired = [case for case in cases if case.kind in ("paired", "added")]
    weights = best(weights, TRANSMISSION_GRID, paired, lambda case, each: -psnr(case, each))
    return asdict(weights) | {"haze_odds": odds}


def score(weights, group):
    weights = DehazeWeights(**weights | {"haze_odds": tuple(weights["haze_odds"])})
    if group[0].kind == "clear":
        return np.mean([psnr(case, weights) > 28 for case in group])
    measure = psnr if group[0].kind == "paired" else airlight_error
    return np.mean([measure(case, weights) for case in group if case.kind != "crop"])
