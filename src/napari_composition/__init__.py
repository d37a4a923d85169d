"""Visual inference from what recurs in your own images."""

from pkgutil import resolve_name
from typing import Any

from .common.errors import InputError as InputError
from .common.version import VERSION
from .registry import public_names

__version__ = VERSION

# Like the tasks, these are imported on first use, so that `--help` and napari start quickly.
_OTHERS = {
    "Correction": "images.corrections:Correction",
    "deconvolve": "tasks.deblur.deconvolve:deconvolve",
    "load": "runs.reopen:load",
    "read_images": "formats.intake:as_collection",
    "show": "viewer.layers.writer:show",
}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name in _OTHERS:
        return resolve_name(f"{__name__}.{_OTHERS[name]}")
    if name.startswith("_") or name not in public_names():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{public_names()[name]}:{name}")


def __dir__() -> list[str]:
    return sorted(["InputError", *_OTHERS, *public_names()])
