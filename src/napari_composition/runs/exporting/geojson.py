"""For each image or stack, a GeoJSON file that QuPath imports."""

import json
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import shapely

from ...pipeline.corrections import correctable
from .dataset import Dataset, Image, Region
from .polygons import rings
from .sources import by_source, flat_index, placed_regions
from .tables import MEASUREMENTS, corrected_since_saving, rows_of

Measurements = dict[tuple[str, str], deque[dict[str, float]]]  # by image name and label
_TEXTS = ("image", "unit", "well", "field")  # even where they look like numbers


def write(dataset: Dataset, folder: Path) -> None:
    table, stale = _measurements(dataset.result), corrected_since_saving(dataset.result)
    for stem, images in by_source(dataset).items():
        features = chain.from_iterable(
            _features(dataset, image, {} if image.index in stale else table) for image in images
        )
        with (folder / f"{stem}.geojson").open("w") as file:
            file.write('{"type":"FeatureCollection","features":[')
            for number, feature in enumerate(features):
                file.write(f"{',' * (number > 0)}\n{json.dumps(feature, separators=(',', ':'))}")
            file.write("\n]}\n")


def _features(dataset: Dataset, image: Image, table: Measurements) -> Iterator[dict[str, Any]]:
    # QuPath can edit annotations, but is slow with thousands of them.
    kind = "annotation" if "mask" in correctable(dataset.result.views) else "detection"
    classification = {"name": " ".join(dataset.classes[image.category].split())}
    rows: dict[int, dict[str, float]] = {}  # the planes of a volume's object share one
    for place, region in placed_regions(dataset, image):
        if region.label not in rows:
            listed = table.get((image.item.name.lstrip("'"), str(region.label)))
            rows[region.label] = listed.popleft() if listed else {"label": region.label}
        geometry = _geometry(region)
        z = flat_index([axis for axis in place if axis[0] == "Z"])
        t = flat_index([axis for axis in place if axis[0] not in "ZC"])
        if z or t:
            geometry["plane"] = {"c": -1, "z": z, "t": t}
        about = {"objectType": kind, "name": str(region.label), "classification": classification}
        about["measurements"] = rows[region.label]
        yield {"type": "Feature", "geometry": geometry, "properties": about}


def _geometry(region: Region) -> dict[str, Any]:
    parts = rings(region)
    # GeoJSON has outlines run the other way round than OpenCV.
    closed = [[[ring[0].tolist(), *ring[::-1].tolist()] for ring in part] for part in parts]
    [outline, *holes], *others = closed
    if not (holes or others) and len(set(map(tuple, outline))) == len(outline) - 1:
        return {"type": "Polygon", "coordinates": [outline]}
    # Where pixels touch only at a corner, a ring touches itself, which QuPath's JTS refuses.
    shape = shapely.make_valid(shapely.MultiPolygon([(part[0], part[1:]) for part in parts]))
    shape = shapely.get_geometry(shape, 0) if shapely.get_num_geometries(shape) == 1 else shape
    return shapely.geometry.mapping(shapely.orient_polygons(shape))


def _measurements(result: Any) -> Measurements:
    """The numbers in the run's table."""
    table: Measurements = defaultdict(deque)
    for row in rows_of(result, MEASUREMENTS):
        numbers = {}
        for name, cell in row.items():
            with suppress(TypeError, ValueError):
                if name not in _TEXTS and math.isfinite(value := float(cell)):
                    numbers[name] = value
        table[str(row.get("image")).lstrip("'"), str(row.get("label"))].append(numbers)
    return table
