import os
import sys
import time

import npe2
import pytest
from napari.components import ViewerModel

from napari_composition.pipeline import runner

PATIENCE = float(os.environ.get("TEST_PATIENCE", 180))  # seconds; leaves room to compile


@pytest.fixture
def model():
    """A viewer without a window, which knows the installed readers and samples."""
    npe2.PluginManager.instance().discover()
    return ViewerModel()


@pytest.fixture
def wait(qapp, monkeypatch):
    """`wait(condition)` runs Qt's event loop until the condition holds. Errors in slots fail it."""
    from qtpy.QtCore import QEvent

    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: errors.append(error))

    def until(condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            qapp.processEvents()
            if errors:
                raise errors.pop()
            if condition():
                return
            assert time.monotonic() < deadline, "the widget never got there"
            time.sleep(0.005)

    yield until
    from napari_composition.viewer.widgets.dock import TaskWidget

    for window in qapp.topLevelWidgets():
        if isinstance(window, TaskWidget):
            window.close()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def settle(wait):
    """`settle(widget)` waits for the widget's run, and for its threads to fall idle."""

    def until_idle(widget):
        wait(lambda: not widget.is_busy)
        drained = []
        for worker in (widget.session.worker, widget.session.background):
            worker.submit(lambda: None, drained.append, drained.append)
        wait(lambda: len(drained) == 2)
        return widget.session.result

    return until_idle


@pytest.fixture
def open_widget(model, qapp, settle):
    """`open_widget("cluster")` gives that task's widget on the `model`."""
    from napari_composition.viewer import widgets

    made = []
    yield lambda name: made.append(getattr(widgets, name)(model)) or made[-1]
    for widget in made:
        widget.cancel()
        settle(widget)


@pytest.fixture
def widget(open_widget):
    return open_widget("cosegment")


@pytest.fixture
def scripted(model, qapp, settle, monkeypatch):
    """`scripted(widget)` gives the inputs and settings that its copied script would run on."""

    def copy_and_run(widget):
        widget.exports.script_button.click()
        settle(widget)
        with monkeypatch.context() as patch:
            patch.setattr("napari.current_viewer", lambda: model)
            patch.setattr(runner, "run_once", lambda _, *request: request[:2])
            exec(qapp.clipboard().text().rpartition("result.save")[0], scope := {})
        return scope["result"]

    return copy_and_run


@pytest.fixture
def ran(widget, cup_folder, settle):
    """The widget, after a run on a folder. Its hidden layers are left out, as they take long."""
    widget.layer_buttons.setChecked(True)
    widget.picker.choose_paths([cup_folder])
    widget.status.run_button.click()
    assert settle(widget), widget.status.note.text()
    return widget
