"""The query, which is one of the images."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...common.errors import InputError
from ...pipeline.inputs import ImageIndex, Input
from ...pipeline.values import Values


@dataclass(frozen=True, eq=False)
class Query(Input[int]):
    """Its index. A command puts its file before the other images."""

    def coerce(self, given: Any, known: Values) -> int:
        return ImageIndex(self.name).coerce(given, known) or 0

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("--query", type=Path, metavar="FILE", help=self.help)

    def from_options(self, options: Namespace) -> int:
        return 0

    def image_paths(self, paths: list[Path], options: Namespace) -> list[Path]:
        from ...formats.intake import as_collection

        if not options.query:
            return paths
        if (count := len(query := as_collection(options.query, options.axes))) != 1:
            raise InputError(f"The query must be one image, but {options.query} holds {count}.")
        query[0].read()  # unlike the others, it cannot be left out
        return [options.query, *paths]


QUERY = Query("query", "The image that the others are ranked against. By default, the first.")
