"""Mean IoU of the best box on DATA/templates, and the CPU time of one detection."""

import csv
import time
from pathlib import Path

import cv2
import numpy as np
import tyro

from napari_composition.formats.files import read_pixels
from napari_composition.tasks.detect.boxes import overlaps
from napari_composition.tasks.detect.task import detect
from napari_composition.tasks.detect.turning import corners_of, enclosing, turned_overlaps, wrapped


def pairs(data):
    """(template, target, true box) for each pair."""
    with (data / "templates" / "boxes.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    for name, *numbers in rows:
        boxes = [
            (y - 1, x - 1, y - 1 + h, x - 1 + w) for x, y, w, h in np.double(numbers).reshape(2, 4)
        ]
        top, left, bottom, right = np.rint(boxes[0]).astype(int).clip(0)
        folder = data / "templates" / name
        template = read_pixels(folder / "source.jpg")[top:bottom, left:right]
        yield template, folder / "target.jpg", np.array(boxes[1])


def turn(picture, box, angle):
    """The picture, turned anticlockwise on a black canvas that holds it all; its box's corners."""
    frame = corners_of(np.array([[0, 0, *picture.shape[:2]]]), [angle])[0]
    size, middle = np.ptp(frame, axis=0)[::-1].round(), np.divide(picture.shape[1::-1], 2)
    matrix = cv2.getRotationMatrix2D((middle - 0.5).tolist(), angle, 1)
    matrix[:, 2] += size / 2 - middle
    points = corners_of(box[None], [0])[0, :, ::-1] - 0.5
    canvas = cv2.warpAffine(picture, matrix, size.astype(int).tolist(), flags=cv2.INTER_CUBIC)
    return canvas, (points @ matrix[:, :2].T + matrix[:, 2] + 0.5)[:, ::-1]


def timed(*arguments, **options):
    start = time.process_time()
    return detect(*arguments, **options), time.process_time() - start


def turned_pairs(data, seed, descriptors, settings):
    """Each target is turned by a random angle, and searched with and without `rotation`."""
    rng, rows = np.random.default_rng(seed), {False: [], True: []}
    for template, path, box in pairs(data):
        angle = rng.uniform(-180, 180)
        target, truth = turn(read_pixels(path), box, angle)
        for rotation, own in rows.items():
            found, seconds = timed(
                template, target, descriptors, rotation=rotation, settings=settings
            )
            close = turned_overlaps(truth, found.corners[:1])[0]
            upright = overlaps(enclosing(truth[None])[0], found.boxes[:1])[0]
            own.append((close, upright, abs(wrapped(found.angles[0] - angle)), seconds))
    for rotation, own in rows.items():
        close, upright, errors, seconds = np.transpose(own)
        print(
            f"rotation={rotation}: IoU {close.mean():.3f} of turned boxes, {upright.mean():.3f} of "
            f"upright ones; {sum(close > 0.5)} over 0.5, off by a median "
            f"{np.median(errors[close > 0.5]):.1f} degrees. CPU s: median "
            f"{np.median(seconds):.2f}, all but the first {seconds[1:].sum():.1f}"
        )


def main(
    data: Path,
    /,
    descriptors: str | None = None,
    recolour: bool = False,
    colour: float = 1,
    turned: int | None = None,
):
    """`recolour` inverts each template and shuffles its channels. `colour` is that cue's weight.

    `turned` is a seed for the angles by which the targets are turned.
    """
    rng, scores, seconds = np.random.default_rng(0), [], []
    settings = {"likelihood": {"colour": colour}}
    if turned is not None:
        turned_pairs(data, turned, descriptors, settings)
        return
    for template, target, truth in pairs(data):
        if recolour:
            template = np.roll(255 - template, rng.integers(1, 3), axis=2)
        found, took = timed(template, target, descriptors, settings=settings)
        seconds.append(took)
        scores.append(overlaps(truth, found.boxes[:1])[0])
    print(
        f"IoU {np.mean(scores):.3f} on {len(scores)} pairs, {sum(s > 0.5 for s in scores)} over 0.5"
    )
    print(f"CPU s: 1st {seconds[0]:.2f}, median {np.median(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    tyro.cli(main)
