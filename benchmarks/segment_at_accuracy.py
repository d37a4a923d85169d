"""Jaccard of one click in each object of DATA/cosegment/SET, and the CPU time of a click."""

import time
from pathlib import Path

import numpy as np
import tyro
from cosegment_data import classes, jaccards
from scipy import ndimage

from napari_composition.tasks.segment_at.task import segment_at


def main(
    data: Path,
    /,
    name: str = "msrc",
    descriptors: str | None = None,
    composition: float = 1,
    anywhere: bool = False,
    step: int = 1,
):
    """The click is the mask's innermost point, or with `anywhere` a random one of its pixels."""
    rng, means, seconds = np.random.default_rng(0), [], []
    settings = {"likelihood": {"composition": composition}}
    for title, images, truths in classes(data, name):
        masks = []
        for item, truth in zip(images[::step], truths[::step], strict=True):
            depth = ndimage.distance_transform_edt(np.pad(truth, 1))[1:-1, 1:-1]
            merit = truth * rng.random(truth.shape) if anywhere else depth
            start = time.process_time()
            point = np.unravel_index(merit.argmax(), truth.shape)
            masks.append(segment_at(item, point, descriptors, settings=settings).mask)
            seconds.append(time.process_time() - start)
        means.append(jaccards(masks, truths[::step]).mean())
        print(f"{title} {means[-1]:.3f}", end=", ")
    print(f"\nJaccard {np.mean(means):.3f} on {len(seconds)} images")
    print(f"CPU s, with preparing: first {seconds[0]:.2f}, median {np.median(seconds):.2f}")


if __name__ == "__main__":
    tyro.cli(main)
