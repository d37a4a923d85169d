"""YOLO segmentation, as Ultralytics lays it out: `data.yaml`, `images` and `labels`."""

from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .dataset import Dataset, Image, regions
from .pictures import write_pictures
from .polygons import slit_rings

# Ultralytics rounds points down and fills the pixels that they are on. So an outline just inside
# the pixels' edges is exact both there and in programs that test the pixels' centres.
_INSET = 0.05
_ADVICE = "# To judge a model, point val at images that it is not trained on.\n"


def write(dataset: Dataset, folder: Path) -> None:
    def work(image: Image) -> None:
        write_pictures(image, folder / "images")
        size = image.item.shape[::-1][:2]
        number = f" %.{max(6, len(str(max(size))) + 3)}f"
        for stem, labels in zip(image.stems, dataset.planes(image), strict=True):
            with (folder / "labels" / f"{stem}.txt").open("w", newline="\n") as file:
                for region in regions(labels):
                    shares = (_joined(slit_rings(region, _INSET)) / size).ravel().tolist()
                    print(image.category, number * len(shares) % tuple(shares), sep="", file=file)

    (folder / "labels").mkdir()
    dataset.map(work)
    # Without a path, the folder of this file is the root, wherever it is moved to.
    content = {"train": "images", "val": "images", "names": dict(enumerate(dataset.classes))}
    (folder / "data.yaml").write_text(_ADVICE + yaml.safe_dump(content, sort_keys=False))


def _joined(parts: list[NDArray]) -> NDArray:
    """An object has one outline, so a line of no width leads from the longest to each other."""
    main, *others = sorted(parts, key=len, reverse=True)
    if not others:
        return main
    tree, places, detours = KDTree(main), [], []
    for part in others:
        distances, nearest = tree.query(part)
        start = np.argmin(distances)
        detours.append(np.vstack([main[nearest[start]], part[start:], part[: start + 1]]))
        places += [nearest[start]] * len(detours[-1])
    return np.insert(main, places, np.vstack(detours), axis=0)
