"""What is saved lies over its source."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_composition.formats.files import read_pixels, write_image
from napari_composition.formats.intake import as_collection
from napari_composition.images.units import Placement
from napari_composition.runs.stacks import write_stacks

SIZES = {"T": 2, "Z": 3, "C": 4, "N": 2, "Y": 20, "X": 24, "S": 3}
PLACEMENT = Placement((0.25, 0.5), unit="micrometer")


def noise(axes, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 200, [SIZES[axis] for axis in axes]).astype(dtype)


def test_a_stack_keeps_the_axes_and_calibration_of_its_source(tmp_path):
    stated = {"axes": "TZYX", "unit": "um", "spacing": 1.5, "finterval": 30}
    source = noise("TZYX")
    tifffile.imwrite(
        tmp_path / "cells.tif", source, imagej=True, resolution=(2, 4), metadata=stated
    )
    images = as_collection([source[0, 0], *as_collection(tmp_path)[:0:-1]])
    (path,) = write_stacks(tmp_path / "out", images, lambda index: images[index].read())
    source[0, 0] = 0
    with tifffile.TiffFile(path) as tiff:
        assert (path.name, tiff.is_imagej, tiff.series[0].axes) == ("cells.tif", True, "TZYX")
        assert np.array_equal(tiff.asarray(), source)
    item = as_collection(path)[1]
    assert (item.placement, item.origin.spacing, item.origin.interval) == (PLACEMENT, 1.5, 30)


@pytest.mark.parametrize("axes", ["NYX", "ZTYX", "TZCYX", "CZYX", "ZYXS", "TYXC", "NNNYX", "TNYX"])
def test_a_mask_lines_up_with_the_last_axes_as_napari_needs(tmp_path, axes):
    source = noise(axes)
    if (channel := axes.replace("S", "C").find("C")) >= 0:
        source = np.repeat(source.take([0], channel), source.shape[channel], channel)
    images = as_collection(source, axes)
    (path,) = write_stacks(tmp_path, images, lambda at: np.atleast_3d(images[at].read())[..., 0])
    shown = source[..., 0] if axes[-1] != "X" else source
    assert (tifffile.imread(path) == shown).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("axes", ["ZYX", "ZCYX", "ZYXS"])
def test_enlarged_planes_keep_their_values_channels_and_extent(tmp_path, axes, dtype):
    images = [replace(i, placement=PLACEMENT) for i in as_collection(noise(axes, dtype), axes)]
    large = [item.read().repeat(2, 0).repeat(2, 1) for item in images]
    write_stacks(tmp_path, images, large.__getitem__)
    write_image(tmp_path / "single.tif", large[0], like=images[0])
    for item, expected in zip(as_collection(tmp_path), [*large, large[0]], strict=True):
        assert np.array_equal(item.read(), expected)
        assert (item.read().dtype, item.is_rgb) == (dtype, "C" not in axes)
        assert item.placement == Placement((0.125, 0.25), unit="micrometer")


def test_stacks_of_one_name_get_a_file_each(tmp_path):
    images = as_collection(noise("ZYX")) * 2
    paths = write_stacks(tmp_path, images, lambda index: np.full((20, 24), index, np.uint8))
    assert [tifffile.imread(path)[:, 0, 0].tolist() for path in paths] == [[0, 1, 2], [3, 4, 5]]


def test_labels_get_colours_and_a_display_range(tmp_path):
    write_image(
        path := tmp_path / "labels.tif", labels := noise("YX", np.int32) % 3, is_labels=True
    )
    with tifffile.TiffFile(path) as tiff:
        assert (tiff.imagej_metadata["min"], tiff.imagej_metadata["max"]) == (0, 255)
        assert (tiff.pages[0].colormap.max(0) > 0).tolist() == [False] + [True] * 255
    assert np.array_equal(read_pixels(path), labels)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_masks_of_turned_photographs_line_up_with_or_without_exif(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise("YX")).save(source := tmp_path / "photo.jpg", exif=exif)
    (item,) = as_collection(source)
    assert np.array_equal(item.read(), cv2.imread(source, cv2.IMREAD_GRAYSCALE))
    for name, unturned in (("mask.png", Image.open), ("mask.tif", tifffile.imread)):
        write_image(path := tmp_path / name, item.read(), like=item)
        assert np.array_equal(unturned(path), Image.open(source))
        assert np.array_equal(cv2.imdecode(np.fromfile(path, np.uint8), 0), item.read())
        assert np.array_equal(read_pixels(path), item.read())


@pytest.mark.parametrize(("step", "is_imagej"), [(300, True), (40_000, False)])
def test_stacks_of_labels_are_narrowed_only_if_they_all_fit(tmp_path, step, is_imagej):
    labels = np.ones((3, 20, 24), np.int32) * np.int32([0, step, 2 * step])[:, None, None]
    (path,) = write_stacks(tmp_path, as_collection(labels), labels.__getitem__, is_labels=True)
    with tifffile.TiffFile(path) as tiff:
        assert (tiff.is_imagej, tiff.asarray().tolist()) == (is_imagej, labels.tolist())
