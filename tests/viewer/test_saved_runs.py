import copy
import shutil
from pathlib import Path

import napari
import npe2
import numpy as np
import pytest
from PIL import Image

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.viewer.script import write_script

PLUGIN = "napari-composition"
SAVED = Path(__file__).parents[1] / "saved_runs" / "format-1"


def tables_and_pictures(folder):
    found = (path for path in folder.rglob("*") if path.suffix in (".png", ".csv", ".npy"))
    return {path.relative_to(folder): path.read_bytes() for path in found}


@pytest.mark.parametrize("path", [SAVED, SAVED / "settings.json"])
def test_the_reader_gives_the_layers_without_a_widget(model, path):
    layers = {layer.name: layer for layer in model.open(path, plugin=PLUGIN)}
    assert layers["masks"].data.sum((1, 2)).tolist() == [681, 177, 844]
    assert layers["hints"].data.sum((1, 2)).tolist() == [0, 204, 0]
    assert [name for name, layer in layers.items() if layer.visible] == ["images", "masks", "hints"]
    assert np.asarray(layers["affinities"].data[0]).any()
    assert copy.deepcopy(layers["masks"].metadata)["saved_run"] == str(SAVED)


def test_every_widget_goes_on_from_a_saved_run(sample_run, model, wait, settle, tmp_path):
    task, result = sample_run
    count = len(model.open(result.save(tmp_path / "first"), plugin=PLUGIN))

    offered = npe2.PluginManager.instance().iter_widgets()
    widget = next(one for one in offered if one.display_name == task.title).get_callable()(model)
    wait(lambda: "Opened the run" in widget.status.note.text())
    assert settle(widget) is None and widget.form.read() == result.settings
    widget.run()
    again = settle(widget).save(tmp_path / "again")
    assert tables_and_pictures(again) == tables_and_pictures(tmp_path / "first")
    assert len(model.layers) == count


def test_showing_an_inner_layer_runs_in_the_background(model, widget, wait, settle, monkeypatch):
    widget.saved_runs.open(SAVED)
    wait(lambda: "Opened the run" in widget.status.note.text())
    assert widget.form.read().masks.threshold == 0.4 and widget.hints.layer is model.layers["hints"]
    monkeypatch.setattr(type(nc.load(SAVED)), "rerun", None)  # which would freeze the window
    model.layers["affinities"].visible = True
    wait(lambda: widget.session.result)
    result = settle(widget)
    assert np.asarray(model.layers["affinities"].data[0]).any() and result.hints[1].sum() == 204

    script = write_script(result, widget.session.source, widget.script_arguments(result))
    exec(script.rpartition("result.save")[0], scope := {})
    assert all(map(np.array_equal, scope["result"].masks, result.masks))


def test_corrections_in_a_saved_run_outlive_a_rerun(model, widget, wait, settle, tmp_path):
    run = shutil.copytree(SAVED, tmp_path / "run")
    Image.new("L", (85, 56), 255).save(run / "masks" / "lawn.png")
    widget.saved_runs.open(run)
    wait(lambda: "Opened the run" in widget.status.note.text())
    widget.form.controls["masks.smoothness"].value = 2
    assert not settle(widget).masks[1].all()
    assert model.layers["masks (saved)"].data[1, :56].all()
    model.layers["masks (saved)"].visible, model.layers["masks"].visible = True, False
    assert widget.result_on_view().masks[1].all()


def test_references_come_back(model, wait, settle, cup_folder, tmp_path):
    from napari_composition.tasks.find_irregular.widget import IrregularWidget

    result = nc.find_irregular(cup_folder / "lawn.png", references=cup_folder)
    widget = IrregularWidget(model)
    widget.saved_runs.open(result.save(tmp_path / "run"))
    wait(lambda: "Opened the run" in widget.status.note.text())
    widget.run()
    assert settle(widget).values.by_name["references"] == result.values.by_name["references"]


def test_a_folder_of_mixed_sizes_opens_as_one_stack(model, widget, settle, cup_folder):
    (cup_folder / "notes.csv").write_text("a,b")
    [layer] = model.open(cup_folder, plugin=PLUGIN)
    assert layer.metadata["names"][0] == "galaxies.png" and layer.data.shape == (4, 180, 255, 3)
    widget.run()
    assert all(map(np.array_equal, settle(widget).masks, nc.cosegment(cup_folder).masks))
    assert "images" not in model.layers


def test_in_a_window_the_widget_opens_with_the_run(display, wait):
    viewer = napari.Viewer()
    try:
        viewer.open(SAVED, plugin=PLUGIN)
        wait(lambda: viewer.window.dock_widgets)
        [widget] = viewer.window.dock_widgets.values()
        assert widget.form.read().seed == 3 and widget.hints.layer is not None
        assert viewer.dims.current_step[:2] == (2, 0) and "affinities" in widget.eyes.buttons
    finally:
        viewer.close()


def test_view_keeps_what_the_command_left_out(display, wait, settle, cup_folder, monkeypatch):
    monkeypatch.setattr(napari, "run", lambda: None)
    (cup_folder / "a.png").write_text("no picture")
    Image.new("L", (99, 99)).save(cup_folder / "b.png")
    try:
        assert main(["cosegment", str(cup_folder), "--view"]) == 3
        [widget] = napari.current_viewer().window.dock_widgets.values()
        assert len(settle(widget).masks) == 4 and "a.png, b.png" in widget.picker.omissions.text()
    finally:
        napari.Viewer.close_all()


def test_hints_still_count_after_an_export_over_the_open_run(widget, wait, settle, tmp_path):
    widget.saved_runs.open(run := shutil.copytree(SAVED, tmp_path / "run"))
    wait(lambda: "Opened the run" in widget.status.note.text())
    for _ in range(2):
        widget.run()
        assert settle(widget).hints[1].sum() == 204
        widget.session.result.save(run, overwrite=True)


def test_corrections_stay_while_nothing_is_changed(model, widget, wait, settle, tmp_path):
    run = shutil.copytree(SAVED, tmp_path / "run")
    Image.new("L", (85, 56), 255).save(run / "masks" / "lawn.png")
    widget.saved_runs.open(run)
    wait(lambda: "Opened the run" in widget.status.note.text())
    model.layers["masks"].data[0] = 0
    widget.exports.export(run, overwrite=True)
    wait(lambda: "Exported" in widget.status.note.text())
    widget.run()
    settle(widget)
    assert model.layers["masks"].data[1, :56].all() and "masks (saved)" not in model.layers
    assert [nc.load(run).layer("masks", index).mean() for index in (0, 1)] == [0, 1]


@pytest.mark.parametrize("by_reader", [True, False])
def test_one_runs_hints_do_not_steer_the_next(
    by_reader, model, widget, wait, settle, cup_folder, cups, tmp_path
):
    strokes = np.zeros(cups["galaxies"][1].shape, np.uint8)
    strokes[5:9, 5:9] = 1
    hinted = nc.cosegment(cup_folder, hints=[strokes, None, None, None]).save(tmp_path / "hinted")
    plain = nc.cosegment(cup_folder).save(tmp_path / "plain")
    for run in (hinted, plain, hinted, hinted, plain):
        widget.status.say("")
        if by_reader:
            model.open(run, plugin=PLUGIN)
            widget.saved_runs.claim()
        else:
            widget.saved_runs.open(run)
        wait(lambda: "Opened the run" in widget.status.note.text())
        widget.run()
        assert (settle(widget).hints[0] is not None) == (run is hinted)
        names = [layer.name for layer in model.layers]
        assert len(names) == 12 + (run is hinted) and not any("[" in name for name in names)


def test_export_says_what_will_go_and_keeps_what_was_painted(
    model, widget, wait, settle, cup_folder, tmp_path, monkeypatch
):
    from qtpy.QtWidgets import QMessageBox

    def export():
        widget.status.say("")
        widget.exports.export(run)
        wait(lambda: "Exported" in widget.status.note.text())

    def agree(box):
        asked.append((box.text(), box.detailedText()))
        return QMessageBox.StandardButton.Yes

    asked, run = [], nc.cosegment(cup_folder).save(tmp_path / "run")
    monkeypatch.setattr(QMessageBox, "exec", agree)
    (cup_folder / "wall.png").unlink()
    model.open(cup_folder, plugin=PLUGIN)
    widget.run()
    settle(widget)
    model.layers["masks"].data[0] = 1
    export()
    assert "no such files (2): instances/wall.tif, masks/wall.png" in asked[0][0]
    assert "masks/lawn.png" in asked[0][1] and not (run / "kept").exists()

    painted = (run / "masks" / "galaxies.png").read_bytes()
    model.layers["masks"].data[0] = 0
    export()
    assert "own work (1): masks/galaxies.png" in asked[1][0]
    assert (run / "kept" / "masks" / "galaxies.png").read_bytes() == painted


def test_the_widget_finds_moved_images(widget, wait, cup_folder, tmp_path):
    run = nc.cosegment(cup_folder).save(tmp_path / "run")
    moved = cup_folder.rename(tmp_path / "moved")
    widget.saved_runs.open(run)
    wait(lambda: "Not found" in widget.status.note.text())
    widget.saved_runs.open(run, moved)
    wait(lambda: "Change a setting" in widget.status.note.text())
    assert widget.session.source.read().images[0].path.parent == moved
