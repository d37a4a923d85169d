"""The share of links that Find objects gets right in generated time-lapses.

python benchmarks/tracks.py [FIRST_SEED]
"""

import sys
import time

import numpy as np

import napari_composition as nc
from napari_composition.samples.micrographs import dividing_nuclei
from napari_composition.tasks.find_objects.tracking.lineage import twins

SCENES = {
    "slow": {"step": 1},
    "usual": {},
    "fast": {"step": 4},
    "crowded": {"count": 70},
    "volumes": {"shape": (32, 128, 128), "frames": 10, "count": 20, "radius": 7, "step": 1.5},
}


def links(labels, mothers):
    """Between the (frame, number) of objects in successive frames."""
    present = [set(np.unique(frame).tolist()) - {0} for frame in labels]
    return {
        ((time - 1, earlier), (time, number))
        for time in range(1, len(labels))
        for number in present[time]
        if (earlier := number if number in present[time - 1] else mothers.get(number))
        in present[time - 1]
    }


def score(seed, **scene):
    """Links: true, true between found objects, found, right. Then divisions: true, found, right."""
    pixels, truth, mothers = dividing_nuclei(seed, **scene)
    result = nc.find_objects(pixels, axes="TZYX" if pixels.ndim == 4 else "TYX")
    table, true = result.tracks(), links(truth, mothers)
    same = [twins(found, own) for found, own in zip(result.labels, truth, strict=True)]
    parents = dict(zip(table["label"].tolist(), table["parent"].tolist(), strict=True))
    made = links(result.labels, parents)
    found = {pair: tuple((time, same[time][number]) for time, number in pair) for pair in made}
    right = true & set(found.values())
    possible = [pair for pair in true if all(number in same[time] for time, number in pair)]
    births = [pair for pair in true if pair[0][1] != pair[1][1]]
    claimed = [found[pair] for pair in made if pair[0][1] != pair[1][1]]
    counted = (true, possible, made, right, births, claimed, set(births) & set(claimed))
    return list(map(len, counted))


def main(first_seed=100):
    print("scene     links  recall  precision  of found objects  daughters  recall  precision")
    for name, scene in SCENES.items():
        started = time.perf_counter()
        counts = np.sum([score(first_seed + at, **scene) for at in range(3)], 0)
        true, possible, made, right, births, claimed, born = counts
        print(
            f"{name:9} {true:5} {right / true:7.3f} {right / made:10.3f} {right / possible:17.3f} "
            f"{births:10} {born / births:7.2f} {born / max(claimed, 1):10.2f}"
            f"  ({time.perf_counter() - started:.0f} s)"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
