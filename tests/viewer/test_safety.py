"""What users do to each widget while it runs."""

import gc
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from threading import Event

import npe2
import numpy as np
import pytest
from skimage import data

from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.pipeline.values import Key

MANIFEST = npe2.PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml").contributions
HOMES = {command.id: command.python_name for command in MANIFEST.commands}
WIDGETS = {widget.display_name: HOMES[widget.command] for widget in MANIFEST.widgets}
PICTURES = np.stack([data.astronaut()[at : at + 256 : 3, 96:384:3] for at in (0, 20)])
# Between them, they have two forms and each picker that listens to the viewer.
EXTRAS = {
    "cosegment": {},
    "detect": {Key("template"): PICTURES[0, 15:70, 15:70]},
    "segment_at": {Key("click"): (0, 40, 40)},
    "find_irregular": {},
}


def give_input(widget):
    """Adds a small input layer, and what else the task needs."""
    layer = widget.viewer.add_image(PICTURES, name="input")
    given = {IMAGES: widget.picker.source.read().images, **EXTRAS[widget.task.name]}
    widget.take_inputs(widget.task.prepare(given), widget.picker.source)
    return layer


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


@pytest.mark.parametrize("name", EXTRAS)
def test_meddling_with_a_run(name, model, qapp, wait, settle):
    from qtpy.compat import isalive
    from qtpy.QtCore import QEvent
    from qtpy.QtWidgets import QWidget

    widget, dock = resolve_name(f"napari_composition.viewer.widgets:{name}")(model), QWidget()
    widget.setParent(dock)
    gate, writer = Gate(widget, wait), widget.session.writer
    widget.form.write(widget.task.settings(seed=3))  # with no image open
    assert settle(widget) is None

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
    assert all(map(writer.find, names_of(result)))
    assert widget.minimumSizeHint().width() == width

    gate.run()
    kept, *others = writer.layers()[::-1]
    kept.name = "mine"
    for layer in others:
        model.layers.remove(layer)
    finish()
    widget.run()
    result = settle(widget)
    assert all(len(writer.layers(each)) == 1 for each in names_of(result))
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
    widget = gate = writer = result = kept = others = layer = None  # a run's task holds the gate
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
        widget.layer_buttons.setChecked(True)
        widget.run()
    masks, enlarged = map(settle, widgets)
    assert np.array_equal(model.layers["masks"].data, list(nc.cosegment(PICTURES).masks))
    assert np.array_equal(np.asarray(model.layers["upscaled"].data), nc.upscale(PICTURES).image)
    assert masks.images == enlarged.images


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout.split()


def test_a_run_stops_with_the_viewer_its_window_and_python(display):
    code = """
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

napari.utils.notifications.notification_manager.install_hooks()
for ending in ("viewer", "window", "python"):
    started, stopped = threading.Event(), threading.Event()
    viewer = napari.Viewer()
    viewer.add_image(np.eye(64))
    widget = viewer.window.add_plugin_dock_widget("napari-composition", "Upscale")[1]
    stage = replace(widget.task.stages[0], run=endless)
    widget.session.runner = Runner(replace(widget.task, stages=(stage,)))
    widget.run()
    while not started.is_set():
        QTest.qWait(10)
    QTest.qWait(100)
    if ending != "python":
        (viewer if ending == "viewer" else widget.window()).close()
        assert stopped.wait(60)
        QTest.qWait(100)
"""
    assert run_python(code).count("stopped") == 3


def test_widgets_load_no_kernel_and_leave_the_collector_nothing(qapp):
    """Any thread may collect. A table's model that died on one used to crash its table."""
    code = f"""
import gc, threading
from pkgutil import resolve_name
from napari.components import ViewerModel
from numba import njit
from numba.core import event
from qtpy.compat import isalive
from qtpy.QtCore import QObject
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget

def living():
    found = (each for each in gc.get_objects() if issubclass(type(each), QObject))
    return [type(each) for each in found if isalive(each)]

application, viewer = QApplication(["test", "-platform", "offscreen"]), ViewerModel()
kinds, dock = [], QWidget()
before = living()
with event.install_recorder("numba:compiler_lock") as recorder:  # the cache takes that lock too
    for home in {list(WIDGETS.values())}:
        kinds.append(resolve_name(home))
        widget = kinds[-1](viewer)
        widget.setParent(dock)
        widget.setParent(None)
    print(len(recorder.buffer))
    njit(lambda: 0)()
    print(len(recorder.buffer) > 0)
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
    kernels, is_recording, count, *ownerless = run_python(code)
    assert (kernels, is_recording, int(count)) == ("0", "True", len(WIDGETS))
    assert set(ownerless) <= {"QCommonStyle", "EventFilter"}  # the application's, and magicgui's
