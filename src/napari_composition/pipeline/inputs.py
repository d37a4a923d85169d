"""The kinds of input that a task can declare.

An input says how it is checked, given on the command line, saved and chosen in a widget. Readers
are imported where they are used, so that `--help` stays quick.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.axes import axes_for
from ..images.item import Collection
from .values import Key, Value, Values

if TYPE_CHECKING:
    from ..images.hints import Hints


class Recorder(Protocol):
    """A run that is being saved."""

    entries: dict[str, Any]  # anything that JSON can hold
    scratch: Path  # where its files go

    def store_array(self, name: str, array: NDArray) -> None: ...
    def store_images(self, name: str, images: Collection) -> None: ...
    def store_labels(self, name: str, labels: Sequence[NDArray | None]) -> None: ...


class Recorded(Protocol):
    """A saved run that is being opened."""

    entries: dict[str, Any]
    folder: Path
    files: set[str]  # those that it lists and still has

    def array(self, name: str) -> NDArray: ...
    def images(self, name: str) -> Collection: ...
    def labels(self, name: str) -> list[NDArray | None]: ...


@dataclass(frozen=True, eq=False)
class Input(Key[Value]):
    """A plain value that only Python gives. Subclasses override what differs."""

    help: str = ""
    alias: str = ""  # its keyword in Python and its option, where that is not its name
    is_required: ClassVar[bool] = False

    @property
    def keyword(self) -> str:
        return self.alias or self.name

    def coerce(self, given: Any, known: Values) -> Value:
        """Check what the user gave, and make it hashable. `known` has the earlier inputs."""
        return given

    def declare(self, parser: ArgumentParser) -> None:
        """Add its options to a subcommand."""

    def from_options(self, options: Namespace) -> Any:
        """What the user gave on the command line, in a form that `coerce` takes."""
        return getattr(options, self.keyword, None)

    def image_paths(self, paths: list[Path], options: Namespace) -> list[Path]:
        """The files and folders that a command reads as its images."""
        return paths

    def files_read(self, options: Namespace) -> Iterator[Path]:
        """The files and folders that its options name, which no command may replace."""
        given = getattr(options, self.keyword, None)
        yield from (at for at in np.ravel(np.array(given, object)) if isinstance(at, Path))

    def needs_every_image(self, options: Namespace) -> bool:
        """Whether leaving out a bad image would change the meaning of the command."""
        return False

    def record(self, value: Value, run: Recorder) -> None:
        if value is not None:
            run.entries[self.name] = value

    def restore(self, run: Recorded, known: Values) -> Value:
        return self.coerce(run.entries.get(self.name), known)


@dataclass(frozen=True, eq=False)
class Images(Input[Collection]):
    """The images that a task works on. Every task has them, or one of the two kinds below."""

    name: str = "images"
    takes_volumes: ClassVar[bool] = False  # then Z is depth, and not a series of images

    def coerce(self, given: Any, known: Values) -> Collection:
        from ..formats.intake import as_collection

        return as_collection(given, known[AXES], volumes=self.takes_volumes)

    def declare(self, parser: ArgumentParser) -> None:
        text = self.help or "A folder, or image files."
        parser.add_argument("images", nargs="+", type=Path, metavar="IMAGES", help=text)

    def record(self, value: Collection, run: Recorder) -> None:
        if value:
            run.store_images(self.name, value)

    def restore(self, run: Recorded, known: Values) -> Collection:
        return run.images(self.name)


@dataclass(frozen=True, eq=False)
class Frames(Images):
    """The frames of one video."""

    help: str = "A video file, a stack, or a folder of frames."

    def coerce(self, given: Any, known: Values) -> Collection:
        from ..formats.video import as_video

        return as_video(given, known[AXES])

    def needs_every_image(self, options: Namespace) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Videos(Images):
    """The frames of several videos in a row. `LENGTHS` says where each one ends."""

    help: str = "Video files, stacks, folders of frames, or a folder of video files."
    are_alike: bool = False  # else the first has a role of its own

    def image_paths(self, paths: list[Path], options: Namespace) -> list[Path]:
        from ..formats.video_lists import listed_videos

        return [Path(video) for path in paths for video in listed_videos(path, "avi")]

    def needs_every_image(self, options: Namespace) -> bool:
        return not self.are_alike


@dataclass(frozen=True, eq=False)
class References(Images):
    """Further images, which the user may leave out."""

    def coerce(self, given: Any, known: Values) -> Collection:
        if given is None or (isinstance(given, tuple) and not given):
            return ()
        return super().coerce(given, known | {AXES: axes_for(given, known[AXES])})

    def declare(self, parser: ArgumentParser) -> None:
        option = f"--{self.keyword}"
        parser.add_argument(option, type=Path, nargs="+", metavar="PATH", help=self.help)


@dataclass(frozen=True, eq=False)
class Scribbles(Input["Hints"]):
    """Strokes of object and background on some of the images."""

    help: str = (
        "A folder of label images that are named like their images, one stack of them, "
        "or a saved run: 1 object, 2 background, 0 unknown."
    )

    def coerce(self, given: Any, known: Values) -> "Hints":
        from ..formats.label_files import read_label_files
        from ..images.hints import as_hints

        if isinstance(given, str | PathLike):
            unused = {Path(name).stem for name, _ in known[LEFT_OUT] or ()}
            given = read_label_files(own_folder(Path(given), self.name), known[IMAGES], unused)
        return as_hints(given, known[IMAGES])

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument(f"--{self.keyword}", type=Path, metavar="PATH", help=self.help)

    def files_read(self, options: Namespace) -> Iterator[Path]:
        return (own_folder(path, self.name) for path in super().files_read(options))

    def record(self, value: "Hints", run: Recorder) -> None:
        run.store_labels(self.name, [None if each is None else each.labels for each in value])

    def restore(self, run: Recorded, known: Values) -> "Hints":
        return self.coerce(run.labels(self.name), known)


@dataclass(frozen=True, eq=False)
class Numbers(Input[tuple[Any, ...] | None]):
    """One number for each of the `parts`, or any count of them if there are no parts."""

    kind: type = float
    parts: tuple[str, ...] = ()

    def coerce(self, given: Any, known: Values) -> tuple[Any, ...] | None:
        if given is None:
            return None
        form = f"({', '.join(self.parts)})" if self.parts else "numbers"
        numbers = finite_numbers(given)
        if not numbers or len(numbers) != len(self.parts or numbers):
            raise InputError(f"{self.keyword} must be {form}, not {given!r}.")
        return tuple(map(round, numbers)) if self.kind is int else numbers

    def declare(self, parser: ArgumentParser) -> None:
        count, names = len(self.parts) or "+", tuple(map(str.upper, self.parts)) or "VALUE"
        shape: dict[str, Any] = {"type": self.kind, "nargs": count, "metavar": names}
        parser.add_argument(f"--{self.keyword}", help=self.help, **shape)


@dataclass(frozen=True, eq=False)
class ImageIndex(Input[int | None]):
    """One of the images, by its index."""

    def coerce(self, given: Any, known: Values) -> int | None:
        last = len(known[IMAGES]) - 1
        if given is not None and not (isinstance(given, Integral) and 0 <= int(given) <= last):
            raise InputError(f"{self.keyword} is {given!r}, but the images are 0 to {last}.")
        return None if given is None else int(given)

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument(f"--{self.keyword}", type=int, metavar="INDEX", help=self.help)

    def needs_every_image(self, options: Namespace) -> bool:
        return self.from_options(options) is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class Derived(Input[Value]):
    """Follows from the earlier inputs, unless it is given."""

    derive: Callable[[Values], Value]
    is_recorded: bool = False

    def coerce(self, given: Any, known: Values) -> Value:
        return self.derive(known) if given is None else given

    def from_options(self, options: Namespace) -> None:
        return None

    def record(self, value: Value, run: Recorder) -> None:
        if self.is_recorded:
            super().record(value, run)

    def restore(self, run: Recorded, known: Values) -> Value:
        return self.coerce(run.entries[self.name] if self.is_recorded else None, known)


@dataclass(frozen=True, eq=False)
class Axes(Input[str | None]):
    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("--axes", help=self.help)

    def restore(self, run: Recorded, known: Values) -> str | None:
        return run.entries.get(self.name) or run.entries.get("axes")  # format 1 has both names


def own_folder(path: Path, name: str) -> Path:
    """The path itself or, if it is a saved run, its folder for the named input."""
    path = path.expanduser()
    return path / name if (path / "settings.json").exists() else path


def finite_numbers(given: Any) -> tuple[float, ...]:
    """Empty for anything else."""
    try:
        numbers = np.asarray(given, float).ravel()
    except (TypeError, ValueError):
        return ()
    return tuple(numbers.tolist()) if np.isfinite(numbers).all() else ()


def _lengths(known: Values) -> tuple[int, ...]:
    from ..formats.video import checked
    from ..formats.video_lists import separate

    return tuple(len(checked(frames)) for frames in separate(known[IMAGES]))


IMAGES = Images()
HINTS = Scribbles("hints")
LENGTHS = Derived("lengths", derive=_lengths, is_recorded=True)
# Every task has these two, before its own.
AXES = Axes(
    "given_axes", "Those of each TIFF or Zarr, such as ZYX or TCYX, in place of its own.", "axes"
)
LEFT_OUT: Input[tuple[tuple[str, str], ...] | None] = Input("left_out")  # names and reasons
