import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from napari_composition.samples.hearts import heart_scenes, heart_sketch
from napari_composition.tasks.detect.inputs import TEMPLATE


@pytest.fixture
def detector(open_widget):
    return open_widget("detect")


def test_a_drawn_box_runs_and_the_threshold_is_live(model, detector, settle, scripted):
    coins = data.coins()[:170]
    model.add_image(coins, name="coins", scale=(2, 2), translate=(100, 0))
    detector.pickers[TEMPLATE].draw_button.click()
    settle(detector)
    model.layers["template box"].add_rectangles(np.array([[99.5, 19.5], [149.5, 69.5]]))
    first = settle(detector)
    np.testing.assert_array_equal(first.values[TEMPLATE].pixels, coins[100:150, 20:70])
    assert len(model.layers["scores"].data) == len(first.boxes) == 12

    detector.form.controls["boxes.threshold"].value = 0.99
    second = settle(detector)
    assert second.values.by_name["likelihood"] is first.values.by_name["likelihood"]
    assert len(model.layers["boxes"].data) == 4
    assert scripted(detector) == (second.inputs, second.settings)


def test_the_rotation_control_turns_the_boxes(model, detector, settle):
    face = data.astronaut()[40:200:4, 160:290:4]
    tile = np.pad(face, ((20, 20), (20, 20), (0, 0)))
    model.add_image(np.hstack([tile, ndimage.rotate(tile, 60, reshape=False)]))
    detector.pickers[TEMPLATE].draw_button.click()
    settle(detector)
    detector.form.controls["likelihood.rotation"].value = True
    model.layers["template box"].add_rectangles(np.array([[19.5, 19.5], [59.5, 52.5]]))
    found = settle(detector)
    np.testing.assert_allclose(np.sort(model.layers["scores"].features["angle"]), [0, 60], atol=5)
    sides = model.layers["boxes"].data[:, 0, -2:]
    np.testing.assert_allclose(sides, found.corners.reshape(-1, 2) - 0.5, atol=1e-3)


def test_a_painted_sketch_is_the_template(model, detector, settle):
    model.add_image(heart_scenes()["tissue"][0])
    detector.pickers[TEMPLATE].sketch_button.click()
    settle(detector)
    settle(detector)
    assert "is empty" in detector.status.note.text()
    rows, columns = np.nonzero(heart_sketch())
    model.layers["sketch"].data_setitem((rows + 10, columns + 10), 1)
    settle(detector)
    detector.status.run_button.click()
    assert len(settle(detector).boxes) == 3
