"""Pictures of what the engine holds, for the layers and the contact sheet."""

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import find_boundaries

from ...images.item import Item
from ...images.pixels import resize, shape_with_area, to_rgb8
from ...pipeline.views import OBJECT_COLOUR
from .engine.channels import ALL, cleaned
from .engine.consensus import PixelConsensus
from .engine.grid import unframed
from .engine.sizing import Sizing
from .engine.soup import CandidateSoup, Pool

_RING_SIDE = 1200  # pixels along the longer side of the picture of rings
_CHANCES = (0.05, 0.2, 0.5, 0.8)
_TILE_AREA = 280**2


def cleaned_signal(values: NDArray, used: tuple[int, ...]) -> NDArray[np.float32]:
    return cleaned(values).signal(ALL, used or (0,))


def rings(shape: tuple[int, ...], sought: Sizing) -> NDArray[np.uint8]:
    """A lattice of rings of the objects' size, the same on every plane."""
    step = max(max(shape) / _RING_SIDE, 1)
    pitch = 4 * sought.diameter
    rows, columns = (
        np.arange(0, side, step) * spacing % pitch - pitch / 2
        for side, spacing in zip(shape[-2:], sought.spacing[-2:], strict=True)
    )
    inside = np.hypot(rows[:, None], columns) < sought.diameter / 2
    ring = find_boundaries(inside, mode="inner").view(np.uint8) * np.uint8(bool(sought.used))
    return np.broadcast_to(ring, (*shape[:-2], *ring.shape))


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


def outlined_objects(item: Item, values: NDArray, labels: NDArray) -> NDArray[np.uint8]:
    """A small colour picture with a line round each object. Of a volume, its middle plane."""
    if item.is_volume:
        values, labels = values[len(values) // 2], labels[len(labels) // 2]
    shape = shape_with_area(labels.shape, _TILE_AREA)
    rgb = to_rgb8(values[..., 0] if values.shape[2] == 1 else values, is_rgb=item.is_rgb)
    picture = resize(rgb, shape).copy()
    picture[find_boundaries(resize(labels, shape, nearest=True), mode="inner")] = OBJECT_COLOUR
    return picture
