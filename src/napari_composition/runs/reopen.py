"""Opens a saved run again."""

import json
import logging
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from ..common.checksums import checksum
from ..common.errors import InputError, some_of
from ..common.lazy import Lazy
from ..formats.files import read_pixels
from ..formats.label_files import open_labels
from ..images.axes import channel_names
from ..images.corrections import Corrections
from ..images.hints import labels_of
from ..images.item import Collection, Item, Load, load_from, refuse
from ..images.pixels import to_rgb8
from ..pipeline import model
from ..pipeline.inputs import HINTS, IMAGES
from ..pipeline.model import Model
from ..pipeline.outputs import ImageFiles
from ..pipeline.runner import run_once
from ..pipeline.settings import read_settings
from ..pipeline.task import Task
from ..pipeline.values import Key, Values
from ..pipeline.views import Figure, Marks, Planes, View
from ..registry import all_settings, task_named
from .correctable import Correctable
from .finding import ImageFinder
from .outside_edits import with_outside_edits
from .record import ARRAYS, RECORD, collection_record, entry_name, write_json
from .record_schema import ImageRecord, LayerRecord, RunRecord
from .replacing import SETTINGS, files_in, files_of_run
from .result import Result
from .summary import by_stem, stores_by_stem

_DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)
_EDITED = (
    "%s was changed by another program. It is shown as it is, but the table and any new run are "
    "without those changes."
)


@dataclass(repr=False, eq=False)
class SavedRun(Correctable):
    """A run as it was saved: its `settings`, `images`, `hints` and layers, which `show` takes."""

    folder: Path
    missing: list[str]  # the images that were not found
    lost: list[str]  # the run's own files that are gone
    # Whether it says which of its masks are corrected. Those of format 1 may all be.
    states_corrections: bool = True
    is_changed: bool = False  # its corrections are no longer those that it was saved with
    # The views of a new run, by name, for the inner layers. A widget has a way of its own.
    recompute: Callable[[], Mapping[str, View]] = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.recompute = lambda: self._fresh_views

    @property
    def hints(self) -> list[NDArray[np.uint8] | None]:
        return labels_of(self.values.get(HINTS) or (None,) * len(self.images))

    def layer(self, name: str, index: int = 0) -> NDArray:
        """One image's picture in a layer, such as "masks"."""
        planes = {v.name: v for own in self.views.values() for v in own if isinstance(v, Planes)}
        if name not in planes:
            raise InputError(f"This run has no layer {name!r}. It has {', '.join(planes)}.")
        return planes[name].draw(index)

    def rerun(self, **options: Any) -> Any:
        """Compute the whole result again. It takes `progress=` and `executor=`."""
        if self.missing:
            raise InputError(f"Cannot repeat the run without {some_of(self.missing)}.")
        return run_once(self.task, self.inputs, self.settings, **options)

    def model(self) -> Model:
        """A run that was saved without one, or corrected since, is computed again for it."""
        if self.task.learn and (self.is_changed or model.FILE not in files_of_run(self.folder)):
            return self.rerun().model()
        return Model.read(self.folder) if self.task.learn else Result.model(self)

    def _lay_over(self, corrections: Corrections) -> None:
        self.is_changed |= corrections != self.corrections
        super()._lay_over(corrections)

    def _own_views(self) -> Any:
        return self.views

    def _write_run(self, scratch: Path, folder: Path, *, copy_arrays: bool) -> None:
        """A copy of the run's files, with the way to its images from the new folder."""
        if self.is_changed and not self.missing:  # its tables must follow
            self.rerun()._write_run(scratch, folder, copy_arrays=copy_arrays)
            return
        for name in {SETTINGS, *files_of_run(self.folder)}:
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.folder / name, scratch / name)
        record = json.loads((scratch / RECORD).read_bytes())
        for name, images in record["collections"].items():
            found = collection_record(self.values.by_name[name], folder)
            for old, new in zip(images, found, strict=True):
                old["paths"] = new["paths"] or [Path(at).name for at in old.get("paths", ())][:1]
        write_json(scratch / RECORD, record)
        content = read_settings(scratch)
        content.setdefault("checksums", {})[RECORD] = checksum(scratch / RECORD)
        write_json(scratch / SETTINGS, content)

    @cached_property
    def _fresh_views(self) -> dict[str, View]:
        return {view.name: view for own in self.rerun().views.values() for view in own}


def load(folder: str | PathLike[str], images: str | PathLike[str] | None = None) -> SavedRun:
    """Open what `save`, the command or a widget's Export wrote.

    Saved layers are read from their files. The inner stages are computed again when one is shown.

    Parameters
    ----------
    folder
        The run's folder, or its settings.json.
    images
        A folder to search for input files that have been moved or renamed.
    """
    folder = Path(folder).expanduser().absolute()
    folder = folder.parent if folder.is_file() else folder
    content = read_settings(folder)
    if str(content["task"]) not in all_settings() or "files" not in content:
        raise InputError(f"{folder} holds no saved run of a task that this version has.")
    finder = ImageFinder(folder, None if images is None else Path(images).expanduser().absolute())
    with _reading(folder / RECORD):
        record = RunRecord.model_validate(json.loads((folder / RECORD).read_bytes()))
        return _Opener(folder, task_named(content["task"]), record, finder).open(content)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    start = f"The saved run in {path.parent} is damaged: {path.name}"
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{start} is wrong at {place!r}: {fault['msg'].lower()}.") from None
    except KeyError as error:
        raise InputError(f"{start} lacks {error}.") from None
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{start} cannot be read: {reason}.") from None


class _Opener:
    """Also what the inputs restore themselves from."""

    def __init__(self, folder: Path, task: Task, record: RunRecord, finder: ImageFinder) -> None:
        self.folder, self.task, self.record, self.finder = folder, task, record, finder
        self.files = files_of_run(folder)
        with _reading(folder / ARRAYS):
            self._arrays: Any = np.load(folder / ARRAYS) if ARRAYS in self.files else None
            listed = self._arrays.zip.infolist() if self._arrays else ()
        self._entries = {entry.filename.removesuffix(".npy"): entry.CRC for entry in listed}
        self.entries = _hashable(record.inputs)
        self.missing: list[str] = []
        self._images: Collection = ()
        self.stems = [image.saved_as for image in record.collections["images"]]

    def open(self, content: Mapping[str, Any]) -> SavedRun:
        """`content` is that of its settings file."""
        values = Values()
        for each in self.task.inputs:
            values |= {each: each.restore(self, values)}
            self._images = values.get(IMAGES) or ()
        stages = [stage.name for stage in self.task.stages]
        stages += [layer.stage for layer in self.record.layers]
        views: dict[str, list[View]] = {stage: [] for stage in stages}
        values |= {Key(stage): object() for stage in stages}  # tells layers that they are current
        settings = self.task.settings.coerce(self.folder)
        lost = sorted(set(content["files"]) - self.files)
        run = SavedRun(self.task, settings, values, views, self.folder, self.missing, lost)
        for layer in self.record.layers:
            if (view := self._view(layer, run)) is not None:
                views[layer.stage].append(replace(view, tip=layer.tip))
        run.states_corrections = "painted" in content
        run.views = views
        self._note_edited_stores(content.get("checksums", {}))
        run._lay_over(run.corrections)
        if not run.missing:
            checksums = {
                name: at for name, at in content.get("checksums", {}).items() if name in self.files
            }
            run._lay_over(with_outside_edits(run, self.folder, self.stems, checksums))
        return run

    def images(self, name: str) -> Collection:
        records = self.record.collections.get(name, [])
        pairs = enumerate(zip(records, self.finder.find(records), strict=True))
        items = (item or self._copy(name, at, record) for at, (record, item) in pairs)
        return tuple(item.for_task(self.task.takes_volumes) for item in items)

    def array(self, name: str) -> NDArray:
        return self._array(entry_name(f"inputs/{name}"))

    def labels(self, name: str) -> list[NDArray | None]:
        files, images = self._by_stem(name), self._images
        paths = (self.folder / files[at] if at in files else None for at in self.stems)
        return [open_labels(path, images) if path else None for path in paths]

    def _by_stem(self, kind: str) -> dict[str, str]:
        return by_stem(self.files, kind) | stores_by_stem(self.files, kind)

    def _note_edited_stores(self, checksums: Mapping[str, str]) -> None:
        """Labels that are too large for corrections, and that another program has changed."""
        for store in stores_by_stem(self.files, "labels").values():
            names = {f"{store}/{name}" for name in files_in(self.folder / store)}
            stated = {name: at for name, at in checksums.items() if name.startswith(f"{store}/")}
            if stated != {name: checksum(self.folder / name) for name in names}:
                logging.getLogger(__name__).warning(_EDITED, store)

    def _copy(self, collection: str, index: int, record: ImageRecord) -> Item:
        """An image that has no file: the run's own copy of it, or else a stand-in."""
        origin, entry = record.origin, entry_name(f"inputs/{collection}", index)
        read: Load = partial(load_from, Lazy(lambda _: self._array(entry), 1))
        if entry not in self._entries:
            self.missing.append(record.name)
            why = "was not saved with the run, or has been moved or changed since"
            read = partial(refuse, f"{record.name} {why}.")
            origin = replace(origin, is_lazy=True)
        # By its pixels, so that it is the same image after an export over this very run.
        key = (self.folder, entry, self._entries.get(entry))
        may_be_blank = partial(bool, origin.count > 1)
        channels = record.channels or channel_names(origin.shape, origin.axes)
        return Item(
            key, record.shape, record.is_rgb, record.name, record.stem, None, read, origin,
            record.placement, may_be_blank=may_be_blank, channels=channels,
        )  # fmt: skip

    def _view(self, layer: LayerRecord, run: SavedRun) -> View | None:
        name, style, files = layer.name, dict(layer.style), layer.files
        if isinstance(style.get("colormap"), list):
            style["colormap"] = dict(enumerate(style["colormap"], 1))
        if layer.form == "marks":
            marks = Marks(name, layer.kind, self._marks(name), style, layer.visible)
            return marks if entry_name(name) in self._entries else None
        if layer.form == "figure":
            if files not in self.files and entry_name(name) not in self._entries:
                return None
            draw = partial(self._read, files) if files else partial(self._array, entry_name(name))
            return Figure(name, draw, style, layer.visible, layer.height)
        planes = Planes(
            name, layer.kind, lambda index: self._array(entry_name(name, index)), style,
            layer.visible, layer.steps, layer.zoom, layer.is_composite, largest=layer.largest,
        )  # fmt: skip
        if files:
            pictures = (each for each in self.task.outputs if isinstance(each, ImageFiles))
            output = next((each for each in pictures if each.layer == name), None)
            planes = replace(planes, role=output.role) if output else planes
            is_mask = planes.kind == "labels" and not (output and output.is_labels)
            return self._exported(planes, self._by_stem(files), run.images, is_mask)
        if planes.visible:
            return planes if entry_name(name) in self._entries else None
        return None if self.missing else replace(planes, draw=partial(_recomputed, run, planes))

    def _exported(
        self, view: Planes, files: Mapping[str, str], images: Collection, is_mask: bool
    ) -> Planes:
        """From the files themselves, so that corrections made in other programs show."""

        def read(index: int) -> NDArray:
            shape = tuple(side * view.zoom for side in images[index].shape)
            if (file := files.get(self.stems[index])) is None:
                return np.zeros(shape, np.uint8)
            path, is_lazy = self.folder / file, images[index].is_large
            pixels = open_labels(path, images) if is_lazy else read_pixels(path)
            if pixels.shape[: len(shape)] != shape:
                raise InputError(f"{file} is {pixels.shape} pixels, not {shape} as saved.")
            return _painted(pixels) if is_mask else pixels

        def composite(index: int) -> NDArray:
            return to_rgb8(read(index), is_rgb=images[index].is_rgb)

        return replace(view, draw=composite if view.is_composite else read)

    def _marks(self, name: str) -> Callable[[int], tuple[NDArray, Mapping[str, NDArray]]]:
        start = f"{entry_name(name)}/"
        columns = [entry.removeprefix(start) for entry in self._entries if entry.startswith(start)]
        return lambda index: (
            self._array(entry_name(name, index)),
            {column: self._array(entry_name(name, index, column)) for column in columns},
        )

    def _array(self, entry: str) -> NDArray:
        with _reading(self.folder / ARRAYS):
            if entry not in self._entries:
                raise KeyError(entry)
            return self._arrays[entry]

    def _read(self, name: str) -> NDArray:
        return read_pixels(self.folder / name)


def _painted(pixels: NDArray) -> NDArray[np.bool_]:
    """Any colour but black is object, unless it has been erased to transparency."""
    channels = np.atleast_3d(pixels) > 0
    return np.logical_and(channels[..., :3].any(2), channels[..., 3:].all(2))


def _recomputed(run: SavedRun, view: Planes, index: int) -> NDArray:
    if isinstance(fresh := run.recompute().get(view.name), Planes):
        return fresh.draw(index)
    shape = ((view.steps, 2, 2) if view.steps else (2, 2)) + (3,) * bool(view.style.get("rgb"))
    return np.zeros(shape, np.uint8)


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hashable(each) for key, each in value.items()}
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
