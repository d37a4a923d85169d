"""Opens napari from the command line."""

import napari

from ..pipeline.runner import Runner
from ..pipeline.task import Task
from ..runs.result import Result
from .inputs.layer_reading import PLUGIN
from .inputs.sources import Source
from .task_widget import TaskWidget


def open_sample(task: Task) -> None:
    viewer, widget = _open(task)
    viewer.open_sample(PLUGIN, task.sample)
    widget.demonstrate()
    napari.run()


def open_run(runner: Runner, result: Result, source: Source) -> None:
    _, widget = _open(runner.task)
    widget.adopt(runner, result, source)
    napari.run()


def _open(task: Task) -> tuple[napari.Viewer, TaskWidget]:
    viewer = napari.Viewer()
    return viewer, viewer.window.add_plugin_dock_widget(PLUGIN, task.title)[1]
