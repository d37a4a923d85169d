"""A run as a Python script. Every name goes through `repr`, so none can become code."""

import base64
import textwrap
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from pkgutil import resolve_name
from pprint import pformat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import samples
from ...formats.intake import as_collection
from ...images.item import Collection
from ...images.sparse_labels import SparseLabels
from ...images.units import Placement
from ...registry import public_names
from ...runs.result import Result
from ..sources.layer_reading import PLUGIN, file_behind
from ..sources.source import Source, layer_images


@dataclass(frozen=True)
class Argument:
    """The lines that set one variable, and the imports that they need."""

    code: str
    imports: tuple[str, ...] = ()


Arguments = Mapping[str, Argument]  # each under its variable, which is its keyword in the call


def write_script(result: Result, source: Source, extras: Arguments, call: str = "") -> str:
    """`call` is the start of another call than the one that is named after the task."""
    task = result.settings.task
    arguments = [source_argument("images", source, result.images), *extras.values()]
    imports = {"import napari_composition as nc", *(i for a in arguments for i in a.imports)}
    settings = pformat(result.settings.model_dump(mode="json"), width=88, sort_dicts=False)
    if "run" in extras:
        call = ", ".join(["run.apply(images", *(f"{at}={at}" for at in extras if at != "run")])
    elif not call:
        function = resolve_name(f"{public_names()[task]}:{task}")
        first = next(iter(signature(function).parameters))  # may come before the images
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


def label_arguments(name: str, labels: Sequence[Any], legend: str) -> Arguments:
    """For marks on some of the images."""
    arrays = {index: _packed_labels(own) for index, own in enumerate(labels) if own is not None}
    if not arrays:
        return {}
    lines = [f"{name} = [None] * {len(labels)}  # {legend}"]
    lines += [f"{name}[{index}] = {array.code}" for index, array in arrays.items()]
    imports = tuple(line for array in arrays.values() for line in array.imports)
    return {name: Argument("\n".join(lines), imports)}


def _packed_labels(labels: NDArray | SparseLabels) -> Argument:
    if not isinstance(labels, SparseLabels):
        return packed(labels)
    groups = labels.pixels()
    numbers = np.repeat(np.arange(len(groups)), [*map(len, groups)])
    pixels, owners = packed(np.concatenate(groups)), packed(numbers)
    code = f"SparseLabels.of_pixels({labels.shape}, {pixels.code}, {owners.code})"
    return Argument(code, (*pixels.imports, _import_of(SparseLabels)))


def source_argument(variable: str, source: Source, images: Collection) -> Argument:
    """Code that gives the images again: from their files if they have any."""
    if source.given:
        arrays = [packed(item.read()) for item in images]
        return Argument(f"{variable} = [{', '.join(at.code for at in arrays)}]", arrays[0].imports)
    options = f"axes={source.axes!r}, " * bool(source.axes)
    deep = "volumes=True, " * (images[0].is_volume or any(item.is_tiled for item in images))
    options += deep
    if source.without:
        lines = "".join(f"    {address!r},\n" for address in source.without)
        options += f"without=[\n{lines}], "
    sample = source.layers[0].source.sample if len(source.layers) == 1 else None
    imports: tuple[str, ...] = ()
    read = None
    paths = [*source.files, *map(file_behind, source.layers)]
    if source.saved or all(paths):
        if source.saved:
            run, name = source.saved
            member = "images" if name == "images" else f"inputs.by_name[{name!r}]"
            code = f"{variable} = nc.load({str(run)!r}).{member}"
        else:
            code = f"{variable} = [\n" + "".join(f"    {str(path)!r},\n" for path in paths) + "]"
        if options:
            code += f"\n{variable} = nc.read_images({variable}, {options[:-2]})"
        read = images
        if source.layers:
            read = as_collection(paths, source.axes, volumes=source.volumes, without=source.without)
    elif sample and sample[0] == PLUGIN:
        code = f"{variable} = samples.load({sample[1]!r})"
        read, imports = samples.load(sample[1]), ("from napari_composition import samples",)
    if read != images:
        layers = "".join(f"    viewer.layers[{layer.name!r}],\n" for layer in source.layers)
        options += f"merges={source.merges}, " * (source.merges is not None)
        layers += f"    {options[:-1]}\n" * bool(options)
        return Argument(
            "# These images have no files, so run this in napari's console.\n"
            f"viewer = napari.current_viewer()\n{variable} = layer_images(\n{layers})",
            ("import napari", _import_of(layer_images)),
        )
    placements = [item.placement for item in images]
    if placements != [item.placement for item in read or ()]:
        items = variable if deep else f"nc.read_images({variable})"
        code += (
            f"\nplacements = {_listed(placements)}\n{variable} = "
            f"[replace(i, placement=p) for i, p in zip({items}, placements)]"
        )
        imports += ("from dataclasses import replace", _import_of(Placement))
    return Argument(code, imports)


def _import_of(name: Callable) -> str:
    return f"from {name.__module__} import {name.__name__}"


def _listed(values: list[Placement]) -> str:
    return f"[{values[0]!r}] * {len(values)}" if len(set(values)) == 1 else pformat(values)
