"""Label images that the user gives as files, such as hints."""

from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..images.item import Collection
from .files import TIFF_SUFFIXES, is_zarr, list_images, open_stacks, read_labels, read_pixels
from .names import file_stems
from .zarr_labels import StoredLabels


def read_label_files(path: Path, images: Collection, unused: set[str]) -> Any:
    """One stack, or from a folder, each image's labels or None. `unused` names may be there too."""
    if path.is_file() or is_zarr(path):
        return open_labels(path, images)
    labels: dict[str, Any] = dict.fromkeys(file_stems(images))
    for file in list_images(path):
        if file.stem in labels:
            own = open_labels(file, images)
            labels[file.stem] = own if isinstance(own, StoredLabels) else own.squeeze()
        elif file.stem not in unused:
            raise InputError(f"The labels in {file} belong to no image: none is named {file.stem}.")
    return list(labels.values())


def open_labels(path: Path, images: Collection) -> Any:
    """Those of an image that goes through tiles are read on demand."""
    tiled = {item.shape for item in images if item.is_tiled}
    if tiled and (is_zarr(path) or path.suffix.lower() in TIFF_SUFFIXES):
        stack = open_stacks(path, volumes=True)[0]
        if stack.count == len(stack.channels) == 1 and stack.levels[0] in tiled:
            return StoredLabels(stack)
    return read_pixels(path) if is_zarr(path) else read_labels(path)
