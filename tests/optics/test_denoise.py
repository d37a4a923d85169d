"""The parts of denoising, and what it promises whatever the input."""

import csv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage
from skimage import data

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.execution import job
from napari_composition.formats.files import read_pixels, write_image
from napari_composition.optics import denoising
from napari_composition.optics.blemishes import mend_hot_pixels
from napari_composition.optics.grain import ORDER, texture_share
from napari_composition.optics.groups import Pass, filter_groups
from napari_composition.optics.likes import find_likes
from napari_composition.optics.noise import measure_noise

SCENE = data.camera().reshape(256, 2, 256, 2).mean((1, 3))
SMALL = SCENE[30:94, 80:160]


def noisy(clean, deviation=15, seed=0):
    noise = np.random.default_rng(seed).normal(0, deviation, np.shape(clean))
    return np.rint(clean + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("side", "window"), [(8, 48), (5, 32)])
def test_likes_are_those_of_an_exhaustive_search(side, window):
    plane = np.random.default_rng(0).random((70, 90), np.float32) * 9
    counted = np.indices((side, side)).sum(0) % 2 <= (side < 8)
    patches = sliding_window_view(plane, (side, side))[..., counted]
    for row, column in ((0, 0), (30, 40), (70 - side, 90 - side)):
        top, left = np.clip(
            np.subtract((row, column), window // 2), 0, np.subtract(patches.shape[:2], window)
        )
        expected = np.square(patches[top:, left:][:window, :window] - patches[row, column]).mean(2)
        down, across = np.unravel_index(expected.argsort(None)[:32], expected.shape)
        (likes,), (found,) = find_likes(plane, np.array([row * 90 + column]), 32, side, window)
        assert likes.tolist() == ((top + down) * 90 + left + across).tolist()
        assert found == pytest.approx(expected[down, across], rel=1e-5)
    (likes,), _ = find_likes(plane.round() % 2 * 1e4, np.array([0]), 32, side, window)
    assert len(set(likes)) == 32  # though many are equally alike


@pytest.mark.parametrize(("side", "mixes_pixels"), [(8, False), (8, True), (5, False), (5, True)])
def test_a_group_is_filtered_as_the_formula_says(side, mixes_pixels):
    class Fixed:
        """Gives all patches of a strip, which do not overlap, as one group."""

        def search(self, *_):
            return np.arange(32)[None] * side, np.zeros((2, 32))

    guide, noisy = np.random.default_rng(0).normal(0, 2, (2, 32, side**2))
    guide, noisy = guide - guide.mean(0), noisy - noisy.mean(0)
    if mixes_pixels:
        expected = noisy @ np.linalg.solve(guide.T @ guide + 30 * np.eye(side**2), guide.T @ guide)
    else:
        expected = np.linalg.solve(guide @ guide.T + 30 * np.eye(32), guide @ guide.T) @ noisy
    noisy, guide, expected = (
        np.hstack(at.reshape(32, side, side)) for at in (noisy, guide, expected)
    )
    each = Pass(32 * side, 0, 32, 30.0, mixes_pixels, side=side)
    found, _ = filter_groups(noisy[None, None], guide[None, None], each, Fixed(), lambda: None)
    np.testing.assert_allclose(found[0, 0], expected, atol=1e-4)


@pytest.mark.parametrize(("gain", "floor"), [(0, 12), (4, 0), (2, 8)])
def test_the_noise_curve_is_measured(gain, floor):
    rng = np.random.default_rng(0)
    light = gain * rng.poisson(SCENE / gain) if gain else SCENE
    ((curve,),) = (at.curves for at in measure_noise([rng.normal(light, floor)[..., None]]))
    levels = np.array([30, 150, 210])
    assert curve.deviation(levels) == pytest.approx(np.sqrt(gain * levels + floor**2), rel=0.1)
    assert curve.cut == (0, 0)


def test_grain_is_told_from_white_noise_and_from_texture():
    white = np.random.default_rng(0).normal(0, 30, SCENE.shape)

    def grain(image, kind="auto"):
        return measure_noise([image[..., None]], kind)[0].grains[0]

    streaked = SCENE + ndimage.gaussian_filter1d(white, 0.8, axis=1)
    assert (grain(streaked).down, grain(streaked).across) == (0, pytest.approx(0.68, abs=0.1))
    assert not grain(streaked, "white").smooth and not grain(SCENE + white).smooth
    assert not grain(data.gravel()[:256, :256]).smooth
    (tissue,) = measure_noise([noisy(data.immunohistochemistry()[:256, :256], 10)])
    assert not any(each.smooth for each in tissue.grains)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_odd_images_keep_their_layout_and_range(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(16, 40, 2), *[(), (2,), (3,), (4,), (5,)][seed % 5])
    rows, columns = np.indices(shape)[:2]
    patterns = (rng.random(shape), (rows == 5) & (columns == 5), columns % 2, rows / len(rows))
    dtype = np.dtype(["u1", "i1", ">u2", "i4", "i8", "f2", "f4"][seed % 7])
    image = (patterns[seed % 4] * 100.0 - 30 * (dtype.kind != "u")).astype(dtype)
    result = nc.denoise(image).image
    assert (result.shape, result.dtype) == (shape, dtype.newbyteorder("="))
    assert image.min() <= result.min() and result.max() <= image.max()


def test_units_and_alpha_change_nothing():
    image = noisy(data.astronaut()[80:144, 180:250]).astype(float)
    expected = nc.denoise(image).image
    for gain, offset in ((1e-12, 0), (3, 1e9)):
        alpha = np.arange(image[..., 0].size, dtype=float).reshape(image.shape[:2])
        result = nc.denoise(np.dstack([image * gain + offset, alpha])).image
        assert np.abs((result[..., :3] - offset) / gain - expected).mean() < 0.2
        assert np.array_equal(result[..., 3], alpha)


def test_hot_pixels_go_and_sharp_spots_stay():
    plain, rng = noisy(SMALL, 8).astype(np.uint16) + 500, np.random.default_rng(0)
    plain[40:43, 60:63] += np.outer([7, 30, 7], [7, 30, 7]).astype(np.uint16)
    hot, places = plain.copy(), np.s_[3::30, 3::25]
    hot[places] = rng.integers(1500, 65535, hot[places].shape)
    hot[20, 40] = 0
    expected, result = nc.denoise(plain), nc.denoise(hot)
    assert not expected.notes[0] and result.notes[0].endswith(": 13.")
    assert np.abs(result.image.astype(int) - expected.image).max() < 40
    assert result.image[41, 61] == pytest.approx(plain[41, 61], abs=30)
    kept = nc.denoise(hot, settings={"result": {"hot_pixels": False}}).image
    assert kept[places] == pytest.approx(hot[places], rel=0.05)
    assert np.median(np.abs(kept.astype(int) - expected.image)) <= 1


def test_glints_in_texture_are_no_hot_pixels():
    image = np.random.default_rng(0).normal(60, 2, (96, 96))
    image[:, 48:] += np.random.default_rng(1).normal(0, 25, (96, 48))
    for row in range(8, 90, 10):
        image[row - 2 : row + 3, 68:73] = np.random.default_rng(row).normal(60, 2, (5, 5))
        image[row, 70] = 170
    (curve,) = measure_noise([image[:, :48, None]])[0].curves
    assert not mend_hot_pixels(plane := image.copy(), curve).any() and np.array_equal(plane, image)
    image[8::10, 20] = 170  # the same on a calm ground shows that the sensor has hot pixels
    assert mend_hot_pixels(image, curve)[8::10, [20, 70]].all()


def test_unevenness_is_texture_unless_shading_or_jpeg_explains_it():
    rng = np.random.default_rng(0)
    places, even = 4 * np.indices((60, 60)).reshape(2, -1).T, rng.chisquare(1, (3600, 64))
    strengths = 2.6 * np.exp(rng.normal(0, 0.9, (3600, 1)))
    uneven = even * strengths
    assert texture_share(uneven, places) > 0.8 and not texture_share(even, places)
    shading = np.geomspace(0.3, 100, 3600)[:, None]
    assert not texture_share(even * shading, places)
    uneven[np.ix_((places % 8 == 0).all(1), ORDER >= 7)] = 1e-3
    assert not texture_share(uneven, places)


def test_a_mask_stays_blank_and_takes_no_light():
    image = np.random.default_rng(0).normal(SMALL + 50, 25)
    inside = np.hypot(*(np.indices(SMALL.shape) - 32)) < 28
    result, rim = nc.denoise(image * inside).image, inside & ~ndimage.binary_erosion(inside)
    assert not result[~inside].any()
    assert abs((result - nc.denoise(image).image)[rim].mean()) < 3


def test_floats_keep_what_is_less_than_a_count():
    counts = np.random.default_rng(0).poisson(SMALL / 200).astype(np.uint8)
    whole, fine = (nc.denoise(counts, settings={"result": {"floats": at}}) for at in (False, True))
    assert "floats" in whole.notes[0] and not fine.notes[0] and fine.image.dtype == np.float32
    assert (fine.image - SMALL / 200).std() < 0.5 * (whole.image - SMALL / 200).std()


def test_neither_tiles_nor_threads_show(monkeypatch):
    image = noisy(SCENE[:110, :120])
    whole = nc.denoise(image).image
    monkeypatch.setattr(denoising, "_TILE_PIXELS", 1)
    results = []
    for count in (1, 3):
        with ThreadPoolExecutor(count) as threads:
            monkeypatch.setattr(job, "pool", lambda threads=threads: threads)
            results.append(nc.denoise(image).image)
    assert np.array_equal(*results)
    assert 0 < np.abs(results[0].astype(int) - whole).mean() < 1
    assert np.abs(denoising.denoised(image) - results[0]).max() < 1


def test_only_planes_of_one_scene_and_one_noise_are_joined():
    other = data.coins()[:64, :80]
    planes = [
        noisy(SMALL, 10, 0),
        noisy(SMALL, 10, 1),
        noisy(SMALL, 30),
        noisy(other, 30),
        0 * other,
    ]

    def scenes(given, **planes):
        found = nc.denoise(given, settings={"planes": planes}).values.by_name["scenes"]
        return sorted({scene.images for scene in found})

    assert scenes(np.array(planes)) == [(0, 1), (2,), (3,), (4,)]
    assert scenes(planes[:2]) == scenes(np.array(planes[:2]), reach=0) == [(0,), (1,)]
    assert scenes(planes[:2], frames=True) == [(0, 1)]


def test_a_patch_has_its_likes_where_it_has_moved():
    result = nc.denoise(np.array([noisy(SCENE[30:94, at : at + 80], 8, at) for at in (80, 85)]))
    own, next_, *_ = result.likes((30, 44))
    assert (own[:3], next_[:3]) == ((0, 26, 40), (1, 26, 35))
    assert result.recurrence(0)[:8, :8].mean() > result.recurrence(0)[26:34, 40:48].mean()
    assert np.array_equal(result.removed(1) + result.image[1], result.images[1].read())
    with pytest.raises(nc.InputError, match="outside"):
        result.likes((64, 0))


def test_the_command_joins_a_stack_as_the_call_does(tmp_path):
    path, stack = tmp_path / "z.tif", noisy([SMALL] * 2)
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "ZYX"})
    assert main(["denoise", str(path), "--out", str(tmp_path / "out")]) == 0
    assert np.array_equal(
        tifffile.imread(tmp_path / "out/stacks/restored/z.tif"), nc.denoise(stack).image
    )
    with (tmp_path / "out/noise.csv").open(encoding="utf-8-sig") as table:
        levels = [float(row["noise_typical"]) for row in csv.DictReader(table)]
    assert levels == pytest.approx([15, 15], rel=0.15)


def test_jpegs_have_the_quality_that_was_asked_for(tmp_path):
    write_image(tmp_path / "in/a.png", noisy(SMALL))
    write_image(tmp_path / "in/b.tif", noisy(SMALL).astype(np.uint16) * 16)
    options = ["--out", str(tmp_path / "out"), "--jpeg", "--quality", "50"]
    assert main(["denoise", str(tmp_path / "in"), *options]) == 0
    result = nc.denoise(tmp_path / "in")
    for index, name in enumerate("ab"):
        saved = result.save_jpeg(tmp_path / f"{name}.jpg", 50, index=index)
        assert saved.read_bytes() == (tmp_path / f"out/jpeg/{name}.jpg").read_bytes()
        assert np.abs(read_pixels(saved) - result.picture(0).astype(int)).mean() < 5
    with Image.open(saved) as file:
        assert file.quantization[0][0] == 16  # the standard's own table is that of quality 50
    assert not (result.save(tmp_path / "plain") / "jpeg").exists()

    with pytest.raises(FileExistsError):
        result.save_jpeg(saved)
    size = saved.stat().st_size
    assert result.save_jpeg(saved, 100, overwrite=True).stat().st_size > size
    for path, quality, message in ((saved, 0, "1 to 100"), (tmp_path / "a.png", 90, "end in")):
        with pytest.raises(nc.InputError, match=message):
            result.save_jpeg(path, quality)
    with pytest.raises(nc.InputError, match="input"):
        nc.denoise(saved).save_jpeg(saved, overwrite=True)
