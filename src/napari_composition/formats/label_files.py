"""Label images that the user gives as files, such as hints."""

from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..images.item import Collection
from .files import list_images, read_labels
from .names import file_stems


def read_label_files(path: Path, images: Collection, unused: set[str]) -> Any:
    """One stack, or from a folder, each image's labels or None. `unused` names may be there too."""
    if path.is_file():
        return read_labels(path)
    labels: dict[str, Any] = dict.fromkeys(file_stems(images))
    for file in list_images(path):
        if file.stem in labels:
            labels[file.stem] = read_labels(file).squeeze()
        elif file.stem not in unused:
            raise InputError(f"The labels in {file} belong to no image: none is named {file.stem}.")
    return list(labels.values())
