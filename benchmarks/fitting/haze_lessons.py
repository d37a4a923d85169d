"""What the networks of dehazing learn from: generated haze, and variations of real pictures."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from optics import read

from napari_composition.tasks.dehaze.cells import (
    CELLS,
    Cells,
    as_three,
    cell_means,
    describe,
    squared,
)
from napari_composition.tasks.dehaze.clearing import WELL_EXPOSED
from napari_composition.tasks.dehaze.depth_cues import depth_cues
from napari_composition.tasks.dehaze.partners import find_partners, no_partners

from .generated_haze import add_haze, clear_view


@dataclass
class Lesson:
    """A squared picture. What is not known of it is NaN."""

    pixels: np.ndarray  # 8 bits
    gain: float
    recurrence: bool
    cells: Cells
    is_hazy: float
    airlight: np.ndarray
    wanted: np.ndarray  # for each cell: the mean colour, the variance, and that with the picture

    @classmethod
    def of(cls, square, rng, is_hazy, airlight=None, wanted=None):
        if rng.random() < 0.15:
            square, airlight, wanted = (
                at if at is None else as_three(at[..., 1:2]) for at in (square, airlight, wanted)
            )
        pixels = np.uint8(square * 255 + 0.5)
        gain = max(1, WELL_EXPOSED * 255 / max(int(pixels.max()), 1))
        square, recurrence = pixels * np.float32(gain / 255), rng.random() < 0.8
        cells, moments = describe(square), np.full((CELLS**2, 5), np.nan, np.float32)
        if wanted is not None:
            wanted = np.float32(wanted * gain)
            mean = cell_means(wanted)
            both = ((wanted, mean), (square, cells.mean))
            second = [(cell_means(wanted * at) - mean * level).mean(1) for at, level in both]
            moments = np.column_stack([mean, *second])
        airlight = np.float32(np.full(3, np.nan) if airlight is None else airlight * gain)
        return cls(pixels, gain, recurrence, cells, is_hazy, airlight, moments)

    def given(self, airlight):
        square = self.pixels * np.float32(self.gain / 255)
        partners = find_partners(square, airlight) if self.recurrence else no_partners()
        return depth_cues(self.cells, airlight, partners), *partners


@cache
def photograph(path):
    return np.uint8(as_three(np.atleast_3d(read(path))))


@cache
def photographs(data):
    """Those to learn from, and those kept back, which are of other classes."""
    classes = [
        at for name in ("msrc", "pascal_voc") for at in (data / "cosegment" / name).iterdir()
    ]
    taught, kept = [], []
    for folder in sorted(classes):
        is_kept = folder.name in ("dog", "train", "chair")
        (kept if is_kept else taught).extend(sorted((folder / "images").iterdir()))
    return taught + sorted(data.glob("davis/*/frames/*"))[::8], kept


def generated(data, number):
    rng = np.random.default_rng(number)
    paths = photographs(data)[0]
    if rng.random() < 0.015:  # a plain, pale surface is not hazy
        tiles = sorted((data / "defects/reference").iterdir())
        tile = clear_view(photograph(tiles[rng.integers(len(tiles))]), rng)
        return Lesson.of(tile ** np.float32(rng.uniform(0.5, 1)), rng, 0.0)
    scene = clear_view(photograph(paths[rng.integers(len(paths))]), rng)
    if rng.random() < 0.22:
        faded = np.float32(rng.exponential(0.025))
        return Lesson.of(scene + faded * (1 - scene), rng, 0.0)
    image, wanted, airlight = add_haze(scene, rng)
    return Lesson.of(image, rng, 1.0, airlight, wanted)


def pale(photograph, rng):
    """A clear picture that is easily taken for a hazy one. Most are grey."""
    scene = clear_view(photograph, rng) ** np.float32(rng.uniform(0.6, 1.1))
    scene += np.float32(rng.exponential(0.04)) * (1 - scene)
    return Lesson.of(as_three(scene[..., 1:2]) if rng.random() < 0.7 else scene, rng, 0.0)


def varied(hazy, rng, airlight=None, truth=None):
    """A part of a real hazy photograph, in other light. Without its top it may hold no haze."""
    top, bottom, left, right = rng.uniform(0, (0.45, 0.2, 0.3, 0.3)) * (rng.random(4) < 0.6)
    light = rng.uniform(0.8, 1.1) * (1 + rng.normal(0, 0.05) * np.array([1, 0, -1]))
    light = np.float32(light / max(1, (light * (airlight or 0.8)).max()))

    def part(image):
        height, width = image.shape[:2]
        image = image[int(top * height) : int((1 - bottom) * height)]
        image = image[:, int(left * width) : int((1 - right) * width)]
        return (squared(image) * (light / 255)).clip(0, 1)

    known = (airlight and airlight * light, truth if truth is None else part(truth))
    return Lesson.of(part(hazy), rng, 1.0 if top < 0.1 else np.nan, *known)


def rehazed(scene, transmission, rng):
    """Other haze on a scene whose depth was measured."""
    top, left = rng.integers(np.array(scene.shape[:2]) // 4)
    height, width = (rng.uniform(0.75, 1, 2) * scene.shape[:2]).astype(int)
    scene, transmission = (
        at[top : top + height, left : left + width] for at in (scene, transmission)
    )
    depth = -np.log(squared(np.float32(transmission))[..., 0])
    depth = (depth - depth.min()) / np.ptp(depth)
    scene = (squared(scene) / 255) ** np.exp(rng.normal(0, 0.15))
    image, wanted, airlight = add_haze(np.float32(scene[..., rng.permutation(3)]), rng, depth)
    return Lesson.of(image, rng, 1.0, airlight, wanted)
