"""The kinds of file that a task can declare. Each is drawn from the task's result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..formats.tables import Columns
from .views import Role


@dataclass(frozen=True)
class TableFile:
    """A CSV file, if it has columns. Those come from the result or, in `ImageFiles`, also from an
    index and its picture."""

    name: str
    columns: Callable[..., Columns]


@dataclass(frozen=True)
class ImageFiles:
    """A folder with a file for each image, which lies over that image.

    `draw(result, index)` gives the picture, or None for no file. Masks are saved as 0 and 255.
    A reopened run reads the named `layer` from these files, and so shows corrections.
    """

    name: str
    draw: Callable[[Any, int], NDArray | None]
    suffix: str = ".tif"
    layer: str | None = None
    table: TableFile | None = None  # rows that measure each picture
    role: Role = ""  # that of its layer
    is_labels: bool = False
    is_photograph: bool = False  # saved as its image was, with its colour profile and EXIF
    quality: Callable[[Any], int] | None = None  # given the result, for a photograph as a JPEG
    lies_over_image: bool = True
    parent: Callable[[Any, int], str] | None = None  # a folder that holds this one


@dataclass(frozen=True)
class PictureFile:
    """One picture for the whole run, such as a contact sheet."""

    name: str
    draw: Callable[[Any], NDArray]
    layer: str | None = None


@dataclass(frozen=True)
class OtherFiles:
    """Anything else: `write(result, path)` writes a file or a folder."""

    name: str
    write: Callable[[Any, Path], object]


Output = TableFile | ImageFiles | PictureFile | OtherFiles
