from functools import partial

import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

import napari_composition as nc
from napari_composition.formats.intake import as_collection
from napari_composition.optics import restore
from napari_composition.optics.intensities import Intensities
from napari_composition.optics.inversion import invert
from napari_composition.samples.degraded import shake_kernel, shaken
from napari_composition.tasks.deblur import defocus, kernels, linearity, verification
from napari_composition.tasks.deblur.edges import Level
from napari_composition.tasks.deblur.lamps import without_lamps
from napari_composition.tasks.deblur.polishing import polish
from napari_composition.tasks.deblur.recurrence import recurrence_map

psnr = partial(peak_signal_noise_ratio, data_range=255)
KERNEL = shake_kernel(15)
SHARP = np.ascontiguousarray(data.astronaut()[20:276, 100:356, 1])
BLURRED = shaken(SHARP, KERNEL)


def test_deblurring_raises_the_recurrence_across_scales():
    before, after = (
        recurrence_map(np.float32(image / 255))
        for image in (BLURRED, nc.deconvolve(BLURRED, KERNEL))
    )
    assert np.median(after) > np.median(before) + 0.05


def test_verification_takes_the_true_kernel_and_refuses_wrong_ones():
    judge = partial(verification.judge, np.float32(BLURRED / 255), recurrence=True)
    wrong = (KERNEL[::-1, ::-1], KERNEL.T, kernels.enlarge(KERNEL, 2))
    right = judge(KERNEL)
    assert right.margin > 0
    assert all(each.margin < 0 and each.score < right.score for each in map(judge, wrong))


def test_polishing_cleans_and_centres_a_rough_kernel():
    specks = np.random.default_rng(0).random(KERNEL.shape) ** 6 * 0.15 * KERNEL.max()
    rough = np.float32(kernels.softened(np.float32(KERNEL), 0.6) + specks)
    rough /= rough.sum()
    level = Level(np.float32(BLURRED / 255), 0.004, np.inf)
    polished = polish(level, rough, lambda: None, recurrence=True)
    before, after = (1 - kernels.likeness(each, np.float32(KERNEL)) for each in (rough, polished))
    assert after < before / 2
    assert np.abs(kernels.moments(kernels.recentre(polished))[0]).max() < 0.25


@pytest.mark.parametrize("radius", [3, 6.5])
def test_defocus_is_told_from_the_spectrum_under_photon_noise(radius):
    light = ndimage.convolve(SHARP * 1.0, defocus.disc(radius))
    result = nc.deblur(np.random.default_rng(0).poisson(light).astype(np.uint16))
    assert kernels.radius(result.kernel) * np.sqrt(2) == pytest.approx(radius, rel=0.06)


def test_no_disc_is_found_in_a_sharp_or_shaken_image_or_in_beads_of_one_size():
    rng = np.random.default_rng(0)
    beads = ndimage.convolve(1.0 * (rng.random(SHARP.shape) < 0.001), defocus.disc(6))
    for image in (SHARP, BLURRED, rng.poisson(10 + 2e4 * beads)):
        assert defocus.find_disc(np.float32(image / 255)) is None


def test_a_glow_round_a_peak_is_no_blur_but_a_faint_tail_is():
    glow, tail = np.full((9, 9), 0.02, np.float32), np.zeros((9, 41), np.float32)
    tail[4, 20:] = 0.05
    glow[4, 4] = tail[4, 20] = 1
    glow, tail = (kernels.without_halo(each / each.sum()) for each in (glow, tail))
    assert kernels.radius(glow) == 0 and kernels.radius(tail) > 5


def test_deconvolving_is_good_up_to_the_border():
    blurred, sharp = BLURRED[30:-30, 30:-30], SHARP[30:-30, 30:-30]
    restored = nc.deconvolve(blurred, 7 * KERNEL)
    rim = np.pad(np.zeros(np.subtract(sharp.shape, 20), bool), 10, constant_values=True)
    assert psnr(sharp, restored) > psnr(sharp, blurred) + 8
    assert psnr(sharp[rim], restored[rim]) > psnr(sharp[rim], blurred[rim]) + 4


def test_clipped_lights_do_not_ring():
    scene = SHARP * 0.5
    lights = np.zeros(scene.shape, bool)
    lights[40::60, 40::60] = True
    scene[ndimage.binary_dilation(lights, iterations=3)] = 3000
    blurred = shaken(scene, KERNEL)
    around = ~ndimage.binary_dilation(lights, iterations=12)
    restored = nc.deconvolve(blurred, KERNEL)
    unaware = invert(np.float32(blurred / 255), KERNEL, 0.008, np.inf, lambda: None) * 255
    assert (
        psnr(scene[around], restored[around] * 1.0)
        > psnr(scene[around], unaware[around] * np.float64(1)) + 5
    )
    assert psnr(scene[around], restored[around] * 1.0) > 30


COLOUR = np.ascontiguousarray(data.astronaut()[40:200, 140:300])


def photographed(scene):
    """Shaken in linear light. Values above 255 are lamps."""
    light = ndimage.convolve((scene / 255) ** 2.2, KERNEL[..., None])
    return np.rint(255 * light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


@pytest.mark.parametrize("channels", [np.s_[:], 1])
@pytest.mark.parametrize(("tone", "wrong"), [("camera", "linear"), ("linear", "camera")])
def test_the_tone_curve_is_told_from_the_picture_unless_it_is_set(tone, wrong, channels):
    blurred = (photographed(COLOUR) if tone == "camera" else shaken(COLOUR, KERNEL))[..., channels]
    told = nc.deconvolve(blurred, KERNEL)
    forced = nc.deconvolve(blurred, KERNEL, settings={"kernel": {"tone": wrong}})
    assert psnr(COLOUR[..., channels], told) > psnr(COLOUR[..., channels], forced) + 3


def test_an_error_in_the_kernel_leaves_no_opposite_hue_in_a_shadow():
    scene = np.full((64, 64, 3), (250.0, 150, 90))
    scene[:, 32:] = 30
    too_wide = kernels.enlarge(np.float32(KERNEL), 1.15)
    sharp = nc.deconvolve(photographed(scene), too_wide, settings={"kernel": {"tone": "camera"}})
    assert (sharp[:, 32:, 2].astype(int) - sharp[:, 32:, 0]).max() < 15


def test_what_an_instrument_made_is_taken_as_linear():
    def expected(pixels):
        item = as_collection(pixels)[0]
        return linearity.expected(item, Intensities.read(item), "auto", has_lamps=False)

    stains = np.zeros((64, 64, 3), np.uint8)
    stains[8:24, 8:24, 1] = stains[40:56, 30:50, 2] = 200
    assert expected(stains) == expected(stains[..., 1]) == (False, False)
    assert expected(SHARP * np.uint16(16)) == (False, False)
    assert expected(COLOUR) == (True, True)


def test_lamps_are_painted_out_of_a_night_scene_only():
    def unlit(scene):
        scene[30:34, 40:44] = scene[110:114, 100:104] = 1500
        return without_lamps(Intensities.read(as_collection(photographed(scene))[0]))

    plain, painted = photographed(COLOUR * 0.3), unlit(COLOUR * 0.3).channels
    assert painted.max() <= plain.max() + 10
    assert np.array_equal(painted[70:80], plain[70:80])
    assert unlit(COLOUR * 1.0) is None


def test_a_night_scene_with_few_edges_is_sharpened():
    scene, lit = np.full((256, 256, 3), 25.0), np.s_[120:180, 120:180]
    scene[lit] = 0.4 * data.astronaut()[60:120, 170:230]
    scene[30:34, 40:44] = scene[50:54, 200:204] = scene[200:204, 60:64] = 1500
    noise = np.random.default_rng(0).normal(0, 2, scene.shape)
    result = nc.deblur(np.uint8((photographed(scene) + noise).clip(0, 255)))
    assert kernels.likeness(np.float32(result.kernel), np.float32(KERNEL)) > 0.7


def test_photon_noise_in_bright_objects_is_not_amplified():
    scene = np.full((128, 128), 5.0)
    scene[20:60, 20:60] = scene[80:110, 60:120] = 200
    disc = np.hypot(*(np.indices((11, 11)) - 5)) <= 5
    counts = np.random.default_rng(0).poisson(ndimage.convolve(scene, disc / disc.sum()))
    sharp = nc.deconvolve(counts.astype(np.uint16), disc)
    assert sharp[28:52, 28:52].std() < 0.6 * counts[28:52, 28:52].std()
    assert psnr(scene, sharp * 1.0) > psnr(scene, counts * 1.0) + 5


def test_tiles_leave_no_seams(monkeypatch):
    whole = nc.deconvolve(BLURRED, KERNEL)
    monkeypatch.setattr(restore, "_TILE", 100)
    tiled = nc.deconvolve(BLURRED, KERNEL)
    assert 44 < psnr(whole[16:-16, 16:-16], tiled[16:-16, 16:-16]) < np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(nc.deblur, SHARP[:30]), "too small to show its blur"),
        (partial(nc.deblur, SHARP, region=(0, 0, 20, 300)), "The region in image is 20 x 256"),
        (partial(nc.deblur, SHARP, region=(1, 2)), "region must be"),
        (partial(nc.deblur, np.pad(SHARP, 60), region=(0, 0, 60, 60)), "no edges"),
        (partial(nc.deblur, SHARP, reference=1), "images are 0 to 0"),
        (partial(nc.deconvolve, SHARP, np.ones(5)), "2D array"),
        (partial(nc.deconvolve, SHARP, np.zeros((3, 3))), "sum must be above 0"),
        (partial(nc.deconvolve, SHARP, np.full((3, 3), np.nan)), "finite"),
        (partial(nc.deconvolve, SHARP, np.ones((300, 300))), "larger than"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(nc.InputError, match=message):
        call()


def test_a_large_image_that_is_blank_but_for_a_speck_stays_as_it_is():
    image = np.zeros((600, 1400), np.uint8)
    image[1, -1] = 9
    assert np.array_equal(nc.deblur(image).image, image)


def test_a_blank_plane_of_a_stack_stays_as_it_is():
    stack = np.stack([data.camera()[:96, 200:296], np.full((96, 96), 7, np.uint8)])
    result = nc.deblur(stack)
    assert (result.restored[1] == 7).all() and "blank" in result.notes[1]


@pytest.mark.parametrize("seed", range(3))
def test_the_shape_of_a_bright_nucleus_is_not_taken_for_the_blur(seed):
    rows, columns = np.indices((120, 120))
    nuclei = [(30, 40, 6, 60.0), (80, 30, 7, 4.0), (70, 85, 6, 8.0)]
    scene = sum(light * (np.hypot(rows - y, columns - x) < r) for y, x, r, light in nuclei)
    counts = np.random.default_rng(seed).poisson(0.2 + ndimage.gaussian_filter(scene, 1))
    image = np.uint16(100 + 20 * counts)
    assert np.array_equal(nc.deblur(image).image, image)
