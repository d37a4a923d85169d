"""For each image or stack, a ZIP file that ImageJ's ROI Manager opens."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from .dataset import Dataset, Image, Region
from .polygons import rings
from .sources import by_source, flat_index, placed_regions

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a Java path
_LAST_GROUP = 255


def write(dataset: Dataset, folder: Path) -> None:
    for stem, images in by_source(dataset).items():
        rois = chain.from_iterable(_rois(dataset, image) for image in images)
        if first := next(rois, None):  # ImageJ refuses an empty set
            roiwrite(folder / f"{stem}.zip", chain([first], rois), mode="w")


def _rois(dataset: Dataset, image: Image) -> Iterator[ImagejRoi]:
    # roifile miscounts characters that take two units of UTF-16.
    name = re.sub("[^\0-\uffff]", "_", dataset.class_stems[image.category])
    for place, region in placed_regions(dataset, image):
        roi = _shape(region)
        indices = {letter: at + 1 for letter, at, _ in place}
        where = "".join(f"_{letter.lower()}{at + 1}" for letter, at, _ in place if letter != "C")
        roi.name = f"{name}_{region.label}{where}"
        if len(dataset.classes) > 1 and image.category < _LAST_GROUP:
            roi.group = image.category + 1
        if len(place) > 1 and indices.keys() <= set("CZT"):  # a hyperstack
            roi.z_position, roi.t_position = indices.get("Z", 1), indices.get("T", 1)
        elif where:
            roi.position = flat_index(place) + 1
        yield roi


def _shape(region: Region) -> ImagejRoi:
    outlines = list(chain.from_iterable(rings(region)))
    bottom, right = region.top + len(region.mask), region.left + region.mask.shape[1]
    roi = ImagejRoi(top=region.top, left=region.left, bottom=bottom, right=right)
    if len(outlines) == 1 and max(bottom, right, len(outlines[0])) < 2**15:
        roi.roitype, roi.n_coordinates = ROI_TYPE.TRACED, len(outlines[0])
        roi.integer_coordinates = (outlines[0] - (region.left, region.top)).astype(np.int32)
        return roi
    path = []
    for ring in outlines:
        steps = np.insert(ring, 0, _LINE, axis=1)
        steps[0, 0] = _MOVE
        path += [*steps.ravel().tolist(), _CLOSE]
    roi.roitype, roi.shape_roi_size = ROI_TYPE.RECT, len(path)  # which is how it stores a composite
    roi.multi_coordinates = np.array(path, np.float32)
    return roi
