"""Opens a saved run again."""

import json
import shutil
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .commands import COMMANDS
from .core.errors import InputError, some_of
from .core.files import read_labels, read_pixels
from .core.intake import Collection, Item, Origin, Placement, as_collection
from .core.item import refuse
from .core.pixels import to_rgb8
from .core.record import ARRAYS, RECORD, entry_name
from .core.result import Result
from .core.run_folder import by_stem, files_of_run
from .core.saving import SETTINGS, staging
from .core.settings import read_settings
from .core.stages import Task
from .core.views import Figure, Marks, Planes, View
from .recognise.detect.template import template_of
from .segment.strokes import as_hints
from .segment.views import HEAT, MASK_COLOURS

Record = Mapping[str, Any]
# What is assumed of the exported layers of a run that has no record.
_PLAIN_LAYER = {"form": "planes", "steps": None, "zoom": 1, "is_composite": False}
_PLAIN_LAYERS: dict[str, dict[str, Any]] = {
    "masks": {"stage": "masks", "kind": "labels", "style": {"colormap": MASK_COLOURS}},
    "restored": {"stage": "result", "kind": "image", "style": {"rgb": True}, "is_composite": True},
    "instances": {"stage": "objects", "kind": "labels", "style": {}},
    "maps": {"stage": "maps", "kind": "image", "style": HEAT},
}


@dataclass(repr=False, eq=False)
class SavedRun(Result):
    """A run as it was saved: its `settings`, `images`, `hints` and layers, which `show` takes."""

    folder: Path
    task: Task
    missing: list[str]  # the images that were not found
    lost: list[str]  # the run's own files that are gone
    # The views of a new run, by name, for the inner layers. A widget has a way of its own.
    recompute: Callable[[], Mapping[str, View]] = field(init=False)

    def __post_init__(self) -> None:
        self.recompute = lambda: self._fresh_views

    @property
    def hints(self) -> list[NDArray[np.uint8] | None]:
        return [strokes and strokes.labels for strokes in self.values["hints"]]

    def layer(self, name: str, index: int = 0) -> NDArray:
        """One image's picture in a layer, such as "masks"."""
        planes = {v.name: v for own in self.views.values() for v in own if isinstance(v, Planes)}
        if name not in planes:
            raise InputError(f"This run has no layer {name!r}. It has {', '.join(planes)}.")
        return planes[name].draw(index)

    def rerun(self, **options: Any) -> Result:
        """Compute the whole result again. It takes `progress=` and `executor=`."""
        if self.missing:
            raise InputError(f"Cannot repeat the run without {some_of(self.missing)}.")
        return self.task.run(self.settings, **{"progress": None} | options, **self.inputs)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False, **_: Any) -> Path:
        """Copy the run's files."""
        folder = Path(folder).expanduser()
        earlier = files_of_run(folder) if overwrite else set()
        with staging(folder, overwrite=overwrite, replacing=earlier) as scratch:
            self.write(scratch)
        return folder

    def write(self, folder: Path) -> None:
        for name in {SETTINGS, *files_of_run(self.folder)}:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.folder / name, folder / name)

    @cached_property
    def _fresh_views(self) -> dict[str, View]:
        return {view.name: view for own in self.rerun().views.values() for view in own}


def load(folder: str | PathLike[str]) -> SavedRun:
    """Open what `save`, the command or a widget's Export wrote: the folder, or its settings.json.

    Saved layers are read from their files. The inner stages are computed again when one is shown.
    """
    folder = Path(folder).expanduser().absolute()
    folder = folder.parent if folder.is_file() else folder
    content = read_settings(folder)
    command = next((one for one in COMMANDS if one.settings.task == content["task"]), None)
    if command is None or "files" not in content:
        raise InputError(f"{folder} holds no saved run of a task that this version has.")
    try:
        return _Opener(folder, resolve_name(command.task)).open(content)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"The saved run in {folder} is damaged: {error!r}.") from None


class _Opener:
    def __init__(self, folder: Path, task: Task) -> None:
        self.folder, self.task = folder, task
        self.files = files_of_run(folder)
        self.arrays: Any = np.load(folder / ARRAYS) if ARRAYS in self.files else {}
        self._entries = set(self.arrays)
        self.missing: list[str] = []
        self.stems: list[str] = []
        self._source = cache(_readable)

    def open(self, content: Record) -> SavedRun:
        """`content` is that of its settings file."""
        has_record = RECORD in self.files
        record = json.loads((self.folder / RECORD).read_bytes()) if has_record else self._guess()
        values = self._inputs(record)
        views: dict[str, list[View]] = {stage.name: [] for stage in self.task.stages}
        values |= {stage: object() for stage in views}  # tells layers that they are up to date
        settings = self.task.settings.coerce(self.folder)
        lost = sorted(set(content["files"]) - self.files)
        run = SavedRun(settings, values, views, self.folder, self.task, self.missing, lost)
        for layer in record["layers"]:
            if (view := self._view(layer, run)) is not None:
                views.setdefault(layer["stage"], []).append(view)
                values.setdefault(layer["stage"], object())
        return run

    def _inputs(self, record: Record) -> dict[str, Any]:
        inputs = {name: _hashable(value) for name, value in record["inputs"].items()}
        for name, items in record["collections"].items():
            inputs[name] = tuple(self._item(name, *pair) for pair in enumerate(items))
        images = inputs["images"]
        self.stems = [image["saved_as"] for image in record["collections"]["images"]]
        if "template" in inputs:
            pixels = self.arrays[entry_name("inputs/template")]
            inputs["template"] = template_of(pixels, record["inputs"]["template"]["is_rgb"])
        if "index" in inputs:
            inputs["image"] = images[inputs["index"]]
        hinted = by_stem(self.files, "hints")
        strokes = [hinted.get(at) and read_labels(self.folder / hinted[at]) for at in self.stems]
        return inputs | {"hints": as_hints(strokes, images)}

    def _item(self, collection: str, index: int, record: Record) -> Item:
        shape, stated = _hashable(record["shape"]), _hashable(record["placement"])
        known = {"name": record["name"], "stem": record["stem"], "placement": Placement(**stated)}
        origin = Origin(None, **_hashable(record["origin"]))
        paths = [(self.folder / path).resolve() for path in record["paths"]]
        # A file of the old length is more surely the old one.
        paths.sort(key=lambda at: not at.is_file() or at.stat().st_size != record.get("bytes"))
        for path in paths:
            for axes in (None, origin.axes):
                items = self._source(path, axes)
                for item in items[origin.index : origin.index + 1]:
                    if (item.shape, item.origin.axes) == (shape, origin.axes):
                        return replace(item, **known)
        entry = entry_name(f"inputs/{collection}", index)
        read: Callable[[], NDArray] = partial(self.arrays.__getitem__, entry)
        checksum = None
        if entry in self._entries:
            checksum = self.arrays.zip.getinfo(f"{entry}.npy").CRC
        else:
            self.missing.append(record["name"])
            why = "was not saved with the run, or has been moved or changed since"
            read = partial(refuse, f"{record['name']} {why}.")
            origin = replace(origin, is_lazy=True)
        # By its pixels, so that it is the same image after an export over this very run.
        key = (self.folder, entry, checksum)
        return Item(
            key, shape, record["is_rgb"], path=None, load=read, origin=origin,
            may_be_blank=partial(bool, origin.count > 1), **known,
        )  # fmt: skip

    def _view(self, layer: Record, run: SavedRun) -> View | None:
        name, style, files = layer["name"], dict(layer["style"]), layer["files"]
        if isinstance(style.get("colormap"), list):
            style["colormap"] = dict(enumerate(style["colormap"], 1))
        shown = {"style": style, "visible": layer["visible"]}
        if layer["form"] == "marks":
            return Marks(name, layer["kind"], self._marks(name), **shown)
        if layer["form"] == "figure":
            if files not in self.files and entry_name(name) not in self._entries:
                return None
            draw = partial(self._read, files) if files else lambda: self.arrays[entry_name(name)]
            return Figure(name, draw, height=layer["height"], **shown)
        planes = Planes(
            name, layer["kind"], lambda index: self.arrays[entry_name(name, index)],
            steps=layer["steps"], zoom=layer["zoom"], is_composite=layer["is_composite"], **shown,
        )  # fmt: skip
        if files:
            return self._exported(planes, by_stem(self.files, files), run.images)
        if planes.visible:
            return planes
        return None if self.missing else replace(planes, draw=partial(_recomputed, run, planes))

    def _exported(self, view: Planes, files: Mapping[str, str], images: Collection) -> Planes:
        """From the files themselves, so that corrections made in other programs show."""

        def read(index: int) -> NDArray:
            shape = tuple(side * view.zoom for side in images[index].shape)
            if (file := files.get(self.stems[index])) is None:
                return np.zeros(shape, np.uint8)
            if (pixels := self._read(file)).shape[:2] != shape:
                raise InputError(f"{file} is {pixels.shape[:2]} pixels, not {shape} as saved.")
            return np.atleast_3d(pixels)[..., 0] > 0 if view.name == "masks" else pixels

        def composite(index: int) -> NDArray:
            return to_rgb8(read(index), is_rgb=images[index].is_rgb)

        return replace(view, draw=composite if view.is_composite else read)

    def _marks(self, name: str) -> Callable[[int], tuple[NDArray, Mapping[str, NDArray]]]:
        start = f"{entry_name(name)}/"
        columns = [entry.removeprefix(start) for entry in self.arrays if entry.startswith(start)]
        return lambda index: (
            self.arrays[entry_name(name, index)],
            {column: self.arrays[entry_name(name, index, column)] for column in columns},
        )

    def _read(self, name: str) -> NDArray:
        return read_pixels(self.folder / name)

    def _guess(self) -> Record:
        """Without its record, a run still has its exported layers."""
        names = {kind: name for name, kind in self.task.result.layer_files.items()}
        kinds = [kind for kind in _PLAIN_LAYERS if kind in names and by_stem(self.files, kind)]
        if not kinds:
            raise InputError(f"{self.folder} has no {RECORD}, and no masks or images to show.")
        files = by_stem(self.files, kinds[0])
        images = []
        for stem, file in files.items():
            shape = as_collection(self.folder / file)[0].shape
            origin = {"name": stem, "is_lazy": True, "axes": "YX", "shape": shape}
            about = {"name": stem, "stem": stem, "saved_as": stem, "shape": shape, "is_rgb": True}
            about["placement"] = {}
            images.append(about | {"paths": [], "origin": origin | {"index": 0, "plane": 0}})
        layers = [
            _PLAIN_LAYER
            | _PLAIN_LAYERS[kind]
            | {"name": names[kind], "files": kind, "visible": not at}
            for at, kind in enumerate(kinds)
        ]
        return {"inputs": {}, "collections": {"images": images}, "layers": layers}


def _recomputed(run: SavedRun, view: Planes, index: int) -> NDArray:
    if isinstance(fresh := run.recompute().get(view.name), Planes):
        return fresh.draw(index)
    shape = ((view.steps, 2, 2) if view.steps else (2, 2)) + (3,) * bool(view.style.get("rgb"))
    return np.zeros(shape, np.uint8)


def _readable(path: Path, axes: str | None) -> Collection:
    try:
        return as_collection(path, axes)
    except InputError:
        return ()


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hashable(each) for key, each in value.items()}
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
