"""Mean IoU of the best box on DATA/templates, and the CPU time of one detection."""

import csv
import time
from pathlib import Path

import numpy as np
import tyro

from napari_composition.formats.files import read_pixels
from napari_composition.tasks.detect.boxes import overlaps
from napari_composition.tasks.detect.task import detect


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


def main(data: Path, /, descriptors: str | None = None, recolour: bool = False, colour: float = 1):
    """`recolour` inverts each template and shuffles its channels. `colour` is that cue's weight."""
    rng, scores, seconds = np.random.default_rng(0), [], []
    for template, target, truth in pairs(data):
        if recolour:
            template = np.roll(255 - template, rng.integers(1, 3), axis=2)
        start = time.process_time()
        found = detect(template, target, descriptors, settings={"likelihood": {"colour": colour}})
        seconds.append(time.process_time() - start)
        scores.append(overlaps(truth, found.boxes[:1])[0])
    print(
        f"IoU {np.mean(scores):.3f} on {len(scores)} pairs, {sum(s > 0.5 for s in scores)} over 0.5"
    )
    print(f"CPU s: 1st {seconds[0]:.2f}, median {np.median(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    tyro.cli(main)
