"""Clustering, comparison, detection and irregularity on clips of four actions. Run with --help."""

import time
from pathlib import Path

import numpy as np
import tyro
from sklearn.metrics import roc_auc_score

import napari_composition as nc
from napari_composition.formats.video import as_video
from napari_composition.samples.actions import mosaic


def clips(data):
    """The files in a shuffled order, with each one's action and person."""
    paths = np.random.default_rng(0).permutation(sorted((data / "actions").glob("*/*.mp4")))
    actions = np.array([path.parent.name for path in paths])
    return list(paths), actions, np.array([path.stem.partition("_")[0] for path in paths])


def cluster(data: Path, /, seeds: int = 3):
    """Purity with the true number of clusters, and that of a run which estimates the number."""
    paths, actions, _ = clips(data)
    for seed, count in [*((seed, len(set(actions))) for seed in range(seeds)), (0, None)]:
        start, labels = time.process_time(), nc.cluster(paths, count, seed=seed).labels
        right = sum(np.unique_counts(actions[labels == one]).counts.max() for one in set(labels))
        print(f"seed {seed}, {len(set(labels))} clusters: purity {right / len(paths):.2f}, "
              f"{time.process_time() - start:.1f} s of CPU", flush=True)  # fmt: skip


def detect(data: Path, /, seed: int = 0):
    """Each clip is the template once, for a 2 x 2 mosaic of other people in a random order."""
    paths, actions, people = clips(data)
    videos = [np.array([item.read() for item in as_video(path)]) for path in paths]
    rng, hits, start = np.random.default_rng(seed), [], time.process_time()
    for template, action, person in zip(videos, actions, people, strict=True):
        order = rng.permutation(np.unique(actions))
        tiles = [rng.choice(np.flatnonzero((actions == one) & (people != person))) for one in order]
        box = nc.detect(template, mosaic([videos[tile] for tile in tiles])).boxes[0]
        row, column = ((box[:2] + box[2:]) / 2 // template.shape[1:3]).astype(int)
        hits.append(order[2 * row + column] == action)
    spent = (time.process_time() - start) / len(hits)
    print(f"right tile: {sum(hits)} of {len(hits)}; {spent:.1f} s of CPU each")


def similarity(data: Path, /):
    """How often the most similar clip of another person shows the same action."""
    paths, actions, people = clips(data)
    hits = []
    for path, action, person in zip(paths, actions, people, strict=True):
        others = np.flatnonzero(people != person)
        best = nc.similarity(path, [paths[other] for other in others]).ranking[0]
        hits.append(actions[others[best]] == action)
    print(f"same action: {sum(hits)} of {len(hits)}")


def irregular(data: Path, /):
    """Three people's clips of one action are regular. AUROC for the other people's clips."""
    paths, actions, people = clips(data)
    is_known = np.isin(people, np.unique(people)[:3])
    for action in np.unique(actions):
        regular = [paths[at] for at in np.flatnonzero(is_known & (actions == action))]
        scores = nc.find_irregular([paths[at] for at in np.flatnonzero(~is_known)], regular).scores
        print(f"{action:8} {roc_auc_score(actions[~is_known] != action, scores):.2f}", flush=True)


if __name__ == "__main__":
    runs = (cluster, detect, similarity, irregular)
    tyro.extras.subcommand_cli_from_dict({run.__name__: run for run in runs})
