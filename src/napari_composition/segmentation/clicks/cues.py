"""What speaks for each free superpixel, and for each candidate region, being the click's error."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from ...descriptors import colour, hog
from .. import priors
from ..colour_model import colour_bins, count_colours, log_ratio
from ..evidence import log_odds_of
from ..hierarchy import MergeRule, leaf_starts, merge_tree, subtree_sums
from ..superpixels import Superpixels
from .candidates import candidate_cues, nested_regions
from .closeup import CloseUp, depths, scaled, shrunk

_STEP = 7  # pixels, the width of a superpixel


@dataclass(frozen=True)
class ClickCues:
    """Rows are the superpixels that have free pixels. The fit holds tensors in place of arrays."""

    superpixels: Any  # (rows, cues)
    areas: Any  # of their free pixels, as shares of the close-up
    candidates: Any  # (candidates, cues)
    members: Any  # (candidates, rows): 1 or 0
    diffusion: Any  # (rows, rows)
    palette: Any  # (rows, colours): the share of its pixels that has each
    settled_palette: Any  # (colours,): the settled area that has each


@dataclass(frozen=True)
class _Picture:
    """What does not depend on the click. Arrays have a row for every superpixel."""

    graph: Superpixels
    diffusion: sparse.csr_array
    edges: NDArray[np.float32]
    bins: NDArray[np.uint16]
    own: NDArray  # histograms of colour and texture
    near: NDArray  # and those of the surroundings

    @classmethod
    def of(cls, rgb: NDArray[np.uint8]) -> "_Picture":
        lab = colour.to_lab(rgb)
        edges, angles = hog.gradients(lab)
        graph = Superpixels.of(lab, edges, _STEP)
        colours = colour.histograms(lab, graph.labels, len(graph))
        textures = hog.texture_histograms(edges, angles, graph.labels, len(graph))
        shares = np.hstack([colours, textures / 2]) / (graph.areas * edges.size)[:, None]
        diffusion = graph.diffusion()
        near = np.sqrt(diffusion @ shares)
        return cls(graph, diffusion, edges, colour_bins(rgb), np.sqrt(shares), near)

    def colour_ratio(self, first: NDArray, second: NDArray) -> NDArray[np.float32]:
        """How much more each superpixel's colours belong to one set of pixels than to another."""
        return self.graph.pool(log_ratio(count_colours(self.bins, first, second)).take(self.bins))


def click_cues(view: CloseUp) -> tuple[ClickCues, Superpixels, NDArray[np.intp]]:
    """With all superpixels, and the numbers of those that are the rows."""
    picture = _Picture.of(view.rgb)
    graph = picture.graph
    free = graph.pool(view.free)
    rows = np.flatnonzero(free)
    areas = (free * graph.areas)[rows]
    own = _superpixel_cues(view, picture) | {"free": free}
    distances = _paths(view, picture, own, rows) + _levels(view, picture, own)
    own |= {f"distance {k}": np.log(each + 0.02) / 2 for k, each in enumerate(distances)}
    table = np.stack(np.broadcast_arrays(*own.values()), 1)[rows].astype(np.float32)

    members, kinds = nested_regions([each[rows] for each in distances], areas)
    candidates = np.hstack([candidate_cues(view, graph, rows, members, areas), kinds])
    diffusion = picture.diffusion[rows][:, rows]
    palette = _palette(picture)
    settled = (graph.pool(view.settled) * graph.areas) @ palette
    cues = ClickCues(table, areas, candidates, members, diffusion, palette[rows], settled)
    return cues, graph, rows


def _superpixel_cues(view: CloseUp, picture: _Picture) -> dict[str, Any]:
    graph, source, shape = picture.graph, view.source, view.free.shape
    clicked, sign = graph.labels[view.point], 1 if source.click.is_inside else -1
    places, depth = graph.centres[:, 1:] * shape, depths(view.free)
    reach, away = depth[view.point] + 1, np.hypot(*(places - view.point).T) + 2
    odds: NDArray = np.zeros(len(graph), np.float32)
    if source.likelihood is not None:
        odds = sign * log_odds_of(graph.pool(scaled(source.likelihood[view.box], shape))) / 3
    guessed = np.zeros(len(graph), np.float32)
    if source.guessed is not None:
        guessed = graph.pool(shrunk(source.guessed[view.box], shape))
    # An error is seldom much narrower than the room that the click has.
    disc = np.zeros(shape, np.uint8)
    cv2.circle(disc, view.point[::-1], int(min(0.6 * reach + 2, 20)), 1, -1)
    spot = view.free & (disc > 0)
    rest = ~view.settled & ~spot
    cues = {
        "sign": sign,
        "has likelihood": source.likelihood is not None,
        "is field": source.object_width is not None,
        "zoom": np.log(source.mask[view.box].size / source.mask.size).clip(-3) / 2,
        "earlier clicks": np.log1p(min(len(source.earlier), 5)),
        "settled area": np.sqrt(view.settled.mean()),
        "reach": np.log(reach / 20),
        "away": np.log(away / 40),
        "within reach": np.tanh(2 * np.log(away / reach)),
        "depth": np.log((graph.pool(depth) + 1) / reach),
        "settled nearby": picture.diffusion @ graph.pool(view.settled),
        "guessed": guessed,
        "odds": odds,
        "colour": np.log1p(np.linalg.norm(graph.colours - graph.colours[clicked], axis=1)) - 3,
        "chroma": np.log1p(np.linalg.norm((graph.colours - graph.colours[clicked])[:, 1:], axis=1)),
        "own": np.linalg.norm(picture.own - picture.own[clicked], axis=1),
        "near": np.linalg.norm(picture.near - picture.near[clicked], axis=1),
        "settled colours": picture.colour_ratio(view.settled, rest) / 2,
        "clicked colours": picture.colour_ratio(spot, rest) / 2,
        "enclosure": sign * (2 * priors.enclosure(graph) - 1),
        "clutter": sign * graph.centred(priors.clutter(graph, picture.edges)),
        "radius": sign * (priors.radius(graph) - 0.7),
        "frame": sign * graph.frame.any(1),
        "lower": (places[:, 0] - view.point[0]) / shape[0] * 2,
    }
    for name in ("guessed", "odds", "settled colours", "enclosure", "clutter"):
        cues[f"{name} at click"] = cues[name][clicked]
    for agreeing in (True, False):
        nearness, likeness = np.zeros((2, len(graph)))
        for point in view.earlier(agreeing=agreeing):
            unlike = np.linalg.norm(picture.near - picture.near[graph.labels[point]], axis=1)
            nearness = np.maximum(nearness, np.exp(-np.hypot(*(places - point).T) / 25))
            likeness = np.maximum(likeness, np.exp(-2 * unlike))
        cues |= {f"nearness {agreeing}": 3 * nearness, f"likeness {agreeing}": 2 * likeness}
    return cues


def _paths(view: CloseUp, picture: _Picture, cues: dict, rows: NDArray) -> list[NDArray]:
    """Geodesic distances from the click through the free superpixels, by several measures."""
    graph = picture.graph
    kept = np.isin(graph.pairs, rows).all(1)
    first, second = graph.pairs.T
    steps = (
        graph.contrasts(),
        graph.borders[:, 1] / graph.borders[:, 0],
        np.linalg.norm(picture.near[first] - picture.near[second], axis=1),
    )
    costs = [np.square(step / (step.mean() + 1e-3)) + 0.02 for step in steps]
    for merit in (cues["clicked colours"], cues["odds"] + cues["settled colours"] / 2):
        costs.append(np.exp(-(merit[first] + merit[second]).clip(-4, 4)) * np.sqrt(costs[0]))
    # Where no edge shows, an error is compact, or it ends where the free pixels narrow.
    lengths = np.linalg.norm(graph.centres[first] - graph.centres[second], axis=1) * 30
    narrowness = np.exp(-(cues["depth"][first] + cues["depth"][second]).clip(max=0))
    costs += [lengths * (0.5 + np.sqrt(costs[0]) / 4), lengths * narrowness * np.sqrt(costs[1]) / 2]
    found = []
    for cost in costs:
        links = sparse.csr_array((cost[kept], (first[kept], second[kept])), (len(graph),) * 2)
        found.append(csgraph.dijkstra(links, False, graph.labels[view.point]).clip(0, 500) / 5)
    return found


def _levels(view: CloseUp, picture: _Picture, cues: dict) -> list[NDArray]:
    """In several hierarchies, the area of the least segment that has a superpixel and the click."""
    graph, odds, free = picture.graph, cues["odds"][:, None], cues["free"][:, None]
    rules = (
        MergeRule(np.hstack([picture.near, np.tanh(odds) / 2, free]), 0.02, 0.4),
        MergeRule(np.hstack([picture.own, free / 2]), 0.02, 0.3),
        MergeRule(np.hstack([graph.colours * (0.0125, 0.025, 0.025), odds / 2]), 0.02, 0.4),
        MergeRule(picture.near, 0.04, 0.25),
        MergeRule(graph.colours * (0.013, 0.067, 0.067), 0.01, 0.5),
    )
    found = []
    for rule in rules:
        parents = merge_tree(graph, rule)[0]
        leaves, areas = subtree_sums(parents, np.c_[np.ones(len(graph)), graph.areas]).T
        starts = leaf_starts(parents, leaves.astype(np.int32))
        around = [int(graph.labels[view.point])]
        while parents[around[-1]] != around[-1]:
            around.append(parents[around[-1]])
        offsets = starts[: len(graph), None] - starts[around]
        found.append(10 * areas[around][((offsets >= 0) & (offsets < leaves[around])).argmax(1)])
    return found


def _palette(picture: _Picture, most: int = 64) -> NDArray[np.float32]:
    """Coarse colours: the commonest, and one for all others."""
    graph, bins = picture.graph, picture.bins.ravel()
    coarse = (bins >> 10 << 6) | ((bins >> 5 & 7) << 3) | (bins >> 1 & 7)
    ranks = np.argsort(np.argsort(-np.bincount(coarse), kind="stable")).clip(0, most - 1)
    cells = graph.labels.ravel().astype(np.intp) * most + ranks.take(coarse)
    counts = np.bincount(cells, minlength=len(graph) * most).reshape(-1, most)
    return (counts / counts.sum(1, keepdims=True)).astype(np.float32)
