"""Screenshots and figures have no noise, and no blur of a lens."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import napari_composition as nc


def page(size):
    image = Image.new("L", (320, 240), 200)
    for top in range(6, 240, size + 8):
        line = "The quick brown fox, 0.123; jumps over the lazy dog"[top % 9 :]
        ImageDraw.Draw(image).text((4, top), line, 60, ImageFont.load_default(size))
    return image


@pytest.mark.parametrize("size", [9, 14])
def test_small_letters_are_not_noise(size):
    letters = np.array(page(size))
    assert np.array_equal(nc.denoise(letters).image, letters)


def test_noisy_beads_on_a_black_ground_are_not_letters():
    rows, columns = np.indices((96, 96)) % 24 - 12
    beads = 2000 * (2.2 - np.hypot(rows, columns) / 3).clip(0, 1)
    noisy = 4 * np.random.default_rng(0).poisson(beads / 4)
    assert nc.denoise(noisy).noise(2000) > 0


def test_enlarged_letters_are_as_true_as_bicubic_ones():
    large = page(30)
    small = large.resize((160, 120), Image.BICUBIC)
    found, plain = nc.upscale(np.array(small)).image, small.resize(large.size, Image.BICUBIC)
    truth = np.array(large, float)
    assert np.std(found - truth) < 1.05 * np.std(np.array(plain) - truth)
