"""The one list of tasks.

A task's folder has two modules that are found by name. `settings` declares its inputs and
settings, and is quick to import. `task` holds its `Task` and its Python call.
"""

from importlib import import_module
from types import ModuleType

from .pipeline.settings import TaskSettings
from .pipeline.task import Task

FOLDERS = [
    ".find_objects",
    ".cosegment",
    ".segment_at",
    ".segment_video",
    ".detect",
    ".find_irregular",
    ".cluster",
    ".similarity",
    ".describe_video",
    ".denoise",
    ".dehaze",
    ".deblur",
    ".upscale",
]


def all_settings() -> dict[str, type[TaskSettings]]:
    """Each task's settings class, under the task's name. A video form is a task of its own."""
    return {settings.task: settings for folder in FOLDERS for settings in _settings_in(folder)}


def forms_of(name: str) -> list[Task]:
    """The tasks in the folder of the named one: that for images, then any for videos."""
    wanted = all_settings()[name]
    folder = next(folder for folder in FOLDERS if wanted in _settings_in(folder))
    tasks = {t.settings: t for t in vars(_module(folder, "task")).values() if isinstance(t, Task)}
    return [tasks[settings] for settings in _settings_in(folder)]


def task_named(name: str) -> Task:
    return next(task for task in forms_of(name) if task.name == name)


def public_names() -> dict[str, str]:
    """The module of each call and settings class. A call is named after its folder."""
    names = {}
    for folder in FOLDERS:
        package = _module(folder, "settings").__package__ or ""
        names[package.rpartition(".")[2]] = f"{package}.task"
        names |= {settings.__name__: settings.__module__ for settings in _settings_in(folder)}
    return names


def _settings_in(folder: str) -> list[type[TaskSettings]]:
    module = _module(folder, "settings")
    classes = (each for each in vars(module).values() if isinstance(each, type))
    own = (each for each in classes if each.__module__ == module.__name__)
    return [each for each in own if issubclass(each, TaskSettings) and hasattr(each, "task")]


def _module(folder: str, name: str) -> ModuleType:
    return import_module(f"{folder}.{name}", f"{__package__}.tasks")
