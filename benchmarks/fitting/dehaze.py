"""Fits dehazing in three steps, from no earlier values, and scores it on what it has not seen.

- The airlight is fitted on generated haze, on Middlebury's scenes under many kinds of haze, and on
  the real photographs, whole and cropped.
- The transmission is fitted on generated haze alone, with the airlights that the first step gives.
- Whether a picture is hazy is fitted on all those against clear photographs, in colour and grey.

Each place or scene is scored with the first and the last step refitted without it. O-HAZE is in no
fit, nor are the photographs from which the unseen haze is generated.
"""

import json
import re
from collections import defaultdict
from dataclasses import asdict, replace

import cv2
import numpy as np
from optics import UNSEEN_CLASSES, airlights, clear_pictures, photographs, psnr, read
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from napari_composition.execution.job import Job
from napari_composition.formats.intake import as_collection
from napari_composition.optics.intensities import Intensities
from napari_composition.tasks.dehaze.airlight import airlight_cues
from napari_composition.tasks.dehaze.clearing import clear
from napari_composition.tasks.dehaze.haze import SmallScene, Survey
from napari_composition.tasks.dehaze.pairs import find_pairs
from napari_composition.tasks.dehaze.settings import Clearing
from napari_composition.tasks.dehaze.weights import DehazeWeights, TransmissionWeights, weighted

from .generated_haze import SIZE, add_haze, generate
from .haze_losses import Lesson, fit_airlight, fit_transmission
from .logit import rounded

GENERATED, UNSEEN = 420, 80
# How much a picture of each kind counts for the airlight, and for whether it is hazy.
MASSES = defaultdict(
    lambda: (0, 0),
    {
        "generated": (1, 0.45),
        "real": (3.6, 3),
        "skyless": (1.2, 0),
        "cropped": (0.9, 0.3),
        "middlebury": (5, 3),
        "rehazed": (3, 1),
        "grey": (0, 0.5),
        "clear": (0, 5),
        "clear photograph": (0, 1),
    },
)


class Case:
    """One picture, with its true airlight and its clear scene where they are known."""

    def __init__(self, kind, group, pixels, airlight=None, truth=None):
        self.kind, self.group, self.airlight, self.truth = kind, group, airlight, truth
        self.mass, self.haziness_mass = MASSES[kind]
        self.picture = Intensities.read(as_collection(pixels)[0])
        self.scene = SmallScene.of(self.picture)
        self.pairs = find_pairs(self.scene.small)
        self.candidates, self.airlight_cues = airlight_cues(self.scene.small, self.pairs)

    def estimate(self, weights):
        return np.float32(softmax(weighted(self.airlight_cues, weights)) @ self.candidates).clip(
            0, 1
        )

    def error(self, weights):
        return np.linalg.norm(self.estimate(weights) / self.scene.gain - self.airlight)

    def surveyed(self, weights):
        return Survey.of(self.scene, self.pairs, self.estimate(weights))

    def psnr(self, weights, change=lambda regions: regions):
        survey = self.surveyed(weights.airlight)
        haze = replace(survey, regions=change(survey.regions)).haze(weights)
        return psnr(clear(Job(), self.picture, haze, Clearing()), self.truth)


def in_grey(pixels):
    return np.uint8(np.rint(pixels.mean(2)))


def real_cases(folder, rng):
    for row, airlight in airlights(folder):
        place = re.sub(r"[\d.].*|AmpangKuala", "", row["file"])  # some places were taken twice
        hazy = read(folder / "hazy" / row["file"])
        yield Case("real", place, hazy, airlight)
        yield Case("skyless", place, hazy[len(hazy) * 2 // 5 :], airlight)
        yield Case("grey", place, in_grey(hazy))
        for _ in range(4):  # in another frame, exposure and white balance
            height, width = hazy.shape[:2]
            top, bottom = (rng.uniform((0, 0.8), (0.35, 1)) * height).astype(int)
            part = hazy[top:bottom, int(rng.uniform(0, 0.3) * width) :][:, : int(0.7 * width)]
            gains = rng.uniform(0.85, 1.05) * (1 + rng.normal(0, 0.03) * np.array([1, 0, -1]))
            part = np.uint8(np.rint(part * gains).clip(0, 255))
            yield Case("cropped", place, part, (gains * airlight).clip(0, 1))


def middlebury_cases(folder, rng):
    for row, airlight in airlights(folder):
        scene, hazy = row["clear"], read(folder / "hazy" / row["file"])
        truth = read(folder / "clear" / scene)
        yield Case("middlebury", scene, hazy, airlight, truth)
        yield Case("grey", scene, in_grey(hazy))
        transmission = np.float32(read(folder / "transmission" / row["file"]))
        small, transmission = (
            cv2.resize(each, SIZE, interpolation=cv2.INTER_AREA) for each in (truth, transmission)
        )
        depth = cv2.normalize(-np.log(transmission), None, 0, 1, cv2.NORM_MINMAX)
        for _ in range(6):
            made = add_haze(small / np.float32(255), depth, rng, is_outdoors=False)
            yield Case("rehazed", scene, made.image, made.airlight)


def photograph_cases(data, rng):
    outlined = {False: [], True: []}
    for number, path in enumerate(photographs(data)):
        group, photograph = path.parents[1].name, read(path)
        if "plane" not in group:  # those are mostly sky
            mask = read(path.parents[1] / "masks" / f"{path.stem}.png") > 0
            outlined[group in UNSEEN_CLASSES].append((photograph, np.uint8(255 * mask)))
        if group not in UNSEEN_CLASSES and number % 7 < 3:
            yield Case("clear photograph", group, photograph if number % 7 else in_grey(photograph))
    for number in range(GENERATED + UNSEEN):
        made = generate(outlined[number >= GENERATED], rng)
        kind = "generated" if number < GENERATED else f"unseen, {'a' if made.has_sky else 'no'} sky"
        yield Case(kind, None, made.image, made.airlight, made.wanted)
        if number < GENERATED // 10:
            yield Case("grey", None, in_grey(made.image))


def all_cases(data):
    rng, haze = np.random.default_rng(0), data / "haze"
    yield from real_cases(haze / "real", rng)
    yield from middlebury_cases(haze / "middlebury", rng)
    for path in sorted((haze / "ohaze/hazy").iterdir()):
        yield Case("ohaze", None, read(path), truth=read(haze / "ohaze/clear" / path.name))
    for name, pixels in clear_pictures(data).items():
        yield Case("clear", name, pixels, truth=pixels)
        if pixels.ndim == 3:
            yield Case("clear photograph", name, in_grey(pixels))
    yield from photograph_cases(data, rng)


def fit_haziness(cases, surveys):
    cases = [case for case in cases if case in surveys and surveys[case].water < 0.5]
    table = np.array([list(surveys[case].haze_cues.values())[1:] for case in cases])
    centre, spread = table.mean(0), table.std(0)
    is_hazy = [not case.kind.startswith("clear") for case in cases]
    masses = [case.haziness_mass for case in cases]
    model = LogisticRegression().fit((table - centre) / spread, is_hazy, masses)
    slopes = model.coef_[0] / spread
    values = [model.intercept_[0] - slopes @ centre, *slopes]
    return dict(zip(surveys[cases[0]].haze_cues, values, strict=True))


def without_ratios(regions):
    """Partners are then only taken to lie at one depth."""
    return replace(regions, log_ratios=0 * regions.log_ratios)


def without_partners(regions):
    cues = regions.cues | {
        "partner": {name: cue[:0] for name, cue in regions.cues["partner"].items()}
    }
    links = regions.links[: len(regions.superpixels.pairs)]
    return replace(regions, links=links, log_ratios=regions.log_ratios[:0], cues=cues)


def report(title, cases, kinds, score, worst):
    print(title, flush=True)
    for kind in kinds:
        scores = [score(case) for case in cases if case.kind == kind]
        print(f"  {kind:20} {len(scores):3}  mean {np.mean(scores):.3f}  worst {worst(scores):.3f}")


def cross_validate(data, path):
    cases = list(all_cases(data))
    generated = [case for case in cases if case.kind == "generated"]
    known = [case for case in cases if case.mass]
    airlight = fit_airlight(known)
    surveys = {case: case.surveyed(airlight) for case in cases if case.haziness_mass}
    lessons = [Lesson.of(surveys[case], case.truth / np.float32(255)) for case in generated]
    transmission = TransmissionWeights(**fit_transmission(lessons))
    weights = {None: DehazeWeights(airlight, transmission, fit_haziness(cases, surveys))}
    for group in {case.group for case in cases} - {None}:
        seen = [case for case in known if case.group != group]
        weights[group] = DehazeWeights(
            fit_airlight(seen) if len(seen) < len(known) else airlight,
            transmission,
            fit_haziness([case for case in cases if case.group != group], surveys),
        )
    if path:
        path.write_text(json.dumps(rounded(asdict(weights[None])), indent=2) + "\n")

    first, made = fit_airlight(generated), ("unseen, a sky", "unseen, no sky")
    kinds = ("real", "skyless", "middlebury", *made)
    report("Airlight, from generated haze alone", cases, kinds, lambda case: case.error(first), max)
    report("Airlight", cases, kinds, lambda case: case.error(weights[case.group].airlight), max)
    kinds = ("middlebury", "ohaze", *made)
    report("PSNR", cases, (*kinds, "clear"), lambda case: case.psnr(weights[case.group]), min)
    for change in (without_ratios, without_partners):
        changed = [replace(lesson, regions=change(lesson.regions)) for lesson in lessons]
        refitted = TransmissionWeights(**fit_transmission(changed))

        def score(case, change=change, refitted=refitted):
            return case.psnr(replace(weights[case.group], transmission=refitted), change)

        report(f"PSNR {change.__name__.replace('_', ' ')}, refitted", cases, kinds, score, min)
