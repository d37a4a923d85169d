"""Purity, time and memory of clustering, on a folder with one folder of images a class."""

import resource
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import tyro
from sklearn.cluster import KMeans

import napari_composition as nc
from napari_composition.descriptors.dinov2 import Dinov2
from napari_composition.descriptors.settings import Descriptors
from napari_composition.descriptors.stages import read_rgb
from napari_composition.execution.job import Job
from napari_composition.formats.intake import as_collection
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.cluster.task import CLUSTER

PEER_AREA = 256 * 85  # 256 tokens


def shuffled(folder, seed=0):
    paths = np.random.default_rng(seed).permutation(sorted(folder.glob("*/*")))
    classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return as_collection(paths.tolist()), classes


def purity(labels, classes):
    return sum(np.bincount(classes[labels == k]).max() for k in np.unique(labels)) / len(classes)


def accuracy(folder: Path, /, descriptors: str = "hog", seed: int = 0):
    """Purity with and without composition, and the estimated number of clusters."""
    images, classes = shuffled(folder, seed)
    runner, count = Runner(CLUSTER), int(classes.max() + 1)
    for composition, clusters in ((1, count), (0, count), (1, 0)):
        changes = {"affinities": {"composition": composition}, "clusters": {"count": clusters}}
        settings = nc.ClusterSettings.coerce(changes, seed=seed, descriptors={"kind": descriptors})
        labels = runner.run(CLUSTER.prepare({IMAGES: images}), settings).labels
        print(f"{changes}: {labels.max() + 1} clusters, purity {purity(labels, classes):.3f}")


def applied(folder: Path, /, descriptors: str = "hog", seed: int = 0):
    """A run on three quarters is applied to the rest. Its clusters go by their majority there."""
    images, classes = shuffled(folder, seed)
    count, first = int(classes.max() + 1), 3 * len(images) // 4
    nc.cluster(images[:4], 2, descriptors)

    def report(label, labels, known, start, size):
        votes = np.eye(count)[known].T @ np.eye(count)[classes[: len(known)]]
        right, spent = votes.argmax(1)[labels] == classes[first:], process_time() - start
        print(f"{label}: {right.mean():.3f} right, purity {purity(labels, classes[first:]):.3f}, ",
              f"{1e3 * spent / size:.0f} ms of CPU an image", flush=True)  # fmt: skip

    start, labels = process_time(), nc.cluster(images, count, descriptors, seed=seed).labels
    report("all together", labels[first:], labels, start, len(images))
    run = nc.cluster(images[:first], count, descriptors, seed=seed)
    print(f"the three quarters: purity {purity(run.labels, classes[:first]):.3f}")
    start = process_time()
    report("applied", run.apply(images[first:]).labels, run.labels, start, len(images) - first)


def speed(folder: Path, /):
    """A tenth of the images, then all. The peer, DINOv2 + k-means, is timed on the tenth."""
    images, classes = shuffled(folder)
    count, tenth = int(classes.max() + 1), images[: len(images) // 10]
    nc.cluster(images[:4], 2)

    def report(label, work, size):
        wall, cpu = perf_counter(), process_time()
        work()
        wall, cpu = (1e3 * span / size for span in (perf_counter() - wall, process_time() - cpu))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{label}, {size} images: {wall:.0f} ms an image ({cpu:.0f} CPU), peak {peak:.1f} GB")

    report("ours", lambda: nc.cluster(tenth, count), len(tenth))
    report("ours", lambda: nc.cluster(images, count), len(images))
    with Dinov2(Descriptors().model, "auto").loaded(Job()) as describe:

        def peer():
            tokens = Job().map(
                lambda i: describe(read_rgb(tenth[i]), PEER_AREA).summary, len(tenth)
            )
            KMeans(count, random_state=0).fit(tokens)

        report("peer", peer, len(tenth))


def ranking(folder: Path, /, descriptors: str = "hog", queries: int = 40):
    """How often `similarity` ranks an image of the query's class above one of another class."""
    images, classes = shuffled(folder)
    rng, wins = np.random.default_rng(0), []
    for query in range(queries):
        same = classes == classes[query]
        kin, others = (np.setdiff1d(np.flatnonzero(side), query) for side in (same, ~same))
        chosen = [*rng.choice(kin, 3, replace=False), *rng.choice(others, 12, replace=False)]
        scores = nc.similarity(images[query], [images[i] for i in chosen], descriptors).scores
        wins.append(np.mean(scores[:3, None] > scores[3:]))
    print(f"{np.mean(wins):.3f}")


if __name__ == "__main__":
    commands = (accuracy, applied, speed, ranking)
    tyro.extras.subcommand_cli_from_dict({run.__name__: run for run in commands})
