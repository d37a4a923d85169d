"""A widget's way of going on from a saved run."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import ref

from qtpy.QtCore import QObject, QTimer

from ..common.errors import some_of
from ..pipeline.views import View
from ..runs.reopen import SavedRun, load
from .inputs.sources import Source
from .layers.frame import Frame
from .layers.writer import show
from .reopening import claim, widget_for

if TYPE_CHECKING:
    from .task_widget import TaskWidget


class SavedRuns(QObject):
    def __init__(self, owner: "TaskWidget") -> None:
        super().__init__(owner)
        self._owner = owner
        waiting = QTimer(self)  # until the widget has made all its controls
        waiting.setSingleShot(True)
        waiting.timeout.connect(self.claim)
        waiting.start(0)

    def open(self, folder: Path, images: Path | None = None) -> None:
        """In this widget, or in that of the run's own task. See `load` for `images`."""
        owner = self._owner

        def display(run: SavedRun) -> None:
            widget = owner if run.task is owner.task else widget_for(owner.viewer, run)
            widget.cancel()
            show(run, owner.viewer)
            widget.saved_runs.continue_from(run)

        owner.background.submit(lambda: load(folder, images), display, owner.status.complain)

    def claim(self) -> None:
        """Go on from a run that napari's reader has opened, if there is one for this task."""
        if run := claim(self._owner.session.writer):
            self.continue_from(run)

    def continue_from(self, run: SavedRun) -> None:
        """Its layers are in the viewer. Nothing is computed until the user needs it."""
        owner, source = self._owner, Source(saved=(run.folder, "images"))
        owner.take_inputs(run, source)
        owner.session.start_from(source, Frame.stacked(run.images), run)
        owner.cancel()  # the rerun that new settings ask for
        owner.eyes.refresh()
        _recompute_in_background(run, owner)
        absent = run.missing + run.lost
        advice = f"Not found: {some_of(absent)}." if absent else "Change a setting to go on."
        advice += " Try Settings > Find the saved run's images." * bool(run.missing)
        owner.status.end(f"Opened the run in {run.folder.name}. {advice}")


def _recompute_in_background(run: SavedRun, owner: "TaskWidget") -> None:
    """To show an inner layer starts the widget's run, for as long as the widget is open."""
    alive, at_once = ref(owner), run.recompute

    def recompute() -> Mapping[str, View]:
        if (widget := alive()) is None or not widget.background.is_open:
            return at_once()
        widget.background.post(lambda: None if widget.is_busy else widget.rerun_soon())
        return {}

    run.recompute = recompute
