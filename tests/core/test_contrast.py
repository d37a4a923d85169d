"""A few extreme pixels do not set the range of the 8-bit copy."""

import numpy as np
import pytest
from scipy import ndimage

from napari_composition.images.contrast import plain_range, value_range
from napari_composition.images.pixels import to_rgb8

ROWS, COLUMNS = np.mgrid[:200, :200]
NUCLEI = np.hypot(ROWS % 40 - 20, COLUMNS % 40 - 20) < 9
ONE = NUCLEI & (ROWS < 40) & (COLUMNS < 40)  # covers 0.6 % of the field


def field(objects, signal=600, seed=0):
    noise = np.random.default_rng(seed).normal(3000, 15, objects.shape)
    return (ndimage.gaussian_filter(objects * float(signal), 1) + noise).astype(np.uint16)


def hot_pixels(image):
    rng = np.random.default_rng(1)
    image.flat[rng.choice(image.size, 80)] = rng.integers(20_000, 65_535, 80)


def speck(image):
    image += (30_000 * np.exp(-((ROWS - 80) ** 2 + (COLUMNS - 80) ** 2) / 12)).astype(np.uint16)


def scale_bar(image):
    image[190:198, 90:] = 65_535


def padding(image):
    image[-40:], image[:, -20:] = 0, 0


@pytest.mark.parametrize("signal", [600, -600])
@pytest.mark.parametrize("spoil", [hot_pixels, speck, scale_bar, padding])
def test_objects_keep_their_contrast(spoil, signal):
    spoil(image := field(NUCLEI, signal))
    grey = to_rgb8(image)[..., 0]
    assert abs(np.median(grey[NUCLEI]) - np.median(grey[~NUCLEI])) > 100


@pytest.mark.parametrize("spoil", [hot_pixels, scale_bar, padding])
def test_a_lone_object_is_no_speck(spoil):
    image = field(ONE, 2000)
    assert value_range(image) == plain_range(image)
    spoil(image)
    grey = to_rgb8(image)[..., 0]
    assert np.median(grey[ONE]) - np.median(grey[~ONE]) > 80
    assert grey[50:150, :150].std() < 20


def test_a_moon_at_night_stays_as_it_is_in_any_copy_of_its_eight_bits():
    night = np.where(ONE, 250, field(NUCLEI) // 40 - 70).astype(np.uint8)
    for copy in (night, night * np.uint16(257), night / 255):
        assert value_range(copy) == plain_range(copy)


@pytest.mark.parametrize("ground", [-4, 10])
@pytest.mark.parametrize("spoil", [hot_pixels, speck, scale_bar])
def test_a_dim_image_of_eight_bits_keeps_its_contrast(spoil, ground):
    spoil(image := field(NUCLEI))
    grey = to_rgb8((image / 20 - 150 + ground).clip(0, 255).astype(np.uint8))[..., 0]
    assert np.median(grey[NUCLEI]) - np.median(grey[~NUCLEI]) > 100


def test_a_bird_in_the_sky_is_no_flaw_but_a_black_scale_bar_is():
    sky = (170 + ROWS // 10).astype(np.uint8)
    bird, marked = sky.copy(), sky.copy()
    bird[50:54, 50:90], marked[50:54, 50:90] = np.arange(20, 60), 0
    assert value_range(bird) == plain_range(bird)
    assert value_range(marked) == plain_range(sky)


def test_a_channel_of_noise_stays_dark():
    colours = to_rgb8(np.dstack([field(NUCLEI), field(NUCLEI, 0, seed=1)]), is_rgb=False)
    assert colours[~NUCLEI].mean(0).max() < 30 and colours[NUCLEI][:, 0].mean() > 200
