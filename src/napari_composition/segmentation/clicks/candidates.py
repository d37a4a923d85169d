"""Regions round a click, each of which could be the whole of its error."""

import numpy as np
from numpy.typing import NDArray

from ..superpixels import Superpixels
from .closeup import CloseUp, depths

_SHARES = np.geomspace(0.004, 1, 16)  # of the free area, at which candidates are cut
_TINY = 1e-4  # of the close-up's area


def nested_regions(distances: list[NDArray], areas: NDArray) -> tuple[NDArray, NDArray]:
    """All that lies within some distance of the click, and which distances give just that."""
    kinds: dict[bytes, NDArray] = {}
    for kind, distance in enumerate(distances):
        order = np.argsort(distance)
        shares = areas[order].cumsum()
        limits = distance[order[np.searchsorted(shares[:-1], _SHARES * shares[-1])]]
        for members in distance <= np.unique(limits)[:, None]:
            kinds.setdefault(members.tobytes(), np.zeros(len(distances), np.float32))[kind] = 1
    members = np.frombuffer(b"".join(kinds), bool).reshape(len(kinds), -1)
    return members.astype(np.float32), np.array(list(kinds.values()))


def candidate_cues(
    view: CloseUp, graph: Superpixels, rows: NDArray, members: NDArray, areas: NDArray
) -> NDArray[np.float32]:
    """Size, outline and shape. `members` may come from anywhere: it has a 1 for each row held."""
    whole = np.zeros((len(graph) + 1, len(members)), bool)
    whole[rows] = members.T
    area, is_free = members @ areas + _TINY, np.isin(graph.pairs, rows).all(1)
    cut = (whole[graph.pairs[:, 0]] != whole[graph.pairs[:, 1]]).astype(np.float32)
    lengths, contrasts = graph.borders[:, 0], graph.contrasts()
    strengths = graph.borders[:, 1] / lengths / (graph.mean_edge_strength() + 1e-3)
    measures = lengths * np.stack([
        np.ones_like(lengths), np.log(strengths + 0.1), np.minimum(strengths, 3),
        np.log(contrasts / (contrasts.mean() + 1e-3) + 0.1),
    ])  # fmt: skip
    cues = [np.log(area) / 2 + 2, area / (areas.sum() + _TINY)]
    for among in (is_free, ~is_free):  # the outline that it would draw, and that it would remove
        length, *sums = (measures * among) @ cut
        cues += [np.log1p(length / np.sqrt(area * view.free.size)), *(sums / (length + 1))]
    cues.append(np.sqrt(graph.frame[rows].sum(1) @ members.T / np.sqrt(area)))
    in_mask = view.settled if view.source.click.is_inside else ~view.settled
    cues.append(np.tanh(np.log(area / (in_mask.mean() + _TINY)) / 2))
    opposed = [graph.labels[point] for point in view.earlier(agreeing=False)]
    cues.append(whole[opposed].any(0))

    # Users click near the middle of an error, which tells much about its extent.
    row, column = view.point
    labels = np.where(view.free, graph.labels, len(graph))[row % 2 :: 2, column % 2 :: 2]
    labels, point = labels.astype(np.intp), (row // 2, column // 2)
    maps = (depths(each.take(labels)) for each in np.ascontiguousarray(whole.T))
    own, deepest = np.array([(each[point], each.max()) for each in maps]).T + 0.5
    cues += [
        2 * np.log(own / deepest), np.exp(own - deepest), np.log(own / 8),
        own / own.max(), 2 * own / np.sqrt(area * labels.size),
    ]  # fmt: skip
    return np.stack(cues, 1).astype(np.float32)
