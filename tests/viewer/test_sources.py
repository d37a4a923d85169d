"""Layers become the same images that a script would get."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from napari_composition import samples
from napari_composition.formats.intake import as_collection
from napari_composition.images.units import Placement
from napari_composition.viewer.layers.drawing import stack_view
from napari_composition.viewer.sources.source import Source


def read(*layers):
    return Source(layers).read()


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_turned_photograph_is_read_and_shown_upright(model, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(data.chelsea()).save(path := tmp_path / "cat.jpg", exif=exif)
    frame = read(*model.open(path))
    assert frame.images == as_collection(path)
    assert frame.needs_stack


def test_a_plain_file_is_read_again_but_needs_no_second_layer(model, tmp_path):
    Image.fromarray(data.chelsea()).save(path := tmp_path / "cat.jpg")
    frame = read(*model.open(path))
    assert frame.images == as_collection(path)
    assert not frame.needs_stack


def test_changed_pixels_win_over_their_file(model, tmp_path):
    Image.fromarray(data.coins()).save(path := tmp_path / "coins.png")
    (layer,) = model.open(path)
    layer.data = 255 - layer.data
    assert np.array_equal(read(layer).images[0].read(), 255 - data.coins())


def test_a_dropped_folder_of_mixed_sizes(model, cup_folder):
    frame = read(*model.open(cup_folder))
    assert frame.images == as_collection(cup_folder)
    assert frame.needs_stack


def test_a_file_of_channels_is_one_image(model, tmp_path):
    channels = np.stack([data.coins(), data.coins()[::-1]])
    tifffile.imwrite(path := tmp_path / "two.tif", channels, imagej=True, metadata={"axes": "CYX"})
    frame = read(*model.open(path))
    assert (len(frame.images), frame.lead, frame.needs_stack) == (1, (), False)


def test_a_multiscale_layer_gives_its_finest_level(model):
    layer = model.add_image([data.coins(), data.coins()[::2, ::2]], multiscale=True)
    assert np.array_equal(read(layer).images[0].read(), data.coins())


def test_each_layer_keeps_its_own_pixel_size(model):
    fine = model.add_image(data.coins(), scale=(0.5, 250), translate=(3, 0), units=("um", "nm"))
    coarse = model.add_image(data.camera(), scale=(2, 2), units=("um", "um"))
    first, second = (item.placement for item in read(fine, coarse).images)
    assert (first.scale, first.translate) == (pytest.approx((0.5, 0.25)), (3, 0))
    assert second == Placement((2, 2), (0, 0), "micrometer")


@pytest.mark.parametrize("key", ["cups", "coins", "search"])
def test_samples_in_the_menu_are_those_of_the_module(model, key):
    frame = read(*model.open_sample("napari-composition", key))
    assert frame.images == samples.load(key)
    assert not frame.needs_stack


def test_positions_are_found_as_napari_finds_them(model):
    stack = np.stack([data.coins()] * 5)
    layer = model.add_image(
        stack, scale=(3, 0.5, 2), translate=(7, 8, 9), rotate=30, shear=(0, 0, 0.2),
        affine=np.diag([1, 2, 3, 1]),
    )  # fmt: skip
    frame = read(layer)
    index, point = frame.locate(layer.data_to_world((3, 20, 50)))
    assert (index, point) == (3, pytest.approx((20, 50)))
    frame.go_to(model, 4)
    assert model.dims.current_step[0] == frame.on_view(model) == 4


def test_split_channels_are_one_image_and_stay_on_view(model):
    pixels = np.random.default_rng(0).random((3, 20, 30, 2))
    layers = model.add_image(pixels, channel_axis=3, scale=(2, 1, 1))
    frame = read(*layers)
    assert not frame.needs_stack and not Source(tuple(layers)).holds_videos
    np.testing.assert_array_equal([item.read() for item in frame.images], pixels)


def test_a_stack_keeps_the_colours_of_its_layers(model):
    frame = read(
        *(
            model.add_image(data.coins()[at:], colormap=name)
            for at, name in enumerate(("red", "blue"))
        )
    )
    shown = [stack_view(frame).draw(index).max((0, 1)) > 0 for index in (0, 1)]
    np.testing.assert_array_equal(shown, [[1, 0, 0], [0, 0, 1]])
