import sys
import time

import npe2
import pytest
from napari.components import ViewerModel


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
        deadline = time.monotonic() + 180  # leaves room to compile
        while True:
            qapp.processEvents()
            if errors:
                raise errors.pop()
            if condition():
                return
            assert time.monotonic() < deadline, "the widget never got there"
            time.sleep(0.005)

    yield until
    from napari_composition.viewer.task_widget import TaskWidget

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
        for worker in (widget.session.worker, widget.background):
            worker.submit(lambda: None, drained.append, drained.append)
        wait(lambda: len(drained) == 2)
        return widget.session.result

    return until_idle


@pytest.fixture
def widget(model, qapp, settle):
    from napari_composition.tasks.cosegment.widget import CosegmentWidget

    made = CosegmentWidget(model)
    yield made
    made.cancel()
    settle(made)
    made.close()


@pytest.fixture
def ran(widget, cup_folder, settle):
    """The widget, after a run on a folder."""
    widget.picker.choose_paths([cup_folder])
    widget.status.run_button.click()
    assert settle(widget), widget.status.note.text()
    return widget
