"""Writing into the user's folders without harming what is there."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError
from .intake import Collection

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


class FileTaken(InputError, FileExistsError):
    """Saving would replace a file, and the user has not asked for that."""


@contextmanager
def staging(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all of them are written."""
    is_new = not folder.exists()
    scratch = (folder.parent if is_new else folder) / f".saving-{uuid.uuid4().hex[:12]}"
    try:
        scratch.mkdir(parents=True)
        yield scratch
        if is_new:
            scratch.rename(folder)
            return
        moves = {
            path: folder / path.relative_to(scratch)
            for path in scratch.rglob("*")
            if path.is_file()
        }
        if not overwrite:
            refuse_existing(sorted(moves.values()))
        for source, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    except FileTaken:
        raise
    except OSError as error:
        raise InputError(f"Cannot save in {folder}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _safe(name: str) -> str:
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).lstrip(".") or "image"
    return name.encode(errors="replace")[:_MAX_STEM_BYTES].decode(errors="ignore")
