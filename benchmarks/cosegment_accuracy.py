"""Jaccard of co-segmentation, and of its parts alone. Run with --help."""

from dataclasses import replace
from itertools import cycle, islice, product
from pathlib import Path
from time import process_time

import cv2
import numpy as np
import objects_data
import tyro
from cosegment_data import SETS, classes, jaccards
from scipy import ndimage, stats

import napari_composition as nc
from napari_composition.descriptors.stages import COPIES
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.cosegment.stages import LAYOUT
from napari_composition.tasks.cosegment.task import COSEGMENT

VARIANTS = {
    "all together": {},
    "without consensus": {"consensus": {"rounds": 0}},
    "priors alone": {
        "likelihood": {"recurrence": 0},
        "consensus": {"rounds": 0, "drop_absent": False},
    },
    "without priors": {"likelihood": {"prior": 0}},
    "the paper's steps alone": {
        "affinities": {"chance": "codebook", "robust": False},
        "likelihood": {"density_only": True, "best_segments": 10},
        "consensus": {"rescore": False, "rounds": 5, "drop_absent": False},
    },
}


def table(data: Path, /, descriptors: str = "hog+colour", sets: tuple[str, ...] = SETS):
    """Mean Jaccard of each set, with all parts and with some switched off."""
    for name in sets:
        scores, ranks, emptied, doubtful = {variant: {} for variant in VARIANTS}, [], [], 0
        for label, images, truths in classes(data, name):
            runner, inputs = Runner(COSEGMENT), COSEGMENT.prepare({IMAGES: images})
            for variant, changes in VARIANTS.items():
                settings = nc.CosegmentSettings.coerce(changes, descriptors={"kind": descriptors})
                result = runner.run(inputs, settings)
                each = jaccards(result.masks, truths)
                scores[variant][label] = each.mean()
                if not changes:
                    ranks.append(stats.spearmanr(result.confidences, each).statistic)
                    emptied += [not mask.any() for mask in result.masks]
                    doubtful += result.doubtful.sum()
        print(f"{name}: {sum(emptied)} of {len(emptied)} masks empty, {doubtful} doubtful; rank "
              f"correlation of confidence and Jaccard {np.mean(ranks):.2f}")  # fmt: skip
        for variant, by_class in scores.items():
            detail = ", ".join(f"{label} {score:.2f}" for label, score in by_class.items())
            print(f"  {variant:24} {np.mean(list(by_class.values())):.3f}  ({detail})", flush=True)


def strokes(truth, rng):
    """Three straight strokes of each kind, an eighth of the image long, cut to their own side."""
    hints = np.zeros(truth.shape, np.uint8)
    for label, side in ((1, truth), (2, ~truth)):
        core = ndimage.binary_erosion(side)
        for centre in rng.choice(np.argwhere(core), 3):
            angle, line = rng.uniform(0, np.pi), np.zeros_like(hints)
            reach = np.array([np.sin(angle), np.cos(angle)]) * np.sqrt(truth.size) / 16
            ends = [(centre + sign * reach)[::-1].astype(int).tolist() for sign in (1, -1)]
            cv2.line(line, *ends, 1, 2)
            hints[(line > 0) & core] = label
    return hints


def singly(data: Path, /, name: str = "microscopy"):
    """Jaccard when the images are given one at a time."""
    for label, images, truths in classes(data, name):
        masks = [nc.cosegment(item).masks[0] for item in images]
        print(f"{label:20} {jaccards(masks, truths).mean():.3f}", flush=True)


def objects(data: Path, /):
    """`matched` of the instances, on the sets that Find objects gets without examples."""

    def find(call):
        return nc.cosegment([image.squeeze() for image in call.images]).instances

    sets = {name: objects_data.load(data / "objects" / name) for name in objects_data.PLAIN}
    scores = {name: objects_data.score(calls, find) for name, calls in sets.items()}
    objects_data.report("through cosegment", scores)


def layouts(data: Path, /):
    """Which classes are taken for fields of small objects, and how many of their images alone."""
    task = replace(COSEGMENT, stages=(COPIES, LAYOUT))

    def is_field(images):
        result = Runner(task).run(task.prepare({IMAGES: images}), nc.CosegmentSettings())
        return result.values[LAYOUT] is not None

    for name in SETS:
        for label, images, _ in classes(data, name):
            alone = sum(is_field([item]) for item in images)
            print(f"{name}/{label}: {is_field(images)}, alone {alone} of {len(images)}", flush=True)


def absent(data: Path, /, name: str = "msrc", descriptors: str = "hog+colour"):
    """How often an image of another class, added to a class, gets an empty mask or a flag."""
    collections = [images for _, images, _ in classes(data, name)]
    emptied, doubtful = [], 0
    for own in collections:
        strangers = [other[0] for other in collections if other is not own][-3:]
        result = nc.cosegment([*own, *strangers], descriptors)
        emptied += [not mask.any() for mask in result.masks[len(own) :]]
        doubtful += result.doubtful[len(own) :].sum()
    print(f"Of {len(emptied)} strangers, {sum(emptied)} got an empty mask and {doubtful} a flag")


def mixed(data: Path, /, sets: tuple[str, ...] = SETS[:2], descriptors: str = "hog+colour"):
    """With 10 strangers among 20 of a class, all drawn at random: how often one ranks lower."""
    for name in sets:
        collections = {label: list(images) for label, images, _ in classes(data, name)}
        rng, below = np.random.default_rng(0), []
        for label, images in 2 * [*collections.items()]:
            # People are in photographs of everything.
            others = [at for other, at in collections.items() if other not in (label, "person")]
            own = [images[at] for at in rng.permutation(len(images))[:20]]
            strangers = [of[rng.integers(len(of))] for of in islice(cycle(others), len(own) // 2)]
            places = np.argsort(nc.cosegment([*own, *strangers], descriptors).review_order())
            below.append(np.mean(places[: len(own), None] > places[len(own) :]))
        print(f"{name}: a stranger is reviewed first in {np.mean(below):.2f} of the pairs")


def groups(data: Path, /, size: int = 3, sets: tuple[str, ...] = SETS[:3]):
    """Jaccard when each class is cut into groups. What is left over is left out."""
    for name in sets:
        scores = []
        for _, images, truths in classes(data, name):
            starts = range(0, len(images) - size + 1, size)
            masks = [mask for at in starts for mask in nc.cosegment(images[at : at + size]).masks]
            scores.append(jaccards(masks, truths[: len(masks)]).mean())
        print(f"{name}: {np.mean(scores):.3f}", flush=True)


def turned(data: Path, /, sets: tuple[str, ...] = SETS[:3], most: int = 20):
    """Jaccard and CPU time, with and without `turns`, when images are turned by random quarters."""
    for name in sets:
        rng, scores = np.random.default_rng(0), {}
        for _, images, truths in classes(data, name):
            upright = [item.read() for item in images[:most]], truths[:most]
            quarters = rng.integers(4, size=most)
            versions = {
                "upright": upright,
                "turned": [list(map(np.rot90, part, quarters)) for part in upright],
            }
            for (version, (arrays, own)), turns in product(versions.items(), (False, True)):
                start = process_time()
                found = nc.cosegment(arrays, turns=turns).masks
                seconds = (process_time() - start) / len(arrays)
                scores.setdefault((version, turns), []).append(
                    (jaccards(found, own).mean(), seconds)
                )
        for (version, turns), rows in scores.items():
            score, seconds = np.mean(rows, 0)
            print(f"{name}, {version}, turns={turns}: {score:.3f} in {seconds:.3f} s", flush=True)


def few(data: Path, /, name: str = "msrc", descriptors: str = "hog+colour", trials: int = 6):
    """Empty masks and flags in random sets of 3 to 8 images, all of which have the object."""
    rng, emptied, doubtful = np.random.default_rng(1), [], 0
    for _, images, _ in classes(data, name):
        for trial in range(trials):
            chosen = rng.choice(len(images), 3 + trial % 6, replace=False)
            result = nc.cosegment([images[index] for index in chosen], descriptors)
            emptied += [not mask.any() for mask in result.masks]
            doubtful += result.doubtful.sum()
    print(f"{sum(emptied)} of {len(emptied)} masks empty, {doubtful} doubtful")


if __name__ == "__main__":
    commands = (table, singly, objects, layouts, absent, mixed, groups, turned, few)
    tyro.extras.subcommand_cli_from_dict({run.__name__: run for run in commands})
