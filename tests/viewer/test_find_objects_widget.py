from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from napari.utils.interactions import (
    mouse_move_callbacks,
    mouse_press_callbacks,
    mouse_release_callbacks,
)
from scipy import ndimage

import napari_composition as nc
from napari_composition.images import lazy_pictures, limits
from napari_composition.pipeline.model import MODEL
from napari_composition.samples.micrographs import dividing_nuclei, nuclei_field
from napari_composition.tasks.find_objects.inputs import EXAMPLES, NEGATIVES, REGION, SPACINGS

FIELDS = [nuclei_field(seed, count, (96, 112), 6)[0] for seed, count in enumerate((14, 9))]


@pytest.fixture
def widget(open_widget):
    made = open_widget("find_objects")
    made.layer_buttons.setChecked(True)  # hidden layers take long
    return made


@pytest.fixture
def counted(widget, model, settle):
    model.add_image(np.stack(FIELDS), name="wells", scale=(1, 0.5, 0.5), units="um")
    widget.run()
    assert settle(widget), widget.status.note.text()
    model.dims.set_current_step(0, 0)
    settle(widget)
    return widget


def centre(labels, label):
    return np.rint(ndimage.center_of_mass(labels == label)).astype(int)


def drag(layer, points):
    event = SimpleNamespace(button=1, dims_displayed=[1, 2], view_direction=None, modifiers=())
    steps = [mouse_press_callbacks, *[mouse_move_callbacks] * (len(points) - 2)]
    for step, point in zip([*steps, mouse_release_callbacks], points, strict=True):
        event.type = step.__name__.removesuffix("_callbacks")
        event.position, event.is_dragging = layer.data_to_world(point), True
        step(layer, event)


def test_the_count_the_table_and_the_layer_agree(counted, model, settle):
    result, layer = counted.session.result, model.layers["objects"]
    assert counted.status.note.text().startswith(result.summary)
    assert counted.form.labels["size.diameter"].text() == "diameter (µm)"
    model.dims.set_current_step(0, 1)
    counted.tabs.setCurrentWidget(counted.table)
    settle(counted)
    assert counted.caption.text().startswith(f"{result.counts[1]} objects")
    assert list(layer.features["area"]) == list(result.measurements_of(1)["area"])
    assert counted.table.model.rowCount() == sum(result.counts)

    counted.table.clicked_at(layer.data_to_world((1, *centre(result.labels[1], 3))))
    assert counted.table.view.currentIndex().row() == result.counts[0] + 2
    counted.table.view.selectRow(4)
    assert layer.get_value((model.dims.point[0], *model.scene.camera.center[1:]), world=True) == 5

    counted.explain.explain(layer.data_to_world((0, *centre(result.labels[0], 5))))
    settle(counted)
    captions = [
        counted.explain.cards.item(at).text() for at in range(counted.explain.cards.count())
    ]
    assert captions[:2] == ["Object 5", "Like 1"] and captions[-1].startswith("Rival")

    areas = result.measurements()["area"]
    counted.tabs.setCurrentWidget(counted.histogram)
    counted.histogram.plot.dragged.emit(least := np.median(areas), np.inf)
    assert sum(settle(counted).counts) == (areas >= least).sum() < len(areas)
    assert counted.histogram.plot.counts.sum() == len(areas)  # so the range can be widened again


def test_marks_steer_the_run_and_come_back(counted, model, settle, scripted, tmp_path):
    first, marks = counted.session.result, counted.marks
    previews = []
    counted.session.previewed.connect(lambda: previews.append(counted.session.is_running))
    marks.tools["negatives"].click()
    marks.layer("negatives").add((0, *(false := centre(first.labels[0], 2))))
    assert settle(counted).labels[0][*false] == 0
    assert previews == [True]  # the image on view comes ahead of the others
    marks.undo_button.click()
    assert settle(counted).labels[0][*false] > 0
    marks.layer("negatives").add((0, *false))

    marks.tools["outlines"].click()
    settle(counted)
    for top in (20, 60):
        corners = [(0, top, 30), (0, top, 38), (0, top + 8, 38), *[(0, top + 8, 30)] * 2]
        drag(marks.layer("outlines"), corners)
    inputs = settle(counted).inputs
    assert np.bincount(inputs[EXAMPLES][0].labels.ravel())[1:].tolist() == [81, 81]
    assert scripted(counted)[0] == inputs
    marks.clear_button.click()
    assert not any(settle(counted).inputs[EXAMPLES])
    marks.undo_button.click()
    assert settle(counted).inputs == inputs

    counted.exports.export(tmp_path / "run")
    settle(counted)
    model.add_image(FIELDS[0], name="well")
    counted.run()
    assert settle(counted).inputs[EXAMPLES] == inputs[EXAMPLES][:1]

    model.layers.clear()
    model.open(tmp_path / "run" / "settings.json", plugin="napari-composition")
    counted.claim_saved_run()
    assert len(model.layers["false objects"].data) == 1
    marks.tools["clicks"].click()
    marks.layer("clicks").add((1, *centre(first.labels[1], 1)))
    again = settle(counted).inputs
    assert (again[NEGATIVES], again[EXAMPLES][0]) == (inputs[NEGATIVES], inputs[EXAMPLES][0])
    assert again[EXAMPLES][1]


def test_painting_is_counted_exported_and_kept(counted, model, settle, tmp_path):
    layer, count = model.layers["objects"], counted.session.result.counts[0]
    layer.fill((0, *centre(layer.data[0], 1)), 0)
    counted.exports.export(tmp_path / "run")
    settle(counted)
    assert counted.caption.text().startswith(f"{count - 1} objects")
    assert np.array_equal(nc.load(tmp_path / "run").layer("objects"), layer.data[0])
    assert 1 not in layer.features["label"].to_numpy()

    layer.undo()
    settle(counted)
    assert counted.caption.text().startswith(f"{count} objects")
    layer.redo()
    counted.form.set("objects.keep", "area > 1")
    assert settle(counted).counts[0] == count - 1 and model.layers["objects"] is layer


def test_channels_in_layers_or_files_are_one_image(widget, model, settle, scripted, tmp_path):
    layers = model.add_image(np.stack(FIELDS), channel_axis=0, name=["dapi", "gfp"])
    settle(widget)
    widget.channels.list.actions()[2].trigger()
    widget.run()
    assert settle(widget).channels == [("gfp",)]
    assert all(layer.visible for layer in layers) and "images" not in model.layers
    widget.picker.merge_switch.click()
    assert len(widget.picker.source.read().images) == 2

    for word, field in zip(("dapi", "gfp"), FIELDS, strict=True):
        tifffile.imwrite(tmp_path / f"A01_{word}.tif", field)
    widget.picker.choose_paths([tmp_path])
    widget.picker.adjust(channel_files=("dapi", "gfp"))
    widget.run()
    result = settle(widget)
    assert result.names == ["A01"] and np.array_equal(
        model.layers["objects"].data, result.labels[0]
    )
    assert scripted(widget)[0] == result.inputs


def test_a_z_stack_is_one_volume(widget, model, settle, scripted, tmp_path):
    volume = np.zeros((16, 48, 48))
    volume[4::7, 8::16, 8::16] = 1
    volume = ndimage.gaussian_filter(volume, (1.2, 2.4, 2.4))
    volume += np.random.default_rng(0).normal(0, volume.max() / 50, volume.shape)
    expected = nc.find_objects(volume, axes="ZYX", spacing=(2, 1, 1))
    model.add_image(volume, scale=(2, 1, 1), axis_labels=("z", "y", "x"))
    for layer in nc.show(expected, model):
        assert np.asarray(layer.data).shape == volume.shape and list(layer.scale) == [2, 1, 1]
    widget.run()
    assert settle(widget).counts == expected.counts == [18]
    assert np.array_equal(model.layers["objects"].data, expected.labels[0])
    assert scripted(widget)[0][SPACINGS] == ((2, 1, 1),)

    widget.marks.tools["outlines"].click()
    settle(widget)
    model.dims.set_point(0, 8)
    drag(widget.marks.layer("outlines"), [(4, 4, 4), (4, 4, 12), (4, 12, 12), *[(4, 12, 4)] * 2])
    marked = settle(widget)
    assert np.unique(np.nonzero(marked.inputs[EXAMPLES][0].labels)[0]).tolist() == [4]
    assert marked.counts == [18] and marked.labels[0][3, 8, 8] == marked.labels[0][4, 8, 8] > 0
    widget.marks.clear_button.click()
    settle(widget)

    expected.save(tmp_path / "run")
    model.layers.clear()
    widget.open_saved_run(tmp_path / "run")
    settle(widget)
    settle(widget)
    assert np.array_equal(model.layers["objects"].data, expected.labels[0])
    assert widget.caption.text().startswith("18 objects")
    assert np.asarray(model.layers["images"].data).shape == (*volume.shape, 3)


def test_tracks_follow_the_painting_and_come_back_with_the_run(widget, model, settle, tmp_path):
    pixels = dividing_nuclei(3, frames=4, count=8, shape=(96, 128), step=1)[0]
    model.add_image(pixels, axis_labels=("time", "y", "x"), scale=(1, 2, 2))
    widget.layer_buttons.setChecked(True)
    widget.run()
    count, objects = sum(settle(widget).counts), model.layers["objects"]
    tracks = model.layers["tracks"]
    assert len(tracks.data) == count and model.layers.selection.active is objects
    assert [objects.data[*at] for at in tracks.data[:, 1:].astype(int)] == [*tracks.data[:, 0]]
    objects.fill((0, *centre(objects.data[0], 1)), 0)
    result = settle(widget)
    assert len(tracks.data) == count - 1 and np.array_equal(tracks.scale, objects.scale)
    model.layers.clear()
    model.open(result.save(tmp_path / "run") / "settings.json", plugin="napari-composition")
    assert np.array_equal(model.layers["tracks"].data, tracks.data)


def test_a_run_is_applied_to_other_images(counted, settle, wait, tmp_path):
    first = counted.session.result
    tifffile.imwrite(tmp_path / "new.tif", FIELDS[1][::-1])
    counted.picker.choose_paths([tmp_path])
    counted.pickers[MODEL].button.click()
    wait(lambda: counted.session.result is not first)
    assert np.array_equal(settle(counted).labels, first.apply(tmp_path).labels)
    assert counted.session.result.inputs[MODEL] == first.model()
    counted.pickers[MODEL].button.click()
    assert settle(counted).inputs[MODEL] is None


def test_a_large_image_is_tuned_on_view_and_then_run_whole(
    widget, model, settle, scripted, tmp_path, monkeypatch
):
    for name in ("TILED_PIXELS", "LARGE_PIXELS"):
        monkeypatch.setattr(limits, name, 20_000)
    monkeypatch.setattr(lazy_pictures, "_COARSEST_SIDE", 128)
    monkeypatch.setattr("napari_composition.viewer.layers.drawing._LARGEST_NARROW", 30)
    image, truth = nuclei_field(0, 40, (200, 240), 7)
    model.add_image([image, image[::2, ::2]], name="slide", scale=(0.5, 0.5))
    widget.form.controls["consensus.vote"].value = False
    model.scene.camera.center, model.scene.camera.zoom = (30, 40), model.canvas.size[0] / 40
    widget.run()
    part = settle(widget)
    assert part.values[REGION][:2] == (20, 100) and part.images[0].stored_levels == ((100, 120),)
    assert 0 < part.counts[0] < 25 and "region" in model.layers
    model.scene.camera.center = (80, 40)
    assert settle(widget).values[REGION][:2] == (120, 200)

    widget.pickers[REGION].everything.click()
    whole, layer = settle(widget), model.layers["objects"]
    assert whole.counts[0] > 35 and "region" not in model.layers
    assert layer.multiscale and not layer.editable and layer.data.dtype == np.uint32
    np.testing.assert_array_equal(layer.data[1], whole.labels[0][::2, ::2])
    widget.review.clicked_at(layer.data_to_world(false := centre(truth, 7)))
    assert "too large to paint on" in widget.status.note.text()
    widget.explain.explain(layer.data_to_world(false))
    settle(widget)
    assert widget.explain.cards.item(0).text() == f"Object {whole.labels[0][*false]}"
    soup = widget.session.shelf.take_down("soup").data[0]
    assert soup[...][ndimage.binary_dilation(truth > 0)].mean() > 3 * soup[...][truth == 0].mean()

    widget.marks.tools["negatives"].click()
    widget.marks.layer("negatives").add(false)
    widget.marks.tools["outlines"].click()
    widget.marks.layer("outlines").add_polygons([[(2, 2), (2, 12), (12, 12), (12, 2)]])
    labels = (result := settle(widget)).labels[0]
    assert labels[*false] == 0 and (labels[2:13, 2:13] == labels[7, 7]).all() and labels[7, 7]
    assert scripted(widget)[0][EXAMPLES] == result.inputs[EXAMPLES]

    widget.exports.export(tmp_path / "run")
    settle(widget)
    widget.open_saved_run(tmp_path / "run")
    settle(widget), settle(widget)
    assert widget.session.saved and widget.census.tally.counts["count"] == result.counts
    np.testing.assert_array_equal(model.layers["objects"].data[1], labels[::2, ::2])
    assert len(widget.marks.layer("outlines").data) == 1


def test_numbers_above_16_bits_are_shown_picked_and_painted(widget, model, settle):
    model.add_image(FIELDS[0], name="well")
    labels = nc.find_objects(FIELDS[0]).labels[0]
    wide = np.where(labels, labels + 65_530, 0)
    widget.editor.adopt(nc.find_objects(FIELDS[0], corrections=wide).corrections)
    widget.run()
    settle(widget)
    widget.tabs.setCurrentWidget(widget.table)
    settle(widget)
    layer, point = model.layers["objects"], centre(labels, 9)
    np.testing.assert_array_equal(layer.data, wide)
    widget.table.clicked_at(tuple(point))
    assert widget.table.view.currentIndex().row() == 8
    layer.fill(tuple(point), 65_540)
    assert settle(widget).labels[0][*point] == 65_540
