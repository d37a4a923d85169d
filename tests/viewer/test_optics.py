import numpy as np
import pytest
from skimage import data

import napari_composition as nc
from napari_composition.formats.files import read_pixels
from napari_composition.samples.degraded import dimly_lit, foggy_motorcycle, shake_kernel, shaken
from napari_composition.tasks.deblur.settings import REFERENCE, REGION
from napari_composition.tasks.dehaze.settings import GIVEN_AIRLIGHT

FOGGY = foggy_motorcycle()[::4, ::4]
NOISY = dimly_lit(data.astronaut()[40:140, 160:290])
BLURRED = shaken(data.camera()[60:220, 160:340], shake_kernel(11))


@pytest.mark.parametrize(
    ("method", "images"),
    [
        (nc.dehaze, [FOGGY, BLURRED * np.uint16(9)]),
        (nc.dehaze, FOGGY[..., :2]),
        (nc.deblur, FOGGY),
        (nc.denoise, [NOISY[:60, :60], NOISY[:64, :80, :2] * np.uint16(9)]),
        (nc.upscale, [FOGGY[:64, :64], BLURRED[:64, :80] * np.uint16(9)]),
    ],
)
def test_every_layer_can_be_drawn(method, images, model):
    result = method(images)
    layers = nc.show(result, model)
    for layer in layers:
        layer.visible = True
        assert np.asarray(layer.data).any(), layer.name
    (main,) = (layer for layer in layers if layer.metadata["is_result"])
    np.testing.assert_allclose(
        main.extent.step[-2:] * len(result.restored[0]), len(result.images[0].read())
    )


def test_a_picked_airlight_replaces_the_estimate_until_it_is_cleared(model, open_widget, settle):
    model.add_image(FOGGY, scale=(2, 2), translate=(50, 0))
    widget = open_widget("dehaze")
    widget.run()
    first = settle(widget)
    widget.pickers[GIVEN_AIRLIGHT].start_button.click()
    widget.pickers[GIVEN_AIRLIGHT].layer.add((10, 20))
    picked = settle(widget)
    assert picked.airlight == pytest.approx(np.median(FOGGY[8:13, 18:23], (0, 1)) / 255)
    assert picked.values.by_name["pairs"] is first.values.by_name["pairs"]
    assert np.array_equal(np.asarray(model.layers["dehazed"].data), picked.image)
    widget.pickers[GIVEN_AIRLIGHT].clear_button.click()
    assert np.array_equal(settle(widget).image, first.image)


def test_a_rectangle_gives_one_kernel_and_strength_keeps_it(model, open_widget, settle):
    stack = np.stack([BLURRED[::-1], BLURRED]).astype(np.uint16)
    source = model.add_image(stack, colormap="green", contrast_limits=(10, 200))
    source.contrast_limits_range = 0, 200
    widget = open_widget("deblur")
    widget.pickers[REGION].start_button.click()
    settle(widget)
    widget.pickers[REGION].layer.add_rectangles(
        [[1, 10, 5], [1, 10, 170], [1, 150, 170], [1, 150, 5]]
    )
    widget.pickers[REFERENCE].box.setChecked(True)
    widget.run()
    first = settle(widget)
    assert (first.values[REGION], first.values[REFERENCE]) == ((10, 5, 151, 171), 1)
    shown = model.layers["deblurred"]
    assert (shown.colormap.name, list(shown.contrast_limits)) == ("green", [10, 200])
    assert shown.contrast_limits_range[1] >= first.image.max() > source.contrast_limits_range[1]

    widget.form.controls["result.strength"].value = 2
    second = settle(widget)
    assert second.values.by_name["kernel"] is first.values.by_name["kernel"]
    assert not np.array_equal(second.image, first.image)


def test_the_widget_says_why_it_left_an_image_alone(model, open_widget, settle):
    model.add_image(data.coins()[:150, :150], name="coins")
    widget = open_widget("deblur")
    widget.run()
    (note,) = settle(widget).notes
    assert "coins" in note
    assert widget.status.note.text().endswith(note)


def look_at(model, centre, width):
    model.scene.camera.center, model.scene.camera.zoom = centre, model.canvas.size[1] / width


@pytest.mark.parametrize(
    ("name", "image"),
    [("denoise", NOISY), ("dehaze", FOGGY), ("upscale", BLURRED[:90, :110])],
)
def test_a_preview_shows_what_the_run_gives_there(name, image, model, open_widget, settle):
    model.add_image(image, scale=(2, 2), translate=(50, 0))
    widget = open_widget(name)
    look_at(model, (150, 140), 100)
    widget.comparing.preview_button.click()
    settle(widget)
    assert settle(widget) is None
    layer = model.layers["preview"]
    shown, corner, step = layer.data, layer.data_to_world((0, 0)), layer.scale[0]
    widget.run()
    result = settle(widget)
    assert "preview" not in model.layers and not widget.comparing.preview_button.isChecked()
    (whole,) = (layer for layer in model.layers if layer.metadata.get("is_result"))
    top, left = np.rint(whole.world_to_data(corner)).astype(int)
    expected = result.image[top:, left:][: len(shown), : shown.shape[1]]
    assert step == whole.scale[0] and np.abs(shown.astype(int) - expected).mean() < 2.5


def test_deblur_previews_with_a_quick_kernel_until_a_run_has_one(model, open_widget, settle):
    model.add_image(BLURRED)
    widget = open_widget("deblur")

    def previewed():
        widget.comparing.preview_button.click()
        settle(widget)
        settle(widget)
        layer = model.layers["preview"]
        corner = zip(layer.translate.astype(int), layer.data.shape, strict=True)
        return layer.data.astype(int), tuple(slice(at, at + side) for at, side in corner)

    assert widget.preview_settings().kernel.quick
    quick, window = previewed()
    widget.run()
    whole = settle(widget).image
    rough = np.abs(quick - whole[window]).mean()
    assert 0 < rough < np.abs(BLURRED[window].astype(int) - whole[window]).mean()
    thorough, window = previewed()
    assert np.abs(thorough - whole[window]).mean() < rough / 2


def test_the_preview_follows_the_view_and_the_settings(model, open_widget, settle):
    stack = np.stack([NOISY[..., 0], NOISY[::-1, :, 1]]).astype(np.uint16)
    source = model.add_image(stack, colormap="green", contrast_limits=(10, 200))
    widget = open_widget("denoise")
    model.dims.set_point(0, 0)
    look_at(model, (40, 40), 40)
    widget.comparing.preview_button.click()
    settle(widget)
    settle(widget)
    layer = model.layers["preview"]
    first = layer.data
    assert first.shape[1] < 45 and (layer.colormap.name, *layer.contrast_limits) == (
        "green",
        10,
        200,
    )
    widget.form.controls["result.strength"].value = 0.2
    assert settle(widget) is None
    assert np.diff(layer.data.astype(int)).std() > 2 * np.diff(first.astype(int)).std()

    look_at(model, (60, 90), 40)
    model.dims.set_point(0, 1)
    widget.comparing.curtain.setValue(50)
    settle(widget)
    before, (top, left) = model.layers[-1], model.layers["preview"].translate.astype(int)
    height, width = before.data.shape
    assert before.name == "before" and 60 < left < 75 and width == pytest.approx(21, abs=2)
    assert np.array_equal(before.data, stack[1, top : top + height, left : left + width])

    model.layers.remove(source)
    settle(widget)
    assert not model.layers and not widget.comparing.preview_button.isChecked()


def test_the_preview_and_the_curtain_follow_the_contrast(model, open_widget, settle):
    source = model.add_image(NOISY[..., 0])
    widget = open_widget("denoise")
    widget.comparing.curtain.setValue(50)
    widget.comparing.preview_button.click()
    settle(widget)
    settle(widget)
    source.contrast_limits = 20, 90
    settle(widget)
    assert [model.layers[name].contrast_limits[1] for name in ("preview", "before")] == [90, 90]
    widget.run()
    settle(widget)
    model.layers["denoised"].gamma = 0.5
    settle(widget)
    assert model.layers["before"].gamma == 0.5
    model.layers["denoised"].gamma = 2
    widget.cancel()  # as opening a saved run does
    settle(widget)
    assert model.layers["before"].gamma == 2


def test_a_result_is_compared_explained_and_saved(model, open_widget, settle, tmp_path):
    model.add_image(NOISY)
    widget = open_widget("denoise")
    widget.comparing.curtain.setValue(100)
    widget.run()
    result = settle(widget)
    model.reset_view()
    settle(widget)
    assert np.array_equal(model.layers["before"].data, NOISY)
    widget.comparing.curtain.setValue(0)
    widget.explain.explain((50, 60))
    settle(widget)
    assert "before" not in model.layers and widget.explain.cards.count() == 32

    widget.form.controls["saving.quality"].value = 99
    assert settle(widget).values.by_name["result"] is result.values.by_name["result"]
    widget.save_jpeg(tmp_path / "a.jpg")
    settle(widget)
    assert np.abs(read_pixels(tmp_path / "a.jpg").astype(int) - result.image).mean() < 1


def test_stains_come_back_as_layers_that_look_like_their_inputs(model, open_widget, settle):
    stains = NOISY[:60, :64, :2] * np.uint16(9)
    looks = {"name": ["a", "b"], "colormap": ["cyan", "red"], "contrast_limits": (0, 2295)}
    model.add_image(stains, channel_axis=2, **looks)
    model.layers.select_all()
    widget = open_widget("denoise")
    widget.comparing.curtain.setValue(100)
    widget.run()
    settle(widget)
    model.layers["denoised b"].gamma = 0.5
    widget.form.controls["result.floats"].value = True
    result, layer = settle(widget), model.layers["denoised b"]
    assert (
        np.array_equal(np.asarray(layer.data), result.image[..., 1]) and layer.dtype == np.float32
    )
    assert (layer.colormap.name, layer.gamma, layer.contrast_limits[1]) == ("red", 0.5, 2295)
    model.reset_view()
    settle(widget)
    red, green, _ = np.moveaxis(model.layers["before"].data, 2, 0)
    assert np.array_equal(green, NOISY[:60, :64, 0])
    assert np.abs(red - 255 * (NOISY[:60, :64, 1] / 255) ** 0.5).max() < 1
    assert not model.layers["denoised"].visible
    model.layers.remove("denoised a")
    assert model.layers["denoised"].visible
