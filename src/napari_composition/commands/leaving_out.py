"""The images that a command goes on without."""

import sys
from collections.abc import Hashable, Mapping
from typing import Any

from tqdm import tqdm


class LeftOut:
    def __init__(self) -> None:
        self.faults: dict[Any, str] = {}  # as in `BadImages`

    def add(self, faults: Mapping[Any, str]) -> None:
        self.faults |= faults
        for message in faults.values():
            tqdm.write(f"left out: {message}", sys.stderr)

    def as_input(self) -> dict[str, Hashable]:
        """Saving turns this into a table."""
        rows = sorted((source.name, message) for source, message in self.faults.items())
        return {"left_out": tuple(rows)} if rows else {}
