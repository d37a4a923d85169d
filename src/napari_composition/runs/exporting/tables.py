"""The tables of a run, whether it has just been computed or was opened from its folder."""

import csv
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from ...pipeline.corrections import CORRECTIONS
from ...pipeline.outputs import ImageFiles, TableFile
from ..replacing import files_of_run

CLUSTERS, MEASUREMENTS = "clusters.csv", "measurements.csv"


def has_table(result: Any, name: str) -> bool:
    return _output_with(result, name) is not None


def rows_of(result: Any, name: str) -> Iterator[dict[str, Any]]:
    """No rows if the task has no such table, or its file is gone. A file's cells are text."""
    output = _output_with(result, name)
    if folder := getattr(result, "folder", None):
        if (folder / name).is_file():
            with (folder / name).open(newline="", encoding="utf-8-sig", errors="replace") as file:
                yield from csv.DictReader(file)
    elif isinstance(output, TableFile):
        yield from _rows(output.columns(result))
    elif output and output.table:
        for index in range(len(result.images)):
            yield from _rows(output.table.columns(result, index, output.draw(result, index)))


def corrected_since_saving(result: Any) -> set[int]:
    """The images of an opened run whose rows in its files no longer hold."""
    if not getattr(result, "is_changed", False):
        return set()
    run: Any = SimpleNamespace(folder=result.folder, files=files_of_run(result.folder))
    pairs = zip(CORRECTIONS.restore(run, result.values), result.corrections, strict=True)
    return {index for index, (then, now) in enumerate(pairs) if then != now}


def _output_with(result: Any, name: str) -> TableFile | ImageFiles | None:
    for output in result.task.outputs:
        table = output.table if isinstance(output, ImageFiles) else output
        if isinstance(table, TableFile) and table.name == name:
            return output
    return None


def _rows(columns: Any) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
