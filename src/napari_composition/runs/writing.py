"""Writes the files that a task declares as its outputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..execution.job import Job
from ..execution.memory import at_once
from ..formats.files import TIFF_SUFFIXES, read_metadata, write_image
from ..formats.names import file_stems
from ..formats.tables import Columns, joined
from ..formats.zarr_labels import SUFFIX, write_zarr_labels
from ..images.item import Collection, Item
from ..images.lazy_pictures import LazyPicture
from ..images.masks import as_bytes
from ..pipeline.outputs import ImageFiles, OtherFiles, Output, PictureFile, TableFile

_WRITING_BYTES = 60  # a pixel


def write_outputs(
    result: Any, outputs: Sequence[Output], images: Collection, folder: Path
) -> dict[str, Columns]:
    """Gives the tables instead of writing them, since a batch gathers their rows."""
    per_image = [output for output in outputs if isinstance(output, ImageFiles)]
    stems = file_stems(images)

    def work(index: int) -> dict[str, Columns]:
        rows = {}
        for output in per_image:
            if (picture := output.draw(result, index)) is None:
                continue
            parent = folder / output.parent(result, index) if output.parent else folder
            quality = output.quality(result) if output.quality else None
            item = images[index]
            _write_picture(output, parent / output.name, stems[index], picture, item, quality)
            if output.table:
                rows[output.table.name] = output.table.columns(result, index, picture)
        return rows

    parts = Job().map(work, len(images), at_once=at_once(images, _WRITING_BYTES))
    tables = joined_tables(parts)
    for output in outputs:
        if isinstance(output, TableFile):
            if columns := output.columns(result):
                tables[output.name] = columns
        elif isinstance(output, PictureFile):
            write_image(folder / output.name, output.draw(result))
        elif isinstance(output, OtherFiles):
            output.write(result, folder / output.name)
    return tables


def joined_tables(parts: Sequence[Mapping[str, Columns]]) -> dict[str, Columns]:
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: joined([part[name] for part in parts if name in part]) for name in names}


def _write_picture(
    output: ImageFiles, folder: Path, stem: str, pixels: NDArray, item: Item, quality: int | None
) -> None:
    if isinstance(pixels, LazyPicture):
        write_zarr_labels(folder / (stem + SUFFIX), pixels, item, Job().map)
    elif output.is_photograph:
        was_tiff = item.path is not None and item.path.suffix.lower() in TIFF_SUFFIXES
        fits_png = pixels.dtype in (np.uint8, np.uint16) and (item.is_rgb or pixels.ndim == 2)
        suffix = output.suffix if quality else ".png" if fits_png and not was_tiff else ".tif"
        metadata = read_metadata(item, pixels)
        write_image(folder / (stem + suffix), pixels, item, metadata=metadata, quality=quality)
    else:
        pixels = as_bytes(pixels) if pixels.dtype == bool else pixels
        like = item if output.lies_over_image else None
        write_image(folder / (stem + output.suffix), pixels, like, is_labels=output.is_labels)
