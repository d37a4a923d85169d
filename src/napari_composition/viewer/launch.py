"""Opens napari from the command line."""

import napari

from ..pipeline.runner import Runner
from ..pipeline.task import Task
from ..runs.result import Result
from .layers.reopening import widget_for
from .sources.layer_reading import PLUGIN
from .sources.source import Source


def open_sample(task: Task) -> None:
    widget = widget_for(viewer := napari.Viewer(), task)
    viewer.open_sample(PLUGIN, task.sample)
    widget.show_form(task).run_sample()
    napari.run()


def open_run(runner: Runner, result: Result, source: Source) -> None:
    """The stages of the command's run are all in the runner's cache."""
    page = widget_for(napari.Viewer(), runner.task).take_run(result, source)
    page.session.runner = runner
    page.run()
    napari.run()
