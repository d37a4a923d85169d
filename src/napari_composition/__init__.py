"""Visual inference from what recurs in your own images."""

from pkgutil import resolve_name
from typing import Any

from .common.errors import InputError as InputError
from .common.version import VERSION
from .registry import public_names

__version__ = VERSION

# Like the tasks, these are imported on first use, so that `--help` and napari start quickly.
_OTHERS = {
    "deconvolve": f"{__name__}.tasks.deblur.deconvolve",
    "load": f"{__name__}.runs.reopen",
    "show": f"{__name__}.viewer.layers.writer",
}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name.startswith("_") or not (module := _OTHERS.get(name) or public_names().get(name)):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{module}:{name}")


def __dir__() -> list[str]:
    return sorted(["InputError", *_OTHERS, *public_names()])
