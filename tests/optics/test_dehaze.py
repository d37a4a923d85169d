import cv2
import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import napari_composition as nc
from napari_composition.samples.degraded import FOG_AIRLIGHT, foggy_motorcycle
from napari_composition.tasks.dehaze.haziness import flatness
from napari_composition.tasks.dehaze.pairs import find_pairs
from napari_composition.tasks.dehaze.partners import find_partners
from napari_composition.tasks.dehaze.transmission import Springs
from napari_composition.tasks.dehaze.veil import find_veil

CLEAR, FOGGY = data.stereo_motorcycle()[0][::2, ::2], foggy_motorcycle()[::2, ::2]


def veiled(picture, transmission, airlight):
    transmission = np.asarray(transmission)[..., None]
    return np.uint8(picture * transmission + 255 * np.array(airlight) * (1 - transmission))


def test_the_transmission_follows_the_depth():
    scene = data.coffee()[::2, ::2]
    truth = np.tile(np.linspace(0.15, 0.9, scene.shape[1]), (len(scene), 1))
    result = nc.dehaze(veiled(scene, truth, FOG_AIRLIGHT))
    assert np.abs(result.transmission - truth).mean() < 0.08


def test_pairs_across_two_depths_give_the_ratio_of_their_transmissions():
    scene = np.hstack([veiled(CLEAR, t, FOG_AIRLIGHT) for t in (0.9, 0.27)])
    pairs = find_pairs(np.float32(scene / 255))
    near, far = pairs.centres[..., 1].T
    across = (near < 0.5) & (far > 0.5) & (pairs.correlation > 0.98)
    assert across.sum() > 100
    assert np.median(pairs.ratio[across]) == pytest.approx(0.3, abs=0.02)


def test_partners_give_that_ratio_once_the_airlight_is_taken_off():
    scene = np.hstack([veiled(CLEAR[:120, :90], t, FOG_AIRLIGHT) for t in (0.27, 0.9)])
    partners = find_partners(np.float32(scene / 255 - FOG_AIRLIGHT))
    first, second = partners.centres[..., 1].T
    across = (first < 0.5) & (second > 0.5)
    assert across.sum() > 500
    assert np.exp(np.median(partners.log_ratio[across])) == pytest.approx(0.3, abs=0.03)


def test_the_springs_rest_at_the_least_squares_solution():
    rng = np.random.default_rng(0)
    levels, differences = rng.normal(size=12), rng.normal(size=40)
    trust, stiffness = rng.uniform(0.1, 2, 12), rng.uniform(0.1, 2, 40)
    links = rng.integers(12, size=(40, 2))  # with loops and repeats, as partners have
    rows = np.vstack([np.eye(12), np.eye(12)[links[:, 0]] - np.eye(12)[links[:, 1]]])
    roots = np.sqrt(np.r_[trust, stiffness])
    wanted = np.linalg.lstsq(rows * roots[:, None], np.r_[levels, differences] * roots)[0]
    rest = Springs(levels, trust, links, differences, stiffness).rest()
    assert rest == pytest.approx(wanted, abs=0.01)


def test_the_veil_rises_only_where_haze_outshines_the_airlight():
    light = np.linspace(1.2, 0.8, 186)[:, None]
    hazy = np.float32(0.05 * CLEAR[::2, ::2] / 255 + 0.6 * light)
    veil = find_veil(hazy, np.full(3, 0.65, np.float32), np.zeros(hazy.shape[:2], np.float32))
    assert veil[:, 0].min() > 1.15
    assert veil[:, -1].max() < 1.02


def test_an_error_in_the_airlight_makes_nothing_mauve_and_purple_stays():
    scene = CLEAR[::2, ::2, 1:2].repeat(3, 2)
    scene[-30:, :30] = (160, 20, 160)
    cleared = nc.dehaze(
        veiled(scene, np.linspace(0.2, 0.6, len(scene))[:, None], (0.8, 0.8, 0.8)),
        airlight=(0.78, 0.82, 0.78),
        settings={"transmission": {"spare_clear": False}},
    ).image.astype(int)
    purple = cleared[..., ::2].min(2) - cleared[..., 1]
    assert purple[:-40].max() <= 2
    assert purple[-25:, :25].min() > 100


def test_a_clear_photograph_is_spared_unless_the_user_insists():
    result = nc.dehaze(CLEAR)
    assert np.abs(result.image - CLEAR.astype(int)).mean() < 1
    assert "little haze" in result.notes[0]
    forced = nc.dehaze(CLEAR, settings={"transmission": {"spare_clear": False}})
    assert np.abs(forced.image - CLEAR.astype(int)).mean() > 3


@pytest.mark.parametrize("name", ["brick", "rocket", "camera"])
def test_pale_clear_pictures_come_back_as_they_were(name):
    picture = getattr(data, name)()[::2, ::2]
    assert np.array_equal(nc.dehaze(picture).image, picture)


@pytest.mark.parametrize("stain", [(70, 110, 50), (90,)], ids=["stained", "grey"])
@pytest.mark.parametrize("vignetting", [0, 0.15])
def test_pale_cells_on_a_bright_slide_are_not_haze(stain, vignetting):
    rng = np.random.default_rng(0)
    cells = np.zeros((240, 240))
    for centre in rng.integers(0, 240, (16, 2)).tolist():
        cv2.circle(cells, centre, int(rng.integers(10, 24)), rng.uniform(0.3, 1), -1)
    lamp = 1 - vignetting * ((np.indices(cells.shape) / 240 - 0.5) ** 2).sum(0)
    slide = (230 - cv2.GaussianBlur(cells, (0, 0), 1.5)[..., None] * stain) * lamp[..., None]
    slide = np.uint8(slide + rng.normal(0, 1, slide.shape)).squeeze()
    assert np.array_equal(nc.dehaze(slide).image, slide)


@pytest.mark.parametrize("turns", range(4))
def test_a_wide_even_sky_is_no_slide_whichever_way_up(turns):
    transmission = np.linspace(-0.8, 0.8, len(CLEAR)).clip(0)[:, None]
    hazy = np.rot90(veiled(CLEAR, transmission, FOG_AIRLIGHT), turns)
    assert flatness(np.float32(hazy / 255)) == 0


def test_noise_is_not_stretched_with_the_scene():
    scene = CLEAR[::2, ::2]
    hazy = veiled(scene, np.linspace(0.1, 0.4, len(scene))[:, None], FOG_AIRLIGHT)
    noisy = np.uint8((hazy + np.random.default_rng(0).normal(0.5, 6, hazy.shape)).clip(0, 255))
    clean = nc.dehaze(hazy, airlight=FOG_AIRLIGHT).image
    quiet, plain = (
        nc.dehaze(noisy, airlight=FOG_AIRLIGHT, settings={"result": {"denoise": on}}).image
        for on in (True, False)
    )
    # Noise also shifts the transmission, so only the grain is compared.
    quiet, plain = (np.diff(each - clean.astype(float), axis=1).std() for each in (quiet, plain))
    assert quiet < 0.88 * plain


def test_the_noise_of_a_sky_is_not_stretched():
    noise = np.random.default_rng(0).normal(0, 1, (150, *FOGGY.shape[1:]))
    sky = np.uint8(255 * np.array(FOG_AIRLIGHT) + noise)
    cleared = nc.dehaze(np.vstack([sky, FOGGY])).image
    assert cleared[:120].std((0, 1)).max() < 2.5


def test_red_comes_back_under_water():
    submerged = veiled(
        CLEAR * (0.3, 0.9, 1), np.linspace(0.3, 0.7, len(CLEAR))[:, None], (0.05, 0.5, 0.7)
    )
    plain = nc.dehaze(submerged, settings={"result": {"water_colour": 0}}).image
    assert psnr(CLEAR, nc.dehaze(submerged).image) > psnr(CLEAR, plain) + 2


def test_a_given_airlight_is_used_and_strength_zero_changes_nothing():
    result = nc.dehaze(FOGGY, airlight=FOG_AIRLIGHT, settings={"result": {"strength": 0}})
    assert result.airlight == pytest.approx(FOG_AIRLIGHT)
    assert np.array_equal(result.image, FOGGY)


@pytest.mark.parametrize("airlight", [0.5, (200, 200, 200), (0.5, np.nan, 0.5)])
def test_a_bad_airlight_is_named(airlight):
    with pytest.raises(nc.InputError, match=r"airlight (needs 3 value|must be numbers)"):
        nc.dehaze(FOGGY[:40, :40], airlight=airlight)
