"""napari's reader for the settings file of a saved run.

It takes no folder: napari would then ask which reader to use for every folder and Zarr.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    from ..runs.replacing import files_of_run

    return _read_run if isinstance(path, str) and files_of_run(Path(path).parent) else None


def _read_run(path: str) -> list[LayerData]:
    from ..runs.reopen import load
    from .layers.reopening import layer_data

    return layer_data(load(path))
