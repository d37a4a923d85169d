"""A result's objects in other tools' formats, with a module for each format."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ...common.checksums import checksum
from ...common.errors import InputError
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.settings import TaskSettings
from ..replacing import files_in, input_files
from ..saving import staging

FORMATS = {
    "coco": "COCO data set",
    "yolo": "YOLO segmentation data set",
    "cutouts": "Cut-outs with a soft edge",
    "imagej": "ImageJ ROI sets",
    "geojson": "GeoJSON for QuPath",
}
LISTING = ".exported"  # an export's files with their checksums, so that a later one can remove them


def export(
    result: Any,
    folder: Path,
    format: str,
    *,
    classes: str | Sequence[str] | Mapping[int, str] | None = None,
    overwrite: bool = False,
) -> Path:
    """`overwrite` removes an earlier export as a whole, but no file that the user has touched."""
    from .dataset import Dataset

    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    check_exportable(result.settings)
    dataset, earlier = Dataset(result, classes), _written_by_export(folder)
    inputs = input_files([result.inputs.by_name, result.protected])
    with staging(folder, overwrite=overwrite, earlier=earlier, inputs=inputs) as scratch:
        import_module(f".{format}", __name__).write(dataset, scratch)
        written = {name: checksum(scratch / name) for name in sorted(files_in(scratch))}
        (scratch / LISTING).write_text(json.dumps(written, indent=1))
    for name in {Path(name).parent for name in earlier} - {Path()}:
        with suppress(OSError):  # unless it holds something
            (folder / name).rmdir()
    return folder


def has_objects(settings: type[TaskSettings]) -> bool:
    return CORRECTIONS in settings.inputs


def check_exportable(settings: TaskSettings) -> None:
    """Raises if a run with these settings has no objects, which a command asks before it starts."""
    if not has_objects(type(settings)):
        raise InputError(f"A run of {settings.task} has no masks or objects to export.")
    if not getattr(getattr(settings, "masks", None), "cosegment", True):
        raise InputError(
            "Other tools' formats need masks. Turn the setting masks.cosegment on, or, for whole "
            "images in a folder for each cluster, export.sorted_copies."
        )


def _written_by_export(folder: Path) -> dict[str, str]:
    """Those of its files that are still there. Names that lead out of the folder match nothing."""
    try:
        listed = dict(json.loads((folder / LISTING).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    present = {name: listed[name] for name in listed.keys() & files_in(folder)}
    return present | {LISTING: checksum(folder / LISTING)}
