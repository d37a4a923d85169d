"""Plays a user who reviews each class of DATA/cosegment, and gives Jaccard against clicks.

In each round the user goes through `review_order()`. An image whose Jaccard has reached 0.85 is
accepted. Any other gets one click, in the middle of its largest error. Then `rerun()` lets the
accepted images teach the others. No click is ever undone.
"""

import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tyro
from cosegment_data import classes, jaccards
from reviewer import next_click

import napari_composition as nc
from napari_composition.segmentation.clicks import network, region
from napari_composition.tasks.cosegment.result import Cosegmentation

TITLES = {"msrc": "MSRC", "pascal_voc": "PASCAL"}
RIGHT = 0.85


def review(images, truths, clicks, rng, seconds):
    """The class's mean Jaccard after each click, from none on."""
    result = nc.cosegment(images)
    scores = jaccards(map(result.mask, range(len(truths))), truths)
    curve = [scores.mean()]
    while order := result.review_order():
        for index in order:
            if scores[index] >= RIGHT:
                result.accept(index)
                continue
            click, start = next_click(result.mask(index), truths[index], rng), time.process_time()
            result.click(index, *click)
            seconds.append(time.process_time() - start)
            scores[index] = jaccards([result.mask(index)], [truths[index]])[0]
            curve.append(scores.mean())
            if len(curve) > clicks * len(truths):
                return curve
        result = result.rerun()
        scores = jaccards(map(result.mask, range(len(truths))), truths)
        curve[-1] = scores.mean()
    return curve


def draw(curves, budgets, path):
    from matplotlib.figure import Figure

    axes = Figure((6, 3.6), layout="constrained").subplots()
    for title, curve in curves.items():
        axes.plot(budgets, curve, label=title)
    axes.set(xlabel="Clicks an image, on average", ylabel="Jaccard index", xlim=(0, budgets[-1]))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    axes.figure.savefig(path, dpi=120)


def main(
    data: Path,
    /,
    clicks: int = 3,
    held_out: Path | None = None,
    likelihood: bool = True,
    sloppy: bool = False,
    plot: Path | None = None,
):
    """
    Parameters
    ----------
    clicks
        For each image, on average.
    held_out
        The folder that fitting/clicks.py wrote, with weights that never saw each class.
    likelihood
        Whether clicks may use the collection's likelihood.
    sloppy
        Click at random, anywhere at least half as deep in the error as its middle.
    plot
        A picture to write. It needs Matplotlib.
    """
    rng = np.random.default_rng(0) if sloppy else None
    budgets, curves, seconds = np.linspace(0, clicks, 20 * clicks + 1), {}, []
    if not likelihood:
        patch.object(Cosegmentation, "_click_likelihood", return_value=None).start()
    for name, title in TITLES.items():
        rows = []
        for label, images, truths in classes(data, name):
            if held_out:
                weights = network.read_layers(held_out / f"{label}.json")
                patch.object(region, "shipped_weights", return_value=weights).start()
            curve = review(images, truths, clicks, rng, seconds)
            rows.append(np.interp(budgets * len(truths), range(len(curve)), curve))
            print(f"{name}/{label:12}", rows[-1][::20].round(3), flush=True)
        curves[title] = np.mean(rows, 0)
        print(f"{title}, from 0 to {clicks} clicks an image:", curves[title][::20].round(3))
    print(f"CPU seconds a click: median {np.median(seconds):.3f}")
    if plot:
        draw(curves, budgets, plot)


if __name__ == "__main__":
    tyro.cli(main)
