"""Image AUROC and false alarms of Find irregularities, over random splits of the good images."""

import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tyro
from faults import FAULTS, with_fault
from skimage import data as pictures
from sklearn.metrics import roc_auc_score

import napari_composition as nc
from napari_composition.formats.intake import as_collection
from napari_composition.tasks.find_irregular import compose


def tiles(data, count, drawn=False):
    """For each split of DATA/defects, its references, and its sets of tests by name."""
    bad, good, regular = (
        [item.read() for item in as_collection(data / "defects" / name)]
        for name in ("defective", "good", "reference")
    )
    for seed in range(count):
        rng = np.random.default_rng(seed)
        shuffled = [(good + regular)[at] for at in rng.permutation(len(good + regular))]
        tests = shuffled[len(regular) :]
        sets = {"good": tests, "real": bad} | (_drawn(tests, rng) if drawn else {})
        yield shuffled[: len(regular)], sets


def textures():
    """Three of scikit-image's, each cut into 16 squares, of which ten are references."""
    for texture in (pictures.brick(), pictures.grass(), pictures.gravel()):
        rng = np.random.default_rng(0)
        squares = list(
            rng.permutation(texture.reshape(4, 128, 4, 128).swapaxes(1, 2).reshape(-1, 128, 128))
        )
        yield squares[:10], {"good": squares[10:]} | _drawn(squares[10:], rng)


def _drawn(good, rng):
    return {kind: [with_fault(picture, kind, rng) for picture in good] for kind in FAULTS}


def joined(sets):
    return [picture for own in sets.values() for picture in own]


def parted(values, sets):
    ends = np.cumsum([len(own) for own in sets.values()])
    return dict(zip(sets, np.split(values, ends[:-1]), strict=True))


def _uncomposed(job, composer, known, cue_count):
    """Each cell's distance from the references' mean descriptor, in place of its best match's."""
    mean = composer.means[composer.roster.ranked].mean(0)
    grids = [np.square(each.grid()[0] - mean).sum(2) for each in composer.cue.pyramids]
    return grids, grids


def main(
    data: Path,
    /,
    descriptors: str | None = None,
    references: int | None = None,
    count: int = 10,
    drawn: bool = False,
    on_textures: bool = False,
    composition: bool = True,
):
    """`references` limits their number. `drawn` adds faults that are drawn on the good tests."""
    rows = {}
    for given, sets in textures() if on_textures else tiles(data, count, drawn):
        start = time.process_time()
        with nullcontext() if composition else patch.object(compose, "_costs", _uncomposed):
            result = nc.find_irregular(joined(sets), given[:references] or None, descriptors)
        seconds = time.process_time() - start
        scores, passed = parted(result.scores, sets), parted(result.passed, sets)
        for name, own in scores.items():
            labels = np.arange(len(own) + len(scores["good"])) < len(own)
            auroc = roc_auc_score(labels, np.r_[own, scores["good"]])
            rows.setdefault(name, []).append((auroc, 1 - passed[name].mean()))
    for name, own in rows.items():
        print("{:6} AUROC {:.3f}; {:.1%} fail".format(name, *np.mean(own, 0)))
    print(f"{seconds:.1f} CPU s a run")
    if composition:
        start, applied = time.process_time(), result.apply(joined(sets)[::4])
        each, change = (time.process_time() - start) * 4, applied.scores - result.scores[::4]
        print(f"Applied: off by {abs(change).max():.3f}, in {each / seconds:.0%} of the time")


if __name__ == "__main__":
    tyro.cli(main)
