"""Several images of one channel each, taken as the channels of one image."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from .axes import Window
from .item import Collection, Item
from .limits import checked_size


def merge_channels(items: Sequence[Item], names: Sequence[str] | None = None) -> Item:
    """One image with these as its channels. It lies where the first one does.

    Without `names`, a channel keeps the name that its file states, or else gets the words that set
    its image apart: `A01_dapi.tif` and `A01_gfp.tif` give the channels dapi and gfp of A01.
    """
    parts, first = tuple(items), items[0]
    for part in parts:
        if len(part.channels) > 1:
            raise InputError(f"{part.name} has {len(part.channels)} channels, so it is not one.")
        if part.shape != first.shape:
            raise InputError(
                f"The channels of an image have one size, but {first.name} is {first.shape} "
                f"pixels and {part.name} is {part.shape}."
            )
    stem, own = _shared_and_own_words([part.stem for part in parts])
    axes = "CZYX" if first.is_volume else "CYX"
    checked_size((len(parts), *first.shape), axes, stem, 1, True, first.is_tiled)
    if names is None:
        choices = ([part.channels[0] for part in parts], own, [part.stem for part in parts])
        numbers = [str(index) for index in range(len(parts))]
        names = next((each for each in choices if _are_distinct(each)), numbers)
    if len(names) != len(parts) or not _are_distinct(names):
        raise InputError(f"{len(parts)} channels need as many different names, not {names}.")
    if len(parts) == 1:
        return replace(first, channels=tuple(names))
    is_lazy = all(part.origin.path or part.origin.is_lazy for part in parts)
    share_levels = len({part.stored_levels for part in parts}) == 1
    return Item(
        key=tuple(part.key for part in parts),
        shape=first.shape,
        is_rgb=False,
        name=stem,
        stem=stem,
        path=None,
        load=partial(_load, parts),
        origin=replace(first.origin, path=None, checksum=None, is_lazy=is_lazy),
        placement=first.placement,
        may_be_blank=partial(_may_be_blank, parts),
        channels=tuple(names),
        stored_levels=first.stored_levels if share_levels else (),
        parts=parts,
        is_tiled=first.is_tiled,
    )


def merge_by_words(images: Collection, words: tuple[str, ...]) -> Collection:
    """Images whose names differ only in these words are the channels of one."""
    groups: dict[tuple[str, str], dict[str, Item]] = {}
    for item in images:
        found = [word for word in words if word.casefold() in item.stem.casefold()]
        if not found:
            raise InputError(f"The name of {item.name} has none of the words {', '.join(words)}.")
        word = max(found, key=len)  # ch10 holds ch1 too
        before, _, after = item.stem.casefold().rpartition(word.casefold())
        if groups.setdefault((before, after), {}).setdefault(word, item) is not item:
            raise InputError(f"Two images are named like {item.name}, so its channel is unclear.")
    for group in groups.values():
        if lacking := [word for word in words if word not in group]:
            name = next(iter(group.values())).name
            raise InputError(f"{name} has no partner for the channel {lacking[0]}.")
    return tuple(merge_channels([at[word] for word in words], words) for at in groups.values())


def _shared_and_own_words(stems: list[str]) -> tuple[str, list[str]]:
    split = [re.findall(r"[^\W_]+", stem) for stem in stems]
    if len({len(words) for words in split}) > 1:
        return stems[0], stems
    is_shared = [len(set(column)) == 1 for column in zip(*split, strict=True)]
    shared = "_".join(word for word, same in zip(split[0], is_shared, strict=True) if same)
    own = [[word for word, same in zip(x, is_shared, strict=True) if not same] for x in split]
    return shared if any(is_shared[:1]) else stems[0], ["_".join(words) for words in own]


def _are_distinct(names: Sequence[str]) -> bool:
    return all(names) and len(set(names)) == len(names)


def _load(parts: Collection, window: Window = (), level: int = 0) -> NDArray:
    return np.stack([part.load(window, level) for part in parts], -1)


def _may_be_blank(parts: Collection) -> bool:
    return any(part.may_be_blank() for part in parts)
