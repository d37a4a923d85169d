"""Where pixels lie in the world, and the units of length and time that files use."""

import math
from dataclasses import dataclass

# Not from pint, which takes about a second to import.
# napari's name for each unit: its length in metres, OME's symbol, and other spellings.
_UNITS: dict[str, tuple[float, str, *tuple[str, ...]]] = {
    "picometer": (1e-12, "pm"),
    "angstrom": (1e-10, "Å", "\\u00c5", "\\u212b"),
    "nanometer": (1e-9, "nm"),
    "micrometer": (1e-6, "µm", "um", "μm", "micron", "\\u00b5m", "\\u03bcm"),
    "millimeter": (1e-3, "mm"),
    "centimeter": (1e-2, "cm"),
    "inch": (0.0254, "in", "inche"),
    "meter": (1.0, "m"),
}
_NAMES = {
    spelling.lower(): name
    for name, (_, *spellings) in _UNITS.items()
    for spelling in (name, name.replace("meter", "metre"), *spellings)
} | {"pixel": "pixel"}
_SECONDS = {
    **dict.fromkeys(("ns", "nanosecond"), 1e-9),
    **dict.fromkeys(("µs", "us", "usec", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}
Length = tuple[float | str | None, str | None]  # as a file states it: a number and a unit


@dataclass(frozen=True)
class Placement:
    """Where an image's pixels lie in the user's own units, as ([depth,] row, column)."""

    scale: tuple[float, ...] = (1.0, 1.0)
    translate: tuple[float, ...] = (0.0, 0.0)
    unit: str = "pixel"

    @property
    def stated_unit(self) -> str:
        """For tables. napari calls the unit a pixel even where a layer's scale says otherwise."""
        return "" if self.unit == "pixel" and set(self.scale) != {1} else self.unit


def calibration(height: Length, width: Length, depth: Length) -> tuple[Placement, float | None]:
    """A voxel's sides in the unit of its width: a placement, and the distance between planes."""
    unit = _name(width[1])
    down, across, deep = (converted(length, unit) for length in (height, width, depth))
    if not (unit and across):
        return Placement(), None
    return Placement((down or across, across), unit=unit), deep


def converted(length: Length, unit: str | None) -> float | None:
    """The length in that unit, or None where it is missing or makes no sense."""
    own = _name(length[1])
    if not (own and length[0] and 0 < float(length[0]) < math.inf):
        return None
    if own in _UNITS and unit in _UNITS:
        return float(length[0]) * (_UNITS[own][0] / _UNITS[unit][0])
    return float(length[0]) if own == unit else None


def seconds(interval: float | str | None, unit: str | None) -> float | None:
    return float(interval) * _SECONDS[unit] or None if interval and unit in _SECONDS else None


def symbol(unit: str) -> str | None:
    """The unit as OME writes it, if it is a known one."""
    return _UNITS[name][1] if (name := _name(unit)) in _UNITS else None


def _name(unit: str | None) -> str:
    return _NAMES.get(str(unit).strip().lower().removesuffix("s"), "")
