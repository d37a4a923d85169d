import cv2
import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import napari_composition as nc
from napari_composition.tasks.deblur import kernels
from napari_composition.tasks.upscale import lens

HIGH = np.float32(data.camera()[40:400, 100:460] / 255)
SLANTED = np.array([[2.5, 1.3], [1.3, 1.8]])


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_it_beats_bicubic_and_agrees_with_its_kernel(factor):
    low = lens.reduce(HIGH, lens.gaussian(SLANTED, factor), factor)
    result = nc.upscale(low, factor)
    bicubic = cv2.resize(low, HIGH.shape, interpolation=cv2.INTER_CUBIC)
    assert psnr(HIGH, result.image) > psnr(HIGH, bicubic) + 1
    assert psnr(low, lens.reduce(result.image, result.kernel, factor)) > 42


@pytest.mark.parametrize("covariance", [SLANTED, SLANTED * [[1, -1], [-1, 1]], 0.4 * np.eye(2)])
def test_the_kernel_follows_the_true_one(covariance):
    low = lens.reduce(HIGH, lens.gaussian(covariance, 2), 2)
    found = kernels.moments(nc.upscale(low).kernel)[1]
    assert np.linalg.norm(found - covariance) < 0.6 * np.linalg.norm(lens.TYPICAL - covariance)


def test_the_images_own_patches_add_true_detail():
    low = lens.reduce(HIGH, lens.gaussian(SLANTED, 2), 2)
    without = nc.upscale(low, settings={"result": {"recurrence": False}}).image
    assert psnr(HIGH, nc.upscale(low).image) > psnr(HIGH, without) + 0.05


def test_a_bad_factor_is_named():
    with pytest.raises(nc.InputError, match="factor is 5"):
        nc.upscale(HIGH, 5)
