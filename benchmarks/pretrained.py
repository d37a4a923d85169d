"""The figures for DINOv2 and SAM 2. Run with --help.

CACHE in the environment names a folder that keeps the encoders' output, about 3.5 MB an image.
The sets "joined0", "joined1" and so on are distractors that are made from PASCAL with that seed.
"""

from dataclasses import replace
from pathlib import Path
from time import process_time
from unittest.mock import patch

import numpy as np
import objects_data
import tyro
from cosegment_data import jaccards
from objects import finder
from pretrained_data import SETS, cached, classes
from reviewer import next_click
from scipy import stats

import napari_composition as nc
from napari_composition.execution.job import Watcher
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.cosegment.result import Cosegmentation
from napari_composition.tasks.cosegment.task import COSEGMENT

VARIANTS = {
    "all": {},
    "unrevised": {"consensus": {"revise": False}},
    "priors": {"likelihood": {"recurrence": 0}, "consensus": {"rounds": 0, "drop_absent": False}},
}


def _settings(descriptors, proposals, changes=None):
    kinds = {"descriptors": {"kind": descriptors}, "proposals": {"kind": proposals}}
    return nc.CosegmentSettings.coerce(changes, **kinds)


def table(
    data: Path,
    /,
    descriptors: str = "dinov2",
    proposals: str = "none",
    sets: tuple[str, ...] = SETS,
    variants: tuple[str, ...] = ("all", "unrevised", "priors"),
    most: int | None = None,
    group: int | None = None,
):
    """Jaccard of the first `most` images of each class, which may be cut into groups."""
    for name in sets:
        scores = {variant: {} for variant in variants}
        for label, images, truths in classes(data, name):
            images = images[:most]
            size, found = group or len(images), {variant: [] for variant in variants}
            for start in range(0, len(images) - size + 1, size):
                runner = Runner(COSEGMENT)
                inputs = COSEGMENT.prepare({IMAGES: images[start : start + size]})
                for variant, rows in found.items():
                    with cached():
                        settings = _settings(descriptors, proposals, VARIANTS[variant])
                        result = runner.run(inputs, settings)
                    each = jaccards(result.masks, truths[start : start + size])
                    rows += zip(each, result.confidences, map(np.any, result.masks), strict=True)
            for variant, rows in found.items():
                scores[variant][label] = np.array(rows).T
        for variant, by_class in scores.items():
            mean = np.mean([each[0].mean() for each in by_class.values()])
            rank = np.mean([stats.spearmanr(*each[:2]).statistic for each in by_class.values()])
            kept = np.concatenate([each[2] for each in by_class.values()])
            detail = ", ".join(f"{label} {each[0].mean():.2f}" for label, each in by_class.items())
            print(f"{name} {variant}: {mean:.3f}; confidence's rank correlation {rank:.2f}; "
                  f"{np.sum(kept == 0)} of {len(kept)} empty ({detail})", flush=True)  # fmt: skip


def foreign(data: Path, /, own: int = 14, strangers: int = 7):
    """How many photographs of other classes, and of the class itself, get an empty mask."""
    for name in SETS[:2]:
        found, emptied, scores = list(classes(data, name)), [], []
        for label, images, truths in found:
            # People are in photographs of everything.
            others = [of for other, of, _ in found if other not in (label, "person")]
            added = [others[at % len(others)][at] for at in range(strangers)]
            with cached():
                masks = nc.cosegment([*images[:own], *added], "dinov2").masks
            emptied.append([not mask.any() for mask in masks])
            scores.append(jaccards(masks[:own], truths[:own]).mean())
        ours, theirs = np.split(np.array(emptied), [own], 1)
        print(f"{name}: emptied {theirs.sum()} of {theirs.size} strangers, and {ours.sum()} of "
              f"{ours.size} own ones, whose Jaccard is {np.mean(scores):.3f}")  # fmt: skip


def speed(data: Path, /, most: int = 20):
    """Seconds of CPU an image in each stage, with both networks, and never from the cache."""
    images, settings = next(classes(data, "pascal_voc"))[1][:most], _settings("dinov2", "sam2")
    nc.cosegment(images[:3], settings=settings)
    ends = {"start": process_time()}
    watcher = Watcher(on_stage=lambda name, _: ends.setdefault(name, process_time()))
    Runner(COSEGMENT).run(COSEGMENT.prepare({IMAGES: images}), settings, watcher)
    times = dict(zip(list(ends)[1:], np.diff(list(ends.values())) / len(images), strict=True))
    print(", ".join(f"{name} {seconds:.3f}" for name, seconds in times.items()))
    total, encoders = sum(times.values()), times["descriptors"] + times["proposals"]
    print(f"{total:.2f} s, of which the encoders take {encoders:.2f} s: {total / encoders:.2f}x")


def clicks(data: Path, /, most: int = 8):
    """One correcting click on each mask under 0.85, without SAM 2's segments and with them."""
    rows = []
    for name in SETS[:2]:
        for _, images, truths in classes(data, name):
            with cached():
                result = nc.cosegment(images[:most], "dinov2", proposals="sam2")
            plain = result.rerun()
            for index, (mask, truth) in enumerate(zip(result.masks, truths, strict=False)):
                if jaccards([mask], [truth])[0] < 0.85:
                    with patch.object(Cosegmentation, "_embedding", lambda *_: None):
                        plain.click(index, *next_click(mask, truth))
                    result.click(index, *next_click(mask, truth))
                    masks = mask, plain.mask(index), result.mask(index)
                    rows.append(jaccards(masks, [truth] * 3))
    print(f"{len(rows)} masks: before, without SAM 2 and with it {np.mean(rows, 0).round(3)}")


def objects(data: Path, /, most: int = 2, sets: tuple[str, ...] = objects_data.PLAIN):
    """Find objects' `matched` on the first images of each set, without SAM 2 and with it."""
    firsts = [objects_data.load(data / "objects" / name)[0] for name in sets]
    calls = [
        replace(at, images=at.images[:most], truths=at.truths[:most], examples=at.examples[:most])
        for at in firsts
    ]
    for kind in ("none", "sam2"):
        finder(proposals=kind)(replace(calls[0], images=[calls[0].images[0][:64, :64]]))
        start = process_time()
        scores = [objects_data.score([call], finder(proposals=kind)) for call in calls]
        print(f"{kind}: {np.mean(scores):.3f} in {process_time() - start:.1f} s of CPU")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {run.__name__: run for run in (table, foreign, speed, clicks, objects)}
    )
