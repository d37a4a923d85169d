"""What Co-segment learns from strokes and accepted images, and how it carries over. See --help."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tyro
from cosegment_data import SETS, classes, jaccards
from reviewer import next_click
from scipy import ndimage

import napari_composition as nc
from napari_composition.images.corrections import Click
from napari_composition.pipeline.inputs import HINTS, IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.cosegment.task import COSEGMENT


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def quarters(data: Path, /, descriptors: str = "hog+colour", sets: tuple[str, ...] = SETS):
    """Every fourth image of each class is held out, and then accepted with its true mask."""
    for name in sets:
        rows = []
        for label, images, truths in classes(data, name):
            held, rest = np.arange(len(images))[::4], np.delete(np.arange(len(images)), np.s_[::4])
            result, seconds = timed(nc.cosegment, images, descriptors)
            together = jaccards(result.masks, truths)
            with TemporaryDirectory() as folder:
                run = nc.cosegment([images[at] for at in rest], descriptors)
                saved = nc.load(run.save(Path(folder) / "run"))
                new, new_seconds = timed(saved.apply, [images[at] for at in held])
            for index in held:
                result.correct(index, mask=truths[index])
                result.accept(index)
            taught = jaccards(result.rerun().masks, truths)
            applied = jaccards(new.masks, [truths[at] for at in held])
            scores = together, together[held], applied, together[rest], taught[rest]
            rows.append([*map(np.mean, scores), seconds / len(images), new_seconds / len(held)])
            print(f"  {label:20}", np.round(rows[-1], 3), flush=True)
        print(
            "{}: {:.3f}. The quarter: {:.3f} together, {:.3f} applied. The rest: {:.3f}, and "
            "{:.3f} once the quarter is accepted. CPU seconds an image: {:.3f} together, "
            "{:.3f} applied".format(name, *np.mean(rows, 0))
        )


def draw(hints, truth, click, rng):
    """A straight stroke through a click, an eighth of the image long, cut to its own side."""
    angle, line = rng.uniform(0, np.pi), np.zeros_like(hints)
    reach = np.array([np.sin(angle), np.cos(angle)]) * np.sqrt(truth.size) / 16
    ends = [(click.point + sign * reach)[::-1].astype(int).tolist() for sign in (1, -1)]
    cv2.line(line, *ends, 1, 2)
    hints[(line > 0) & ndimage.binary_erosion(truth == click.is_inside)] = 2 - click.is_inside


def strokes(kind, mask, truth, rng):
    hints, clicks = np.zeros(truth.shape, np.uint8), []
    if kind == "one":
        clicks = [next_click(mask, truth, rng)]
    elif kind == "pair":
        errors = [wrong for wrong in (mask | truth, mask & truth) if (wrong != truth).any()]
        clicks = [next_click(wrong, truth) for wrong in errors]
    else:
        for is_inside in (True, False):
            places = rng.choice(np.argwhere(truth == is_inside), 3)
            clicks += [Click(place, is_inside) for place in places]
    for click in clicks:
        draw(hints, truth, click, rng)
    return hints


def hints(
    data: Path,
    /,
    kind: str = "one",
    sets: tuple[str, ...] = SETS[:2],
    trials: int = 6,
    worst: bool = False,
):
    """What correct strokes on one image do to it and to the others, with a new image each trial.

    Parameters
    ----------
    kind
        "one" stroke on the largest error, a "pair" with one on the largest error of each kind, or
        "six" at random places, three of each kind.
    trials
        For each class.
    worst
        Paint on the worst images, and not on random ones.
    """
    rng, own, others = np.random.default_rng(0), [], []
    for name in sets:
        for label, images, truths in classes(data, name):
            runner, settings = Runner(COSEGMENT), nc.CosegmentSettings()
            masks = runner.run(COSEGMENT.prepare({IMAGES: images}), settings).masks
            before = jaccards(masks, truths)
            for index in (before.argsort() if worst else rng.permutation(len(images)))[:trials]:
                given = [None] * len(images)
                given[index] = strokes(kind, masks[index], truths[index], rng)
                result = runner.run(COSEGMENT.prepare({IMAGES: images, HINTS: given}), settings)
                changes = jaccards(result.masks, truths) - before
                own.append(changes[index])
                others.append(np.delete(changes, index))
            print(f"{name}/{label:20} {before.mean():.3f}; own {np.mean(own[-trials:]):+.3f}, "
                  f"others {np.mean(others[-trials:]):+.3f}", flush=True)  # fmt: skip
    every = np.concatenate(others)
    print(
        f"{len(own)} trials: own {np.mean(own):+.3f}, others {every.mean():+.3f}. Of {len(every)} "
        f"others, {(every > 0.1).sum()} rose and {(every < -0.1).sum()} fell by more than 0.1. "
        f"The worst change was {every.min():+.3f}"
    )


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({run.__name__: run for run in (quarters, hints)})
