"""Cut a mask at its necks, into a hierarchy of pieces.

All arrays are flat, and masks are empty along their border, so no step leaves the grid.
"""

import numpy as np

from ....common.threads import inlined, kernel

# A saddle this high, as a share of the lower peak beside it, is no neck.
NO_NECK = 0.93


@kernel
def depth(mask: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each pixel's exact distance from the nearest pixel outside the mask."""
    squares, run = np.zeros(len(mask), np.float32), 0
    inside = np.flatnonzero(mask)
    for pixel in inside:
        run = run + 1 if mask[pixel - 1] else 1
        squares[pixel] = run * run
    for pixel in inside[::-1]:
        run = run + 1 if mask[pixel + 1] else 1
        squares[pixel] = min(squares[pixel], run * run)
    lowered = np.empty(len(inside), np.float32)
    for step in steps[:-1]:
        for at, pixel in enumerate(inside):
            best, reach = squares[pixel], 1
            while reach * reach < best:
                nearer = min(squares[pixel - reach * step], squares[pixel + reach * step])
                best = min(best, nearer + np.float32(reach * reach))
                reach += 1
            lowered[at] = best
        for at, pixel in enumerate(inside):
            squares[pixel] = lowered[at]
    for pixel in inside:
        squares[pixel] = np.sqrt(squares[pixel])
    return squares


@inlined
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def fill_holes(mask: np.ndarray, steps: np.ndarray, largest: float) -> np.ndarray:
    """Fill the holes of up to `largest` pixels. It joins runs, which are far fewer than pixels."""
    firsts, ends, count = np.empty(len(mask), np.int32), np.empty(len(mask), np.int32), 1
    firsts[0] = 0
    for pixel in range(1, len(mask)):
        if mask[pixel] != mask[pixel - 1]:
            if mask[pixel]:
                ends[count - 1] = pixel
            else:
                firsts[count] = pixel
                count += 1
    ends[count - 1] = len(mask)
    parents = np.arange(count)
    for step in steps[:-1]:
        below = 0
        for run in range(count):
            while below < count and ends[below] <= firsts[run] + step:
                below += 1
            other = below
            while other < count and firsts[other] < ends[run] + step:
                parents[_root(parents, other)] = _root(parents, run)
                other += 1
    areas, filled = np.zeros(count, np.int64), mask.copy()
    for run in range(count):
        areas[_root(parents, run)] += ends[run] - firsts[run]
    for run in range(count):
        if areas[_root(parents, run)] <= largest and _root(parents, run) != _root(parents, 0):
            filled[firsts[run] : ends[run]] = True
    return filled


@kernel
def basins(
    inside: np.ndarray, height: np.ndarray, around: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Label the pixels `inside` by the peak that they climb to, and give the peaks' heights.

    The height is positive inside and zero elsewhere. Labels start at 1.
    """
    uphill, labels = np.empty(len(height), np.int32), np.zeros(len(height), np.int32)
    peaks, count = np.zeros(len(inside) + 1, np.float32), 0
    for pixel in inside:
        best, top = pixel, height[pixel]
        for step in around:
            there = height[np.uint64(pixel + step)]
            best = pixel + step if there > top else best
            top = there if there > top else top
        uphill[pixel] = best
        if best == pixel:
            count += 1
            labels[pixel], peaks[count] = count, top
    for pixel in inside:
        end = pixel
        while not labels[end]:
            end = uphill[end]
        while not labels[pixel]:
            labels[pixel] = labels[end]
            pixel = uphill[pixel]
    return labels, peaks[: count + 1].copy()


@kernel
def passes(
    inside: np.ndarray, height: np.ndarray, labels: np.ndarray, steps: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of basins that touch, and the height of the saddle between each pair."""
    pairs = np.empty(
        (len(inside) * len(steps), 3), np.int32
    )  # two basins, and the first's last pair
    saddles, latest, found = np.empty(len(pairs), np.float32), np.full(count, -1), 0
    for pixel in inside:
        for step in steps:
            one, other = labels[pixel], labels[pixel + step]
            if other and other != one:
                one, other = min(one, other), max(one, other)
                pair = latest[one]
                while pair >= 0 and pairs[pair, 1] != other:
                    pair = pairs[pair, 2]
                if pair < 0:
                    pair, found = found, found + 1
                    pairs[pair, 0], pairs[pair, 1], pairs[pair, 2] = one, other, latest[one]
                    latest[one], saddles[pair] = pair, 0
                saddles[pair] = max(saddles[pair], min(height[pixel], height[pixel + step]))
    return pairs[:found], saddles[:found]


@kernel
def absorb(
    pairs: np.ndarray, saddles: np.ndarray, peaks: np.ndarray, areas: np.ndarray, least: float
) -> np.ndarray:
    """Give each basin its owner, once those without a neck, or too small, have joined another.

    The pairs come highest saddle first. Owners' peaks and areas are updated in place.
    """
    owners = np.arange(len(peaks))
    for pair in range(len(pairs)):
        one, other = _root(owners, pairs[pair, 0]), _root(owners, pairs[pair, 1])
        shallow = saddles[pair] > NO_NECK * min(peaks[one], peaks[other])
        if one != other and (shallow or min(areas[one], areas[other]) < least):
            owners[other] = one
            peaks[one], areas[one] = max(peaks[one], peaks[other]), areas[one] + areas[other]
    for basin in range(len(owners)):
        owners[basin] = _root(owners, basin)
    return owners


@kernel
def merge(
    pairs: np.ndarray, necks: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join basins in the order given, into a tree whose first nodes are the basins.

    Returns each node's place in a list of pixels that keeps every node together, its area, and
    two necks: the one at which it joins another, and the one at which its halves joined.
    """
    count = len(areas)
    tops, parents = np.arange(2 * count), np.arange(2 * count)
    sizes, cuts = np.zeros(2 * count, np.int64), np.zeros((2 * count, 2), np.float32)
    for basin in range(count):
        sizes[basin], cuts[basin, 1] = areas[basin], 1
    for pair in range(len(pairs)):
        one, other = _root(tops, pairs[pair, 0]), _root(tops, pairs[pair, 1])
        if one != other:
            tops[one] = tops[other] = parents[one] = parents[other] = count
            cuts[one, 0] = cuts[other, 0] = cuts[count, 1] = necks[pair]
            sizes[count] = sizes[one] + sizes[other]
            count += 1
    firsts, free, filled = np.zeros(count, np.int64), np.zeros(count, np.int64), 0
    for node in range(count - 1, -1, -1):
        if parents[node] == node:
            firsts[node], filled = filled, filled + sizes[node]
        else:
            firsts[node] = free[parents[node]]
            free[parents[node]] += sizes[node]
        free[node] = firsts[node]
    return firsts, sizes[:count], cuts[:count]


@kernel
def arrange(
    inside: np.ndarray, labels: np.ndarray, owners: np.ndarray, firsts: np.ndarray
) -> np.ndarray:
    pixels, free = np.empty(len(inside), np.uint32), firsts.copy()
    for pixel in inside:
        owner = owners[labels[pixel]]
        pixels[free[owner]] = pixel
        free[owner] += 1
    return pixels


def pieces(
    height: np.ndarray, steps: np.ndarray, around: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The watershed hierarchy of a relief: a list of pixels, and what `merge` gives."""
    inside = np.flatnonzero(height > 0)
    labels, peaks = basins(inside, height, around)
    pairs, saddles = passes(inside, height, labels, steps, len(peaks))
    order = np.argsort(-saddles, kind="stable")
    pairs, saddles = pairs[order, :2], saddles[order]
    areas = np.bincount(labels[inside], minlength=len(peaks))
    owners = absorb(np.ascontiguousarray(pairs), saddles, peaks, areas, least)
    areas[owners != np.arange(len(owners))] = 0
    pairs = owners[pairs]
    necks = saddles / np.minimum(peaks[pairs[:, 0]], peaks[pairs[:, 1]])
    order = np.argsort(-necks, kind="stable")
    firsts, sizes, cuts = merge(pairs[order], necks[order], areas)
    return arrange(inside, labels, owners, firsts), firsts, sizes, cuts
