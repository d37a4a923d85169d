"""Results for the planes of a stack, saved as a stack that lies over it in napari and Fiji."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..formats.files import read_metadata
from ..formats.metadata import NO_METADATA
from ..formats.names import file_stems
from ..formats.tiff_writing import write_tiff
from ..images.item import Collection, Item
from ..images.series import stacks_in

_OTHER_AXES = "RMAPHELVJFUW"  # for those that count images, once T and Z are taken


def write_stacks(
    folder: Path,
    images: Collection,
    draw: Callable[[int], NDArray],
    *,
    is_labels: bool = False,
    is_restored: bool = False,
) -> list[Path]:
    """Write a TIFF for each stack that the images came from, and return the paths.

    `draw(index)` gives the plane for `images[index]`. Single images and videos are passed over.
    Only restored pictures take over the colour profile and EXIF: a mask must not tell a place.
    """
    stacks = stacks_in(images)
    firsts = [images[next(iter(planes.values()))] for planes in stacks]
    stems = file_stems(
        tuple(
            replace(i, name=i.origin.name, stem=i.origin.stem.removesuffix(".ome")) for i in firsts
        )
    )
    paths = [folder / f"{stem}.tif" for stem in stems]
    for path, planes, like in zip(paths, stacks, firsts, strict=True):
        folder.mkdir(parents=True, exist_ok=True)
        _write(path, planes, like, draw, is_labels, is_restored)
    return paths


def _write(
    path: Path,
    planes: dict[int, int],
    like: Item,
    draw: Callable[[int], NDArray],
    is_labels: bool,
    is_restored: bool,
) -> None:
    origin, start = like.origin, min(planes)
    first = draw(planes[start])
    long = [pair for pair in zip(origin.axes, origin.shape, strict=True) if pair[1] > 1]
    counting = [pair for pair in long if pair[0] in origin.lead_axes]
    spare = [letter for letter in "TZ" if letter not in dict(long)]
    unnamed = sum(letter == "N" for letter, _ in counting)
    names = iter([*_OTHER_AXES, *spare][-unnamed:])
    lead = {next(names) if letter == "N" else letter: size for letter, size in counting}
    lead |= {"Z": len(first)} if like.is_volume else {}
    # napari lines layers up by their last axes, so one for channels before the rows must stay.
    before_rows = long[[letter for letter, _ in long].index("Y") - 1]
    copies = before_rows[1] if before_rows[0] == "C" and first.ndim == len(like.shape) else 1

    def drawn() -> Iterator[NDArray]:
        for plane in range(origin.count):
            if plane == start:
                pixels = first
            else:
                pixels = draw(planes[plane]) if plane in planes else np.zeros_like(first)
            for each in pixels if like.is_volume else [pixels]:
                yield np.dstack([each] * copies) if copies > 1 else each

    metadata = read_metadata(like, first) if is_restored else NO_METADATA
    try:
        write_tiff(path, drawn(), lead, like, is_labels=is_labels, metadata=metadata)
    except OverflowError:
        write_tiff(path, drawn(), lead, like)
