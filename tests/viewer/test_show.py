"""`nc.show`, on a viewer without a window."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from skimage import data

import napari_composition as nc
from napari_composition.pipeline.values import Key

COINS = data.coins()[:90, :130]


@pytest.fixture(scope="module")
def result(cups):
    return nc.cosegment([picture for picture, _ in cups.values()])


def test_each_stage_gets_a_layer_and_only_images_and_masks_are_visible(model, result):
    layers = nc.show(result, model)
    assert set(layers) == set(model.layers)
    stages = {layer.metadata["stage"] for layer in layers}
    assert stages >= {"descriptors", "regions", "affinities", "soup", "consensus", "masks"}
    assert [layer.name for layer in model.layers if layer.visible] == ["images", "masks"]
    assert model.layers.selection.active.name == "masks"
    for layer in layers:
        assert np.ptp(np.asarray(layer.data)) > 0, layer.name


def test_mixed_sizes_lie_in_one_padded_stack(model, result, cups):
    nc.show(result, model)
    masks = model.layers["masks"].data
    assert (type(masks), masks.dtype) == (np.ndarray, np.uint8)
    for index, (picture, _) in enumerate(cups.values()):
        height, width = picture.shape[:2]
        assert (model.layers["images"].data[index, :height, :width] == picture).all()
        assert np.array_equal(masks[index, :height, :width], result.masks[index])
        assert masks[index].sum() == result.masks[index].sum()


def test_the_rounds_have_a_slider_only_while_they_are_shown(model, result):
    nc.show(result, model)
    layer, count = model.layers["consensus"], result.settings.consensus.rounds + 1
    assert model.dims.nsteps[0] == 1
    layer.visible = True
    assert (model.dims.nsteps[0], model.dims.current_step[0]) == (count, count - 1)
    height, width = result.masks[1].shape
    assert np.allclose(layer.data[-1, 1, :height, :width], result.likelihoods[1], atol=1e-5)
    layer.visible = False
    assert model.dims.nsteps[0] == 1


def test_renamed_layers_are_updated_and_deleted_ones_return(model, result):
    first = nc.show(result, model)
    masks = model.layers["masks"]
    masks.name = "mine"
    model.layers.remove("rarity")
    grown = nc.cosegment(result.images, settings={"masks": {"threshold": 0.05}})
    assert len(nc.show(grown, model)) == len(first) == len(model.layers)
    assert model.layers["mine"] is masks
    assert masks.data.sum() == sum(map(np.sum, grown.masks)) > sum(map(np.sum, result.masks))


def test_painting_is_never_overwritten(model, result):
    nc.show(result, model)
    painted = model.layers["masks"]
    painted.paint((0, 5, 5), 1)
    before = painted.data.copy()
    nc.show(replace(result, values=result.values | {Key("masks"): object()}), model)
    assert painted.name == "masks (edited)"
    assert np.array_equal(painted.data, before)
    assert model.layers["masks"].data[0, 5, 5] == 0


def test_results_lie_over_the_layer_that_shows_their_input(model):
    stack = np.stack([COINS, COINS[::-1], COINS[:, ::-1], COINS[::-1, ::-1]]).reshape(2, 2, 90, -1)
    source = model.add_image(
        stack, scale=(5, 2, 0.3, 0.4), translate=(1, 2, 30, 40), rotate=20, units=("s", *["um"] * 3)
    )
    result = nc.cosegment(stack)
    layers = nc.show(result, model)
    assert "images" not in model.layers
    assert np.array_equal(model.layers["masks"].data[1, 0], result.masks[2])
    for layer in layers:
        if layer.ndim >= 4:
            point = (0, 1, 1, 17, 23)[-layer.ndim :]
            assert np.allclose(layer.data_to_world(point)[-4:], source.data_to_world(point[-4:]))
            assert layer.units[-4:] == source.units


def test_the_users_zoom_is_kept(model):
    coins = model.add_image(COINS)
    model.scene.camera.zoom = 7
    nc.show(nc.cosegment(coins.data), model)
    assert model.scene.camera.zoom == 7


def test_colour_and_grey_results_take_turns(model):
    colour = data.astronaut()[:64, :64]
    for image in (colour, colour[..., 0], colour):
        result = nc.upscale(image)
        nc.show(result, model)
        assert model.layers["upscaled"].rgb == (image.ndim == 3)
        assert np.array_equal(np.asarray(model.layers["upscaled"].data), result.image)


def test_layers_that_a_new_result_lacks_go_unless_they_are_painted(model, result):
    nc.show(result, model)
    model.layers["masks"].paint((0, 5, 5), 1)
    nc.show(replace(result, views={"soup": result.views["soup"]}), model)
    assert [layer.name for layer in model.layers] == ["images", "soup", "masks (edited)"]


def test_a_later_image_takes_over_the_layers_and_does_not_cover_its_masks(model, result):
    count = len(nc.show(result, model))
    coins = model.add_image(COINS)
    nc.show(nc.cosegment(coins.data), model)
    assert (len(model.layers), model.layers["masks"].data.shape) == (count, COINS.shape)
    assert [layer.name for layer in model.layers if layer.visible] == [coins.name, "masks"]
    assert set(model.dims.nsteps[:-2]) <= {1}


def test_a_viewer_model_needs_no_qt():
    code = (
        "import sys, napari_composition as nc; nc.show\n"
        "assert not [name for name in sys.modules if name.startswith(('PyQt', 'PySide'))]"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
