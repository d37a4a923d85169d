"""In a real window, with OpenGL."""

import runpy
import sys
from pathlib import Path

import napari
import numpy as np
import pytest
from npe2.plugin_manager import get_manifest
from PIL import Image

from napari_composition.cli import main

DOCK = "Co-segment (napari-composition)"


@pytest.fixture
def opened(display, wait, monkeypatch):
    """Lets a command open napari and return. Gives a function that finds the viewer."""
    monkeypatch.setattr(napari, "run", lambda: None)
    yield napari.current_viewer
    napari.Viewer.close_all()
    wait(lambda: True)


def click_on_canvas(viewer, row, column):
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QWidget

    window = viewer.window.dock_widgets[DOCK].window()
    canvas = next(w for w in window.findChildren(QWidget) if w.inherits("QOpenGLWidget"))
    camera = viewer.scene.camera
    down, right = (np.subtract((row, column), camera.center[-2:]) * camera.zoom).round().tolist()
    place = canvas.rect().center() + QPoint(int(right), int(down))
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=place)


def test_the_demo_draws_masks_and_explains_a_click(opened, wait, settle):
    assert main(["demo"]) == 0
    viewer = opened()
    widget = viewer.window.dock_widgets[DOCK]
    result = settle(widget)
    plain, size = viewer.screenshot(flash=False), viewer.canvas.size
    for name in ("descriptors", "consensus"):
        button = widget.layer_buttons.buttons[name]
        button.click()
        settle(widget)
        assert not np.array_equal(viewer.screenshot(flash=False), plain), name
        button.click()
    wait(lambda: viewer.canvas.size == size)  # the slider of rounds has gone
    assert np.array_equal(viewer.screenshot(flash=False), plain)

    index = widget.session.frame.on_view(viewer)
    widget.tabs.setCurrentWidget(widget.explain)
    click_on_canvas(viewer, *np.argwhere(result.masks[index]).mean(0))
    cards = widget.explain.cards
    wait(lambda: cards.count() > 2)
    assert f"in {result.names[index]} is object" in widget.explain.note.text()
    cards.itemClicked.emit(cards.item(1))
    assert cards.item(1).text().startswith(result.names[widget.session.frame.on_view(viewer)])


def test_view_opens_the_commands_run_with_its_hints(opened, cup_folder, cups, settle, tmp_path):
    strokes = np.zeros(cups["lawn"][1].shape, np.uint8)
    strokes[5:9, 5:9] = 1
    (tmp_path / "hints").mkdir()
    Image.fromarray(strokes).save(tmp_path / "hints" / "lawn.png")
    options = ["--hints", str(tmp_path / "hints"), "--masks.threshold", "0.4", "--view"]
    (cup_folder / "a.png").write_text("no picture")
    Image.new("L", (99, 99)).save(cup_folder / "b.png")
    assert main(["cosegment", str(cup_folder), *options]) == 3
    viewer = opened()
    widget = viewer.window.dock_widgets[DOCK]
    computed = widget.session.runner.latest("masks")
    assert settle(widget).values.by_name["masks"] is computed
    assert widget.form.controls["masks.threshold"].value == pytest.approx(0.4)
    assert viewer.layers[-1].data.sum() == strokes.sum()
    assert "a.png, b.png" in widget.picker.omissions.text()

    widget.form.controls["regions.partners"].value = 60
    widget.run()
    viewer.window.remove_dock_widget(widget)
    assert not widget.is_busy


def test_the_example_session(opened, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "out")])
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "scripted_session.py"))
    assert names["viewer"].layers["masks"].data.sum() == sum(map(np.sum, names["smoother"].masks))
    assert len(list((tmp_path / "out" / "masks").iterdir())) == 8


def test_widgets_one_above_the_other_do_not_grow_the_window(opened, wait):
    viewer = napari.Viewer()
    for title in ("Co-segment", "Detect", "Segment at a point"):
        _, widget = viewer.window.add_plugin_dock_widget("napari-composition", title, tabify=False)
        widget.status.say("A long message about many files. " * 50)
    for _ in range(5):  # each layout tells its parent from the event loop
        wait(lambda: True)
    assert widget.window().minimumSizeHint().height() < 700


def test_all_the_widgets_fit_a_laptop_screen_as_tabs(opened, wait):
    viewer = napari.Viewer()
    for offered in get_manifest("napari-composition").contributions.widgets:
        dock, _ = viewer.window.add_plugin_dock_widget("napari-composition", offered.display_name)
    wait(lambda: True)
    assert dock.window().minimumSizeHint().height() < 700


def test_layers_are_deleted_in_the_opengl_context_of_the_canvas(opened):
    """In any other, napari's pending commands go astray and a later draw may crash."""
    from qtpy.QtGui import QOpenGLContext
    from qtpy.QtOpenGLWidgets import QOpenGLWidget
    from qtpy.QtTest import QTest

    viewer, contexts = napari.Viewer(), []
    widget = viewer.window.add_plugin_dock_widget("napari-composition", "Upscale")[1]
    canvas, layer = widget.window().findChild(QOpenGLWidget), viewer.add_image(np.eye(64))
    viewer.layers.events.removing.connect(lambda: contexts.append(QOpenGLContext.currentContext()))
    QTest.qWait(200)
    widget.status.say("news")
    widget.status.repaint()
    viewer.layers.remove(layer)
    assert contexts == [canvas.context()]
