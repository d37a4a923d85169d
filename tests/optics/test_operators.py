"""The numerical parts, each against a slow and plain version."""

import numpy as np
import pytest
from scipy import fft, ndimage, optimize
from skimage import data

from napari_composition.optics.denoise import noise_level
from napari_composition.optics.fourier import Observation, gradients, gradients_adjoint
from napari_composition.optics.spectra import image_of, spectrum_of
from napari_composition.optics.tone import bent, straightened
from napari_composition.tasks.deblur import kernels
from napari_composition.tasks.deblur.edges import strong_edges_adjoint
from napari_composition.tasks.upscale import lens

LOPSIDED = np.array([[0, 1, 0], [0, 4, 2], [1, 0, 0]], np.float32) / 8


def random(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("factor", [1, 2, 3])
def test_solving_a_frame_is_least_squares_on_the_seen_pixels_alone(factor):
    observed = random(5, 6)
    frame = Observation(observed, LOPSIDED, factor=factor)
    guess, trust = random(*frame.shape), 0.05
    solved = frame.solve(guess, np.full_like(frame.roughness, trust), 60)

    impulses = np.eye(guess.size).reshape(-1, *frame.shape)
    blurred = ndimage.convolve(impulses, LOPSIDED[None], mode="wrap")
    forward = blurred[(..., *frame.inside)][:, ::factor, ::factor].reshape(guess.size, -1).T
    misfit = observed.ravel() - forward @ guess.ravel()
    step = forward.T @ np.linalg.solve(forward @ forward.T + trust * np.eye(misfit.size), misfit)
    np.testing.assert_allclose(solved.ravel(), guess.ravel() + step, atol=2e-3)


@pytest.mark.parametrize("shape", [(2, 2), (6, 10), (24, 4)])
def test_the_transform_is_scipys(shape):
    image = random(*shape)
    np.testing.assert_allclose(spectrum_of(image), fft.rfft2(image), atol=1e-4)
    np.testing.assert_allclose(image_of(fft.rfft2(image)), image, atol=1e-5)


def test_the_tone_curve_can_be_undone_below_black_too():
    light = np.linspace(-0.5, 3, 50)
    np.testing.assert_allclose(straightened(bent(light)), light, atol=1e-9)


def test_strong_edges_are_the_thresholded_gradients():
    image = random(9, 13)
    down, across = gradients(image)
    strong = down**2 + across**2 > 0.2
    assert 0 < strong.mean() < 1
    expected = gradients_adjoint(down * strong, across * strong)
    np.testing.assert_allclose(strong_edges_adjoint(image, 0.2), expected, atol=1e-6)


def test_fitting_a_kernel_is_non_negative_least_squares():
    sharp = random(32, 32) - 0.5
    blurred = ndimage.convolve(sharp, LOPSIDED - 0.02, mode="wrap")
    taps = [ndimage.convolve(sharp, tap, mode="wrap").ravel() for tap in np.eye(9).reshape(9, 3, 3)]
    expected = optimize.nnls(np.transpose(taps), blurred.ravel())[0].reshape(3, 3)
    spectrum = fft.rfft2(sharp)
    cross = spectrum.conj() * fft.rfft2(blurred)
    fitted = kernels.fit(np.abs(spectrum) ** 2, cross, sharp.shape, np.full((3, 3), 1 / 9))
    np.testing.assert_allclose(fitted, expected / expected.sum(), atol=1e-3)


def test_trimming_drops_specks_and_recentring_keeps_the_image_in_place():
    blur = np.zeros((15, 15), np.float32)
    blur[1, 1:6], blur[13, 13] = (5, 1, 1, 1, 1), 0.3
    trimmed = kernels.trim(blur / blur.sum(), 0.04, margin=1)
    np.testing.assert_allclose(trimmed, np.pad([[5, 1, 1, 1, 1]], 1) / 9, atol=1e-6)
    assert np.abs(kernels.moments(kernels.recentre(trimmed))[0]).max() <= 0.5


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_a_reduced_pixel_lies_in_the_middle_of_those_it_covers(factor):
    ramp = np.tile(np.arange(96, dtype=np.float32), (96, 1))
    reduced = lens.reduce(ramp, lens.gaussian(lens.TYPICAL, factor), factor)
    assert reduced[10, 10] == pytest.approx(10 * factor + (factor - 1) / 2, abs=0.02)


@pytest.mark.parametrize("level", [0.01, 0.05])
def test_the_noise_level_ignores_the_scene_and_clipped_areas(level):
    scene = ndimage.gaussian_filter(data.camera() / 255, 1)
    noisy = scene + np.random.default_rng(0).normal(0, level, scene.shape)
    noisy[:300] = 1
    assert noise_level(noisy) == pytest.approx(level, rel=0.1)
