"""The sets of Find objects, their score, and the baseline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage import feature, filters, segmentation

from napari_composition.tasks.find_objects.engine import regions
from napari_composition.tasks.find_objects.engine.grid import ball_radius

PLAIN = (
    "nuclei_clustered", "nuclei_dim", "nuclei_many", "nuclei_mixed", "nuclei_round", "particles",
    "tissue_he", "tissue_purple",
)  # fmt: skip
GUIDED = (*PLAIN, "smear", "mitochondria", "phase_contrast")
VOLUMES = {"embryo": (1.75, 0.8, 0.8), "synthetic": (2, 1, 1)}


@dataclass
class Call:
    """The images that go into one call."""

    images: list[np.ndarray]
    truths: list[np.ndarray]
    examples: list[np.ndarray | None]
    spacing: tuple[float, ...] | None = None


def load(folder: Path) -> list[Call]:
    rows, spacing = [], VOLUMES.get(folder.name)
    for path in sorted((folder / "images").iterdir()):
        image, shown = iio.imread(path), folder / "examples" / path.name
        image = image[..., None] if spacing or image.ndim == 2 else image[..., :3]
        if (folder / "labels").exists():
            truth = iio.imread(folder / "labels" / path.name)
        else:
            mask = np.atleast_3d(iio.imread(next((folder / "masks").glob(f"{path.stem}.*"))))
            truth = ndimage.label(mask[..., 0])[0]
        rows.append((image, truth, iio.imread(shown) if shown.exists() else None))
    groups = [[row] for row in rows] if folder.name == "particles" else [rows]
    return [Call(*map(list, zip(*group, strict=True)), spacing) for group in groups]


def clicked(examples: np.ndarray) -> np.ndarray:
    """One pixel of each example, from somewhere near its middle."""
    rng, marks = np.random.default_rng(0), np.zeros_like(examples)
    for number, box in enumerate(ndimage.find_objects(examples), 1):
        if box:
            depth = ndimage.distance_transform_edt(np.pad(examples[box] == number, 1))
            marks[box][tuple(rng.choice(np.argwhere(depth >= 0.6 * depth.max())) - 1)] = number
    return marks


def redrawn(calls: list[Call], how: Callable[[np.ndarray], np.ndarray]) -> list[Call]:
    return [replace(c, examples=[e if e is None else how(e) for e in c.examples]) for c in calls]


def matched(found: np.ndarray, truth: np.ndarray, examples: np.ndarray | None = None) -> float:
    parts, shown = regions.of_labels(found), 0 if examples is None else len(np.unique(examples)) - 1
    hits = np.count_nonzero(regions.overlaps(parts, truth)[1] > 0.5)
    union = len(parts) + len(regions.of_labels(truth)) - hits
    return max(hits - shown, 0) / max(union - shown, 1)


def baseline(image: np.ndarray, spacing: tuple[float, ...] | None = None) -> np.ndarray:
    """Otsu's threshold and a watershed on the distance map."""
    grey = ndimage.gaussian_filter(image.mean(-1), 1)
    mask = grey > filters.threshold_otsu(grey)
    mask = ndimage.binary_fill_holes(~mask if mask.mean() > 0.5 else mask)
    parts, depth = ndimage.label(mask)[0], ndimage.distance_transform_edt(mask, spacing)
    radius = ball_radius(np.median(np.bincount(parts.ravel())[1:]), mask.ndim)
    peaks = feature.peak_local_max(depth, max(int(radius), 1), labels=parts, exclude_border=False)
    seeds = np.zeros_like(parts)
    seeds[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return segmentation.watershed(-depth, seeds, mask=mask)


def score(
    calls: list[Call], find: Callable[[Call], list[np.ndarray]], guided: bool = False
) -> float:
    return float(np.mean([
        matched(found, truth, shown if guided else None)
        for call in calls
        for found, truth, shown in zip(find(call), call.truths, call.examples, strict=True)
    ]))  # fmt: skip


def report(title: str, scores: dict[str, float]) -> None:
    figures = " ".join(f"{name.removeprefix('nuclei_')[:9]} {s:.2f}" for name, s in scores.items())
    print(f"{title:18} {np.mean(list(scores.values())):.3f} | {figures}", flush=True)
