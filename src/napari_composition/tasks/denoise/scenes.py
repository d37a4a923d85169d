"""Which planes show the same scene with the same noise, and so are denoised together."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from ...images.item import Collection, Item
from ...images.pixels import resize, shape_with_area
from ...optics.denoise import noise_level
from ...optics.intensities import Intensities

_MOST_PLANES, _MOST_VALUES = 16, 3e8  # in one scene
_GLANCE_PIXELS = 96**2
# Widths of detail, and the correlation that joins. Unrelated pictures reach about 0.2 and 0.6.
_ALIKE = {1: 0.35, 3: 0.7}
_NOISE_RATIO = 1.4

Block = dict[int, tuple[int, ...]]  # the place of each of some images along their stack's axes


@dataclass(frozen=True)
class Scene:
    images: tuple[int, ...]  # indices into the collection
    others: tuple[tuple[int, ...], ...] = ((),)  # for each, its nearest, as indices into those


def blocks_in(images: Collection, *, are_frames: bool) -> list[Block]:
    """Parts of stacks and videos that are small enough to hold. Other images are alone."""
    blocks: dict[tuple, Block] = {}
    for number, (run, places) in enumerate(_runs(images, are_frames)):
        first, lengths = images[run[0]], places.max(0) + 1
        most = min(_MOST_PLANES, _MOST_VALUES / (math.prod(first.shape) * len(first.channels)))
        side = max(2, int(most ** (1 / max(int((lengths > 1).sum()), 1))))
        parts = places * -(-lengths // side) // lengths
        for index, place, part in zip(run, places.tolist(), parts.tolist(), strict=True):
            blocks.setdefault((number, *part), {})[index] = tuple(place)
    return list(blocks.values())


def _runs(images: Collection, are_frames: bool) -> Iterator[tuple[list[int], NDArray]]:
    def follows(last: Item, item: Item) -> bool:
        a, b = last.origin, item.origin
        if (last.shape, last.channels) != (item.shape, item.channels):
            return False
        if a.count == b.count == 1:
            return are_frames
        is_same = (a.path, a.name, a.shape, a.index - a.plane) == (
            b.path, b.name, b.shape, b.index - b.plane
        )  # fmt: skip
        return is_same and a.plane < b.plane

    starts = [at for at in range(1, len(images)) if not follows(images[at - 1], images[at])]
    for run in np.split(np.arange(len(images)), starts):
        origin, places = images[run[0]].origin, np.arange(len(run))[:, None]
        if origin.count > 1:
            planes = [images[index].origin.plane for index in run]
            places = np.column_stack(np.unravel_index(planes, origin.lead))
        yield run.tolist(), places


def scenes_in(items: Sequence[Item], block: Block, reach: int) -> list[Scene]:
    """Planes are joined where they lie side by side in the block and look alike."""
    indices, places = np.array([*block]), np.array([*block.values()])
    distances = np.abs(places[:, None] - places).sum(2)
    glances, linked = [_glance(item) for item in items], np.zeros(distances.shape, bool)
    for a, b in combinations(range(len(items)), 2):
        linked[a, b] = distances[a, b] == 1 and _are_alike(*glances[a], *glances[b])
    count, labels = connected_components(linked, directed=False)
    scenes = []
    for own in (np.flatnonzero(labels == label) for label in range(count)):
        nearest = np.argsort(distances[np.ix_(own, own)], kind="stable")[:, 1 : 2 * reach + 1]
        scenes.append(Scene(tuple(indices[own].tolist()), tuple(map(tuple, nearest.tolist()))))
    return scenes


def _glance(item: Item) -> tuple[NDArray, float]:
    """A small copy, which noise and movements change little, and the noise's level."""
    picture = Intensities.read(item)
    low, span = picture.contrast()
    grey = picture.scaled(picture.channels, low, span) @ np.full(len(low), 1 / len(low), "f4")
    small = resize(grey, shape_with_area(grey.shape, min(grey.size, _GLANCE_PIXELS)))
    return small, noise_level(grey) * float(span.mean())


def _are_alike(first: NDArray, first_noise: float, second: NDArray, second_noise: float) -> bool:
    if not max(first_noise, second_noise) < _NOISE_RATIO * min(first_noise, second_noise):
        return False
    down, across = (side // 10 for side in first.shape)
    for width, least in _ALIKE.items():
        one, other = (
            cv2.GaussianBlur(at, (0, 0), width) - cv2.GaussianBlur(at, (0, 0), 4 * width)
            for at in (first, second)
        )
        middle = one[down : len(one) - down, across : one.shape[1] - across]
        if cv2.matchTemplate(other, middle, cv2.TM_CCOEFF_NORMED).max() > least:
            return True
    return False
