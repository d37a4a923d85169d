"""What the Co-segment widget adds: hints, tables, export and the script."""

import csv

import numpy as np
import pytest
from PIL import Image
from skimage import data

import napari_composition as nc
from napari_composition.pipeline.inputs import HINTS, IMAGES
from napari_composition.tasks.cosegment.result import Cosegmentation


def paint_hints(widget):
    widget.pickers[HINTS].add_button.click()
    layer = widget.pickers[HINTS].layer
    layer.paint((1, 10, 10), layer.selected_label)
    widget.pickers[HINTS].brushes[2].click()
    layer.paint((1, 90, 70), layer.selected_label)
    return layer


def test_the_widget_and_the_python_call_agree(ran, cup_folder):
    assert ran.form.read() == nc.CosegmentSettings()
    assert "dinov2" in ran.form.controls["descriptors.kind"].choices
    assert all(map(np.array_equal, ran.session.result.masks, nc.cosegment(cup_folder).masks))


def test_one_choice_sets_the_networks_and_follows_the_settings(widget):
    quality, form = widget.quality, widget.form
    assert quality.box.currentText().startswith("Fast") and "nothing" in quality.note.text()
    quality.box.activated.emit(2)
    assert (form.read().descriptors.kind, form.read().proposals.kind) == ("dinov2", "sam2")
    assert "244 MB" in quality.note.text()
    form.controls["descriptors.kind"].value = "hog"
    assert quality.box.currentIndex() == -1 and quality.note.text().strip().endswith("MB, once.")
    quality.box.activated.emit(0)
    assert (form.read().descriptors.kind, form.read().proposals.kind) == ("hog", "none")


def test_the_time_of_a_quality_is_one_sentence(ran):
    ran.quality.expect(ran.session.frame)
    assert ran.quality.note.text().endswith(" images.")


def test_strokes_are_obeyed_and_survive_reruns(ran, settle):
    layer = paint_hints(ran)
    strokes = layer.data.copy()
    settle(ran)
    ran.form.controls["masks.smoothness"].value = 4
    mask = settle(ran).masks[1]
    assert (mask[10, 10], mask[90, 70]) == (True, False)
    assert np.array_equal(layer.data, strokes)
    assert ran.viewer.layers.selection.active is layer is ran.viewer.layers[-1]
    assert layer.mode == "paint"
    ran.viewer.layers.remove(layer)
    assert not settle(ran).masks[1][10, 10]


def test_strokes_follow_their_image_when_the_folder_changes(ran, cup_folder, settle):
    paint_hints(ran)
    before = settle(ran)
    (cup_folder / before.names[0]).unlink()
    ran.run()
    after = settle(ran)
    assert np.array_equal(after.hints[0], before.hints[1])
    assert ran.pickers[HINTS].layer.data[0, 10, 10] == 1


def test_strokes_wait_while_other_images_are_worked_on(ran, cup_folder, settle):
    layer = paint_hints(ran)
    hints = settle(ran).hints[1]
    ran.viewer.add_image(data.coins()[:150, :150])
    ran.run()
    assert settle(ran).hints == [None]
    assert [each.name for each in ran.viewer.layers if each.visible][-1] == "masks"
    ran.picker.choose_paths([cup_folder])
    ran.run()
    assert np.array_equal(settle(ran).hints[1], hints)
    assert ran.pickers[HINTS].layer is layer
    assert layer.visible


def test_strokes_count_in_a_later_widget_and_outlive_it(ran, qapp, settle):
    from qtpy.QtCore import QEvent

    paint_hints(ran)
    hints = settle(ran).values[HINTS]
    later = type(ran)(ran.viewer)
    assert later.pickers[HINTS].reader()(ran.session.frame) == hints
    later.close()
    qapp.sendPostedEvents(later, QEvent.Type.DeferredDelete)
    ran.pickers[HINTS].layer.paint((0, 9, 9), 2)
    assert settle(ran).hints[0] is not None
    ran.viewer.layers.clear()  # the hints go first, which must start no run
    settle(ran)
    assert len(ran.viewer.layers) == 0


def test_the_script_repeats_a_run_with_hints(ran, qapp, settle, monkeypatch, tmp_path):
    paint_hints(ran)
    ran.form.controls["masks.threshold"].value = 0.2
    result = settle(ran)
    ran.exports.script_button.click()
    settle(ran)
    monkeypatch.chdir(tmp_path)
    exec(qapp.clipboard().text(), names := {})
    assert names["result"].settings == result.settings
    assert all(map(np.array_equal, names["result"].masks, result.masks))
    assert len(list((tmp_path / "cosegment-results" / "hints").iterdir())) == 1


@pytest.mark.parametrize("origin", ["memory", "file", "sample"])
def test_units_reach_the_table_and_the_script(widget, origin, settle, scripted, tmp_path):
    widget.layer_buttons.setChecked(True)
    if origin == "memory":
        layer = widget.viewer.add_image(data.coins(), name='it\'s\n""" <b>{odd}')
    elif origin == "file":
        Image.fromarray(data.coins()).save(path := tmp_path / "it's {odd}.png")
        (layer,) = widget.viewer.open(path)
    else:
        (layer,) = widget.viewer.open_sample("napari-composition", "coins")
    layer.scale, layer.units = (0.5, 0.5), ("um", "um")
    widget.run()
    widget.tabs.setCurrentWidget(widget.tables["Measure"])
    result = settle(widget)
    table = widget.tables["Measure"].model.columns
    assert table["area"].sum() == pytest.approx(np.count_nonzero(result.instances[0]) / 4)
    assert set(table["unit"]) == {"micrometer"}
    (image,) = scripted(widget)[0][IMAGES]
    assert (image, image.placement) == (result.images[0], result.images[0].placement)


def test_export_saves_what_is_on_view(ran, settle, tmp_path, monkeypatch):
    def corner(folder):
        ran.exports.export(tmp_path / folder)
        settle(ran)
        with Image.open(tmp_path / folder / "masks" / ran.session.result.names[0]) as mask:
            return mask.getpixel((5, 5))

    painted = ran.viewer.layers["masks"]
    painted.paint((0, 5, 5), 1)
    assert corner("painted") == 255
    with (tmp_path / "painted" / "measurements.csv").open(encoding="utf-8-sig") as file:
        assert sum(float(row["area"]) for row in csv.DictReader(file)) == painted.data.sum()

    ran.form.controls["masks.smoothness"].value = 2
    settle(ran)
    assert corner("rerun") == 255
    painted.paint((0, 5, 5), 0)
    monkeypatch.setattr(ran.exports, "_may_replace", lambda plan: False)
    assert corner("rerun") == 255
    assert corner("again") == 0


def test_doubtful_images_are_named_and_reviewed_first(monkeypatch, request, settle):
    monkeypatch.setattr(Cosegmentation, "doubtful", np.arange(4) == 2)
    monkeypatch.setattr(Cosegmentation, "notes", ["", "", "The third is doubtful.", ""])
    ran = request.getfixturevalue("ran")
    assert "The third is doubtful." in ran.status.note.text()
    ran.tabs.setCurrentWidget(ran.review)
    result, review = settle(ran), ran.review.table
    order = [2, *(at for at in np.argsort(result.confidences, kind="stable") if at != 2)]
    assert review.model.columns["doubtful"].tolist() == ["yes", "", "", ""]
    for row in (3, 0):
        review.view.selectRow(row)
        assert ran.session.frame.on_view(ran.viewer) == order[row]
        assert result.names[order[row]] in ran.caption.text()


def test_a_constant_image_is_named(widget, cup_folder, settle):
    Image.new("L", (40, 40)).save(cup_folder / "blank.png")
    widget.picker.choose_paths([cup_folder])
    widget.run()
    assert settle(widget) is None
    assert "blank.png is constant" in widget.status.note.text()
    widget.picker.leave_out_button.click()
    assert len(settle(widget).images) == 4


def test_an_unreadable_file_is_named(widget, cup_folder, settle):
    (cup_folder / "broken.png").write_text("not a picture")
    widget.picker.choose_paths([cup_folder])
    for _ in ("before Run", "after it"):
        assert settle(widget) is None
        assert "broken.png" in widget.status.note.text()
        assert widget.status.run_button.isEnabled()  # the file may be mended
        widget.run()
    assert len(widget.viewer.layers) == 0
