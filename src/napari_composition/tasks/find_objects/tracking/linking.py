"""Which object of an earlier frame each object is, or was born of. Lengths are in diameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Node = tuple[int, int]  # a place in the list of frames, and a row of that frame's spots
Links = dict[Node, Node]  # from an object to its earlier self, or to its mother
_LEAST_REACH, _REACH_IN_STEPS = 1.5, 5
_FEWEST_FOR_DRIFT, _MOST_FOR_DRIFT, _NEIGHBOURS, _AGREEING = 6, 200, 8, 0.5
_SISTER_RATIO = 2  # of their sizes, at most
_MERGED_RATIO = 1.35  # by which an object grows when it is found as one with another


@dataclass(frozen=True)
class Spots:
    """The objects of one frame, a row for each."""

    labels: NDArray[np.intp]
    centres: NDArray[np.float64]
    sizes: NDArray[np.intp]
    on_border: NDArray[np.bool_]

    @classmethod
    def of(cls, picture: NDArray) -> Self:
        """In pixels."""
        pixels = np.nonzero(picture)
        labels, rows, sizes = np.unique(picture[pixels], return_inverse=True, return_counts=True)
        centres = np.column_stack([np.bincount(rows, axis, len(labels)) / sizes for axis in pixels])
        rims = picture[..., [0, -1]].ravel(), picture[..., [0, -1], :].ravel()
        return cls(labels, centres, sizes, np.isin(labels, np.concatenate(rims)))

    def __len__(self) -> int:
        return len(self.labels)


def link(
    frames: Sequence[Spots], reach: float | None, longest_gap: int, finds_divisions: bool
) -> tuple[Links, Links]:
    """Each object's earlier self, and each daughter's mother."""
    if sum(map(bool, frames)) < 2:
        return {}, {}
    frames, step = _without_drift(frames)
    reach = reach or max(_LEAST_REACH, _REACH_IN_STEPS * step)
    earlier = _assigned(frames, reach, longest_gap)
    return earlier, _split(frames, earlier, reach, finds_divisions)


def _without_drift(frames: Sequence[Spots]) -> tuple[list[Spots], float]:
    """The frames as if the stage had stood still, and the objects' usual step."""
    offset, steady, steps = np.zeros(frames[0].centres.shape[1]), [frames[0]], [np.zeros(0)]
    for before, after in pairwise(frames):
        if len(before) and len(after):
            shift = _drift(before.centres, after.centres)
            steps.append(np.linalg.norm(_moves(before.centres + shift, after.centres), axis=1))
            offset = offset + shift
        steady.append(replace(after, centres=after.centres - offset))
    lengths = np.concatenate(steps)
    return steady, float(np.median(lengths)) if len(lengths) else 0.0


def _drift(before: NDArray, after: NDArray) -> NDArray:
    """The move that most objects have in common."""
    shift = np.zeros(before.shape[1])
    if min(len(before), len(after)) < _FEWEST_FOR_DRIFT:
        return shift
    some = before[:: len(before) // _MOST_FOR_DRIFT + 1]
    near = KDTree(after).query(some, min(_NEIGHBOURS, len(after)))[1]
    moves = (after[near] - some[:, None]).reshape(-1, len(shift))
    votes = KDTree(moves).query_ball_point(np.vstack([shift, moves]), _AGREEING, return_length=True)
    if votes.max() > max(len(some) / 2, 2 * votes[0]):  # the stage has jumped
        shift = moves[votes.argmax() - 1]
    return shift + np.median(_moves(before + shift, after), 0)


def _moves(before: NDArray, after: NDArray) -> NDArray:
    """Between points that are each other's nearest."""
    forth, back = KDTree(after).query(before)[1], KDTree(before).query(after)[1]
    return (after[forth] - before)[back[forth] == np.arange(len(before))]


def _assigned(frames: Sequence[Spots], reach: float, longest_gap: int) -> Links:
    """The linear assignments of Jaqaman et al. 2008: frame to frame, then across gaps."""
    from laptrack import LapTrack

    # A change of width by some share costs as much as a move by that share of a diameter.
    points = [np.c_[at.centres, np.log(at.sizes) / at.centres.shape[1]] for at in frames]
    ends = ("track_start_cost", "track_end_cost", "segment_start_cost", "segment_end_cost")
    tracker = LapTrack(
        cutoff=reach**2,
        gap_closing_cutoff=reach**2 if longest_gap else False,
        gap_closing_max_frame_count=longest_gap + 1,
        **dict.fromkeys(ends, reach**2 / 2),
    )
    edges = (sorted((int(a), int(b)) for a, b in edge) for edge in tracker.predict(points).edges)
    return {after: before for before, after in edges}


def _split(frames: Sequence[Spots], earlier: Links, reach: float, finds_divisions: bool) -> Links:
    """Where one object becomes two, it has divided, unless two had been found as one.

    Gives the daughters' mothers, and mends `earlier`.
    """
    later, mothers = {before: after for after, before in earlier.items()}, {}
    hidden: dict[Node, list[Node]] = {}  # the ends of tracks that have run into an object
    for time, (before, after) in enumerate(pairwise(frames)):
        kept = {row: later[time, row] for row in range(len(before)) if (time, row) in later}
        going_on = {row: node[1] for row, node in kept.items() if node[0] == time + 1}
        new = [row for row in range(len(after)) if (time + 1, row) not in earlier]
        lost = [row for row in range(len(before)) if row not in kept]
        for whole, (one, other) in _pairs(before, after, going_on, new, lost, reach).items():
            if ends := hidden.get((time, whole)):
                earlier[time + 1, one], earlier[time + 1, other] = (time, whole), ends.pop()
                going_on[whole] = one
            elif finds_divisions and (time + 2 == len(frames) or (time + 1, other) in later):
                earlier.pop((time + 1, one), None)
                mothers[time + 1, one] = mothers[time + 1, other] = (time, whole)
        for row, goal in going_on.items():
            if ends := hidden.pop((time, row), None):
                hidden[time + 1, goal] = ends
        # Backwards in time, a merger looks like a division.
        came_from = {goal: row for row, goal in going_on.items()}
        for whole, (one, other) in _pairs(after, before, came_from, lost, [], reach).items():
            if after.sizes[whole] > _MERGED_RATIO * before.sizes[one]:
                hidden.setdefault((time + 1, whole), []).append((time, other))
    return mothers


def _pairs(
    wholes: Spots,
    parts: Spots,
    linked: dict[int, int],
    loose: list[int],
    unlinked: list[int],
    reach: float,
) -> dict[int, tuple[int, int]]:
    """For some of the wholes, two parts of like size that lie on either side of it.

    The second part is `loose`. The first is `linked` to the whole, or loose if that is `unlinked`.
    """
    if not (loose and len(wholes)):
        return {}
    near: dict[int, list[int]] = {}
    around = KDTree(wholes.centres).query_ball_point(parts.centres[loose], reach + 0.5)
    for part, own in zip(loose, around, strict=True):
        for whole in own:
            near.setdefault(whole, []).append(part)
    choices = []
    for whole, others in near.items():
        ones = [linked[whole]] if whole in linked else others if whole in unlinked else []
        for one, other in ((a, b) for a in ones for b in others if a != b):
            centres, sizes = parts.centres[[one, other]], parts.sizes[[one, other]]
            miss = np.linalg.norm(centres.mean(0) - wholes.centres[whole])
            # What comes in over the border lies beside an object that has not moved.
            share = 0.2 if parts.on_border[other] else 0.4
            is_between = miss < share * np.linalg.norm(centres[0] - centres[1]) + reach / 10
            if is_between and sizes.max() < _SISTER_RATIO * sizes.min():
                choices.append((miss, whole, one, other))
    pairs, taken = {}, set[int]()
    for _, whole, one, other in sorted(choices):
        if whole not in pairs and not taken & {one, other}:
            pairs[whole] = one, other
            taken |= {one, other}
    return pairs
