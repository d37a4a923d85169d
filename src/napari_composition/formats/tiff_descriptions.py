"""What ImageJ and OME descriptions state of a TIFF: pixel sizes, intervals and channel names."""

import re
from typing import Any

import numpy as np
from tifffile import RESUNIT

from ..images.units import calibration, seconds

Fields = dict[str, Any]  # of a `Stack`

_FINEST_PRINT = 1000  # pixels a centimetre, or 2540 dpi


def ome_fields(ome: Any) -> list[Fields]:
    """For each series, from the root of the XML."""
    found: list[Fields] = []
    for pixels in ome.iterfind("{*}Image/{*}Pixels[{*}TiffData]"):
        keys = (f"PhysicalSize{axis}" for axis in "YXZ")
        plane, spacing = calibration(*((pixels.get(x), pixels.get(f"{x}Unit", "µm")) for x in keys))
        interval = seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
        names = [channel.get("Name") for channel in pixels.iterfind("{*}Channel")]
        found.append({"plane": plane, "spacing": spacing, "interval": interval, "names": names})
    return found or [{}]


def imagej_fields(tiff: Any, page: Any) -> Fields:
    """Without a unit in the description, a resolution counts only if it is too fine for print."""
    stated = tiff.imagej_metadata or {}
    unit, (across, down) = stated.get("unit"), page.get_resolution()
    if not unit and page.resolutionunit in (RESUNIT.INCH, RESUNIT.CENTIMETER):
        across, down = page.get_resolution(RESUNIT.MICROMETER)
        is_meant = stated and page.resolutionunit == RESUNIT.CENTIMETER
        unit = "um" if is_meant or across * 1e4 > _FINEST_PRINT else None
    # ImageJ leaves out a spacing of 1.
    depth = stated.get("spacing", 1 if "slices" in stated and "unit" in stated else None)
    plane, spacing = calibration(
        (down and 1 / down, stated.get("yunit", unit)),
        (across and 1 / across, unit),
        (depth, stated.get("zunit", unit)),
    )
    interval = seconds(stated.get("finterval"), stated.get("tunit", "s"))
    fields: Fields = {"plane": plane, "spacing": spacing, "interval": interval}
    fields["names"] = _names(stated)
    if page.dtype == np.uint16 and [stated.get(x) for x in ("cf", "c0", "c1")] == [0, -32768, 1]:
        fields["convert"] = lambda shifted: (shifted ^ 0x8000).view(np.int16)  # its signed images
    return fields


def _names(stated: dict[str, Any]) -> list[str]:
    """Each page has a label, which names its channel if it is the same on all pages of that."""
    count = stated.get("channels", 1)
    labels = [label.partition("\n")[0] for label in stated.get("Labels", ())] if count > 1 else []
    names = labels[:count]
    is_position = any(re.match(r"c:\d", name) for name in names)  # as Bio-Formats writes them
    return names if labels == names * (len(labels) // count) and not is_position else []
