"""Restoring moves light about, but neither loses nor adds any."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_composition as nc
from napari_composition.samples.degraded import foggy_motorcycle, shake_kernel
from napari_composition.tasks.deblur.psf import as_kernel

COLUMNS = (16, 48, 80, 112)
RATIOS = np.arange(1, 5)


def gaussian(side, offset=(0, 0), sigma=2):
    rows, columns = np.indices((side, side)) - side // 2 - np.reshape(offset, (2, 1, 1))
    spot = np.exp(-(rows**2 + columns**2) / (2 * sigma**2))
    return spot / spot.sum()


def beads(dtype, unit, background, noise):
    """Four blurred beads of 3 x 3 pixels above an empty strip."""
    scene = np.zeros((64, 128))
    for column, ratio in zip(COLUMNS, RATIOS, strict=True):
        scene[15:18, column - 1 : column + 2] = unit * ratio
    image = ndimage.convolve(scene, gaussian(17)) + background
    image += np.random.default_rng(0).normal(0, noise, image.shape)
    return (np.rint(image).clip(0) if np.dtype(dtype).kind == "u" else image).astype(dtype)


def fluxes(image):
    light = image - image[40:].mean(dtype=float)
    return np.array([light[6:27, column - 10 : column + 11].sum() for column in COLUMNS])


def measured(side, offset=(0, 0), photons=50_000, background=100):
    return np.random.default_rng(1).poisson(gaussian(side, offset) * photons + background)


@pytest.mark.parametrize(
    ("dtype", "unit", "background", "noise"),
    [
        (np.float32, 2000, 200, 3),
        (np.float32, 2000, 0, 3),
        (np.float64, 0.7, 0.01, 0.001),
        (np.uint16, 3000, 100, 3),  # 12 bits, until it is sharp
        (np.uint8, 55, 0, 0.5),
    ],
)
def test_beads_keep_their_light_and_their_ratios(dtype, unit, background, noise):
    image = beads(dtype, unit, background, noise)
    sharp = nc.deconvolve(image, gaussian(17))
    assert sharp.dtype == dtype
    assert sharp.mean() == pytest.approx(image.mean(), rel=0.01)
    assert fluxes(sharp) == pytest.approx(9 * unit * RATIOS, rel=0.05)
    assert sharp[16, COLUMNS] - float(background) == pytest.approx(unit * RATIOS, rel=0.15)


@pytest.mark.parametrize(("dtype", "unit"), [(np.uint8, 190), (np.uint16, 40_000)])
def test_light_that_the_dtype_cannot_hold_flows_over(dtype, unit):
    sharp = nc.deconvolve(beads(dtype, unit, 10, 0.5), gaussian(17))
    assert sharp.max() == np.iinfo(dtype).max
    assert fluxes(sharp) == pytest.approx(9 * unit * RATIOS, rel=0.03)


@pytest.mark.parametrize("task", [nc.deblur, nc.upscale])
def test_the_blind_methods_keep_the_light_too(task):
    image = beads(np.float32, 2000, 200, 3)
    sharp = task(image).image
    zoom = len(sharp) // len(image)
    binned = sharp.reshape(64, zoom, 128, zoom).mean((1, 3))
    assert sharp.max() > 1.03 * image.max()
    assert fluxes(binned) == pytest.approx(9 * 2000 * RATIOS, rel=0.03)


def test_dehazing_is_not_held_to_the_brightest_input():
    hazy = foggy_motorcycle()[::6, ::6] * np.float32(3.3)
    hazy[40:44, 40:44] = hazy[4:8, 40:44] = 1.1 * hazy.max()
    assert nc.dehaze(hazy).image.max() > 1.05 * hazy.max()


PSFS = {
    "offset": measured(33).astype(np.uint16),
    "tight": measured(15),
    "subtracted": measured(33) - 100.0,
    "too much subtracted": measured(200) - 103,
    "clipped": (measured(64) - 100).clip(0),
    "even": measured(32, (-0.5, -0.5)),
    "off centre": measured(33, (2.4, -3)),
    "large frame": measured(256, (40, -23.3)),
    "two beads": measured(96) + 20_000 * gaussian(96, (25, 30)),
    "photon counts": measured(128, photons=20_000, background=0.1),
    "computed in a corner": gaussian(128, (30, 41)),
}


@pytest.mark.parametrize("name", PSFS)
def test_a_measured_bead_gives_the_true_kernel(name):
    kernel = as_kernel(PSFS[name])
    whole = np.pad(kernel, [((41 - side) // 2,) * 2 for side in kernel.shape])
    assert np.abs(whole - gaussian(41)).sum() < 0.1


def test_a_bead_in_a_tiff_larger_than_the_image_serves(tmp_path):
    tifffile.imwrite(tmp_path / "psf.tif", PSFS["large frame"].astype(np.uint16))
    sharp = nc.deconvolve(beads(np.uint16, 2000, 200, 3), tmp_path / "psf.tif")
    assert fluxes(sharp) == pytest.approx(9 * 2000 * RATIOS, rel=0.03)
    assert sharp[16, COLUMNS] - 200.0 == pytest.approx(2000 * RATIOS, rel=0.15)


@pytest.mark.parametrize(
    "kernel",
    [np.ones((5, 5)), np.ones((4, 6)), np.ones((1, 9)), np.eye(7), np.tri(9)]
    + [gaussian(side, (1, 0)) for side in (5, 9, 13, 31)]
    + [shake_kernel(side) for side in (11, 15, 31)],
)
def test_a_computed_kernel_blurs_as_it_did(kernel):
    point = np.pad([[1.0]], 20)
    expected = ndimage.convolve(point, kernel / kernel.sum())
    assert ndimage.convolve(point, as_kernel(kernel)) == pytest.approx(expected, abs=1e-6)
