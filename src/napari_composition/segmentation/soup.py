"""The soup of segments: many overlapping guesses at objects, from several hierarchies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from ..tasks.cosegment.weights import Objectness
from .hierarchy import leaf_starts, merge_tree, subtree_sums
from .superpixels import Patches

_SMALLEST, _LARGEST = 0.008, 0.85  # shares of the image
_CLEAR_CONTOUR = 3.3  # times the usual edge; any more would let a nucleus outshine its cell
_INSIDE = 0.75  # a region counts for the segments that hold this much of it
_NEGLIGIBLE = 7.0  # segments that score this much under the best one cannot change the map


@dataclass(frozen=True)
class Recipe:
    """One way to merge patches: see `merge_tree`."""

    looks: NDArray
    edge_weight: float
    size_power: float


@dataclass(frozen=True)
class Segments:
    """Each hierarchy lines up the patches so that its segments are runs of the line."""

    line: NDArray[np.uint16]  # patch numbers, one hierarchy after another
    runs: NDArray[np.int32]  # (segments, 2): start and end in the line; inner ones come first
    parents: NDArray[np.int32]  # the next segment around each one, or -1
    areas: NDArray[np.float32]
    objectness: NDArray[np.float32]  # log odds, up to a constant
    patch_count: int

    @classmethod
    def of(cls, patches: Patches, recipes: Sequence[Recipe], weights: Objectness) -> "Segments":
        measures, count, first = _leaf_measures(patches), len(patches), 0
        parts = []
        for number, recipe in enumerate(recipes):
            line, runs, parents, areas, objectness = _hierarchy(patches, recipe, measures, weights)
            parents = np.where(parents < 0, -1, parents + first).astype(np.int32)
            parts.append((line, runs + number * count, parents, areas, objectness))
            first += len(runs)
        line, runs, parents, areas, objectness = map(np.concatenate, zip(*parts, strict=True))
        return cls(line, runs, parents, areas, objectness, count)

    def members(self, segment: int) -> NDArray[np.uint16]:
        return self.line[slice(*self.runs[segment])]

    def sums(self, values: NDArray) -> NDArray[np.float32]:
        """Each segment's sum of a value that is given for each patch."""
        sums = np.empty(len(self.runs), np.float32)
        _sum_runs(
            values.astype(np.float32, copy=False),
            self.line,
            self.runs,
            np.empty(len(self.line) + 1),
            sums,
        )
        return sums

    def held_sums(
        self, regions: NDArray[np.int32], values: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Each segment's sum of `values` over the regions that it mostly holds (for eq. 5).

        Both are (visits, patches). Regions are numbered from 0 within each visit.
        """
        totals = np.zeros(len(self.runs), np.float32)
        innermost = np.full(len(self.line), -1, np.int32)
        _sum_held(self.line, self.runs, self.parents, regions, values, innermost, totals)
        return totals

    def likelihood(self, scores: NDArray, best: int) -> NDArray[np.float32]:
        """Eq. 6: for each patch, the mean score of the `best` segments over it, scaled to 0..1."""
        totals, counts = (
            np.zeros(self.patch_count, np.float32),
            np.zeros(self.patch_count, np.int32),
        )
        scores = scores.astype(np.float32, copy=False)
        worthy = np.flatnonzero(scores > scores.max(initial=0) * np.exp(-_NEGLIGIBLE))
        _add_best(
            self.line, self.runs, scores, worthy[np.argsort(-scores[worthy])], best, totals, counts
        )
        return totals / max(totals.max(), 1e-30)


def _leaf_measures(patches: Patches) -> NDArray[np.float32]:
    y, x = (2 * patches.centres[:, 1:] - 1).T
    moments = np.stack([np.ones_like(x), y, x, y * y + x * x], 1) * patches.areas[:, None]
    ends = patches.pairs.ravel()
    outline = [np.bincount(ends, part.repeat(2), len(patches)) for part in patches.borders.T]
    sides = patches.frame[:, 2:].sum(1)
    return np.column_stack(
        [*outline, np.ones_like(x), moments, sides, patches.frame.sum(1)]
    ).astype(np.float32)


def _hierarchy(
    patches: Patches, recipe: Recipe, measures: NDArray, weights: Objectness
) -> tuple[NDArray, ...]:
    count = len(patches)
    parents, removed = merge_tree(
        patches.pairs, patches.borders, patches.areas * patches.labels.size, recipe.looks,
        edge_weight=recipe.edge_weight, size_power=recipe.size_power,
    )  # fmt: skip
    changes = np.zeros((len(parents), measures.shape[1]), np.float32)
    changes[:count], changes[count:, :2] = measures, -2 * removed[count:]
    sums = subtree_sums(parents, changes)
    starts = leaf_starts(parents, sums[:, 2])
    kept = np.flatnonzero((sums[:, 3] > _SMALLEST) & (sums[:, 3] < _LARGEST))
    length, strength, leaves, area, y, x, inertia, sides, frame = sums[kept].T
    mean_strength = patches.borders[:, 1].sum() / patches.borders[:, 0].sum() + 1e-6
    objectness = (
        weights.area * area
        + weights.contour * np.log(np.clip(strength / length / mean_strength, 0.01, _CLEAR_CONTOUR))
        + weights.side_contact * sides
        + weights.frame_contact * np.sqrt(frame / np.sqrt(area))
        + weights.reach * np.log(((inertia - (y * y + x * x) / area) / area + 1e-3) / area)
        + weights.stability * np.log(sums[parents[kept], 3] / area)
    )
    numbers = np.full(len(parents), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    line = np.empty(count, np.uint16)
    line[starts[:count]] = np.arange(count)
    runs = np.stack([starts[kept], starts[kept] + leaves.astype(np.int32)], 1)
    return line, runs, numbers[parents[kept]], area, objectness


@kernel
def _sum_runs(
    values: NDArray, line: NDArray, runs: NDArray, running: NDArray, sums: NDArray
) -> None:
    running[0] = 0
    for place in range(len(line)):
        running[place + 1] = running[place] + values[line[place]]
    for segment in range(len(runs)):
        sums[segment] = running[runs[segment, 1]] - running[runs[segment, 0]]


@kernel
def _add_best(
    line: NDArray,
    runs: NDArray,
    scores: NDArray,
    ranking: NDArray,
    best: int,
    totals: NDArray,
    counts: NDArray,
) -> None:
    for segment in ranking:
        for patch in line[runs[segment, 0] : runs[segment, 1]]:
            totals[patch] += scores[segment] * (counts[patch] < best)
            counts[patch] += 1


@kernel
def _sum_held(
    line: NDArray,
    runs: NDArray,
    parents: NDArray,
    regions: NDArray,
    values: NDArray,
    innermost: NDArray,
    totals: NDArray,
) -> None:
    count = regions.shape[1]
    for segment in range(len(runs) - 1, -1, -1):
        innermost[runs[segment, 0] : runs[segment, 1]] = segment
    places = np.empty(count, np.int32)
    for visit in range(len(regions)):
        limit = regions[visit].max() + 1
        ends, worth = np.zeros(limit + 1, np.int32), np.zeros(limit, np.float32)
        for patch in range(count):
            ends[regions[visit, patch]] += 1
            worth[regions[visit, patch]] += values[visit, patch]
        for region in range(limit):
            ends[region + 1] += ends[region]
        for offset in range(0, len(line), count):
            # Sort the line's places by region. Within a region they stay in order.
            begins = ends.copy()
            for place in range(offset + count - 1, offset - 1, -1):
                region = regions[visit, line[place]]
                begins[region] -= 1
                places[begins[region]] = place
            for region in range(limit):
                begin, end = begins[region], ends[region]
                if begin == end:
                    continue
                # A run that holds most of the region holds its median, so climb from there.
                low = high = (begin + end) // 2
                segment = innermost[places[low]]
                while segment >= 0:
                    while low > begin and places[low - 1] >= runs[segment, 0]:
                        low -= 1
                    while high < end and places[high] < runs[segment, 1]:
                        high += 1
                    if high - low >= _INSIDE * (end - begin):
                        totals[segment] += worth[region]
                        break
                    segment = parents[segment]
    for segment in range(len(runs)):
        if parents[segment] >= 0:
            totals[parents[segment]] += totals[segment]
