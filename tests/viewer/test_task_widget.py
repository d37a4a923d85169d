"""The generic widget, on a small task whose stages the tests can watch and hold."""

import gc
import weakref
from threading import Event
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

from napari_composition import InputError
from napari_composition.pipeline.inputs import IMAGES, ImageIndex, Numbers, References
from napari_composition.pipeline.settings import Settings, TaskSettings, setting
from napari_composition.pipeline.stages import Stage
from napari_composition.pipeline.task import Task
from napari_composition.pipeline.values import Key
from napari_composition.pipeline.views import Figure, Marks, Planes
from napari_composition.runs.result import Result

STOCK = References("background"), Numbers("offset", parts=("row", "column")), ImageIndex("best")


class Level(Settings):
    level: float = setting(0.5, "A level.", ge=0, le=1)
    size: int | None = setting(None, "A size that may be left open.", advanced=True)


class ToySettings(TaskSettings):
    """Threshold."""

    task: ClassVar[str] = "toy"
    inputs: ClassVar = (IMAGES, *STOCK)
    first: Level = Level()
    second: Level = Level()


@pytest.fixture
def toy(model, qapp, settle):
    from napari_composition.viewer.widgets import TaskPage, TaskWidget

    toy = SimpleNamespace(ran=[], drawn=[], go=Event())
    toy.go.set()
    toy.stack = np.random.default_rng(0).random((3, 20, 30), np.float32)

    def first(job, settings, images):
        toy.ran.append("first")
        return [item.read() * settings.level for item in images]

    def second(job, settings, planes):
        toy.ran.append("second")
        if settings.level == 1:
            raise InputError("<b>Nothing</b> is that bright.")

        def work(index):
            assert index == job.watcher.focus or toy.go.wait(60)
            return planes[index] > settings.level / 2

        return job.map(work, len(planes), preview=("bright", lambda mask: mask))

    def show_first(values):
        planes = values.by_name["first"]

        def marks(shape):
            return lambda i: (np.full(shape, 4.0), {"value": planes[i][0, : shape[0]]})

        return [
            Planes("lazy", "image", lambda i: toy.drawn.append(i) or planes[i][::2, ::2], tip="Hm"),
            Planes("large", "image", lambda i: np.uint16(planes[i] * 999), visible=True, zoom=2),
            Figure("side", lambda: planes[0], visible=True),
            Figure("sheet", lambda: np.hstack(planes)),
            Marks("points", "points", marks((2, 2)), {"face_color": "value"}),
            Marks("lines", "vectors", marks((2, 2, 2)), {"edge_color": "value"}, visible=True),
        ]

    def show_second(values):
        return [Planes("bright", "labels", values.by_name["second"].__getitem__, visible=True)]

    class ToyPage(TaskPage):
        stages = (
            Stage("first", "First", first, (IMAGES,), show_first),
            Stage("second", "Second", second, (Key("first"),), show_second),
        )
        task = Task("Toy", ToySettings, stages, Result)

    class ToyWidget(TaskWidget):
        page_classes = (ToyPage,)

    toy.layer = model.add_image(toy.stack, name="input", scale=(1, 2, 2))
    toy.widget = ToyWidget(model)
    toy.controls = toy.widget.form.controls
    toy.widget.run()
    assert settle(toy.widget), toy.widget.status.note.text()
    toy.ran.clear()
    yield toy
    toy.go.set()
    settle(toy.widget)


def test_a_setting_reruns_its_own_stage_and_leaves_other_layers_alone(toy, model, settle):
    untouched = model.layers["lazy"].data
    toy.controls["second.level"].value = 0.8
    settle(toy.widget)
    assert toy.ran == ["second"]
    assert model.layers["lazy"].data is untouched
    assert np.array_equal(model.layers["bright"].data, toy.stack > 0.8)


def test_a_deleted_layer_returns_from_the_cache(toy, model, settle):
    model.layers.remove("lazy")
    toy.widget.run()
    settle(toy.widget)
    assert "lazy" in model.layers
    assert toy.ran == []


def test_only_the_plane_on_view_is_drawn_and_only_when_shown(toy, model):
    model.dims.set_current_step(0, 2)
    assert toy.drawn == []
    toy.widget.layer_buttons.buttons["lazy"].click()
    assert toy.drawn == [2]
    assert not model.layers["large"].visible
    toy.widget.layer_buttons.buttons["lazy"].click()
    assert model.layers["large"].visible


def test_the_image_on_view_comes_first_and_cancel_takes_it_back(toy, model, wait, settle):
    model.dims.set_current_step(0, 1)
    bright, large = model.layers["bright"], np.asarray(model.layers["large"].data)
    toy.go.clear()
    toy.controls["first.level"].value = 1
    wait(lambda: np.array_equal(bright.data[1], toy.stack[1] > 0.25))
    assert np.array_equal(bright.data[0], toy.stack[0] > 0.5)
    toy.widget.status.cancel_button.click()
    assert not toy.widget.is_busy
    toy.go.set()
    settle(toy.widget)
    assert model.layers["bright"] is bright
    assert np.array_equal(bright.data, toy.stack > 0.5)
    assert (model.layers["large"].data == large).all()


def test_a_newer_setting_replaces_the_run_in_flight(toy, model, wait, settle):
    toy.go.clear()
    toy.controls["second.level"].value = 0.2
    wait(lambda: toy.ran)
    toy.controls["second.level"].value = 0.9
    wait(lambda: len(toy.ran) == 2)
    toy.go.set()
    assert settle(toy.widget).settings.second.level == pytest.approx(0.9)
    assert np.array_equal(model.layers["bright"].data, toy.stack > 0.9)
    assert len(toy.widget.session.writer.layers("bright")) == 1


def test_a_zoomed_result_covers_its_input_and_keeps_its_dtype(toy, model):
    large = model.layers["large"]
    assert (large.data.shape, large.data.dtype) == ((3, 40, 60), np.uint16)
    for corner, own in (((-0.5, -0.5), (-0.5, -0.5)), ((19.5, 29.5), (39.5, 59.5))):
        assert np.allclose(large.data_to_world((1, *own)), toy.layer.data_to_world((1, *corner)))


def test_marks_and_figures_follow_each_run(toy, model, settle):
    for name in ("points", "sheet"):
        model.layers[name].visible = True
    toy.controls["first.level"].value = 1
    settle(toy.widget)
    assert model.layers["points"].data[-1].tolist() == [2, 4, 4]
    assert model.layers["lines"].data[-1].tolist() == [[2, 4, 4], [0, 4, 4]]
    for name in ("points", "lines"):
        assert np.allclose(model.layers[name].features["value"], toy.stack[:, 0, :2].ravel())
    assert model.layers["sheet"].data.sum() == pytest.approx(toy.stack.sum())
    assert model.layers["side"].extent.world[0, -1] > toy.layer.extent.world[1, -1]


def test_errors_are_shown_as_plain_text_and_lose_nothing(toy, model, settle):
    from qtpy.QtCore import Qt

    toy.controls["second.level"].value = 1
    settle(toy.widget)
    assert toy.widget.status.note.text() == "<b>Nothing</b> is that bright."
    assert toy.widget.status.note.textFormat() == Qt.TextFormat.PlainText
    assert np.array_equal(model.layers["bright"].data, toy.stack > 0.5)
    toy.controls["first.size"].value = "large"
    toy.widget.run()
    assert "first.size is 'large'" in toy.widget.status.note.text()


def test_settings_survive_a_file_and_the_form_exactly(toy, tmp_path):
    settings = ToySettings.coerce({"seed": 2**32 - 1, "first": {"level": 0.1234567, "size": 7}})
    toy.widget.form.write(settings)
    toy.widget.exports.save_settings(tmp_path / "mine.json")
    toy.widget.form.write(ToySettings())
    toy.widget.exports.load_settings(tmp_path / "mine.json")
    assert toy.widget.form.read() == settings
    toy.widget.exports.load_settings(tmp_path / "missing.json")
    assert "missing.json" in toy.widget.status.note.text()


def test_the_result_comes_before_the_hidden_layers(toy, model, settle):
    for layer in toy.widget.session.writer.layers():
        model.layers.remove(layer)
    present = []
    toy.widget.session.finished.connect(lambda: present.extend(at.name for at in model.layers))
    toy.widget.run()
    settle(toy.widget)
    assert present == ["input", "large", "lines", "bright", "side"]
    names = ["input", "lazy", "points", "large", "lines", "bright", "sheet", "side"]
    assert [layer.name for layer in model.layers] == names
    assert model.layers.selection.active.name == "bright"


def test_new_input_waits_for_run_even_during_a_run(toy, model, wait, settle):
    toy.go.clear()
    toy.controls["second.level"].value = 0.2
    wait(lambda: toy.ran)
    model.add_image(toy.stack[:2])
    toy.controls["second.level"].value = 0.3
    toy.go.set()
    assert len(settle(toy.widget).images) == 3


def test_painting_during_a_run_is_kept(toy, model, wait, settle):
    toy.go.clear()
    toy.controls["second.level"].value = 0.2
    wait(lambda: toy.ran)
    painted = model.layers["bright"]
    painted.paint((2, 5, 5), 7)
    toy.go.set()
    settle(toy.widget)
    assert (painted.name, painted.data[2, 5, 5]) == ("bright (edited)", 7)
    assert np.array_equal(model.layers["bright"].data, toy.stack > 0.2)


def test_reruns_keep_one_result_and_no_old_input(toy, model, settle):
    values, inputs = [], []
    for number in range(10):
        if number % 5 == 0:
            inputs.append(weakref.ref(model.add_image(toy.stack + number / 99).data))
            model.layers.remove(toy.widget.session.source.layers[0])
        if number % 5 == 3:
            model.layers["bright"].paint((0, 5, 5), 7)
        toy.controls["first.level"].value = 0.2 + number / 100
        toy.widget.run()
        values.append(weakref.ref(settle(toy.widget).values.by_name["first"][0]))
    gc.collect()
    assert sum(value() is not None for value in values) == 1
    assert sum(pixels() is not None for pixels in inputs) == 1


def test_the_choice_of_input(toy, model, settle):
    picker = toy.widget.picker
    assert picker.source.layers == (toy.layer,)
    one, two = (model.add_image(toy.stack[index, :18], name="<i>") for index in (0, 1))
    assert picker.source.layers == (two,)
    model.layers.selection = {one, two}
    toy.controls["first.level"].value = 0.7
    assert len(settle(toy.widget).images) == 3  # new input waits for Run
    toy.widget.run()
    assert len(settle(toy.widget).images) == 2
    assert picker.source.layers == (one, two)
    model.layers.clear()
    assert not toy.widget.status.run_button.isEnabled()


def test_stock_inputs_need_no_widget_code(toy, model, settle):
    pickers = [toy.widget.pickers[each] for each in STOCK]
    pickers[0].box.setCurrentText("input")
    pickers[1].field.setText("1, 2.5")
    model.dims.set_current_step(0, 2)
    pickers[2].button.click()
    result = settle(toy.widget)
    assert [result.values[each] for each in STOCK] == [result.images, (1, 2.5), 2]
    later = type(toy.widget)(model)
    later.take_inputs(result.inputs, toy.widget.picker.source)
    later.run()
    assert settle(later).inputs == result.inputs
    pickers[1].field.setText("1")
    toy.widget.run()
    settle(toy.widget)
    assert "offset must be (row, column)" in toy.widget.status.note.text()


def test_the_switch_lists_only_the_result_and_a_button_brings_a_layer_back(toy, model, settle):
    def names():
        return [layer.name for layer in model.layers]

    switch, everything = toy.widget.layer_buttons, set(names())
    assert model.layers["lazy"].metadata["tip"] == "Hm" and "Hm" in switch.buttons["lazy"].toolTip()
    switch.click()
    toy.controls["first.level"].value = 1
    settle(toy.widget)
    assert names() == ["input", "large", "lines", "bright", "side"]
    switch.buttons["lazy"].click()
    assert model.layers["lazy"].visible and np.asarray(model.layers["lazy"].data).max() > 0.9
    switch.buttons["points"].click()
    assert set(names()) == everything - {"lazy", "sheet"}
    switch.click()
    assert set(names()) == everything


def test_the_view_fits_each_image_of_another_size(ran):
    for index in (0, 1):
        ran.session.frame.go_to(ran.viewer, index)
        shape, camera = np.array(ran.session.frame.images[index].shape), ran.viewer.scene.camera
        assert camera.center[-2:] == pytest.approx((shape - 1) / 2)
        assert max(shape * camera.zoom / ran.viewer.canvas.size) == pytest.approx(0.95)
