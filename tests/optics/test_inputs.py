"""What all the methods promise, whatever the dtype, the channels and the source."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.execution import job
from napari_composition.formats.files import read_pixels, write_image
from napari_composition.optics import restore
from napari_composition.samples.degraded import foggy_motorcycle, shake_kernel, shaken

KERNEL = shake_kernel(9)
PICTURE = shaken(foggy_motorcycle()[::6, ::6], KERNEL)
METHODS = {
    "dehaze": lambda image: nc.dehaze(image).image,
    "deblur": lambda image: nc.deblur(image, settings={"kernel": {"verify": False}}).image,
    "deconvolve": partial(nc.deconvolve, kernel=KERNEL),
    "upscale": lambda image: nc.upscale(image).image,
}
each_method = pytest.mark.parametrize("name", ["dehaze", "deblur", "upscale"])


@each_method
def test_neither_the_bit_depth_nor_alpha_changes_the_picture(name):
    expected = METHODS[name](PICTURE)
    for dtype, gain in ((np.uint16, 16), (float, 1 / 255)):
        alpha = np.full(PICTURE.shape[:2], 77, np.uint8)
        restored = METHODS[name](np.dstack([PICTURE, alpha]).astype(dtype) * gain)
        assert restored.dtype == dtype
        assert np.abs(restored[..., :3] / gain - expected).mean() < 1.5
        assert restored[..., 3] / gain == pytest.approx(77)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=8)
@given(
    st.integers(0, 30),
    st.sampled_from([(), (2,), (3,), (4,), (5,)]),
    st.sampled_from(["u1", "i1", ">u2", "i2", "i4", "i8", "f2", "f4", "f8"]),
    st.sampled_from(["noise", "dot", "stripes", "ramp"]),
)
def test_odd_images_keep_their_layout_and_stay_finite(name, extra, channels, dtype, pattern):
    least = 48 if name == "deblur" else 16
    rows, columns = np.indices((least + extra % 7, least + extra))
    grey = {
        "noise": np.random.default_rng(extra).random(rows.shape),
        "dot": (rows == 5) & (columns == 5),
        "stripes": columns % 2,
        "ramp": rows / len(rows),
    }[pattern]
    grey = grey * 100.0 - (30 if np.dtype(dtype).kind != "u" else 0)
    image = np.multiply.outer(grey, np.ones(channels)).astype(dtype)
    restored = METHODS[name](image)
    zoom = 2 if name == "upscale" else 1
    assert restored.shape == (rows.shape[0] * zoom, rows.shape[1] * zoom, *channels)
    assert restored.dtype == image.dtype.newbyteorder("=")
    assert np.isfinite(restored).all()
    assert restored.min() >= min(0, image.min())


@each_method
def test_the_number_of_threads_changes_nothing(name, monkeypatch):
    monkeypatch.setattr(restore, "_TILE", 50)
    results = []
    for count in (1, 3):
        with ThreadPoolExecutor(count) as threads:
            monkeypatch.setattr(job, "pool", lambda threads=threads: threads)
            results.append(METHODS[name](np.stack([PICTURE[:56, :56], PICTURE[-56:, -56:]])))
    assert np.array_equal(*results)


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("dehaze", np.ones((64, 64)), "constant"),
        ("upscale", np.eye(8), "too small"),
        ("deblur", np.full((64, 64), np.nan), "NaN"),
        ("deconvolve", np.eye(64, dtype=bool), "mask"),
    ],
)
def test_unusable_images_are_named(name, image, message):
    with pytest.raises(nc.InputError, match=message):
        METHODS[name](image)


@pytest.mark.parametrize(
    ("task", "options", "keywords", "extra"),
    [
        (
            "dehaze",
            "--result.strength 0.5",
            {"settings": {"result": {"strength": 0.5}}},
            "transmission",
        ),
        (
            "deblur",
            "--region 0 0 80 90 --reference 0",
            {"region": (0, 0, 80, 90), "reference": 0},
            "kernels",
        ),
        ("upscale", "--factor 3", {"factor": 3}, "kernels"),
    ],
)
def test_the_command_saves_what_the_call_gives(task, options, keywords, extra, tmp_path):
    write_image(tmp_path / "in/a.png", PICTURE)
    write_image(tmp_path / "in/b.tif", np.float32(data.coins()[:70, :100] / 255))
    assert main([task, str(tmp_path / "in"), "--out", str(tmp_path / "out"), *options.split()]) == 0
    result = getattr(nc, task)(tmp_path / "in", **keywords)
    for file, expected in zip(("a.png", "b.tif"), result.restored, strict=True):
        assert np.array_equal(read_pixels(tmp_path / "out/restored" / file), expected)
    assert np.array_equal(
        read_pixels(tmp_path / "out" / extra / "b.tif"), getattr(result, extra.rstrip("s") + "s")[1]
    )
    with pytest.raises(nc.InputError, match=r"Use \.restored"):
        _ = result.image


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_counts_have_one_white_in_any_type(dtype):
    dim = PICTURE // 2
    assert np.abs(nc.dehaze(dim.astype(dtype)).image - nc.dehaze(dim).image).max() <= 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("task", "dtype"), [(nc.dehaze, np.uint8), (nc.upscale, np.float32)])
def test_a_blank_plane_of_a_stack_stays_blank(task, dtype):
    assert not task(np.array([0 * PICTURE, PICTURE], dtype)).restored[0].any()
