"""The scorers of Find objects, each fitted with whole sets left out.

A stage's training data comes from the stages before it, so this does its own cross-validation.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap
from pathlib import Path

import numpy as np
from objects_data import GUIDED, PLAIN, Call, clicked, load, matched, redrawn, report
from scipy.special import expit

from napari_composition.common.threads import one_blas_thread
from napari_composition.tasks.find_objects.engine import (
    affinities,
    candidates,
    consensus,
    objects,
    regions,
    sizing,
    soup,
)
from napari_composition.tasks.find_objects.engine.channels import cleaned
from napari_composition.tasks.find_objects.engine.cues import Cues, contour_cues
from napari_composition.tasks.find_objects.engine.examples import mark
from napari_composition.tasks.find_objects.engine.filters import nearest
from napari_composition.tasks.find_objects.engine.grid import MARGIN, unframed
from napari_composition.tasks.find_objects.engine.rungs import rungs
from napari_composition.tasks.find_objects.engine.scorer import log_odds
from napari_composition.tasks.find_objects.engine.voters import gather_voters

from . import generated_objects, generated_volumes

ROWS = 8000  # candidates that stand for each set
KNOTS = (0.003, 0.3, 0.7, 0.93, 0.997)  # quantiles of each cue
RIDGE = 2.0
SHARES = {"clear": 0.35, "faint": 0.2}  # of a set's weight. With more, real nuclei lose
KEPT = ("border", "cut")  # of the contour's cues, those that later stages weigh again
Table = tuple[Cues, np.ndarray, np.ndarray]  # cues, targets and weights


def table(images: Iterable[tuple[Cues, np.ndarray, int]]) -> Table:
    """Draw from a set's candidates, given each image's cues, overlaps and number of objects."""
    cues, ious, counts = zip(*images, strict=True)
    weight = np.concatenate(
        [np.full(len(i), 1 / (n + 5)) for i, n in zip(ious, counts, strict=True)]
    )
    iou = np.concatenate(ious)
    favour = np.where(iou > 0.3, 4, 1)
    totals = np.cumsum(weight * favour)
    at = np.searchsorted(totals, (np.arange(ROWS) + 0.5) / ROWS * totals[-1])
    drawn = {name: np.concatenate([one[name] for one in cues])[at] for name in cues[0]}
    return drawn, np.clip((iou[at] - 0.4) / 0.4, 0, 1), 1 / favour[at]


def fit(tables: dict[str, Table], names: Iterable[str]) -> dict[str | None, dict]:
    """A logistic regression on broken lines: without each set in turn, and (None) with all."""
    cues, targets, weights = zip(*tables.values(), strict=True)
    shares = [SHARES.get(name, 1) * w / w.mean() for name, w in zip(tables, weights, strict=True)]
    target, weight = np.concatenate(targets), np.concatenate(shares)
    knots, ramps, columns = {}, {}, []
    for name in names:
        cue = np.concatenate([one[name] for one in cues]).astype(float)
        knots[name] = at = np.unique(np.quantile(cue, KNOTS).round(2))
        ramps[name] = np.tri(len(at), len(at) - 1, -1) * np.diff(at) / (cue.std() + 1e-6)
        columns += [np.interp(cue, at, ramp) for ramp in ramps[name].T]
    means = np.mean(columns, 1)
    design = np.column_stack([np.transpose(columns) - means, np.ones(len(target))]).astype("f4")
    sets, scorers, start = np.repeat(list(tables), ROWS), {}, np.zeros(design.shape[1], "f4")
    for held in (None, *tables):
        rows, y, w, slopes = design[sets != held], target[sets != held], weight[sets != held], start
        for _ in range(8 if held is None else 3):
            chance = expit(rows @ slopes)
            scaled = rows * np.sqrt(w * chance * (1 - chance)).astype("f4")[:, None]
            pull = rows.T @ (w * (y - chance)).astype("f4") - RIDGE * slopes
            curvature = scaled.T @ scaled + RIDGE * np.eye(len(slopes))
            slopes = (slopes + np.linalg.solve(curvature, pull)).astype("f4")
        start = slopes if held is None else start
        parts = np.split(slopes[:-1], np.cumsum([ramp.shape[1] for ramp in ramps.values()])[:-1])
        bias = (slopes[-1] - means @ slopes[:-1]) / len(ramps)
        scorers[held] = {
            name: (knots[name].tolist(), (ramps[name] @ part + bias).round(3).tolist())
            for name, part in zip(ramps, parts, strict=True)
        }
    return scorers


@dataclass
class Trial:
    """One call, as far as its stages have been run with its set left out of every fit."""

    name: str
    call: Call
    marking: str  # "", "outlines" or "clicks"
    sizings: list = field(default_factory=list)
    soups: list = field(default_factory=list)
    marks: list = field(default_factory=list)
    pools: list = field(default_factory=list)
    likes: affinities.Likes | None = None

    @property
    def guided(self) -> bool:
        return bool(self.marking)

    @property
    def examples(self) -> list[np.ndarray | None]:
        return self.call.examples if self.guided else [None] * len(self.call.images)


def judged(grid: soup.Grid, found: regions.PixelRegions, cues: Cues, truth: np.ndarray) -> tuple:
    labels = np.pad(nearest(truth, unframed(grid.signal).shape), MARGIN)
    return cues, regions.overlaps(found, labels)[1], len(np.unique(labels))


def survey_rows(image: np.ndarray, truth: np.ndarray) -> Iterable[tuple]:
    channels = cleaned(image[..., :1])
    ladder = list(rungs(channels.planes[0], channels.seen, np.ones(2)))
    windows = [rung.cut_out(truth) for rung in ladder]
    ious = [regions.overlaps(r.regions, w)[1] for r, w in zip(ladder, windows, strict=True)]
    count = sum(np.count_nonzero(iou > 0.5) for iou in ious) // 3
    return [(rung.cues, iou, count) for rung, iou in zip(ladder, ious, strict=True)]


def contour_rows(image: np.ndarray, size: sizing.Sizing, truth: np.ndarray) -> tuple:
    grid = soup.working_grid(image, size)
    found = candidates.cut(grid.shape, candidates.reliefs(grid))
    return judged(grid, found.regions, contour_cues(grid, found), truth)


def pairs(calls: list[Call]) -> list[tuple[np.ndarray, np.ndarray]]:
    return [pair for call in calls for pair in zip(call.images, call.truths, strict=True)]


def training_sets(data: Path) -> dict[str, list[Call]]:
    sets = {name: load(data / "objects" / name) for name in GUIDED}
    sets["generated"] = [Call([im], [truth], [None]) for im, truth in generated_objects.fields()]
    sets["long"] = [Call([im], [truth], [None]) for im, truth in generated_objects.long_fields()]
    sets["clear"] = [Call([im], [truth], [None]) for im, truth in generated_objects.clear_fields()]
    sets["faint"] = [Call([im], [truth], [None]) for im, truth in generated_objects.faint_fields()]
    sets["mixtures"] = [Call(*([a] for a in row)) for row in generated_objects.guided_fields()]
    return sets


class Refit:
    """Fit the scorers in their order. Each set is run with weights that were fitted without it."""

    def __init__(self, data: Path) -> None:
        self.sets = training_sets(data)
        self.plain = (*PLAIN, "generated", "long", "clear", "faint")
        self.weights: dict[str | None, dict] = {name: {} for name in (None, *self.sets)}
        self.trials: list[Trial] = []

    def keep(self, stage: str, tables: dict[str, Table], names: Iterable[str]) -> None:
        scorers = fit(tables, list(names))
        for name, weights in self.weights.items():
            weights[stage] = scorers.get(name, scorers[None])

    def survey(self) -> None:
        tables = {
            name: table(row for pair in pairs(self.sets[name]) for row in survey_rows(*pair))
            for name in self.plain
        }
        self.keep("survey", tables, contour_names(tables, "size"))

    def contour(self) -> None:
        rows: dict[str, list] = {}
        for t in self.trials:
            if not t.guided or (t.name, t.marking) == ("smear", "outlines"):
                images = zip(t.call.images, t.sizings, t.call.truths, strict=True)
                rows.setdefault(t.name, []).extend(images)
        tables = {name: table(starmap(contour_rows, images)) for name, images in rows.items()}
        self.keep("contour", tables, contour_names(tables))

    def volumes(self) -> None:
        """There are too few real sets to fit on any."""

        def rows(image: np.ndarray, truth: np.ndarray, spacing: tuple) -> tuple:
            [size] = sizing.decide([sizing.survey(image, spacing, self.weights[None])])
            return contour_rows(image, size, truth)

        kinds = generated_volumes.OPTICS
        tables = {kind: table(starmap(rows, generated_volumes.volumes(kind))) for kind in kinds}
        self.keep("volume contour", tables, contour_names(tables))

    def sizes(self) -> None:
        self.trials = []
        for name, calls in self.sets.items():
            for call in calls:
                weights = self.weights[name]
                surveys = [sizing.survey(image, None, weights) for image in call.images]
                trials = [Trial(name, call, "")] * (name in self.plain)
                if name in (*GUIDED, "mixtures"):
                    trials.append(Trial(name, call, "outlines"))
                    trials.append(Trial(name, *redrawn([call], clicked), "clicks"))
                for trial in trials:
                    rows = zip(call.images, surveys, trial.examples, strict=True)
                    trial.sizings = sizing.decide(
                        surveys, [sizing.hints(*row, weights) for row in rows]
                    )
                    self.trials.append(trial)

    def soups(self) -> None:
        made = {}
        for trial in self.trials:
            weights, trial.soups = self.weights[trial.name], []
            for image, size in zip(trial.call.images, trial.sizings, strict=True):
                if (id(image), size) not in made:
                    made[id(image), size] = soup.make_soup(image, size, weights)
                trial.soups.append(made[id(image), size])
            rows = zip(trial.soups, trial.examples, strict=True)
            trial.marks = [mark(one, shown, None, weights) for one, shown in rows]
            trial.likes = affinities.gather_likes(trial.soups, trial.marks)
            trial.pools = [one.pool for one in trial.soups]
        self.report("contour")

    def recurrence(self) -> None:
        self.blank("recurrence")
        for trial in self.trials:
            trial.likes = affinities.gather_likes(trial.soups, trial.marks)
            weights = self.weights[trial.name]
            trial.pools = [affinities.affinities(one, trial.likes, weights) for one in trial.soups]
        self.rescore("recurrence")

    def consensus(self) -> None:
        self.blank("consensus")
        for trial in self.trials:
            weights = self.weights[trial.name]
            voters = gather_voters(trial.soups, trial.pools, trial.marks, trial.likes)
            trial.pools = [
                consensus.take_consensus(one, pool, trial.likes, voters, weights).pool
                for one, pool in zip(trial.soups, trial.pools, strict=True)
            ]
        self.rescore("consensus")

    def blank(self, stage: str) -> None:
        for weights in self.weights.values():
            weights[stage] = weights[f"guided {stage}"] = {"size": ([0], [0])}

    def rescore(self, stage: str) -> None:
        for guided, title in ((False, stage), (True, f"guided {stage}")):
            trials = [trial for trial in self.trials if trial.guided == guided]
            rows: dict[str, list] = {}
            for trial in trials:
                for one, pool, truth in zip(
                    trial.soups, trial.pools, trial.call.truths, strict=True
                ):
                    rows.setdefault(trial.name, []).append(
                        judged(one.grid, pool.regions, pool.cues, truth)
                    )
            own = trials[0].soups[0].pool.cues
            names = [name for name in trials[0].pools[0].cues if name not in own or name in KEPT]
            names = [name for name in names if name != "voted"]
            self.keep(title, {name: table(images) for name, images in rows.items()}, names)
            for trial in trials:
                scorer = self.weights[trial.name][title]
                final = partial(consensus.consensus_odds, trust=trial.likes.trust, ndim=2)
                weigh = final if stage == "consensus" else log_odds
                trial.pools = [replace(p, odds=weigh(scorer, p.cues)) for p in trial.pools]
        self.report(stage)

    def report(self, stage: str) -> None:
        for marking, names in (("", PLAIN), ("outlines", GUIDED), ("clicks", GUIDED)):
            scores: dict[str, list[float]] = {name: [] for name in names}
            for t in (t for t in self.trials if t.marking == marking and t.name in names):
                for i, image in enumerate(t.call.images):
                    chosen = objects.select(t.soups[i], t.pools[i], t.likes, t.marks[i])
                    found = objects.draw_objects(
                        image, t.sizings[i], t.soups[i], chosen, t.likes, t.examples[i]
                    )
                    scores[t.name].append(matched(found, t.call.truths[i], t.examples[i]))
            report(f"{stage} {marking}", {name: np.mean(s) for name, s in scores.items()})

    def save(self, path: Path) -> None:
        stages = [
            f' "{stage}": {{\n'
            + ",\n".join(
                f"  {json.dumps(name)}: {json.dumps(line)}" for name, line in scorer.items()
            )
            + "\n }"
            for stage, scorer in self.weights[None].items()
        ]
        path.write_text("{\n" + ",\n".join(stages) + "\n}\n")


def contour_names(tables: dict[str, Table], *without: str) -> list[str]:
    """Some cues only mean something beside other objects'."""
    return [
        name
        for name in next(iter(tables.values()))[0]
        if name not in ("colour", "bulk", "brightness", "contrast", "footing", *without)
    ]


@one_blas_thread()
def cross_validate(data: Path, path: Path | None) -> None:
    """Print the scores of sets that were left out, and write a fit on all sets to any `path`."""
    refit = Refit(data)
    for step in "survey", "sizes", "contour", "volumes", "soups", "recurrence", "consensus":
        getattr(refit, step)()
    if path:
        refit.save(path)
