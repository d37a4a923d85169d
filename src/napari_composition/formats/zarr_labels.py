"""Labels of any size as a multiscale OME-Zarr, which lies over their image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.item import Item
from ..images.lazy_pictures import LazyPicture, Places, level_count, sampled
from ..images.levels import Shape, blocks
from ..images.stack import Stack
from ..images.units import symbol

SUFFIX = ".zarr"
_VERSION = "0.4"  # which more programs read than 0.5
_COMPRESSOR: Any = {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 0}
_CHUNKS = {2: (1024, 1024), 3: (32, 256, 256)}


@dataclass(frozen=True, eq=False)
class StoredLabels(LazyPicture):
    """The labels in a Zarr or a TIFF, which are read as they are needed."""

    stack: Stack

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        return self.stack.levels[0]

    @cached_property
    def dtype(self) -> np.dtype:  # type: ignore[override]
        return self.stack.read(0, (slice(0, 1),) * self.ndim).dtype

    def at(self, places: Places) -> NDArray:
        return sampled(partial(self.stack.read, 0), [self.shape], places)

    def level(self, level: int) -> LazyPicture:
        drawn, stack = super().level(level), self.stack
        is_stored = stack.levels[level : level + 1] == (drawn.shape,)
        return StoredLabels(replace(stack, arrays=stack.arrays[level:])) if is_stored else drawn


def write_zarr_labels(
    path: Path, labels: LazyPicture, like: Item, each: Callable[[Callable[[int], None], int], Any]
) -> None:
    """`each` is a job's `map`."""
    import zarr  # slow to import

    place, ndim = like.placement, labels.ndim
    levels = [labels.level(level) for level in range(level_count(labels.shape))]
    unit = {"unit": place.unit} if symbol(place.unit) else {}
    axes = [{"name": name, "type": "space", **unit} for name in "zyx"[-ndim:]]

    def dataset(level: int) -> dict[str, Any]:
        scale = np.multiply(place.scale, (1.0, 2**level, 2**level)[-ndim:]).tolist()
        steps = [
            {"type": "scale", "scale": scale},
            {"type": "translation", "translation": list(map(float, place.translate))},
        ]
        return {"path": str(level), "coordinateTransformations": steps}

    datasets = list(map(dataset, range(len(levels))))
    image = {"version": _VERSION, "name": like.stem, "axes": axes, "datasets": datasets}
    stated: Any = {"multiscales": [image], "image-label": {"version": _VERSION}}
    group = zarr.create_group(path, zarr_format=2, attributes=stated)
    parts = []
    for number, level in enumerate(levels):
        array = group.create_array(
            str(number), shape=level.shape, chunks=_CHUNKS[ndim], dtype=np.int32, fill_value=0,
            compressors=_COMPRESSOR,
            chunk_key_encoding={"name": "v2", "separator": "/"},
            config={"write_empty_chunks": True},
        )  # fmt: skip
        parts += [(array, level, block) for block in blocks(level.shape, _CHUNKS[ndim])]

    def write(index: int) -> None:
        array, level, block = parts[index]
        if (pixels := level[block]).any():  # far quicker than Zarr's own check
            array[block] = pixels

    each(write, len(parts))
