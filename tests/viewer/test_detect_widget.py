import numpy as np
import pytest
from skimage import data

from napari_composition.samples.hearts import heart_scenes, heart_sketch
from napari_composition.viewer.script import write_script


@pytest.fixture
def detector(model, qapp, settle):
    from napari_composition.tasks.detect.widget import DetectWidget

    made = DetectWidget(model)
    yield made
    made.cancel()
    settle(made)


def test_a_drawn_box_runs_and_the_threshold_is_live(model, detector, settle, tmp_path, monkeypatch):
    coins = data.coins()[:170]
    model.add_image(coins, name="coins", scale=(2, 2), translate=(100, 0))
    detector.run()
    assert "Choose a template" in detector.status.note.text()
    detector.template.draw_button.click()
    settle(detector)
    model.layers["template box"].add_rectangles(np.array([[99.5, 19.5], [149.5, 69.5]]))
    first = settle(detector)
    np.testing.assert_array_equal(first.values.by_name["template"].pixels, coins[100:150, 20:70])
    assert len(model.layers["scores"].data) == len(first.boxes) == 12

    detector.form.controls["boxes.threshold"].value = 0.99
    second = settle(detector)
    assert second.values.by_name["likelihood"] is first.values.by_name["likelihood"]
    assert len(model.layers["boxes"].data) == 4

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("napari.current_viewer", lambda: model)
    script = write_script(second, detector.session.source, detector.script_arguments(second))
    exec(script, scope := {})
    np.testing.assert_array_equal(scope["result"].boxes, second.boxes)


def test_a_painted_sketch_is_the_template(model, detector, settle):
    model.add_image(heart_scenes()["tissue"][0])
    detector.template.sketch_button.click()
    settle(detector)
    detector.run()
    assert "is empty" in detector.status.note.text()
    model.layers["sketch"].data[10:98, 10:98] = heart_sketch()
    detector.run()
    assert len(settle(detector).boxes) == 3
