"""The inputs of Find objects: images or volumes, their spacing, and the user's marks."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import cycle, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...common.checksums import checksum
from ...common.errors import InputError
from ...images.axes import Window
from ...images.item import Collection, Item
from ...images.levels import window_of
from ...images.series import series_in
from ...pipeline.inputs import (
    IMAGES,
    LEFT_OUT,
    Derived,
    Images,
    Input,
    Numbers,
    Recorded,
    Recorder,
    own_folder,
)
from ...pipeline.values import Values


@dataclass(frozen=True)
class MarkedLabels:
    """A private copy of one image's marks. Copies are equal when their pixels are."""

    key: str
    labels: Any = field(compare=False, repr=False)  # `SparseLabels` if the image `is_tiled`


ImageMarks = tuple[MarkedLabels | None, ...]
Region = tuple[int, ...] | None  # a start and a stop for each spatial axis


@dataclass(frozen=True, eq=False)
class Words(Input[tuple[str, ...] | None]):
    def coerce(self, given: Any, known: Values) -> tuple[str, ...] | None:
        words = given.split() if isinstance(given, str) else given
        return tuple(map(str, words)) if words else None

    def declare(self, parser: ArgumentParser) -> None:
        option = f"--{self.keyword.replace('_', '-')}"
        parser.add_argument(option, nargs="+", metavar="WORD", help=self.help)

    def needs_every_image(self, options: Namespace) -> bool:
        return self.from_options(options) is not None


@dataclass(frozen=True, eq=False)
class Micrographs(Images):
    """Images or volumes, with the channels and the spacing that the user has stated."""

    takes_volumes: ClassVar = True

    def coerce(self, given: Any, known: Values) -> Collection:
        images = super().coerce(given, known)
        if (words := known[CHANNEL_FILES]) and not any(item.parts for item in images):
            from ...images.channels import merge_by_words

            images = merge_by_words(images, words)
        if len({item.is_volume for item in images}) > 1:
            volume = next(item for item in images if item.is_volume)
            raise InputError(
                f"{volume.name} is a volume, but other images are flat. Run them apart."
            )
        if (spacing := known[SPACING]) is None:
            return images
        if len(spacing) != (count := len(images[0].shape)) or min(spacing) <= 0:
            advice = " For a volume, give its axes, such as ZYX." * (len(spacing) > count)
            raise InputError(f"spacing needs {count} positive numbers, not {spacing}.{advice}")
        return tuple(replace(i, placement=replace(i.placement, scale=spacing)) for i in images)


@dataclass(frozen=True, eq=False)
class LabelImages(Input[ImageMarks]):
    """For each image, None or integer labels of its shape."""

    def coerce(self, given: Any, known: Values) -> ImageMarks:
        from ...formats.label_files import read_label_files

        images = known[IMAGES]
        if isinstance(given, str | PathLike):
            unused = {Path(name).stem for name, _ in known[LEFT_OUT] or ()}
            given = read_label_files(own_folder(Path(given), self.name), images, unused)
        if given is None:
            return (None,) * len(images)
        if hasattr(given, "shape"):  # one image's, or a stack of them
            is_stack = tuple(given.shape[-len(images[0].shape) :]) == images[0].shape
            is_stack &= len(given.shape) > len(images[0].shape)
            lead = given.shape[: -len(images[0].shape)]
            given = [given[at] for at in np.ndindex(lead)] if is_stack else [given]
        if not isinstance(given, list | tuple) or len(given) != len(images):
            raise InputError(
                f"{self.keyword} needs one entry, None or an array, for each of the "
                f"{len(images)} images."
            )
        return tuple(map(self._checked, given, images))

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument(f"--{self.keyword}", type=Path, metavar="PATH", help=self.help)

    def files_read(self, options: Namespace) -> Iterator[Path]:
        return (own_folder(path, self.name) for path in super().files_read(options))

    def record(self, value: ImageMarks, run: Recorder) -> None:
        from ...images.hints import labels_of

        run.store_labels(self.name, labels_of(value))

    def restore(self, run: Recorded, known: Values) -> ImageMarks:
        return self.coerce(run.labels(self.name), known)

    def _checked(self, given: Any, item: Item) -> MarkedLabels | None:
        if given is None or isinstance(given, MarkedLabels):
            return given
        what = f"The {self.keyword} for {item.name}"
        if item.is_tiled:
            return _sparse_marks(given, item, what)
        values = np.asarray(given)
        if values.squeeze().shape != tuple(side for side in item.shape if side > 1):
            raise InputError(f"{what} have shape {values.shape}, not {item.shape}.")
        _check_numbers(values, what)
        if not values.any():
            return None
        labels = _numbered(values.reshape(item.shape))
        return MarkedLabels(checksum(labels.tobytes()), labels)


@dataclass(frozen=True, eq=False)
class Box(Numbers):
    """A part of every image."""

    kind: type = int

    def coerce(self, given: Any, known: Values) -> Region:
        images = known[IMAGES]
        if isinstance(given, tuple | list) and all(isinstance(at, slice) for at in given):
            sides = zip(given, cycle(images[0].shape))
            given = [end for at, side in sides for end in at.indices(side)[:2]]
        if (numbers := super().coerce(given, known)) is None:
            return None
        if len(numbers) != 2 * len(images[0].shape):
            raise InputError(f"region needs a start and a stop for each of {images[0].shape}.")
        for item in images:
            if any(side.start >= side.stop for side in region_of(item, numbers)):
                raise InputError(f"The region {numbers} holds no pixel of {item.name}.")
        return numbers


def region_of(item: Item, region: Region) -> Window:
    """The part of an image that is searched."""
    ends = np.reshape(region, (-1, 2)).T if region else np.outer((0, 1), item.shape)
    return window_of(*ends.clip(0, item.shape))


def _check_numbers(values: NDArray, what: str) -> None:
    if values.dtype.kind not in "buif" or not ((values >= 0) & (values % 1 == 0)).all():
        raise InputError(f"{what} must be whole numbers, with 0 where nothing is known.")


def _sparse_marks(given: Any, item: Item, what: str) -> MarkedLabels | None:
    """Each connected part of a label is a mark. An array is read a part at a time."""
    from ...images.sparse_labels import SparseLabels, labelled_pixels

    labels = given if hasattr(given, "shape") else np.asarray(given)
    if tuple(labels.shape) != item.shape:
        raise InputError(f"{what} have shape {labels.shape}, not {item.shape}.")
    if not isinstance(labels, SparseLabels):
        pixels, numbers = labelled_pixels(labels)
        _check_numbers(numbers, what)
        labels = SparseLabels.of_pixels(item.shape, pixels, numbers)
    arrays = labels.starts, labels.stops, labels.offsets, labels.bits
    key = checksum(b"".join(own.tobytes() for own in arrays))
    return MarkedLabels(key, labels) if labels.count else None


def _marked(known: Values) -> tuple[tuple, ...]:
    """The first of each kind come first, since only so many can teach."""

    def centres(item: Item, *marks: MarkedLabels | None) -> tuple:
        kinds = (own.labels.centres.tolist() for own in marks if own and item.is_tiled)
        return tuple(tuple(at) for row in zip_longest(*kinds) for at in row if at)

    return tuple(map(centres, known[IMAGES], known[EXAMPLES], known[NEGATIVES]))


def _numbered(values: NDArray) -> NDArray[np.int32]:
    """From 1, without gaps. In a plain mask, each connected part is an object."""
    from skimage.measure import label

    labels = np.zeros(values.shape, np.int32)
    labels[values > 0] = np.unique(values[values > 0], return_inverse=True)[1] + 1
    is_mask = labels.max() == 1
    return label(labels).astype(np.int32) if is_mask else labels


def _spacings(known: Values) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(map(abs, item.placement.scale)) for item in known[IMAGES])


CHANNEL_FILES = Words(
    "channel_files",
    "For one file a channel: the words in their names that tell the channels apart.",
)
SPACING = Numbers("spacing", "The size of a pixel along each spatial axis, in place of the file's.")
# Images count as equal whatever their spacing, so stages need it as an input of its own.
SPACINGS = Derived("spacings", derive=_spacings)
SERIES = Derived("series", derive=lambda known: series_in(known[IMAGES]))
EXAMPLES = LabelImages(
    "examples",
    "A folder of label images that are named like their images, one stack of them, or a saved "
    "run. Each label outlines an object, or is a dot on one.",
)
NEGATIVES = LabelImages("negatives", "Like --examples, with a dot on each false object.")
# Where the marks lie in images that go through tiles, so that the sample includes those places.
MARKED = Derived("marked", derive=_marked)
REGION = Box("region", "Search only here: a start and a stop, in pixels, along each spatial axis.")
