"""Score and time Find objects, beside Otsu's threshold and a watershed.

python benchmarks/objects.py score|ablate|speed|volumes DATA
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro
from objects_data import (
    GUIDED,
    PLAIN,
    VOLUMES,
    Call,
    baseline,
    clicked,
    load,
    matched,
    redrawn,
    report,
    score,
)

import napari_composition as nc
from napari_composition.pipeline.inputs import AXES, IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.find_objects.inputs import EXAMPLES
from napari_composition.tasks.find_objects.task import FIND_OBJECTS

CONTOURS_ALONE = {"affinities": {"recurrence": False}, "consensus": {"vote": False}}


def finder(guided: bool = False, **options: object) -> Callable[[Call], list[np.ndarray]]:
    def find(call: Call) -> list[np.ndarray]:
        images = [image.squeeze() for image in call.images]
        deep = {"axes": "ZYX", "spacing": call.spacing} if call.spacing else {}
        return nc.find_objects(images, call.examples if guided else None, **deep, **options).labels

    return find


def score_sets(data: Path, /) -> None:
    """`matched` on each set, without and with examples."""
    sets = {name: load(data / "objects" / name) for name in GUIDED}
    otsu = {name: score(sets[name], lambda call: [*map(baseline, call.images)]) for name in PLAIN}
    report("Otsu + watershed", otsu)
    report("without examples", {name: score(sets[name], finder()) for name in PLAIN})
    report("with examples", {name: score(sets[name], finder(True), True) for name in GUIDED})
    report("clicks", {n: score(redrawn(sets[n], clicked), finder(True), True) for n in GUIDED})


def ablate(data: Path, /) -> None:
    """With recurrence and consensus switched off."""
    sets = {name: load(data / "objects" / name) for name in PLAIN}
    trials = {
        "each image alone": CONTOURS_ALONE | {"size": {"together": False}},
        "contours alone": CONTOURS_ALONE,
        "with recurrence": {"consensus": {"vote": False}},
    }
    for title, settings in trials.items():
        report(title, {name: score(sets[name], finder(settings=settings)) for name in PLAIN})


def seconds(work: Callable[[], object]) -> np.ndarray:
    """By the clock, and of all threads."""
    start = time.perf_counter(), time.process_time()
    work()
    return np.subtract((time.perf_counter(), time.process_time()), start)


def race(ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """The best of three."""
    times = np.min([[seconds(ours), seconds(theirs)] for _ in range(3)], 0)
    for kind, (own, other) in zip(("clock", "CPU"), times.T, strict=True):
        print(f"{kind}: {own:.2f} s, Otsu + watershed {other:.2f} s, ratio {own / other:.2f}")


def speed(data: Path, /) -> None:
    """The twelve fields of nuclei_many as one image."""
    [call] = load(data / "objects" / "nuclei_many")

    def joined(fields: list[np.ndarray]) -> np.ndarray:
        return np.vstack([np.hstack(fields[at : at + 4]) for at in (0, 4, 8)])

    def numbered(fields: list[np.ndarray]) -> list[np.ndarray]:
        return [np.where(one, one + np.int32(1000 * at), 0) for at, one in enumerate(fields)]

    image, truth, apart = joined(call.images), joined(numbered(call.truths)), finder()(call)
    [found] = nc.find_objects(image.squeeze()).labels
    # Crowded fields weigh more in the score of a whole than in a mean of fields.
    pooled = matched(joined(numbered(apart)), truth)
    print(f"as a whole: one by one {pooled:.3f}, joined {matched(found, truth):.3f}")
    # An object counts in the field that holds most of it, or its sliver in the next would be false.
    tiles = [tile for row in np.split(found, 3) for tile in np.split(row, 4, 1)]
    areas = np.bincount(found.ravel())
    tiles = [t * (2 * np.bincount(t.ravel(), minlength=len(areas)) > areas)[t] for t in tiles]
    means = (np.mean([*map(matched, each, call.truths)]) for each in (apart, tiles))
    print("mean of the fields: one by one {:.3f}, joined {:.3f}".format(*means))
    race(lambda: nc.find_objects(image.squeeze()).labels, lambda: baseline(image))

    runner, shown = Runner(FIND_OBJECTS), np.unique(truth)[1:][50:56]
    for count in range(3, len(shown) + 1):
        given = {AXES: None, IMAGES: image.squeeze()}
        inputs = FIND_OBJECTS.prepare(given | {EXAMPLES: truth * np.isin(truth, shown[:count])})
        taken = seconds(lambda at=inputs: runner.run(at, nc.FindObjectsSettings()))
        print(f"with {count} examples: {taken[0]:.2f} s by the clock, {taken[1]:.2f} s of CPU")


def on_one_plane(examples: np.ndarray) -> np.ndarray:
    marks = np.zeros_like(examples)
    for number in np.unique(examples)[1:]:
        plane = (examples == number).sum((1, 2)).argmax()
        marks[plane][examples[plane] == number] = number
    return marks


def volumes(data: Path, /) -> None:
    """`matched` in three dimensions, and the time. No weights were fitted on these sets."""
    sets = {name: load(data / "volumes" / name) for name in VOLUMES}

    def otsu(call: Call) -> list[np.ndarray]:
        return [baseline(image, call.spacing) for image in call.images]

    report("Otsu + watershed", {name: score(calls, otsu) for name, calls in sets.items()})
    report("without examples", {name: score(calls, finder()) for name, calls in sets.items()})
    for title, how in (
        ("with examples", np.copy),
        ("one plane", on_one_plane),
        ("clicks", clicked),
    ):
        report(title, {n: score(redrawn(own, how), finder(True), True) for n, own in sets.items()})
    calls = [call for own in sets.values() for call in own]
    race(lambda: [*map(finder(), calls)], lambda: [*map(otsu, calls)])


if __name__ == "__main__":
    commands = {"score": score_sets, "ablate": ablate, "speed": speed, "volumes": volumes}
    tyro.extras.subcommand_cli_from_dict(commands)
