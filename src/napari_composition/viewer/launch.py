"""Opens napari from the command line."""

import napari

from ..pipeline.stages import Runner, Task
from ..runs.result import Result
from .inputs.sources import Source
from .script import PLUGIN
from .task_widget import TaskWidget


def open_sample(task: Task, key: str) -> None:
    viewer, widget = _open(task)
    viewer.open_sample(PLUGIN, key)
    widget.demonstrate()
    napari.run()


def open_run(runner: Runner, result: Result, source: Source) -> None:
    _, widget = _open(runner.task)
    widget.adopt(runner, result, source)
    napari.run()


def _open(task: Task) -> tuple[napari.Viewer, TaskWidget]:
    viewer = napari.Viewer()
    return viewer, viewer.window.add_plugin_dock_widget(PLUGIN, task.title)[1]
