"""The images that a command goes on without."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm


class LeftOut:
    def __init__(self) -> None:
        self.faults: dict[Any, str] = {}  # as in `BadImages`

    def add(self, faults: Mapping[Any, str]) -> None:
        self.faults |= faults
        for message in faults.values():
            tqdm.write(f"left out: {message}", sys.stderr)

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
