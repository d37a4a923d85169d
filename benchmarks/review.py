"""Plays a user who reviews each class of DATA/cosegment, and gives Jaccard against clicks.

The user always takes the first image of `review_order()`. If its Jaccard index has reached 0.85, it
is accepted. Otherwise it gets one click, in the middle of its largest error, which is never undone.
Whenever there has been another click an image, `rerun()` lets the accepted images teach the others.
"""

import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tyro
from cosegment_data import classes, jaccards
from reviewer import next_click

import napari_composition as nc
from napari_composition.segmentation.clicks import region
from napari_composition.tasks.cosegment.result import Cosegmentation

TITLES = {"msrc": "MSRC", "pascal_voc": "PASCAL"}
RIGHT = 0.85
_STEPS = 20  # of the curve, for each click an image


def review(images, truths, clicks, rng, log):
    """The class's mean Jaccard after each click, from none on. `log` gets their gains and times."""
    result, count = nc.cosegment(images), len(truths)
    scores = jaccards(map(result.mask, range(count)), truths)
    curve, unseen = [scores.mean()], result.review_order()
    # An image without a click keeps its place until a rerun, which spares asking again.
    while len(curve) <= clicks * count and (order := unseen[:1] or result.review_order()):
        index, unseen = order[0], unseen[1:]
        if scores[index] >= RIGHT:
            result.accept(index)
            continue
        click, start = next_click(result.mask(index), truths[index], rng), time.process_time()
        result.click(index, *click)
        seconds, score = (
            time.process_time() - start,
            jaccards([result.mask(index)], [truths[index]]),
        )
        log.append((score[0] - scores[index], seconds))
        scores[index] = score[0]
        if len(curve) % count == 0:
            result, unseen = result.rerun(), []
            scores = jaccards(map(result.mask, range(count)), truths)
        curve.append(scores.mean())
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
    clicks: int = 2,
    held_out: bool = False,
    likelihood: bool = True,
    sloppy: bool = False,
    seed: int = 0,
    plot: Path | None = None,
):
    """
    Parameters
    ----------
    clicks
        For each image, on average.
    held_out
        First fit the click's weights on each half of the classes, and use them on the other half.
    likelihood
        Whether clicks may use the collection's likelihood.
    sloppy
        Click at random, anywhere at least half as deep in the error as its middle.
    seed
        Of those clicks.
    plot
        A picture to write. It needs Matplotlib.
    """
    rng = np.random.default_rng(seed) if sloppy else None
    budgets, curves, log = np.linspace(0, clicks, _STEPS * clicks + 1), {}, []
    if held_out:
        from fitting.clicks import halves, held_out_weights

        weights = held_out_weights(halves(data))
    if not likelihood:
        patch.object(Cosegmentation, "_click_likelihood", return_value=None).start()
    for name, title in TITLES.items():
        rows = []
        for label, images, truths in classes(data, name):
            if held_out:
                patch.object(region, "shipped_weights", return_value=weights[label]).start()
            curve = review(images, truths, clicks, rng, log)
            rows.append(np.interp(budgets * len(truths), range(len(curve)), curve))
            print(f"{name}/{label:12}", rows[-1][::_STEPS].round(3), flush=True)
        curves[title] = np.mean(rows, 0)
        print(f"{title}, from 0 to {clicks} clicks an image:", curves[title][::_STEPS].round(3))
    gains, seconds = np.transpose(log)
    print(f"Of {len(log)} clicks, {np.mean(gains < -0.01):.1%} lost over 0.01", end=", ")
    print(f"and {np.mean(gains < -0.05):.1%} over 0.05. Median CPU: {np.median(seconds):.3f} s")
    if plot:
        draw(curves, budgets, plot)


if __name__ == "__main__":
    tyro.cli(main)
