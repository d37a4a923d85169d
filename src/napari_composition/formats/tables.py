"""Tables for spreadsheets."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.item import Collection

Columns = Mapping[str, Sequence[Any] | NDArray]


def naming(images: Collection) -> dict[str, NDArray]:
    """The columns that say which image a row is for: its name, and perhaps its well and field."""
    rows = [{"image": item.name, **dict(item.about)} for item in images]
    titles = dict.fromkeys(title for row in rows for title in row)
    return {title: np.array([row.get(title, "") for row in rows], object) for title in titles}


def joined(tables: Sequence[Columns]) -> dict[str, NDArray]:
    """The rows of all tables. Those that lack a column have NaN in it, which is saved as blank."""
    names = dict.fromkeys(name for table in tables for name in table)
    blanks = [np.full(len(next(iter(table.values()))), np.nan) for table in tables]
    return {
        name: np.concatenate(
            [one.get(name, blank) for one, blank in zip(tables, blanks, strict=True)]
        )
        for name in names
    }


def write_table(path: Path, columns: Columns) -> None:
    """A CSV file. The byte order mark makes Excel read accents properly."""
    with path.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a file name must never become a formula
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return "" if value != value else f"{value:.10g}"
