"""The table of objects, and the conditions that filter it."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.measure import regionprops_table

from ...common.errors import InputError
from ...images.item import Item

Table = dict[str, NDArray]
Condition = tuple[str, Callable[[Any, Any], Any], float]
_AXES = ("depth", "row", "column")
_STATISTICS = {"mean": "intensity_mean", "max": "intensity_max", "std": "intensity_std"}
_COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, ">": operator.gt, "=": operator.eq,
}  # fmt: skip
_TRUTHS = {"true": 1.0, "false": 0.0}


def values_of(item: Item) -> NDArray:
    """The original values, as (*spatial, channels). An empty well is an image like any other."""
    return item.without_alpha(item.read(may_be_constant=True)).reshape(*item.shape, -1)


def measure_objects(labels: NDArray, values: NDArray, item: Item) -> Table:
    """A row for each label. Lengths are in the image's own units, and boxes in pixels."""
    axes, scale = _AXES[-labels.ndim :], np.array(item.placement.scale)
    shape = ["equivalent_diameter_area", "axis_major_length", "axis_minor_length"]
    shape += [] if item.is_volume else ["eccentricity"]
    # The deviation of narrow floats would overflow.
    values = values.astype(float) if values.dtype.kind in "bf" else values
    wanted = ["label", "num_pixels", "area", "centroid", "bbox", *shape, *_STATISTICS.values()]
    found = regionprops_table(labels, values, wanted, spacing=abs(scale))

    table = {"label": found["label"], "volume" if item.is_volume else "area": found["area"]}
    table |= {name.removesuffix("_area"): found[name] for name in shape}
    for at, axis in enumerate(axes):
        offset = found[f"centroid-{at}"] * np.sign(scale[at])
        table[f"centroid_{axis}"] = offset + item.placement.translate[at]
    border = np.zeros(len(found["label"]), bool)
    for at, axis in enumerate(axes):
        start, stop = found[f"bbox-{at}"], found[f"bbox-{at + labels.ndim}"]
        table |= {f"start_{axis}": start, f"stop_{axis}": stop}
        border |= (start == 0) | (stop == labels.shape[at])
    table["border"] = border
    for at, channel in enumerate(item.channels):
        suffix = "intensity" if item.channels == ("0",) else channel
        table |= {f"{short}_{suffix}": found[f"{name}-{at}"] for short, name in _STATISTICS.items()}
        table[f"sum_{suffix}"] = table[f"mean_{suffix}"] * found["num_pixels"]
    return table


def conditions_in(text: str) -> list[Condition]:
    conditions = []
    for part in filter(str.strip, re.split(r"[,;]|\sand\s", text)):
        match = re.fullmatch(rf"\s*(.+?)\s*({'|'.join(_COMPARISONS)})\s*(\S+)\s*", part)
        try:
            column, sign, number = match.groups() if match else ()
            conditions.append(
                (column, _COMPARISONS[sign], float(_TRUTHS.get(number.lower(), number)))
            )
        except ValueError:
            raise InputError(
                f"objects.keep has {part.strip()!r}, which is no condition. Write a column, a "
                "comparison and a number with a decimal point, such as: area > 12.5"
            ) from None
    return conditions


def meeting(table: Table, conditions: Sequence[Condition]) -> NDArray[np.bool_]:
    """Which rows meet all the conditions."""
    kept = np.ones(len(table["label"]), bool)
    for column, compare, number in conditions:
        if column not in table:
            raise InputError(f"objects.keep names {column!r}. The columns are {', '.join(table)}.")
        kept &= compare(table[column], number)
    return kept
