"""What a saved run needs in order to open again: `run.json`, and its arrays in `run.npz`."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..execution.job import Job
from ..formats.archives import new_archive, store
from ..formats.files import write_image
from ..formats.names import file_stems
from ..formats.zarr_labels import SUFFIX, write_zarr_labels
from ..images.item import Collection, Item
from ..images.lazy_pictures import LazyPicture
from ..pipeline.inputs import IMAGES, Input
from ..pipeline.views import Figure, Marks, Planes, View
from .places import remember, shareable_path

RECORD, ARRAYS = "run.json", "run.npz"
_LIVE = ("draw", "role", "computed", "corrections")  # the fields of a view that are not saved
Views = Mapping[str, Sequence[View]]
Entry = tuple[tuple[str, int, str], NDArray]  # a layer or input, an image, and a part of that


def entry_name(name: str, index: int = 0, part: str = "") -> str:
    return f"{name}/{index}/{part}".rstrip("/")


def layer_records(views: Views, files: Mapping[str, str]) -> list[dict[str, Any]]:
    """`files` names the exported folder or file of those layers that have one."""
    records = []
    for stage, own in views.items():
        for view in own:
            record = {key: value for key, value in vars(view).items() if key not in _LIVE}
            if isinstance(colours := view.style.get("colormap"), Mapping):  # of labels 1, 2, ...
                listed = [colours[label] for label in sorted(filter(None, colours))]
                record["style"] = {**view.style, "colormap": listed}
            about = {"stage": stage, "form": type(view).__name__.lower()}
            records.append(about | record | {"files": files.get(view.name)})
    return records


def layer_arrays(views: Views, files: Mapping[str, str], count: int) -> Iterator[Entry]:
    """Hidden planes are left out: to draw them all takes as long as the run itself."""
    for view in chain.from_iterable(views.values()):
        if view.name in files:
            continue
        if isinstance(view, Figure):
            yield (view.name, 0, ""), view.draw()
        elif isinstance(view, Planes) and view.visible:
            yield from (((view.name, index, ""), view.draw(index)) for index in range(count))
        elif isinstance(view, Marks):
            for index in range(count):
                places, table = view.draw(index)
                yield (view.name, index, ""), places
                yield from (((view.name, index, part), table[part]) for part in table)


@dataclass
class _Recorder:
    """What the inputs save themselves with."""

    scratch: Path
    folder: Path
    archive: zipfile.ZipFile
    images: Collection
    copy_arrays: bool
    entries: dict[str, Any] = field(default_factory=dict)
    collections: dict[str, Any] = field(default_factory=dict)

    def store_array(self, name: str, array: NDArray, index: int = 0) -> None:
        store(self.archive, entry_name(f"inputs/{name}", index), array)

    def store_images(self, name: str, images: Collection) -> None:
        self.collections[name] = collection_record(images, self.folder)
        for index, item in enumerate(images):
            if self.copy_arrays and not (item.origin.path or item.origin.is_lazy):
                self.store_array(name, item.load(), index)

    def store_labels(self, name: str, labels: Sequence[NDArray | None]) -> None:
        for own, item, stem in zip(labels, self.images, file_stems(self.images), strict=True):
            if isinstance(own, LazyPicture):
                write_zarr_labels(self.scratch / name / (stem + SUFFIX), own, item, Job().map)
            elif own is not None:
                suffix = ".png" if own.dtype == np.uint8 and own.ndim == 2 else ".tif"
                write_image(self.scratch / name / (stem + suffix), own, item)


def write_record(
    scratch: Path,
    folder: Path,
    inputs: Mapping[Input, Any],
    layers: list[dict[str, Any]],
    arrays: Iterable[Entry],
    *,
    copy_arrays: bool,
) -> None:
    """Write both files, and the inputs' own, into `scratch`. They will move to `folder`."""
    with new_archive(scratch / ARRAYS) as archive:
        for key, array in arrays:
            store(archive, entry_name(*key), array)
        archive.compression = zipfile.ZIP_STORED  # photographs hardly shrink
        run = _Recorder(scratch, folder, archive, inputs[IMAGES], copy_arrays)
        for each, value in inputs.items():
            each.record(value, run)
    record = {"inputs": run.entries, "collections": run.collections, "layers": layers}
    write_json(scratch / RECORD, record)


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(record, indent=1, default=lambda value: value.tolist()) + "\n")


def collection_record(images: Collection, folder: Path) -> list[dict[str, Any]]:
    """For a run that is saved in `folder`."""
    origins = [part.origin for item in images for part in item.parts or [item]]
    if known := {at.checksum: at.path for at in origins if at.checksum and at.path}:
        remember(known, known)
    ways = {path: shareable_path(path, folder) for path in {at.path for at in origins} if path}

    def record(item: Item, saved_as: str) -> dict[str, Any]:
        path = item.origin.path
        origin = asdict(replace(item.origin, path=None))
        return {
            "name": item.name,
            "stem": item.stem,
            "saved_as": saved_as,
            "shape": item.shape,
            "is_rgb": item.is_rgb,
            "channels": item.channels,
            "placement": asdict(item.placement),
            "paths": [ways[path]] if path else [],
            "bytes": path.stat().st_size if path and path.is_file() else None,
            "origin": {key: value for key, value in origin.items() if value is not None},
            "parts": [record(part, saved_as) for part in item.parts],
        }

    return list(map(record, images, file_stems(images)))
