"""Score and time Find objects, beside Otsu's threshold and a watershed.

python benchmarks/objects.py score|ablate|speed|volumes DATA
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro
from objects_data import GUIDED, PLAIN, VOLUMES, Call, baseline, load, matched, report, score

import napari_composition as nc
from napari_composition.pipeline.inputs import AXES, IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.find_objects.inputs import EXAMPLES
from napari_composition.tasks.find_objects.task import FIND_OBJECTS

CONTOURS_ALONE = {
    "size": {"together": False},
    "affinities": {"recurrence": False},
    "consensus": {"vote": False},
}


def finder(guided: bool = False, **options: object) -> Callable[[Call], list[np.ndarray]]:
    def find(call: Call) -> list[np.ndarray]:
        images = [image.squeeze() for image in call.images]
        return nc.find_objects(images, call.examples if guided else None, **options).labels

    return find


def score_sets(data: Path, /) -> None:
    """`matched` on each set, without and with examples."""
    sets = {name: load(data / "objects" / name) for name in GUIDED}
    otsu = {name: score(sets[name], lambda call: [*map(baseline, call.images)]) for name in PLAIN}
    report("Otsu + watershed", otsu)
    report("without examples", {name: score(sets[name], finder()) for name in PLAIN})
    report("with examples", {name: score(sets[name], finder(True), True) for name in GUIDED})


def ablate(data: Path, /) -> None:
    """With recurrence and consensus switched off."""
    sets = {name: load(data / "objects" / name) for name in PLAIN}
    trials = {"contours alone": CONTOURS_ALONE, "with recurrence": {"consensus": {"vote": False}}}
    for title, settings in trials.items():
        report(title, {name: score(sets[name], finder(settings=settings)) for name in PLAIN})


def speed(data: Path, /) -> None:
    """The twelve fields of nuclei_many as one image. Times are the best of three, by the clock."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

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
    tiles = [tile for row in np.split(found, 3) for tile in np.split(row, 4, 1)]
    means = (np.mean([*map(matched, each, call.truths)]) for each in (apart, tiles))
    print("mean of the fields: one by one {:.3f}, joined {:.3f}".format(*means))

    ours = min(seconds(lambda: nc.find_objects(image.squeeze()).labels) for _ in range(3))
    theirs = min(seconds(lambda: baseline(image)) for _ in range(3))
    print(
        f"{truth.shape}: {ours:.2f} s, Otsu + watershed {theirs:.2f} s, ratio {ours / theirs:.2f}"
    )

    runner, shown = Runner(FIND_OBJECTS), np.unique(truth)[1:][50:56]
    for count in range(3, len(shown) + 1):
        given = {AXES: None, IMAGES: image.squeeze()}
        inputs = FIND_OBJECTS.prepare(given | {EXAMPLES: truth * np.isin(truth, shown[:count])})
        taken = seconds(lambda at=inputs: runner.run(at, nc.FindObjectsSettings()))
        print(f"with {count} examples: {taken:.2f} s")


def volumes(data: Path, /) -> None:
    """`matched` in three dimensions."""
    for name, spacing in VOLUMES.items():
        calls = load(data / "volumes" / name, 3)
        scores = [score(calls, finder(g, axes="ZYX", spacing=spacing), g) for g in (False, True)]
        print("{}: {:.2f}, with examples {:.2f}".format(name, *scores))


if __name__ == "__main__":
    commands = {"score": score_sets, "ablate": ablate, "speed": speed, "volumes": volumes}
    tyro.extras.subcommand_cli_from_dict(commands)
