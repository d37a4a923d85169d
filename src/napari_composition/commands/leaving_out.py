"""The images that a command goes on without."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from ..common.errors import BadImages
from ..formats.names import file_stems
from ..images.item import Collection

Value = TypeVar("Value")


def with_final_stems(images: Collection) -> Collection:
    """So that the names of files do not depend on which images turn out bad."""
    return tuple(replace(i, stem=stem) for i, stem in zip(images, file_stems(images), strict=True))


class LeftOut:
    def __init__(self) -> None:
        self.faults: dict[Any, str] = {}  # as in `BadImages`

    def add(self, faults: Mapping[Any, str]) -> None:
        self.faults |= faults
        for message in faults.values():
            tqdm.write(f"left out: {message}", sys.stderr)

    def going_on(self, compute: Callable[[Collection], Value], images: Collection) -> Value:
        """Starts again without the images that turn out bad, until the rest are done."""
        while True:
            try:
                return compute(images)
            except BadImages as error:
                rest = tuple(item for item in with_final_stems(images) if item not in error.faults)
                if not 0 < len(rest) < len(images):
                    raise
                self.add({item: error.faults[item] for item in images if item in error.faults})
                images = rest

    def rows(self) -> tuple[tuple[str, str], ...] | None:
        """The name of each, and why it was left out."""
        rows = sorted((at.name, _without_folder(at, text)) for at, text in self.faults.items())
        return tuple(rows) or None


def _without_folder(source: Any, message: str) -> str:
    """A saved run may be shared. Libraries quote paths in their messages, or resolve them."""
    if path := source if isinstance(source, Path) else source.origin.path:
        folders = {f"{at}{os.sep}" for at in (path.parent, path.resolve().parent)}
        folders |= {repr(folder)[1:-1] for folder in folders}
        for folder in sorted(folders, key=len, reverse=True):
            message = message.replace(folder, "")
    return message
