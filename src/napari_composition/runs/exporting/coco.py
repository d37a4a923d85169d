"""COCO: `annotations.json`, whose file names lead from its own folder to the pictures."""

import json
from itertools import chain, count
from pathlib import Path
from typing import Any

from .dataset import Dataset, Image, Region, regions
from .pictures import write_pictures
from .polygons import slit_rings


def write(dataset: Dataset, folder: Path) -> None:
    """Every outline is a polygon, as many programs take run lengths only for crowds."""

    def work(image: Image) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
        names, (height, width) = write_pictures(image, folder / "images"), image.item.shape[-2:]
        return [
            (
                {"file_name": f"images/{name}", "height": height, "width": width},
                [_annotation(region, image.category) for region in regions(labels)],
            )
            for name, labels in zip(names, dataset.planes(image), strict=True)
        ]

    planes, numbers = list(enumerate(chain.from_iterable(dataset.map(work)), 1)), count(1)
    content = {
        "info": {"description": f"napari-composition: {dataset.result.task.title}"},
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": name}
            for number, name in enumerate(dataset.classes, 1)
        ],
        "images": [{"id": number, **picture} for number, (picture, _) in planes],
        "annotations": [
            {"id": next(numbers), "image_id": number, **annotation}
            for number, (_, annotations) in planes
            for annotation in annotations
        ],
    }
    text = json.dumps(content, separators=(",", ":"), default=lambda ring: ring.ravel().tolist())
    (folder / "annotations.json").write_text(text)


def _annotation(region: Region, category: int) -> dict[str, Any]:
    return {
        "category_id": category + 1,
        "label": region.label,
        "iscrowd": 0,
        "area": int(region.mask.sum()),
        "bbox": [region.left, region.top, *region.mask.shape[::-1]],
        "segmentation": slit_rings(region),
    }
