"""Cluster's weights, on DATA/caltech20. A group is a class.

The search needs no labels, so it runs once on all images. A fit sees only pairs within its own
classes. A class scores the share of its images that lie in a cluster where it is the majority.
"""

from dataclasses import asdict, dataclass, field, replace

import numpy as np
from cluster import shuffled
from scipy.optimize import minimize
from scipy.special import logsumexp

from napari_composition.execution.job import Job
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.cluster import cuts, stages
from napari_composition.tasks.cluster.graph import (
    WEIGHTS,
    ClusterWeights,
    Graph,
    match_cues,
    savings_of,
)
from napari_composition.tasks.cluster.settings import Clusters, ClusterSettings
from napari_composition.tasks.cluster.task import CLUSTER

IMAGES_A_CLASS = 12  # in a fit
SEEDS = range(3)  # of the cut


@dataclass
class Searched:
    """All by rank, as in `Graph`."""

    graph: Graph
    cues: list
    classes: np.ndarray
    hits: dict = field(default_factory=dict)

    def is_right(self, weights):
        """For each image, how often it lands in a cluster of its class."""
        if weights not in self.hits:
            savings = np.array([savings_of(*each, weights) for each in self.cues])
            graph, count = replace(self.graph, savings=savings), self.classes.max() + 1
            hits = []
            for seed in SEEDS:
                labels = cuts.cut(Job(seed), Clusters(count=count), graph).labels
                labels = labels[graph.order.indices]
                votes = np.eye(count)[labels].T @ np.eye(count)[self.classes]
                hits.append(votes.argmax(1)[labels] == self.classes)
            self.hits[weights] = np.mean(hits, 0)
        return self.hits[weights]


def groups(data):
    folder = data / "caltech20"
    images, classes = shuffled(folder)
    settings = ClusterSettings(clusters=Clusters(count=classes.max() + 1))
    values = Runner(CLUSTER).run(CLUSTER.prepare({IMAGES: images}), settings).values
    graph = values[stages.AFFINITIES]
    needs = [values[stage] for stage in (stages.DESCRIPTORS, stages.RARITY, stages.REGIONS)]
    cues = [match_cues(*(each[index] for each in needs)) for index in graph.order.indices]
    searched = Searched(graph, cues, classes[graph.order.indices])
    names = sorted(path.name for path in folder.iterdir())
    return {f"caltech/{name}": (searched, number) for number, name in enumerate(names)}


def fit(groups):
    """Neighbourhood components analysis: an image should choose a partner of its own class."""
    searched, seen = groups[0][0], [number for _, number in groups]
    graph, classes = searched.graph, searched.classes
    ranks = []
    for number in seen:
        members = np.flatnonzero(classes == number)
        ranks += members[np.linspace(0, len(members) - 1, IMAGES_A_CLASS).astype(int)].tolist()
    partners = graph.partners[ranks]
    likeness = np.einsum("ik,ijk->ij", graph.signatures[ranks], graph.signatures[partners])
    is_seen, is_kin = np.isin(classes[partners], seen), classes[partners] == classes[ranks, None]

    def loss(logs):
        *numbers, sharpness = np.exp(logs).tolist()
        savings = [savings_of(*searched.cues[rank], ClusterWeights(*numbers)) for rank in ranks]
        merits = sharpness * (likeness + savings)
        chances = np.exp(logsumexp(merits, 1, is_kin) - logsumexp(merits, 1, is_seen))
        return -np.log(chances + 0.05).mean()

    start = np.zeros(5)  # every weight is 1
    found = minimize(loss, start, method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 15})
    fitted = ClusterWeights(*np.exp(found.x[:-1]).round(2).tolist())
    return {"handcrafted": asdict(fitted), "learned": asdict(WEIGHTS["learned"])}


def score(weights, group):
    searched, number = group
    is_right = searched.is_right(ClusterWeights(**weights["handcrafted"]))
    return is_right[searched.classes == number].mean()
