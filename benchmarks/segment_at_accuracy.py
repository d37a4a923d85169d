"""Jaccard of one click in each object of DATA/cosegment/SET, and the CPU time of a click."""

import time
from pathlib import Path

import numpy as np
import tyro
from cosegment_data import classes, jaccards
from pretrained_data import cached
from reviewer import next_click
from scipy import ndimage

from napari_composition.tasks.segment_at.task import segment_at


def corrections(result, truth):
    yield max(result.alternatives().values(), key=lambda mask: jaccards([mask], [truth])[0])
    for _ in range(2):
        if (result.mask != truth).any():
            result.click(0, *next_click(result.mask, truth))
        yield result.mask


def main(
    data: Path,
    /,
    name: str = "msrc",
    descriptors: str | None = None,
    proposals: str | None = None,
    composition: float = 1,
    anywhere: bool = False,
    step: int = 1,
    corrected: bool = False,
):
    """The click is the mask's innermost point, or with `anywhere` a random one of its pixels.

    `corrected` adds the best of the alternatives, and then one and two further clicks instead.
    """
    rng, means, seconds = np.random.default_rng(0), [], []
    settings = {"likelihood": {"composition": composition}}
    for title, images, truths in classes(data, name):
        scores = []
        for item, truth in zip(images[::step], truths[::step], strict=True):
            depth = ndimage.distance_transform_edt(np.pad(truth, 1))[1:-1, 1:-1]
            merit = truth * rng.random(truth.shape) if anywhere else depth
            start = time.process_time()
            point = np.unravel_index(merit.argmax(), truth.shape)
            result = segment_at(item, point, descriptors, proposals=proposals, settings=settings)
            masks = [result.mask]
            seconds.append(time.process_time() - start)
            masks += corrections(result, truth) if corrected else []
            scores.append(jaccards(masks, [truth] * len(masks)))
        means.append(np.mean(scores, 0))
        print(f"{title} {means[-1][0]:.3f}", end=", ")
    print(f"\nJaccard {np.mean(means, 0).round(3)} on {len(seconds)} images")
    print(f"CPU s, with preparing: first {seconds[0]:.2f}, median {np.median(seconds):.2f}")


if __name__ == "__main__":
    with cached():
        tyro.cli(main)
