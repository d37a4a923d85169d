"""Axes and omissions in the widget: results line up, and scripts repeat them."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.layers import Labels
from skimage import data

import napari_composition as nc
from napari_composition.common.errors import BadImages
from napari_composition.formats.intake import as_collection
from napari_composition.images.units import Placement
from napari_composition.viewer.running.script import source_argument
from napari_composition.viewer.sources.source import Source

TZCYX = np.random.default_rng(0).integers(0, 4096, (2, 3, 4, 40, 48), np.uint16)
MICRONS = Placement((0.25, 0.5), unit="micrometer")


@pytest.fixture
def picker(model, qapp):
    from napari_composition.viewer.panels.images import SourcePicker

    return SourcePicker(model, ["cosegment"])


@pytest.fixture
def hyperstack(tmp_path):
    stated = {"axes": "TZCYX", "unit": "um"}
    path = tmp_path / "cells.tif"
    tifffile.imwrite(path, TZCYX, imagej=True, resolution=(2, 4), metadata=stated)
    return path


def from_script(source, model, monkeypatch):
    monkeypatch.setattr("napari.current_viewer", lambda: model)
    argument, names = source_argument("images", source, source.read().images), {"nc": nc}
    exec("\n".join([*argument.imports, argument.code]), names)
    return as_collection(names["images"])


def test_the_guess_is_shown_only_where_there_is_a_choice(model, picker, cup_folder, hyperstack):
    model.add_image(data.coins())
    assert picker.axes.isHidden()
    model.add_image(TZCYX[0, :, 0])
    assert picker.axes.box.currentText() == "NYX: 3 grey images (guessed)"
    assert picker.axes.box.choices == [None, "TYX", "ZYX", "CYX", "SYX"]
    assert not picker.axes.isHidden()
    picker.choose_paths([cup_folder])
    assert picker.axes.isHidden()
    picker.choose_paths([hyperstack])
    assert picker.axes.box.currentText() == "TZCYX: 6 images of 4 channels (guessed)"


def test_every_reading_on_offer_works_and_is_in_the_script(model, picker, monkeypatch):
    for array in (TZCYX[0, :, 0], TZCYX[0, None], TZCYX, np.moveaxis(TZCYX[0], 1, -1)):
        model.add_image(array)
        for axes in list(picker.axes.box.choices):
            picker.axes.box.choose(axes)
            images = picker.source.read().images
            assert picker.axes.box.currentText().split()[1] == str(len(images))
            assert from_script(picker.source, model, monkeypatch) == images


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "CTZYX"])
def test_a_result_shows_on_its_plane_in_every_channel(model, axes):
    layer = model.add_image(TZCYX, scale=(2, 3, 1.5, 1, 1), translate=(1, 2, 3, 0, 0))
    frame = Source((layer,), axes=axes).read()
    numbers = np.zeros((*frame.lead, *frame.size), np.uint8)
    for index in range(len(frame.images)):
        frame.crop(numbers, index)[:] = index + 1
    result = model.add_layer(Labels(numbers, **frame.geometry.keywords()))
    assert (frame.needs_stack, model.dims.nsteps[:3]) == (False, (2, 3, 4))
    for place in np.ndindex(2, 3, 4):
        model.dims.set_current_step(range(3), place)
        index = frame.on_view(model)
        frame.go_to(model, index)
        assert (result._slice.image.raw == index + 1).all()
        channel = frame.images[index].read()[..., place[axes.index("C")]]
        assert np.array_equal(layer._slice.image.raw, channel)


def test_channels_last_are_shown_in_a_stack_with_the_scale_of_the_rows_and_columns(model):
    layer = model.add_image(np.moveaxis(TZCYX[0, 0, :2], 0, -1), scale=(3, 5, 1))
    frame = Source((layer,)).read()
    assert frame.needs_stack
    assert frame.geometry.scale == frame.images[0].placement.scale == (3, 5)


def test_the_labels_of_axes_are_heeded(model):
    layer = model.add_image(TZCYX[0], axis_labels=("z", "Channel", "y", "x"))
    assert Source((layer,)).read().images == as_collection(TZCYX[0], "ZCYX")


def test_a_file_gives_its_axes_and_pixel_size(model, hyperstack, monkeypatch):
    frame = Source(paths=(hyperstack,)).read()
    assert (frame.geometry.scale, frame.geometry.units[-1]) == ((1, 0.25, 0.5), "micrometer")
    source = Source(tuple(model.open(hyperstack, plugin="napari")))
    over = source.read()
    assert (over.images, over.lead, over.needs_stack) == (frame.images, (2, 3, 1), False)
    assert over.images[0].placement == MICRONS
    source.layers[0].scale = (1, 1, 1, 7, 7)
    assert from_script(source, model, monkeypatch)[0].placement.scale == (7, 7)


def test_a_lazy_pyramid_is_not_read_before_it_is_needed(model):
    asked = []
    fine = da.from_array(TZCYX[0], (1, 1, -1, -1))
    fine = fine.map_blocks(lambda block: asked.append(1) or block, meta=TZCYX[0, :0])
    layer = model.add_image([fine, fine[..., ::2, ::2]], multiscale=True)
    asked.clear()
    frame = Source((layer,)).read()
    assert (len(frame.images), frame.size, asked) == (12, (40, 48), [])
    assert as_collection(layer.data) == frame.images


def test_files_of_mixed_sizes_opened_as_one_stack(model, cup_folder):
    layers = model.open(sorted(cup_folder.iterdir()), stack=True, plugin="napari")
    shapes = [item.read().shape[:2] for item in Source(tuple(layers)).read().images]
    assert sorted(shapes) == sorted(item.shape for item in as_collection(cup_folder))


def test_bad_images_can_be_left_out_and_taken_back(model, picker, cup_folder, monkeypatch):
    good, retries = as_collection(cup_folder), []
    picker.retry.connect(lambda: retries.append(picker.source))
    (cup_folder / "it's.heic").touch()
    tifffile.imwrite(cup_folder / "z.tif", TZCYX[:, 0, 0])
    picker.choose_paths([cup_folder])
    with pytest.raises(BadImages) as caught:
        picker.source.read()
    picker.offer_to_leave_out(caught.value)
    assert picker.leave_out_button.text() == "Leave out this image"
    picker.leave_out_button.click()
    *_, kept, last = retries[0].read().images
    picker.offer_to_leave_out(BadImages({good[0]: "", last: ""}))
    picker.leave_out_button.click()
    assert picker.leave_out_button.isHidden()
    assert picker.omissions.text() == f"Left out: it's.heic, {good[0].name}, plane 1 of z.tif"
    assert retries[1].read().images == (*good[1:], kept)
    assert from_script(retries[1], model, monkeypatch) == (*good[1:], kept)
    picker.restore_button.click()
    assert (picker.source, picker.omissions.isHidden()) == (Source(paths=(cup_folder,)), True)
