"""Borders, masks, scale bars and hot pixels are not part of the scene."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_composition as nc
from napari_composition.formats.intake import array_items
from napari_composition.samples.degraded import foggy_motorcycle, shake_kernel, shaken
from napari_composition.tasks.deblur.defocus import disc
from napari_composition.tasks.deblur.finding import read_scene

KERNEL = shake_kernel(11)
SHARP = data.camera()[50:240, 150:350]
BLURRED = shaken(SHARP, KERNEL).astype(np.uint16)
ROWS, COLUMNS = np.indices(SHARP.shape)
OVERLAYS = {
    "thin border": (np.minimum(ROWS, COLUMNS) < 2, 0),
    "white border": ((ROWS < 12) | (COLUMNS > 180), 255),
    "round mask": (np.hypot(ROWS - 95, COLUMNS - 100) > 98, 0),
    "scale bar": ((abs(ROWS - 170) < 3) & (abs(COLUMNS - 50) < 35), 255),
    "hot pixels": ((ROWS % 60 == 20) & (COLUMNS % 70 == 30), 4095),
}


def error(found, truth):
    return np.sqrt(np.mean(np.square(found.astype(float) - truth)))


@pytest.mark.parametrize("is_blind", [False, True])
@pytest.mark.parametrize("name", OVERLAYS)
def test_an_overlay_stays_and_does_not_spoil_deblurring(name, is_blind):
    places, value = OVERLAYS[name]
    image = np.where(places, np.uint16(value), BLURRED)
    found = nc.deblur(image).image if is_blind else nc.deconvolve(image, KERNEL)
    assert (found[places] == value).all()
    assert error(found[~places], SHARP[~places]) < 0.6 * error(BLURRED, SHARP)


def test_a_border_is_found_in_a_jpeg():
    framed = np.pad(BLURRED.astype(np.uint8), 13)
    jpeg = cv2.imdecode(cv2.imencode(".jpg", framed, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 0)
    hidden = read_scene(array_items(jpeg, "a", "YX")[0]).hidden
    assert np.array_equal(~hidden, np.pad(np.ones(SHARP.shape, bool), 13))


@pytest.mark.parametrize("kind", ["discs", "beads", "photons", "saturated", "clipped"])
def test_black_and_white_in_the_scene_are_no_overlay(kind):
    rng = np.random.default_rng(0)
    points = 1.0 * ((ROWS % 50 == 25) & (COLUMNS % 40 == 20))
    image = {
        "discs": ndimage.convolve(points, disc(8)),
        "beads": ndimage.gaussian_filter(points, 2) + rng.normal(0, 1e-5, points.shape),
        "photons": rng.poisson(SHARP / 500),
        "saturated": BLURRED.clip(0, 170),
        "clipped": BLURRED.clip(60) - 60,
    }[kind]
    assert read_scene(array_items(image, "a", "YX")[0]).hidden is None


@pytest.mark.parametrize("value", [0, 255])
def test_a_border_does_not_hide_the_haze(value):
    foggy = foggy_motorcycle()[::3, ::3]
    margins = [(8, 8), (8, 8), (0, 0)]
    found = nc.dehaze(np.pad(foggy, margins, constant_values=value)).image
    inner = found[8:-8, 8:-8]
    assert np.array_equal(found, np.pad(inner, margins, constant_values=value))
    assert error(inner, nc.dehaze(foggy).image) < 12


def test_a_border_and_a_hot_pixel_do_not_ring_when_enlarged():
    image = BLURRED[:80, :90].astype(np.float32)
    expected = nc.upscale(image).image
    image[:6], image[40, 70] = -9999, 1e6
    found = nc.upscale(image).image
    assert (found[:12] == -9999).all() and (found[80:82, 140:142] == 1e6).all()
    found[80:82, 140:142] = expected[80:82, 140:142]
    assert error(found[12:], expected[12:]) < 3
