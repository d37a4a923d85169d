"""One picture alone is taken for a field of small objects, or for one large object."""

import cv2
import numpy as np
import pytest
from skimage import data

import napari_composition as nc
from napari_composition.descriptors.settings import WorkingCopies
from napari_composition.descriptors.stages import working_copy
from napari_composition.execution.empty_planes import empty_planes, is_noise
from napari_composition.execution.job import Job
from napari_composition.formats.intake import as_collection
from napari_composition.images.pixels import to_rgb8
from napari_composition.tasks.cosegment.layout import _vote

ROWS, COLUMNS = np.mgrid[-1:1:256j, -1:1:256j]


def ovals(count, axes):
    rng, mask = np.random.default_rng(0), np.zeros((256, 256), np.float32)
    for centre in rng.integers(10, 246, (count, 2)) if count > 1 else [(128, 128)]:
        cv2.ellipse(mask, tuple(map(int, centre)), axes, rng.uniform(0, 180), 0, 360, 1, -1)
    return cv2.GaussianBlur(mask, (0, 0), 1) + rng.normal(0, 0.03, mask.shape)


def stained(amount):
    return np.exp(-(0.3 + amount[..., None]) * [0.7, 1.3, 0.2])


def well(amount):
    lamp = (np.maximum(abs(ROWS), abs(COLUMNS)) < 0.8) * np.exp(-(ROWS**2) - COLUMNS**2)
    return lamp * (1 - 0.7 * amount)


def heap():
    rng, picture = np.random.default_rng(1), np.zeros(ROWS.shape)
    for light in np.linspace(0.2, 1, 120):
        reach = np.hypot(ROWS - rng.uniform(-1, 1), COLUMNS - rng.uniform(-1, 1)) / 0.17
        picture = np.where(reach < 1, light * (0.8 + 0.2 * reach**4), picture * (reach > 1.06))
    return cv2.GaussianBlur(picture, (0, 0), 1) + rng.normal(0, 0.02, ROWS.shape)


PICTURES = {
    "nuclei": (True, lambda: ovals(30, (9, 7))),
    "blue nuclei": (True, lambda: ovals(30, (9, 7))[..., None] * [0, 0.2, 1]),
    "crowded stained nuclei": (True, lambda: stained(ovals(30, (22, 11)))),
    "large particles": (True, lambda: -ovals(14, (20, 20))),
    "a heap of spheres": (True, heap),
    "a well of worms": (True, lambda: well(ovals(20, (26, 3)))),
    "green worms": (True, lambda: ovals(12, (26, 3)).clip(0)[..., None] * [0, 1, 0]),
    "one stained cell": (False, lambda: stained(ovals(1, (60, 50)))),
    "one bright cell": (False, lambda: ovals(1, (70, 55))),
    "astronaut": (False, data.astronaut),
    "cat": (False, data.chelsea),
    "grey photograph": (False, data.camera),
}


@pytest.mark.parametrize("name", PICTURES)
def test_fields_are_told_from_large_objects(name):
    is_field, draw = PICTURES[name]
    assert (_vote([working_copy(to_rgb8(draw()), WorkingCopies())], 0, 0) > 0) == is_field


@pytest.mark.parametrize("light", [0.3, 100, 2000 * np.exp(-(ROWS**2) / 2)])
def test_noise_is_told_from_one_faint_object(light):
    pixels = np.random.default_rng(0).poisson(light, ROWS.shape)
    pixels[40, 50] = 60_000
    assert is_noise(pixels)
    assert not is_noise(pixels + 3 * np.sqrt(light) * (np.hypot(ROWS, COLUMNS) < 0.05))


def test_glow_along_z_is_empty_but_dim_objects_are_not():
    rng, spot = np.random.default_rng(0), 1000.0 * (np.hypot(ROWS, COLUMNS) < 0.1)

    def emptied(planes, axes):
        return empty_planes(Job(), as_collection(rng.poisson(np.add(planes, 100)), axes)).tolist()

    glow = cv2.GaussianBlur(spot, (0, 0), 12) / 6
    assert not is_noise(rng.poisson(glow + 100))
    assert emptied([glow, spot, spot, glow], "ZYX") == [True, False, False, True]
    assert not any(emptied([glow, spot, spot, glow], "TYX"))
    assert not any(emptied([spot, spot / 2, spot / 4], "ZYX"))


def test_dense_texture_is_no_noise():
    assert not is_noise(data.gravel())


@pytest.mark.parametrize("layout", ["large objects", "bright spots"])
def test_the_empty_planes_of_a_z_stack_get_no_masks(layout):
    nuclei = 300.0 * (np.hypot(*np.indices((96, 96)) % 24 - 12) < 6)
    stack = np.random.default_rng(0).poisson(100 + np.multiply.outer([0, 0.5, 1, 0], nuclei))
    result = nc.cosegment(stack, axes="ZYX", settings={"likelihood": {"layout": layout}})
    assert [mask.any() for mask in result.masks] == [False, True, True, False]
    assert "2 of 4 planes" in result.notes[0] and "Find objects" in result.notes[0]
    assert not result.notes[3]
