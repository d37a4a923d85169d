import cv2
import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from napari_composition import InputError
from napari_composition.formats.intake import as_collection
from napari_composition.images.pixels import resize, to_rgb8

RGB = data.chelsea()[100:164, 150:246]
GREY = np.ascontiguousarray(RGB[..., 1])


def working_copy(source):
    (item,) = as_collection([source])
    return to_rgb8(item.read(), is_rgb=item.is_rgb).astype(int)


@pytest.mark.parametrize(
    "variant",
    [
        RGB.astype(np.uint16) * 257,
        RGB.astype(np.uint16) * 16,
        RGB.astype(np.int16) - 128,
        RGB / 255,
        (RGB / 255).astype(np.float32),
        np.dstack([RGB, np.full_like(GREY, 255)]),
        RGB[None, None],
        RGB.transpose(2, 0, 1),
        da.from_array(RGB, chunks=20),
    ],
)
def test_one_picture_in_any_form_gives_one_working_copy(variant):
    assert np.array_equal(working_copy(variant), working_copy(RGB))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_large_integer_images_are_stretched_like_floats(dtype):
    picture = (data.astronaut() // 2 + 9).astype(dtype)
    assert np.array_equal(working_copy(picture), working_copy(picture / 255))


def test_one_picture_in_any_file_gives_one_working_copy(tmp_path):
    Image.fromarray(RGB).convert("RGBA").save(tmp_path / "alpha.PNG")
    Image.fromarray(RGB).save(tmp_path / "café noir.bmp")
    Image.fromarray(RGB).save(tmp_path / "lzw.tif", compression="tiff_lzw")
    cv2.imwrite(str(tmp_path / "deep.png"), RGB[..., ::-1].astype(np.uint16) * 16)
    tifffile.imwrite(tmp_path / "planar.tiff", RGB.transpose(2, 0, 1), photometric="rgb")
    for path in tmp_path.iterdir():
        assert np.array_equal(working_copy(path), working_copy(RGB)), path.name


def test_lossy_files_come_back_upright_and_in_rgb(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for name in ("turned.jpg", "turned.png"):
        Image.fromarray(np.rot90(RGB)).save(tmp_path / name, exif=exif, quality=98)
    Image.fromarray(RGB).convert("CMYK").save(tmp_path / "cmyk.jpg", quality=98)
    for path in tmp_path.iterdir():
        assert np.abs(working_copy(path) - working_copy(RGB)).mean() < 4, path.name
    (indexed := Image.fromarray(RGB).quantize()).save(tmp_path / "palette.png")
    assert np.array_equal(as_collection(tmp_path / "palette.png")[0].read(), indexed.convert("RGB"))


def test_a_folder_is_read_in_natural_order_without_stray_files(tmp_path):
    for name in ("img10.png", "img2.JPG", "Img1.tif"):
        Image.fromarray(RGB).save(tmp_path / name)
    for name in ("notes.csv", "._img2.JPG", "Thumbs.db"):
        (tmp_path / name).write_text("no image")
    assert [item.name for item in as_collection(tmp_path)] == ["Img1.tif", "img2.JPG", "img10.png"]


def test_stacks_become_one_item_a_plane(tmp_path):
    stack = np.stack([GREY + k for k in range(3)])
    tifffile.imwrite(tmp_path / "z.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    for source in (stack, stack[:, None], stack[..., None], tmp_path / "z.tif"):
        assert np.array_equal([item.read() for item in as_collection(source)], stack)
    assert [item.read().shape for item in as_collection(np.stack([RGB] * 2))] == [RGB.shape] * 2


def test_items_are_equal_only_while_their_pixels_are():
    changed = RGB.copy()
    before = as_collection(changed)
    assert before == as_collection(RGB)
    changed[3, 3] += 1
    assert before != as_collection(changed)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([], "No images"),
        (None, "NoneType"),
        ([GREY, 3], "image_001 is a int"),
        (np.arange(50), "rows and columns"),
        (np.zeros((0, 40, 40)), "No images"),
        (GREY[:5], "too small"),
        (np.full((40, 40), 7), "constant"),
        (np.full((40, 40, 3), (255, 0, 0)), "constant"),
        (np.where(GREY > 100, np.nan, GREY), "NaN"),
        (GREY.astype(complex), "complex"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "limit"),
        (np.broadcast_to(np.uint8(0), (10**6, 20, 20)), "limit"),
        ("no such file.png", "no such file.png"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        [item.read() for item in as_collection(source)]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
def test_a_cut_off_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"broken{suffix}"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"Cannot read .*broken{suffix}"):
        [item.read() for item in as_collection(tmp_path)]


@pytest.mark.parametrize("channels", [2, 5, 9])
def test_any_number_of_channels_can_be_shrunk(channels):
    ramp = np.arange(channels, dtype=np.float32)
    assert np.allclose(resize(np.tile(ramp, (23, 31, 1)), (8, 9)), np.tile(ramp, (8, 9, 1)))
