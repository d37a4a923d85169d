"""What users do to each widget while it runs."""

import gc
import subprocess
import sys
import weakref
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from threading import Event

import npe2
import numpy as np
import pytest
from skimage import data

from napari_composition.pipeline.runner import Runner
from napari_composition.samples.actions import clips
from napari_composition.tasks.detect.template import as_template

MANIFEST = npe2.PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml").contributions
HOMES = {command.id: command.python_name for command in MANIFEST.commands}
WIDGETS = {widget.display_name: HOMES[widget.command] for widget in MANIFEST.widgets}
PICTURES = np.stack([data.astronaut()[at : at + 256 : 2, 96:384:2] for at in (0, 20, 40)])


@cache
def videos():
    frames = np.stack(list(clips().values())[:96]).reshape(2, 48, 96, 128, -1)
    return frames[0, :26].squeeze(), frames[1, :32].squeeze()


def give_input(widget):
    """Adds small input layers, and what else the task needs. Gives the first layer."""
    viewer, home = widget.viewer, type(widget).__module__
    arrays = videos() if home.endswith("actions") else videos()[:1]
    layers = [
        viewer.add_image(array, name=f"input {'ab'[number]}")
        for number, array in enumerate(
            arrays if home.endswith(("actions", "video")) else [PICTURES]
        )
    ]
    viewer.layers.selection = set(layers)
    if hasattr(widget, "template"):
        widget.template.give("face", as_template(PICTURES[0, 30:100, 30:100]))
    if hasattr(widget, "clicker"):
        widget._preset = widget.picker.source.read().images, (0, 60, 60)
    return layers[0]


class Gate:
    """Holds a widget's runs just before their last stage is shown."""

    def __init__(self, widget, wait):
        self.widget, self.wait, self.reached, self.opened = widget, wait, Event(), Event()
        *stages, last = widget.task.stages

        def show(values):
            self.reached.set()
            assert self.opened.wait(60)
            return last.show(values)

        stages = (*stages, replace(last, show=show))
        widget.session.runner = Runner(replace(widget.task, stages=stages))

    def run(self):
        self.reached.clear()
        self.opened.clear()
        self.widget.run()
        self.wait(lambda: self.reached.is_set() or not self.widget.is_busy)
        assert self.widget.session.is_running, self.widget.status.note.text()


def names_of(result):
    return {view.name for views in result.views.values() for view in views}


@pytest.mark.parametrize("title", WIDGETS)
def test_meddling_with_a_run(title, model, qapp, wait, settle):
    from qtpy.compat import isalive
    from qtpy.QtCore import QEvent
    from qtpy.QtWidgets import QWidget

    widget, dock = resolve_name(WIDGETS[title])(model), QWidget()
    widget.setParent(dock)
    gate, writer = Gate(widget, wait), widget.session.writer
    widget.form.write(widget.task.settings(seed=3))  # with no image open
    assert not widget.is_busy

    def finish():
        gate.opened.set()
        return settle(widget)

    give_input(widget)
    gate.run()
    model.layers.clear()
    assert (finish(), list(model.layers)) == (None, [])

    source, width = give_input(widget), widget.minimumSizeHint().width()
    gate.run()
    source.name = "a long name " * 40
    result = finish()
    assert all(writer.find(name) for name in names_of(result))
    assert widget.minimumSizeHint().width() == width

    gate.run()
    kept, *others = writer.layers()[::-1]
    kept.name = "mine"
    for layer in others:
        model.layers.remove(layer)
    finish()
    widget.run()
    result = settle(widget)
    assert all(len(writer.layers(name)) == 1 for name in names_of(result))
    assert model.layers["mine"] is kept

    gate.run()
    model.layers.remove(source)
    assert finish() is result

    give_input(widget)
    gate.run()
    widget.setParent(None)  # which is how napari closes a dock
    assert not widget.is_busy
    widget.setParent(dock)
    assert finish() is result

    gate.run()
    widget.setParent(None)
    wait(lambda: not isalive(widget))
    gate.opened.set()
    assert widget.session.result is result
    model.theme, model.dims.current_step = "light", (1,) * model.dims.ndim
    model.add_image(PICTURES[0], name="new").name = "still heard by the deleted widget"
    model.layers.clear()

    alive = [weakref.ref(each) for each in (widget, widget.session, widget.session.runner)]
    widget = gate = writer = None
    for _ in range(3):  # Qt lets go of a closed widget's slots from its event loop
        qapp.processEvents()
        qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
    assert [each() for each in alive] == [None] * 3


def test_two_tasks_at_once_give_their_usual_results(model, qapp, settle):
    import napari_composition as nc

    model.add_image(PICTURES)
    widgets = [resolve_name(WIDGETS[title])(model) for title in ("Co-segment", "Upscale")]
    for widget in widgets:
        widget.run()
    masks, enlarged = map(settle, widgets)
    assert np.array_equal(model.layers["masks"].data, list(nc.cosegment(PICTURES).masks))
    assert np.array_equal(np.asarray(model.layers["upscaled"].data), nc.upscale(PICTURES).image)
    assert masks.images == enlarged.images


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout.split()


def test_opening_a_widget_compiles_and_loads_no_kernel(qapp):
    code = f"""
from pkgutil import resolve_name
from napari.components import ViewerModel
from napari.qt import get_qapp
from numba import njit
from numba.core import event

application, viewer = get_qapp(), ViewerModel()
with event.install_recorder("numba:compiler_lock") as recorder:  # the cache takes that lock too
    for home in {list(WIDGETS.values())}:
        resolve_name(home)(viewer).show()
        application.processEvents()
    print(len(recorder.buffer))
    njit(lambda: 0)()
    print(len(recorder.buffer) > 0)
"""
    assert run_python(code) == ["0", "True"]


@pytest.mark.parametrize("ending", ["viewer.close(); pause()", "window.close(); pause()", ""])
def test_a_run_stops_with_the_viewer_and_with_python(display, ending):
    code = f"""
import threading, time
from dataclasses import replace
import napari, numpy as np
from qtpy.QtTest import QTest
from napari_composition.pipeline.runner import Runner

def endless(job, *_):
    np.float32(1) / 0  # napari shows the warning, from this thread
    started.set()
    try:
        while True:
            job.check()
            time.sleep(0.01)
    finally:
        print("stopped", flush=True)
        stopped.set()

def pause():
    assert stopped.wait(60)
    QTest.qWait(100)

started, stopped = threading.Event(), threading.Event()
viewer = napari.Viewer()
napari.utils.notifications.notification_manager.install_hooks()
viewer.add_image(np.eye(64))
widget = viewer.window.add_plugin_dock_widget("napari-composition", "Co-segment")[1]
stage, window = replace(widget.task.stages[0], run=endless), widget.window()
widget.session.runner = Runner(replace(widget.task, stages=(stage,)))
widget.run()
while not started.is_set():
    QTest.qWait(10)
QTest.qWait(100)
{ending}
"""
    assert run_python(code)[-1] == "stopped"


def test_layers_are_deleted_in_the_opengl_context_of_the_canvas(display):
    """In any other, napari's pending commands go astray and a later draw may crash."""
    code = """
import napari, numpy as np
from qtpy.QtGui import QOpenGLContext
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtTest import QTest

viewer = napari.Viewer()
widget = viewer.window.add_plugin_dock_widget("napari-composition", "Upscale")[1]
canvas, layer = widget.window().findChild(QOpenGLWidget), viewer.add_image(np.eye(64))
viewer.layers.events.removing.connect(
    lambda: print(QOpenGLContext.currentContext() is canvas.context())
)
QTest.qWait(200)
widget.status.say("news")
widget.status.repaint()
viewer.layers.remove(layer)
"""
    assert run_python(code) == ["True"]


def test_qt_deletes_all_of_a_closed_widget_and_leaves_the_collector_nothing(qapp):
    """Any thread may collect. A table's model that died on one used to crash its table."""
    code = f"""
import gc, threading
from pkgutil import resolve_name
from napari.components import ViewerModel
from qtpy.compat import isalive
from qtpy.QtCore import QObject
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget

def living():
    found = (each for each in gc.get_objects() if issubclass(type(each), QObject))
    return [type(each) for each in found if isalive(each)]

application, viewer = QApplication(["test", "-platform", "offscreen"]), ViewerModel()
kinds, dock = [resolve_name(home) for home in {list(WIDGETS.values())}], QWidget()
before = living()
for kind in kinds:
    widget = kind(viewer)
    widget.setParent(dock)
    widget.setParent(None)
del widget
collector = threading.Thread(target=gc.collect)
collector.start()
collector.join()
print(sum(kind in kinds for kind in living()))
held = [widget for widget in application.topLevelWidgets() if widget is not dock]
for _ in range(3):
    QTest.qWait(1)
print(*{{kind.__name__ for kind in living() if kind not in before}})
"""
    count, *ownerless = run_python(code)
    assert int(count) == len(WIDGETS)
    assert set(ownerless) <= {"QCommonStyle", "EventFilter"}  # the application's, and magicgui's
