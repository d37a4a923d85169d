"""Writing into the user's folders without harming what is there."""

import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError
from .intake import Collection, Item

SETTINGS, SCRATCH = "settings.json", ".saving-"
_MAX_STEM_BYTES = 200


def file_stems(images: Collection) -> list[str]:
    """A file name without suffix for each image: its own, made safe and distinct."""
    stems: list[str] = []
    taken = set()
    for item in images:
        candidates = (_safe(item.stem), _safe(item.name), f"{_safe(item.stem)}_{len(stems)}")
        stem = next((name for name in candidates if name.casefold() not in taken), candidates[-1])
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


def refuse_existing(paths: list[Path]) -> None:
    """Raise if one of the paths is taken."""
    for path in paths:
        if path.exists():
            raise FileTaken(f"{path} exists already. Choose another folder, or ask to overwrite.")


def refuse_own_inputs(folder: Path, names: Iterable[str], inputs: Iterable[Any]) -> None:
    """Raise if one of the folder's files that are to be replaced is an image among the inputs."""
    if not (names := [name for name in names if (folder / name).exists()]):
        return
    images = (item for value in inputs if isinstance(value, tuple) for item in value)
    paths = {item.origin.path for item in images if isinstance(item, Item)}
    if own := {path.resolve() for path in paths if path} & {
        (folder / name).resolve() for name in names
    }:
        raise InputError(
            f"Saving would replace {min(own)}, which is an input. Choose another folder."
        )


class FileTaken(InputError, FileExistsError):
    """Saving would replace a file, and the user has not asked for that."""


@contextmanager
def staging(folder: Path, *, overwrite: bool, replacing: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` together, or not at all.

    The files named in `replacing` go at the same time.
    """
    is_new = not folder.exists()
    scratch = (folder.parent if is_new else folder) / f"{SCRATCH}{uuid.uuid4().hex[:12]}"
    try:
        (new := scratch / "new").mkdir(parents=True)
        yield new
        if is_new:
            new.rename(folder)
            return
        names = [path.relative_to(new) for path in new.rglob("*") if path.is_file()]
        # A folder counts as a run only while it has this file, so it goes first and comes last.
        names.sort(key=lambda name: (name == Path(SETTINGS), name))
        if not overwrite:
            refuse_existing([folder / name for name in names])
        old = {name for name in (*names, *map(Path, replacing)) if (folder / name).is_file()}
        leaving = sorted(old, key=lambda name: name != Path(SETTINGS))
        _move_all(
            [(folder / name, scratch / "old" / name) for name in leaving]
            + [(new / name, folder / name) for name in names]
        )
    except FileTaken:
        raise
    except OSError as error:
        raise InputError(f"Cannot save in {folder}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def _safe(name: str) -> str:
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).lstrip(".") or "image"
    return name.encode(errors="replace")[:_MAX_STEM_BYTES].decode(errors="ignore")
