"""The user's corrections of one image, and how they are laid over whatever is computed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, Self

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from ..common.checksums import checksum
from .item import Collection, Item

# Who set a pixel. A click's outline is a guess, which a later click may overrule.
# SEEN is the rest of a clicked image, where that must outlast reruns too.
FREE, CLICKED, PAINTED, SEEN = 0, 1, 2, 3


class Outlines(NamedTuple):
    """One image's result. A task that has only one of the two uses it as the other too."""

    mask: NDArray[np.uint8]  # 1, or the label that the user has painted a separate object with
    labels: NDArray[np.int32]  # each object under its number. They lie within the mask


class Click(NamedTuple):
    point: tuple[int, ...]
    is_inside: bool


@dataclass(frozen=True)
class Correction:
    """An image's outlines as the user left them, and which of their pixels are the user's."""

    key: str  # the checksum of `packed`
    image: str  # that of the image's pixels
    shape: tuple[int, ...]
    clicks: tuple[Click, ...]
    is_accepted: bool  # then every pixel counts as the user's
    name: str = field(compare=False)  # of the image
    dtype: str = field(compare=False, repr=False)
    packed: bytes = field(compare=False, repr=False)

    @classmethod
    def of(
        cls,
        planes: NDArray,
        image: str,
        name: str,
        clicks: Iterable = (),
        is_accepted: bool = False,
    ) -> Self:
        """From what `planes` gives."""
        planes = np.ascontiguousarray(planes, np.min_scalar_type(int(planes.max())))
        packed = bytes(imagecodecs.zstd_encode(planes.tobytes(), level=1))
        listed = tuple(Click(tuple(map(int, point)), bool(inside)) for point, inside in clicks)
        shape, dtype = planes.shape[1:], planes.dtype.str
        return cls(checksum(packed), image, shape, listed, is_accepted, name, dtype, packed)

    def planes(self) -> NDArray:
        """Who set each pixel, the mask and the labels, on a first axis."""
        return np.frombuffer(imagecodecs.zstd_decode(self.packed), self.dtype).reshape(
            3, *self.shape
        )

    def owners(self) -> NDArray[np.uint8]:
        return self.planes()[0].astype(np.uint8)

    def outlines(self) -> Outlines:
        _, mask, labels = self.planes()
        return Outlines(mask.astype(np.uint8), labels.astype(np.int32))


Corrections = tuple[Correction | None, ...]


def revised(
    old: Correction | None,
    item: Item,
    outlines: Outlines,
    changed: NDArray[np.bool_] | bool = False,
    click: Click | None = None,
    *,
    holds_all: bool = False,
) -> Correction:
    """The correction of an image that now has these outlines, `changed` by a brush or a click."""
    owners = np.zeros(item.shape, np.uint8) if old is None else old.owners()
    if click is None:
        owners[changed] = PAINTED
    else:
        if old is not None and (painted := owners == PAINTED).any():
            # Paint stays the user's, though the click may have given its object another number.
            changed = changed & ~(painted & (old.planes()[1] == outlines.mask))
        owners[changed] = CLICKED
        if holds_all:
            owners[owners == FREE] = SEEN
        owners[click.point] = owners[click.point] or CLICKED  # even if it was right already
    clicks = [*(old.clicks if old else ()), *([click] if click else ())]
    image, is_accepted = (old.image, old.is_accepted) if old else (pixel_checksum(item), False)
    dtype = np.min_scalar_type(int(outlines.labels.max()))
    planes = np.stack([owners, *outlines], dtype=dtype, casting="unsafe")
    return Correction.of(planes, image, item.name, clicks, is_accepted)


def with_acceptance(correction: Correction, is_accepted: bool) -> Correction | None:
    is_needless = not (is_accepted or correction.clicks or correction.owners().any())
    return None if is_needless else replace(correction, is_accepted=is_accepted)


def corrected_mask(computed: NDArray, correction: Correction | None) -> NDArray[np.uint8]:
    """Where a rerun has grown a part that the user erased, what is left of it goes too."""
    from scipy import ndimage

    computed = computed.view(np.uint8) if computed.dtype == bool else computed
    if correction is None:
        return computed
    owners, kept, _ = correction.planes()
    if correction.is_accepted:
        return kept.astype(np.uint8)
    is_fixed, is_found = owners > 0, computed > 0
    if (is_new := is_found & ~is_fixed & (kept == 0)).any():
        parts, count = ndimage.label(is_found)
        is_known = np.bincount(parts[kept > 0], minlength=count + 1) > 0
        is_erased = 2 * np.bincount(parts[is_fixed], minlength=count + 1) > np.bincount(
            parts.ravel()
        )
        computed = np.where(is_new & (is_erased & ~is_known)[parts], 0, computed)
    return np.where(is_fixed, kept, computed).astype(np.uint8)


def corrected_labels(computed: NDArray, correction: Correction | None) -> NDArray[np.int32]:
    """Each computed object takes the number that the user last saw in its place."""
    if correction is None:
        return computed
    owners, _, kept = correction.planes()
    if correction.is_accepted or not ((computed != kept) & (owners == FREE)).any():
        return kept.astype(np.int32)
    is_fixed, count, base = owners > 0, int(computed.max()) + 1, int(kept.max()) + 1
    shared = ~is_fixed & (computed > 0) & (kept > 0)
    pairs, areas = np.unique(
        computed[shared].astype(np.int64) * base + kept[shared].astype(np.int64), return_counts=True
    )
    numbers, taken = np.zeros(count, np.int32), set()
    for pair in pairs[np.argsort(-areas, kind="stable")].tolist():
        own, seen = divmod(pair, base)
        if not numbers[own] and seen not in taken:
            numbers[own] = seen
            taken.add(seen)
    # An object that is mostly under the user's pixels is one that they have replaced or erased.
    is_covered = 2 * np.bincount(computed[is_fixed], minlength=count) >= np.bincount(
        computed.ravel()
    )
    new = np.flatnonzero((numbers == 0) & ~is_covered)
    # A new object keeps its own number where that is free, since it may be a track's.
    clashing = new[np.isin(new, kept) & (new > 0)]
    numbers[new] = new
    spare = np.setdiff1d(np.arange(base, base + len(new)), new)
    numbers[clashing] = spare[: len(clashing)]
    return np.where(is_fixed, kept, numbers[computed]).astype(np.int32)


def matched(corrections: Iterable[Correction | None], images: Collection) -> Corrections:
    """Gives each to the image with its pixels: that of its name, or else a renamed one."""
    found: list[Correction | None] = [None] * len(images)
    named: dict[str, list[int]] = {}
    for index, item in enumerate(images):
        named.setdefault(item.name, []).append(index)

    def place(correction: Correction, among: Iterable[int]) -> bool:
        for index in among:
            fits = found[index] is None and images[index].shape == correction.shape
            if fits and pixel_checksum(images[index]) == correction.image:
                found[index] = correction
                return True
        return False

    for correction in [at for at in corrections if at and not place(at, named.get(at.name, ()))]:
        place(correction, range(len(images)))
    return tuple(found)


def pixel_checksum(item: Item) -> str:
    """The same whether the image comes from a file, a layer or a saved run's copy."""
    known = _memo(item.key, item.shape)
    if not known:
        pixels = np.ascontiguousarray(item.without_alpha(item.read(may_be_constant=True)))
        known.append(checksum(pixels.tobytes()))
    return known[0]


@lru_cache(maxsize=100_000)
def _memo(key: object, shape: tuple[int, ...]) -> list[str]:
    """Caching by the item itself would keep its pixels in memory."""
    return []
