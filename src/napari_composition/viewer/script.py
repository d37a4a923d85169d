"""A run as a Python script. Every name goes through `repr`, so none can become code."""

import base64
import textwrap
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from pprint import pformat

from numpy.typing import NDArray

import napari_composition as nc

from .. import samples
from ..core.intake import Placement
from ..core.result import Result
from .sources import Source, file_behind

PLUGIN = "napari-composition"


@dataclass(frozen=True)
class Argument:
    """The lines that set one variable, and the imports that they need."""

    code: str
    imports: tuple[str, ...] = ()


def write_script(
    result: Result, source: Source, extras: Mapping[str, Argument], call: str = ""
) -> str:
    """`extras` are further keyword arguments of the call, each under its variable's name.

    `call` is the start of another call than the one that is named after the task.
    """
    task = result.settings.task
    arguments = [_images(result, source), *extras.values()]
    imports = {"import napari_composition as nc", *(i for a in arguments for i in a.imports)}
    settings = pformat(result.settings.model_dump(mode="json"), width=88, sort_dicts=False)
    if not call:
        first = next(iter(signature(getattr(nc, task)).parameters))  # may come before the images
        given = [first, "images"] if first in extras else ["images"]
        given += [f"{name}={name}" for name in extras if name != first]
        call = f"nc.{task}({', '.join(given)}"
    paragraphs = [
        "\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        *(argument.code for argument in arguments),
        "settings = {\n" + textwrap.indent(f" {settings[1:-1]},", "   ") + "\n}",
        f"result = {call}, settings=settings, progress=True)\nresult.save({f'{task}-results'!r})",
    ]
    return "\n\n".join(paragraphs) + "\n"


def packed(array: NDArray) -> Argument:
    """An expression for an array that is mostly empty, such as painted strokes."""
    text = base64.b64encode(zlib.compress(array.tobytes(), 9)).decode()
    lines = "".join(f"    {line!r}\n" for line in textwrap.wrap(text, 88))
    return Argument(
        f"np.frombuffer(zlib.decompress(base64.b64decode(\n{lines})), {array.dtype.name!r})"
        f".reshape{array.shape}",
        ("import base64", "import zlib", "import numpy as np"),
    )


def _images(result: Result, source: Source) -> Argument:
    paths = source.paths or [file_behind(layer) for layer in source.layers]
    sample = source.layers[0].source.sample if len(source.layers) == 1 else None
    imports: tuple[str, ...] = ()
    if all(paths):
        code = "images = [\n" + "".join(f"    {str(path)!r},\n" for path in paths) + "]"
    elif sample and sample[0] == PLUGIN and samples.load(sample[1]) == result.images:
        code, imports = (
            f"images = samples.load({sample[1]!r})",
            ("from napari_composition import samples",),
        )
    else:
        layers = "".join(f"    viewer.layers[{layer.name!r}],\n" for layer in source.layers)
        return Argument(
            "# These images have no files, so run this in napari's console.\n"
            f"viewer = napari.current_viewer()\nimages = layer_images(\n{layers})",
            ("import napari", "from napari_composition.viewer.sources import layer_images"),
        )
    placements = [item.placement for item in result.images]
    if set(placements) != {Placement()}:
        code += (
            f"\nplacements = {_listed(placements)}\n"
            "images = [replace(i, placement=p) for i, p in zip(as_collection(images), placements)]"
        )
        imports += (
            "from dataclasses import replace",
            "from napari_composition.core.intake import Placement, as_collection",
        )
    return Argument(code, imports)


def _listed(values: list[Placement]) -> str:
    return f"[{values[0]!r}] * {len(values)}" if len(set(values)) == 1 else pformat(values)
