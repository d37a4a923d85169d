"""Axes, origins, pickling, and files that are left out."""

import pickle

import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_composition import InputError
from napari_composition.common.errors import BadImages
from napari_composition.formats.intake import as_collection
from napari_composition.formats.video import as_video
from napari_composition.formats.video_files import write_video
from napari_composition.formats.video_lists import is_video, listed_videos
from napari_composition.tasks.detect.template import as_template

TZCYX = np.random.default_rng(0).integers(0, 4096, (2, 3, 4, 40, 48), np.uint16)
PLANES = np.moveaxis(TZCYX, 2, -1).reshape(6, 40, 48, 4)


def pixels(images):
    return np.array([item.read() for item in images])


@pytest.mark.parametrize("axes", ["TZCYX", "tzcyx", "NNCYX", "QQCYX"])
def test_axes_say_what_an_array_holds(axes):
    for array in (TZCYX, TZCYX[None, :, :, :, None], da.from_array(TZCYX), [TZCYX]):
        images = as_collection(array, axes)
        assert np.array_equal(pixels(images), PLANES)
        assert not images[0].is_rgb


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_axes_override_those_of_a_file(tmp_path, compression):
    path, stack = tmp_path / "z.tif", TZCYX[0, :, 0]
    tifffile.imwrite(
        path, stack, photometric="rgb", planarconfig="separate", compression=compression
    )
    assert len(as_collection(path)) == 1
    assert np.array_equal(pixels(as_collection(path, "ZYX")), stack)
    assert as_collection(path, "CYX") != as_collection(path)


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ("ZYX", r"are 3, but image has 5: its shape is \(2, 3"),
        ("TZWYX", "hold 'W'"),
        ("ZZCYX", "Z twice"),
        ("XYCZT", "Y and then X"),
        ("", "Y and then X"),
        ("TZYXS", "48 there. Use C"),
        (3, "a string"),
    ],
)
def test_wrong_axes_are_explained(axes, cause):
    with pytest.raises(InputError, match=cause):
        as_collection(TZCYX, axes)


def test_videos_and_templates_take_axes():
    assert np.array_equal(pixels(as_video(TZCYX[0], "TCYX")), PLANES[:3])
    assert len(as_video(as_collection(TZCYX, "TZCYX")[1::3])) == 2
    with pytest.raises(InputError, match="2 x 3 planes"):
        as_video(TZCYX, "TZCYX")
    stack = TZCYX[0, 0]
    assert [is_video(stack, axes) for axes in (None, "TYX", "ZYX", "TCYX")] == [0, 1, 0, 0]
    assert listed_videos([stack], axes="TYX")
    assert np.array_equal(as_template(stack, axes="TZCYX").pixels, PLANES[0])
    assert as_template(stack[0], axes="TZCYX").shape == (40, 48)


@pytest.fixture
def folder(tmp_path):
    rgb = (PLANES[..., :3] >> 4).astype(np.uint8)
    Image.fromarray(rgb[0]).save(tmp_path / "one.jpg")
    tifffile.imwrite(tmp_path / "one.tif", PLANES[0, ..., 0])
    tifffile.imwrite(tmp_path / "stack.tif", TZCYX, imagej=True, metadata={"axes": "TZCYX"})
    write_video(tmp_path / "clip.mp4", rgb, 5)
    return tmp_path


def test_an_origin_leads_back_to_its_item(folder):
    for item in as_collection([folder, folder / "clip.mp4"]):
        assert as_collection(item.origin.path)[item.origin.index] == item
    origin = as_collection(da.from_array(TZCYX), "TZCYX")[4].origin
    assert (origin.path, origin.name, origin.is_lazy, origin.index) == (None, "image", True, 4)
    assert (origin.axes, origin.shape) == ("TZCYX", TZCYX.shape)


def test_a_pickled_item_carries_its_own_image_alone(folder):
    arrays = as_collection([TZCYX, da.from_array(TZCYX)], "TZCYX")
    images = as_collection([folder, folder / "clip.mp4", *arrays])
    expected, sent = [item.read() for item in images], [pickle.dumps(item) for item in images]
    assert len(sent[0]) < (folder / "one.jpg").stat().st_size + 1500
    for path in folder.iterdir():
        path.unlink()
    for item, data, plane in zip(images, sent, expected, strict=True):
        assert len(data) < plane.nbytes + 2000
        back = pickle.loads(pickle.dumps(pickle.loads(data)))
        assert (back, hash(back), back.origin) == (item, hash(item), item.origin)
        assert np.array_equal(back.read(), plane)


@pytest.mark.parametrize("name", ["one.jpg", "stack.tif"])
def test_a_file_that_is_gone_fails_when_the_pickled_item_is_read(folder, name):
    item = as_collection(folder / name)[0]
    (folder / name).unlink()
    back = pickle.loads(pickle.dumps(item))
    with pytest.raises(InputError, match=f"Cannot read .*{name}"):
        back.read()


def test_a_blank_plane_is_allowed_only_beside_others():
    stack = np.zeros((3, 20, 20))
    for item in (first := as_collection(stack)[0], pickle.loads(pickle.dumps(first))):
        with pytest.raises(InputError, match="constant"):
            item.read()
    stack[2, 5, 5] = 1
    for item in (first := as_collection(stack)[0], pickle.loads(pickle.dumps(first))):
        assert not item.read().any()


def test_all_bad_files_are_named_at_once_or_left_out(folder):
    good = as_collection(folder)
    (folder / "empty.png").touch()
    (folder / "scan.CZI").write_bytes(b"ZISRAWFILE")
    Image.new("L", (8, 8)).save(folder / "icon.png")
    bad = {folder / name for name in ("empty.png", "scan.CZI", "icon.png")}
    with pytest.raises(BadImages) as caught:
        as_collection(folder)
    assert all(path.name in caught.value.faults[path] for path in bad)
    faults = {}
    assert (as_collection(folder, faults=faults), set(faults)) == (good, bad)
    with pytest.raises(BadImages):
        as_collection(bad, faults={})
