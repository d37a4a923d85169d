import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_composition as nc

GREY = data.camera()[60:252, 160:352].astype(float)
COLOUR = data.astronaut()[40:168, 160:288].astype(float)


def psnr(image, truth):
    return 10 * np.log10(255**2 / max(np.mean(np.square(image - truth, dtype=float)), 1e-10))


def gaussian(clean, deviation=25):
    return np.random.default_rng(0).normal(clean, deviation)


def test_likes_do_better_than_each_patch_by_itself():
    noisy = gaussian(GREY)
    alone = nc.denoise(noisy, settings={"result": {"recurrence": False}}).image
    together = psnr(nc.denoise(noisy).image, GREY)
    assert together > 29.5 and together > psnr(alone, GREY) + 0.5


@pytest.mark.parametrize(("photons", "floor"), [(2, 22), (30, 28.7)])
def test_photon_noise_goes_and_the_means_stay(photons, floor):
    counts = np.random.default_rng(0).poisson(GREY * photons / 255).astype(np.uint16)
    result = nc.denoise(counts * np.uint16(100)).image * 2.55 / photons
    assert psnr(result, GREY) > floor
    assert nc.denoise(counts).image.mean() == pytest.approx(counts.mean(), rel=0.005)
    dark = ndimage.binary_erosion(GREY < 40, iterations=4)
    assert result[dark].mean() == pytest.approx(
        counts[dark].mean() * 255 / photons, abs=3 / photons**0.5
    )


def test_clipping_does_not_lift_the_shadows():
    noisy, dark = gaussian(GREY, 35).clip(0, 255), ndimage.binary_erosion(GREY < 30, iterations=3)
    kept = nc.denoise(noisy, settings={"result": {"unclip": False}}).image
    assert kept.mean() == pytest.approx(noisy.mean(), abs=0.05) and (kept - GREY)[dark].mean() > 5
    assert abs((nc.denoise(noisy).image - GREY)[dark].mean()) < 1.5


def test_grain_goes():
    clean = data.camera()[:192, 100:356]
    noisy = clean + ndimage.gaussian_filter(gaussian(0.0 * clean, 40), 0.8)
    assert psnr(nc.denoise(noisy).image, clean) > psnr(noisy, clean) + 7


def test_related_channels_help_each_other_and_unrelated_ones_stay_apart():
    noisy = gaussian(COLOUR)
    apart = np.dstack(nc.denoise(list(np.moveaxis(noisy, 2, 0))).restored)
    assert psnr(nc.denoise(noisy).image, COLOUR) > psnr(apart, COLOUR) + 1
    stains = gaussian(np.dstack([GREY[:96, :96], data.coins()[:96, :96]]))
    assert np.array_equal(nc.denoise(stains).image[..., 1], nc.denoise(stains[..., 1]).image)


def test_a_moving_scene_is_better_than_its_frames_one_by_one():
    video = np.array([GREY[3 * at :, 5 * at :][:96, :96] for at in range(5)])
    noisy = gaussian(video)
    assert psnr(nc.denoise(noisy).image, video) > psnr(nc.denoise([*noisy]).image, video) + 1.6


@pytest.mark.parametrize("name", ["camera", "gravel", "chelsea", "checkerboard"])
def test_a_clean_image_is_nearly_unchanged(name):
    clean = getattr(data, name)()[60:220, 40:200]
    assert psnr(nc.denoise(clean).image, clean.astype(float)) > 45


def test_a_few_photons_on_a_black_ground_are_no_drawing():
    light = 6 * ndimage.gaussian_filter((data.coins()[:150, :200] > 150) * 1.0, 1) + 0.02
    counts = np.random.default_rng(0).poisson(light).astype(np.float32)
    assert psnr(nc.denoise(counts).image, light) > psnr(counts, light) + 4


def test_dim_spots_keep_their_sums():
    points = np.zeros((150, 150))
    points[15::40, 15::40] = 130
    light = 10 + ndimage.gaussian_filter(points, 1.3)
    counts = np.random.default_rng(0).poisson(light).astype(np.float32)
    result, near = nc.denoise(counts).image, ndimage.distance_transform_edt(points == 0) < 4
    assert (result - 10)[near].sum() == pytest.approx((counts - 10)[near].sum(), rel=0.08)
    assert psnr(result, light) > psnr(counts, light) + 15


def test_objects_of_a_third_of_a_photon_keep_their_means():
    radii = np.hypot(*(np.indices((160, 160)) % 80 - 40))
    counts = np.random.default_rng(0).poisson(0.02 + 0.3 * (radii < 24)).astype(np.float32)
    result = nc.denoise(counts).image
    assert result[radii < 21].mean() == pytest.approx(counts[radii < 21].mean(), rel=0.04)


def meadow():
    """Texture as fine as the pixels, whose strength changes from tuft to tuft."""
    rng = np.random.default_rng(0)
    tufts, blades = (ndimage.gaussian_filter(rng.normal(size=(160, 200)), at) for at in (4, 0.4))
    return (120 + 14 * np.exp(0.5 * tufts / tufts.std()) * blades).clip(0, 255)


@pytest.mark.parametrize("tint", [1, (0.8, 1, 0.5)])
def test_texture_all_over_is_not_taken_for_noise(tint):
    clean = np.rint(np.multiply.outer(meadow(), tint))
    assert psnr(nc.denoise(clean).image, clean) > 45


def test_noise_on_such_texture_still_goes():
    noisy = gaussian(clean := meadow())
    assert psnr(nc.denoise(noisy).image, clean) > psnr(noisy, clean) + 4.4


def test_noise_that_grows_across_the_image_is_no_texture():
    clean = data.coins()[:200, :300].astype(float)
    noisy = gaussian(clean, np.linspace(8, 24, 300))
    assert psnr(nc.denoise(noisy).image, clean) > psnr(noisy, clean) + 3.1
