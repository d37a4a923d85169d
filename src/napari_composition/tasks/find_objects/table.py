"""The table of objects, and the conditions that filter it."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...images.axes import Window
from ...images.item import Item
from ...images.levels import Shape
from ...images.sparse_labels import in_full
from ...images.units import Placement

Table = dict[str, NDArray]
Condition = tuple[str, Callable[[Any, Any], Any], float]
_AXES = ("depth", "row", "column")
_COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, ">": operator.gt, "=": operator.eq,
}  # fmt: skip
_TRUTHS = {"true": 1.0, "false": 0.0}


def values_of(item: Item, window: Window | None = None, level: int = 0) -> NDArray:
    """The original values, as (*spatial, channels). An empty well is an image like any other."""
    pixels = item.without_alpha(item.read(window=window, level=level, may_be_constant=True))
    return pixels.reshape(*pixels.shape[: len(item.shape)], -1)


def measure_objects(labels: NDArray, values: NDArray, item: Item) -> Table:
    """A row for each label. Lengths are in the image's own units, and boxes in pixels."""
    return Ruler.of(item, labels.shape).measure(labels, values, np.zeros(labels.ndim, int))


@dataclass(frozen=True)
class Ruler:
    """Measures on any window of one level of an image, as if that were enlarged to its `shape`."""

    shape: Shape
    held: Shape  # of the level
    placement: Placement
    channels: tuple[str, ...]

    @classmethod
    def of(cls, item: Item, held: Shape) -> Self:
        return cls(item.shape, held, item.placement, item.channels)

    def measure(self, labels: NDArray, values: NDArray, corner: NDArray) -> Table:
        """As scikit-image's `regionprops`, which takes longer than finding the objects does."""
        axes, scale = _AXES[-labels.ndim :], np.array(self.placement.scale)
        pixels, zoom = np.flatnonzero(labels != 0), np.divide(self.shape, self.held)
        owners = labels.reshape(-1)[pixels].astype(np.intp)
        numbers = np.flatnonzero(areas := np.bincount(owners))
        rows, counts = (np.cumsum(areas > 0) - 1)[owners], areas[numbers]

        def mean(of: NDArray) -> NDArray:
            return np.bincount(rows, of, len(numbers)) / counts

        def extreme(how: np.ufunc, of: NDArray) -> NDArray:
            found = np.zeros(len(numbers), of.dtype)
            found[rows] = of
            how.at(found, rows, of)
            return found

        places = np.unravel_index(pixels, labels.shape)
        centres = [mean(at) for at in places]
        offsets = [at - centre[rows] for at, centre in zip(places, centres, strict=True)]
        spread = np.zeros((len(numbers), labels.ndim, labels.ndim))
        for one, other in combinations_with_replacement(range(labels.ndim), 2):
            spread[:, other, one] = mean(offsets[one] * offsets[other]) * zoom[one] * zoom[other]
        spread = (spread + np.diag(zoom**2 - 1) / 12) * np.outer(scale, scale)
        table = {"label": numbers} | _shapes(counts * abs(zoom * scale).prod(), spread)
        for at, axis in enumerate(axes):
            centre = (centres[at] + corner[at]) * zoom[at] + (zoom[at] - 1) / 2
            table[f"centroid_{axis}"] = centre * scale[at] + self.placement.translate[at]
        starts, stops = (
            in_full(np.column_stack([extreme(how, at) for at in places]) + corner + past, self)
            for how, past in ((np.minimum, 0), (np.maximum, 1))
        )
        for at, axis in enumerate(axes):
            table |= {f"start_{axis}": starts[:, at], f"stop_{axis}": stops[:, at]}
        table["border"] = ((starts == 0) | (stops == self.shape)).any(1)
        for at, channel in enumerate(self.channels):
            suffix = "intensity" if self.channels == ("0",) else channel
            own = values[..., at][places].astype(float)
            table[f"mean_{suffix}"] = means = mean(own)
            table[f"max_{suffix}"] = extreme(np.maximum, own)
            table[f"std_{suffix}"] = np.sqrt(mean(np.square(own - means[rows])))
            table[f"sum_{suffix}"] = means * counts * zoom.prod()
        return table


def _shapes(sizes: NDArray, spread: NDArray) -> Table:
    """From each object's size and the lower half of its covariance."""
    ndim, variances = spread.shape[1], np.linalg.eigvalsh(spread).clip(0)
    least, most = variances[:, 0], variances[:, -1]
    table = {
        "volume" if ndim == 3 else "area": sizes,
        "equivalent_diameter": (2 * ndim * sizes / np.pi) ** (1 / ndim),
        "axis_major_length": 2 * np.sqrt((ndim + 2) * most),
        "axis_minor_length": 2 * np.sqrt((ndim + 2) * least),
    }
    ratio = np.divide(least, most, out=np.ones(len(most)), where=most > 0)
    return table if ndim == 3 else table | {"eccentricity": np.sqrt(1 - ratio)}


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
