"""A saved run on its way from napari's reader, which gives only plain data, to its widget."""

from dataclasses import dataclass
from typing import Any

import napari
from napari.components import ViewerModel
from napari.layers import Layer

from ...pipeline.task import Task
from ...registry import forms_of
from ...runs.reopen import SavedRun
from ..sources.frame import Frame
from ..sources.layer_reading import PLUGIN
from .content import CONTENTS, Content
from .hint_layers import FRAMES, fit_brush, retire_hints
from .writer import LayerWriter, show, unwrapped

_KEY = "saved_run"


@dataclass(frozen=True)
class _Handover:
    """Waits in a layer's metadata. Whoever copies or pickles that gets the run's path."""

    run: SavedRun
    held: Content | Frame  # a frame for hints

    def __reduce__(self) -> tuple:
        return str, (str(self.run.folder),)


def layer_data(run: SavedRun) -> list[tuple[Any, dict[str, Any], str]]:
    show(run, scratch := ViewerModel())
    found = []
    for layer in scratch.layers:
        data, keywords, kind = layer.as_layer_data_tuple()
        held = CONTENTS[layer] if layer in CONTENTS else FRAMES[layer]
        keywords["metadata"] = {**layer.metadata, _KEY: _Handover(run, held)}
        if kind in ("image", "labels"):
            keywords["cache"] = False
        found.append((data, keywords, kind))
    if viewer := napari.current_viewer():
        from qtpy.QtCore import QTimer

        QTimer.singleShot(0, lambda: _open_widget(unwrapped(viewer), run))
    return found


def claim(writer: LayerWriter) -> SavedRun | None:
    """Make the layers of the last run that was read for the writer's task the writer's own."""
    waiting = [pair for pair in _waiting(writer.viewer) if pair[1].run.task.name == writer.task]
    if not waiting:
        return None
    run = waiting[-1][1].run
    writer.drop_all(run)
    retire_hints(writer.viewer, run.images)
    for layer, handover in waiting:
        del layer.metadata[_KEY]
        if handover.run is not run:
            continue
        if isinstance(handover.held, Frame):
            FRAMES[layer], layer.name = handover.held, "hints"
            fit_brush(layer, handover.held)
        else:
            writer.take_on(layer, handover.held)
    return run


def widget_for(viewer: Any, task: Task) -> Any:
    """The docked widget of a task or of its other form, which is opened if need be."""
    return viewer.window.add_plugin_dock_widget(PLUGIN, forms_of(task.name)[0].title)[1]


def _waiting(viewer: ViewerModel) -> list[tuple[Layer, _Handover]]:
    pairs = ((layer, layer.metadata.get(_KEY)) for layer in viewer.layers)
    return [(layer, held) for layer, held in pairs if isinstance(held, _Handover)]


def _open_widget(viewer: ViewerModel, run: SavedRun) -> None:
    # The layers may have gone to another viewer.
    if any(handover.run is run for _, handover in _waiting(viewer)):
        widget_for(viewer, run.task).claim_saved_run()
