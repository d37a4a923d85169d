"""napari's reader for saved runs, and for folders of images that may differ in size."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    if not isinstance(path, str):
        return None
    folder = Path(path) if Path(path).is_dir() else Path(path).parent
    return _read_run if _is_run(folder) else _read_folder if Path(path).is_dir() else None


def _is_run(folder: Path) -> bool:
    from ..runs.replacing import files_of_run

    return bool(files_of_run(folder))


def _read_run(path: str) -> list[LayerData]:
    from ..runs.reopen import load
    from .layers.reopening import layer_data

    return layer_data(load(path))


def _read_folder(path: str) -> list[LayerData]:
    from ..formats.intake import as_collection
    from .layers.drawing import draw, stack_view
    from .sources.frame import Frame

    images = as_collection(path)
    frame = Frame.stacked(images)
    drawing = draw(stack_view(frame), frame)
    names, sizes = [item.name for item in images], [item.shape for item in images]
    metadata = {"names": names, "sizes": sizes, "items": images}
    keywords = {"name": Path(path).name, "rgb": True, "metadata": metadata, **drawing.placing}
    return [(drawing.data, keywords | {"multiscale": False}, "image")]
