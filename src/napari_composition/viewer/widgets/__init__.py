"""Each task's name is a widget class here, for the manifest to name."""

from importlib import import_module
from importlib.util import find_spec

from ...pipeline.task import Task
from ...registry import all_settings, forms_of
from .dock import TaskWidget
from .page import TaskPage


def __getattr__(name: str) -> type[TaskWidget]:
    if name not in all_settings():
        raise AttributeError(name)
    return type("Widget", (TaskWidget,), {"page_classes": tuple(map(_page_of, forms_of(name)))})


def _page_of(task: Task) -> type[TaskPage]:
    """The class for it in its folder's `widget.py`, or else a plain one."""
    module = task.settings.__module__.rpartition(".")[0] + ".widget"
    for each in vars(import_module(module)).values() if find_spec(module) else ():
        if isinstance(each, type) and getattr(each, "task", None) is task:
            return each
    return type("Page", (TaskPage,), {"task": task})
