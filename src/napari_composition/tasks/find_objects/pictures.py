"""Pictures of what the engine holds, for the layers and the contact sheet."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import find_boundaries

from ...images.axes import Window
from ...images.item import Item
from ...images.lazy_pictures import Drawn, Places
from ...images.levels import window_of
from ...images.limits import MIN_SIDE
from ...images.pixels import resize, shape_with_area, to_rgb8
from ...pipeline.views import OBJECT_COLOUR
from .engine.channels import ALL, cleaned
from .engine.consensus import PixelConsensus
from .engine.grid import unframed
from .engine.sizing import Sizing
from .engine.soup import CandidateSoup, Pool
from .table import Table

_RING_SIDE = 1200  # pixels along the longer side of the picture of rings
_CHANCES = (0.05, 0.2, 0.5, 0.8)
_TILE_AREA = 280**2
_CLOSE_UP = 20  # diameters


def cleaned_signal(values: NDArray, used: tuple[int, ...]) -> NDArray[np.float32]:
    return cleaned(values).signal(ALL, used or (0,))


def rings(shape: tuple[int, ...], sought: Sizing) -> NDArray[np.uint8]:
    """A lattice of rings of the objects' size, the same on every plane."""
    step = max(max(shape) / _RING_SIDE, 1)
    return _rings_at(sought, [np.arange(0, side, step) for side in shape[-2:]], shape[:-2])


def rings_on_demand(shape: tuple[int, ...], sought: Sizing) -> Drawn:
    def draw(places: Places) -> NDArray[np.uint8]:
        return _rings_at(sought, places[-2:], tuple(map(len, places[:-2])))

    return Drawn(shape, np.dtype(np.uint8), draw)


def _rings_at(sought: Sizing, places: Sequence[NDArray], depth: tuple[int, ...]) -> NDArray:
    pitch, sides = 4 * sought.diameter, zip(places, sought.spacing[-2:], strict=True)
    rows, columns = (at * spacing % pitch - pitch / 2 for at, spacing in sides)
    inside = np.hypot(rows[:, None], columns) < sought.diameter / 2
    ring = find_boundaries(inside, mode="inner").view(np.uint8) * np.uint8(bool(sought.used))
    return np.broadcast_to(ring, (*depth, *ring.shape))


def outlines(own: CandidateSoup) -> NDArray[np.float32]:
    """Candidates overlap, so those of like chance are drawn together, the smaller on top."""
    picture, pool = np.zeros(own.grid.shape, np.float32), own.pool
    ranks = np.digitize(pool.chances, _CHANCES)
    for rank in range(len(_CHANCES) + 1):
        regions = pool.regions.take(np.flatnonzero(ranks == rank))
        labels = regions.take(np.argsort(regions.areas)).paint(picture.shape)
        picture[find_boundaries(labels, mode="inner")] = (rank + 1) / (len(_CHANCES) + 1)
    return unframed(picture)


def best_chances(own: CandidateSoup, pool: Pool) -> NDArray[np.float32]:
    return unframed(pool.regions.best(pool.chances, own.grid.shape))


def votes(voted: PixelConsensus) -> NDArray[np.float32]:
    return unframed((voted.inside.astype(np.float32) + voted.middle) / 2)


def close_up(item: Item, table: Table, diameter: float) -> Window:
    """A window round one of a large image's objects. In all of the image, none would show."""
    shape, starts = np.array(item.shape), [table[at] for at in table if at.startswith("start_")]
    sides = np.ceil(_CLOSE_UP * diameter / abs(item.placement.scale[-1]) * shape / shape[-2:].max())
    sides = np.append(np.ones(len(shape) - 2), sides[-2:].clip(MIN_SIDE, 2048))
    centre = shape / 2
    if count := len(starts[0]):
        stops = [table[at] for at in table if at.startswith("stop_")]
        centre = np.add(starts, stops)[:, count // 2] / 2
    start = (centre - sides // 2).clip(0, np.maximum(shape - sides, 0))
    return window_of(start, np.minimum(start + sides, shape))


def outlined_objects(item: Item, values: NDArray, labels: NDArray) -> NDArray[np.uint8]:
    """A small colour picture with a line round each object. Of a volume, its middle plane."""
    if item.is_volume:
        values, labels = values[len(values) // 2], labels[len(labels) // 2]
    shape = shape_with_area(labels.shape, _TILE_AREA)
    rgb = to_rgb8(values[..., 0] if values.shape[2] == 1 else values, is_rgb=item.is_rgb)
    picture = resize(rgb, shape).copy()
    picture[find_boundaries(resize(labels, shape, nearest=True), mode="inner")] = OBJECT_COLOUR
    return picture
