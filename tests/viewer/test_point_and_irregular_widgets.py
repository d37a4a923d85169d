import numpy as np
from skimage import data

from napari_composition.pipeline.corrections import CORRECTIONS
from napari_composition.pipeline.model import MODEL
from napari_composition.samples.walls import walls
from napari_composition.tasks.find_irregular.settings import REFERENCES
from napari_composition.tasks.segment_at.inputs import CLICK


def test_clicks_reuse_the_prepared_image_and_are_kept(model, open_widget, settle, scripted):
    model.add_image(data.coins(), scale=(0.5, 0.5))
    widget = open_widget("segment_at")
    widget.layer_buttons.setChecked(True)
    widget.pickers[CLICK].start_button.click()
    settle(widget)
    results = []
    for point in ((186, 347), (54, 100)):
        model.layers["point"].add(point)
        results.append(settle(widget))
        assert model.layers["masks"].data[point] == 1
        assert model.layers.selection.active is model.layers["point"]
        widget.keep_button.click()
    assert results[0].values.by_name["regions"] is results[1].values.by_name["regions"]
    np.testing.assert_array_equal(
        model.layers["kept segments"].data, results[0].mask + 2 * results[1].mask
    )
    assert scripted(widget)[0] == results[1].inputs
    widget.step_buttons[1].click()
    larger = settle(widget).mask
    assert (larger >= results[1].mask).all() and larger.sum() > 1.3 * results[1].mask.sum()
    model.layers["kept segments"].data[0, 0] = 2**16 - 1
    model.layers["point"].add((186, 347))
    settle(widget)
    widget.keep_button.click()
    assert "65535" in widget.status.note.text()
    widget.keep_button.click()
    np.testing.assert_array_equal(model.layers["kept segments [1]"].data, results[0].mask)
    model.layers["point"].add((900, 5))
    settle(widget)
    assert "outside" in widget.status.note.text()


def test_references_a_live_threshold_and_painting(model, open_widget, settle, scripted):
    model.add_image(walls()["sound"][0], name="good")
    model.add_image(walls()["hole"][0], name="tested")
    widget = open_widget("find_irregular")
    widget.pickers[REFERENCES].box.setCurrentText("good")
    widget.run()
    first = settle(widget)
    assert first.names == ["tested"]
    assert [item.name for item in first.values.by_name["references"]] == ["good"]
    assert model.layers["masks"].data[150, 90] == 1
    assert scripted(widget)[0] == first.inputs

    widget.form.controls["masks.threshold"].value = 4
    second = settle(widget)
    assert second.values.by_name["regions"] is first.values.by_name["regions"]
    assert model.layers["masks"].data.sum() == second.masks[0].sum() < first.masks[0].sum()
    model.layers["masks"].data[:5, :5] = 1
    assert widget.result_on_view().masks[0].sum() == second.masks[0].sum() + 25


def test_a_good_part_teaches_and_the_run_is_applied(model, open_widget, settle, wait):
    pictures = {name: picture for name, (picture, _) in walls().items()}
    model.add_image(pictures["sound"], name="good")
    model.add_image(np.array([pictures["hole"], pictures["hole"][::-1]]), name="tested")
    widget = open_widget("find_irregular")
    widget.layer_buttons.setChecked(True)
    widget.pickers[REFERENCES].box.setCurrentText("good")
    widget.run()
    first = settle(widget)
    model.dims.set_current_step(0, 0)
    widget.pickers[CORRECTIONS].review.buttons["N"].click()
    wait(lambda: widget.session.result.scores[1] < first.scores[1])
    taught = settle(widget)
    model.add_image(pictures["hole"][::-1], name="new")
    widget.pickers[MODEL].button.click()
    wait(lambda: widget.session.result.names == ["new"])
    assert settle(widget).scores[0] == taught.scores[1]
