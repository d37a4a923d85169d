import cv2
import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import napari_composition as nc
from napari_composition.tasks.upscale import lens
from napari_composition.tasks.upscale.weights import WEIGHTS

HIGH = np.float32(data.camera()[40:400, 100:460] / 255)
SLANTED = np.array([[2.5, 1.3], [1.3, 1.8]])


@pytest.mark.parametrize(("factor", "floor"), [(2, 30.85), (3, 27.4), (4, 24.9)])
def test_detail_is_restored_and_agrees_with_the_kernel(factor, floor):
    low = lens.reduce(HIGH, lens.gaussian(SLANTED, factor), factor)
    result = nc.upscale(low, factor)
    assert psnr(HIGH, result.image) > floor
    assert psnr(low, lens.reduce(result.image, result.kernel, factor)) > 42


@pytest.mark.parametrize("covariance", [SLANTED * [[1, -1], [-1, 1]], 0.4 * np.eye(2)])
def test_the_kernel_follows_the_true_one(covariance):
    low = lens.reduce(HIGH, lens.gaussian(covariance, 2), 2)
    found = lens.estimate_covariance(low, lambda: None, WEIGHTS.widening)
    assert np.linalg.norm(found - covariance) < 0.6 * np.linalg.norm(lens.TYPICAL - covariance)


ROWS, COLUMNS = np.indices((240, 240))
ONE_SIZE = {
    "bricks": data.brick()[:324, :324],
    "smooth cell": data.cell()[240:480, 240:480],
    "waves": np.uint8(125 + 65 * np.sin(0.4 * COLUMNS + 0.1 * ROWS)),
    "grid": np.uint8(60 + 130 * ((ROWS % 23 < 4) | (COLUMNS % 23 < 4))),
}


@pytest.mark.parametrize(
    ("name", "factor"), [*((name, 2) for name in ONE_SIZE), ("bricks", 3), ("grid", 3)]
)
def test_scenes_that_do_not_recur_across_scales_are_about_as_true_as_bicubic(name, factor):
    high = ONE_SIZE[name]
    low = cv2.resize(high, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    bicubic = cv2.resize(low, high.shape, interpolation=cv2.INTER_CUBIC)
    assert psnr(high, nc.upscale(low, factor).image) > psnr(high, bicubic) - 1


def test_a_crisp_image_that_is_smooth_one_way_gets_no_long_kernel():
    low = cv2.resize(data.clock(), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    found = lens.estimate_covariance(np.float32(low / 255), lambda: None, WEIGHTS.widening)
    assert np.linalg.eigvalsh(found).max() < 0.6


def test_noise_is_removed_and_not_enlarged():
    high = HIGH[40:200, 80:240]
    low = lens.reduce(high, lens.gaussian(lens.TYPICAL, 2), 2)
    noisy = low + np.random.default_rng(0).normal(0, 0.05, low.shape).astype(np.float32)
    large = nc.upscale(noisy).image
    sky = np.s_[:30, -30:]
    assert high[sky].std() < 0.02 and (large - high)[sky].std() < 0.012
    assert psnr(high, large, data_range=1) > 24.5
    assert large.mean() == pytest.approx(noisy.mean(), rel=0.01)


def test_a_bad_factor_is_named():
    with pytest.raises(nc.InputError, match="factor is 5"):
        nc.upscale(HIGH, 5)
