"""Labelled co-segmentation data, laid out as DATA/cosegment/SET/CLASS/{images,masks}."""

import cv2
import numpy as np

from napari_composition.formats.intake import as_collection

SETS = ("msrc", "pascal_voc", "distractors", "microscopy")


def classes(data, name):
    """(class name, images, true masks) for each class of one set."""
    for folder in sorted((data / "cosegment" / name).iterdir()):
        images = as_collection(folder / "images")
        paths = [folder / "masks" / f"{item.stem}.png" for item in images]
        yield folder.name, images, [cv2.imread(str(path), 0) > 0 for path in paths]


def jaccards(masks, truths):
    return np.array(
        [(a & b).sum() / max((a | b).sum(), 1) for a, b in zip(masks, truths, strict=True)]
    )
