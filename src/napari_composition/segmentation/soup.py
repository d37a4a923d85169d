"""The soup of segments: many overlapping guesses at objects, from several hierarchies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from .cues import NamedCues
from .hierarchy import MergeRule, leaf_starts, merge_tree, subtree_sums
from .superpixels import Superpixels

_SMALLEST, _LARGEST = 0.008, 0.85  # shares of the image
_CLEAR_CONTOUR = 3.3  # times the usual edge; with more, a nucleus would outscore its cell
_INSIDE = 0.75  # a region counts for the segments that hold this much of it
_NEGLIGIBLE = 7.0  # segments that score this much under the best one cannot change the map


@dataclass(frozen=True)
class Segments:
    """Each hierarchy lines up the superpixels so that its segments are runs of the line."""

    line: NDArray[np.uint16]  # superpixel numbers, one hierarchy after another
    runs: NDArray[np.int32]  # (segments, 2): start and end in the line; inner ones come first
    parents: NDArray[np.int32]  # the next segment around each one, or -1
    areas: NDArray[np.float32]
    cues: NamedCues  # for how much each looks like an object
    superpixel_count: int

    @classmethod
    def of(cls, superpixels: Superpixels, rules: Sequence[MergeRule]) -> "Segments":
        measures, count, first = _leaf_measures(superpixels), len(superpixels), 0
        parts = []
        for number, rule in enumerate(rules):
            line, runs, parents, sums, growth = _hierarchy(superpixels, rule, measures)
            parents = np.where(parents < 0, -1, parents + first).astype(np.int32)
            parts.append((line, runs + number * count, parents, sums, growth))
            first += len(runs)
        line, runs, parents, sums, growth = map(np.concatenate, zip(*parts, strict=True))
        cues = _objectness_cues(superpixels, sums, growth)
        return cls(line, runs, parents, cues["area"], cues, count)

    @property
    def hierarchies(self) -> NDArray[np.int32]:
        """The number of the hierarchy that each segment is from."""
        return self.runs[:, 0] // self.superpixel_count

    def members(self, segment: int) -> NDArray[np.uint16]:
        return self.line[slice(*self.runs[segment])]

    def labels(self, chosen: NDArray) -> NDArray[np.uint16]:
        """For each superpixel, the place (from 1) in `chosen` of the smallest segment over it."""
        labels = np.zeros(self.superpixel_count, np.uint16)
        for rank in np.argsort(-self.areas[chosen]):
            labels[self.members(chosen[rank])] = rank + 1
        return labels

    def sums(self, values: NDArray) -> NDArray[np.float32]:
        """Each segment's sum of a value that is given for each superpixel."""
        running = np.concatenate([[0], values.take(self.line).cumsum(dtype=float)])
        return (running.take(self.runs[:, 1]) - running.take(self.runs[:, 0])).astype(np.float32)

    def means(self, values: NDArray, areas: NDArray) -> NDArray[np.float32]:
        """Each segment's mean of such a value, given the superpixels' areas."""
        return self.sums(values * areas) / self.areas

    def held_sums(
        self, regions: NDArray[np.int32], values: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Each segment's sum of `values` over the regions that it mostly holds (for eq. 5).

        Both are (fields, superpixels). Regions are numbered from 0 within each field.
        """
        totals = np.zeros(len(self.runs), np.float32)
        innermost = np.full(len(self.line), -1, np.int32)
        _sum_held(self.line, self.runs, self.parents, regions, values, innermost, totals)
        return totals

    def likelihood(self, scores: NDArray, best: int) -> NDArray[np.float32]:
        """Eq. 6: the mean score of the `best` segments over each superpixel, scaled to 0..1."""
        totals = np.zeros(self.superpixel_count, np.float32)
        scores = scores.astype(np.float32, copy=False)
        worthy = np.flatnonzero(scores > scores.max(initial=0) * np.exp(-_NEGLIGIBLE))
        ranking = worthy[np.argsort(-scores[worthy])]
        _add_best(self.line, self.runs, scores, ranking, best, totals)
        return totals / max(totals.max(), 1e-30)


def _leaf_measures(superpixels: Superpixels) -> NDArray[np.float32]:
    y, x = (2 * superpixels.centres[:, 1:] - 1).T
    moments = np.stack([np.ones_like(x), y, x, y * y + x * x], 1) * superpixels.areas[:, None]
    ends = superpixels.pairs.ravel()
    outline = [
        np.bincount(ends, part.repeat(2), len(superpixels)) for part in superpixels.borders.T
    ]
    sides = superpixels.frame[:, 2:].sum(1)
    return np.column_stack(
        [*outline, np.ones_like(x), moments, sides, superpixels.frame.sum(1)]
    ).astype(np.float32)


def _hierarchy(superpixels: Superpixels, rule: MergeRule, measures: NDArray) -> tuple[NDArray, ...]:
    """The line; and each segment's run, parent, summed measures and its parent's area ratio."""
    count = len(superpixels)
    parents, removed = merge_tree(superpixels, rule)
    changes = np.zeros((len(parents), measures.shape[1]), np.float32)
    changes[:count], changes[count:, :2] = measures, -2 * removed[count:]
    sums = subtree_sums(parents, changes)
    leaves, areas = sums[:, 2].astype(np.int32), sums[:, 3]
    starts = leaf_starts(parents, leaves)
    kept = np.flatnonzero((areas > _SMALLEST) & (areas < _LARGEST))
    numbers = np.full(len(parents), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    line = np.empty(count, np.uint16)
    line[starts[:count]] = np.arange(count)
    runs = np.stack([starts[kept], starts[kept] + leaves[kept]], 1)
    return line, runs, numbers[parents[kept]], sums[kept], areas[parents[kept]] / areas[kept]


def _objectness_cues(superpixels: Superpixels, sums: NDArray, growth: NDArray) -> NamedCues:
    length, strength, _, area, y, x, inertia, sides, frame = sums.T
    contour = strength / length / (superpixels.mean_edge_strength() + 1e-6)
    return {
        "area": area.copy(),
        "contour": np.log(np.clip(contour, 0.01, _CLEAR_CONTOUR)),
        "side_contact": sides.copy(),
        "frame_contact": np.sqrt(frame / np.sqrt(area)),
        # Spread against area, which keeps limbs and wings attached.
        "elongation": np.log(((inertia - (y * y + x * x) / area) / area + 1e-3) / area),
        "stability": np.log(growth),
    }


@kernel
def _add_best(
    line: NDArray, runs: NDArray, scores: NDArray, ranking: NDArray, best: int, totals: NDArray
) -> None:
    counts = np.zeros(len(totals), np.int32)
    for segment in ranking:
        for superpixel in line[runs[segment, 0] : runs[segment, 1]]:
            totals[superpixel] += scores[segment] * (counts[superpixel] < best)
            counts[superpixel] += 1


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
    for field in range(len(regions)):
        limit = regions[field].max() + 1
        ends, worth = np.zeros(limit + 1, np.int32), np.zeros(limit, np.float32)
        for superpixel in range(count):
            ends[regions[field, superpixel]] += 1
            worth[regions[field, superpixel]] += values[field, superpixel]
        for region in range(limit):
            ends[region + 1] += ends[region]
        for offset in range(0, len(line), count):
            # Sort the line's places by region. Within a region they stay in order.
            begins = ends.copy()
            for place in range(offset + count - 1, offset - 1, -1):
                region = regions[field, line[place]]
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
