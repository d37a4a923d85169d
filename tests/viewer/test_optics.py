import numpy as np
import pytest
from skimage import data

import napari_composition as nc
from napari_composition.samples.degraded import foggy_motorcycle, shake_kernel, shaken
from napari_composition.tasks.deblur.settings import REFERENCE, REGION
from napari_composition.tasks.dehaze.settings import GIVEN_AIRLIGHT

FOGGY = foggy_motorcycle()[::4, ::4]
BLURRED = shaken(data.camera()[60:220, 160:340], shake_kernel(11))


@pytest.mark.parametrize(
    ("method", "images"),
    [
        (nc.dehaze, [FOGGY, BLURRED * np.uint16(9)]),
        (nc.dehaze, FOGGY[..., :2]),
        (nc.deblur, FOGGY),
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
