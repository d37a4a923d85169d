"""Finds the input files of a saved run again, and takes no other picture for one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from ..common.errors import InputError
from ..formats.intake import as_collection
from ..images.channels import merge_channels
from ..images.item import Collection, Item
from .places import recall, remember
from .record_schema import ImageRecord


class ImageFinder:
    """Looks beside the `run`, where this user last had the files, and in all of `elsewhere`."""

    def __init__(self, run: Path, elsewhere: Path | None = None) -> None:
        if elsewhere and not elsewhere.is_dir():
            raise InputError(f"Cannot search {elsewhere} for the images: it is not a folder.")
        self._run, self._elsewhere = run, elsewhere
        self._items_in = cache(_readable)

    def find(self, records: Sequence[ImageRecord]) -> list[Item | None]:
        stated = [part.origin for record in records for part in record.parts or [record]]
        checksums = {origin.checksum for origin in stated if origin.checksum}
        last_seen = recall(checksums)
        found = [self._item(record, last_seen) for record in records]
        origins = [part.origin for item in found if item for part in item.parts or [item]]
        if self._elsewhere and checksums:
            places = {at.checksum: at.path for at in origins if at.checksum and at.path}
            remember(checksums, last_seen | places)
        return found

    def _item(self, record: ImageRecord, last_seen: dict[str, Path]) -> Item | None:
        item = next(self._matches(record, last_seen), None)
        parts = [found for part in record.parts if (found := self._item(part, last_seen))]
        if parts and len(parts) == len(record.parts):
            item = merge_channels(parts, record.channels)
        if item is None:
            return None
        item = replace(item, name=record.name, stem=record.stem, placement=record.placement)
        return replace(item, channels=record.channels or item.channels)

    def _matches(self, record: ImageRecord, last_seen: dict[str, Path]) -> Iterator[Item]:
        origin = record.origin
        for path in self._candidates(record, last_seen):
            for axes in (None, origin.axes):
                items = self._items_in(path, axes, origin.is_volume)
                for item in items[origin.index : origin.index + 1]:
                    is_same = origin.checksum in (None, item.origin.checksum)
                    if is_same and (item.shape, item.origin.axes) == (record.shape, origin.axes):
                        yield item

    def _candidates(self, record: ImageRecord, last_seen: dict[str, Path]) -> Iterator[Path]:
        paths = [(self._run / path).resolve() for path in record.paths]
        if record.origin.checksum in last_seen:
            paths.append(last_seen[record.origin.checksum])
        yield from (path for path in paths if _size(path) == record.bytes)
        if self._elsewhere and (record.paths or record.origin.checksum):
            alike = self._by_size.get(record.bytes, [])
            yield from (path for path in alike if path.name == record.origin.name)
            if record.origin.checksum:  # nothing else can vouch for a file of another name
                suffix = Path(record.origin.name).suffix.lower()
                yield from (path for path in alike if path.suffix.lower() == suffix)

    @cached_property
    def _by_size(self) -> dict[int | None, list[Path]]:
        paths: dict[int | None, list[Path]] = {}
        for path in sorted(self._elsewhere.rglob("*")) if self._elsewhere else ():
            paths.setdefault(_size(path), []).append(path)
        return paths


def _size(path: Path) -> int | None:
    """None for a Zarr folder, as in the record."""
    try:
        return path.stat().st_size if path.is_file() else None
    except OSError:
        return None


def _readable(path: Path, axes: str | None, volumes: bool) -> Collection:
    try:
        return as_collection(path, axes, volumes=volumes, tiles=True)
    except InputError:
        return ()
