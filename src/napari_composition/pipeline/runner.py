"""Runs a task's stages, and caches each one under what it depends on."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Generic, Self, TypedDict

from ..common.errors import InputError
from ..common.threads import one_blas_thread
from ..execution.job import Job, Watcher
from ..execution.journal import digest
from ..execution.progress import ProgressLike, reporting
from .inputs import AXES
from .model import MODEL
from .settings import SettingsLike, TaskSettings
from .stages import SettingsOf
from .task import Outcome, Task
from .values import Key, Values
from .views import View


class Options(TypedDict, total=False):
    """The keywords that every call takes.

    Attributes
    ----------
    axes
        Those of each array or TIFF, such as "ZYX" or "TCYX", where the guess would be wrong.
    settings
        The task's settings class, a nested dict such as `{"masks": {"threshold": 0.4}}`, a
        settings file or a saved run's folder. The call's other arguments take precedence over it.
    seed
        The same seed gives the same result, on any number of threads. The default is 0.
    progress
        True for a bar in the terminal, or a function that is given each `Progress`.
    executor
        Any `concurrent.futures.Executor`, over whose workers the images are spread.
    """

    axes: str | None
    settings: SettingsLike
    seed: int | None
    progress: ProgressLike
    executor: Executor | None


def call(
    task: Task[Outcome], given: Mapping[Key, Any], options: Options, **changes: Any
) -> Outcome:
    """The body of a public call. `changes` replace settings, as in `TaskSettings.coerce`."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"Got an unexpected keyword argument {min(unknown)!r}.")
    settings = task.settings.coerce(options.get("settings"), seed=options.get("seed"), **changes)
    inputs = task.prepare({AXES: options.get("axes"), **given})
    return run_once(task, inputs, settings, options.get("progress"), options.get("executor"))


def run_once(
    task: Task[Outcome],
    inputs: Values,
    settings: TaskSettings,
    progress: ProgressLike = None,
    executor: Executor | None = None,
    runner: "Runner[Outcome] | None" = None,
) -> Outcome:
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
            "A Dask client gives one with client.get_executor()."
        )
    with reporting(progress) as report, Watcher(report, executor=executor) as watcher:
        return (runner or Runner(task)).run(inputs, settings, watcher)


class Runner(Generic[Outcome]):
    """Runs a task again and again, and keeps the latest value of each stage."""

    def __init__(self, task: Task[Outcome]) -> None:
        self.task = task
        self._cache: dict[str, tuple[Hashable, Any]] = {}
        self._key_values: dict[str, Hashable] = {}  # the latest of each stage that `is_key`

    @classmethod
    def after(cls, task: Task[Outcome], values: Values, settings: TaskSettings) -> Self:
        """One that holds the stages of a finished run."""
        runner = cls(task)
        runner._key_values = {stage.name: values[stage] for stage in task.stages if stage.is_key}
        keys = runner._keys(values, settings, _as_tuple)
        runner._cache = {stage.name: (keys[stage.name], values[stage]) for stage in task.stages}
        return runner

    def latest(self, stage: str) -> Any:
        """A finished stage's value. It stays the same object until that stage runs again."""
        return self._cache[stage][1]

    def run(
        self, inputs: Values, settings: TaskSettings, watcher: Watcher | None = None
    ) -> Outcome:
        """Run the stages whose settings or needs have changed. `Task.prepare` gives `inputs`."""
        if model := inputs.get(MODEL):
            model.check(settings, self.task.learnt_under)
        if self.task.check:
            self.task.check(inputs, settings)
        watcher = watcher or Watcher()
        values = inputs | {SettingsOf(name): group for name, group in settings}
        keys = self._keys(values, settings, _as_tuple)
        self._cache = {name: kept for name, kept in self._cache.items() if kept[0] == keys[name]}
        total = sum(stage.cost for stage in self.task.stages if stage.name not in self._cache)

        views: dict[str, Sequence[View]] = {}
        done = 0.0
        with one_blas_thread():
            for stage in self.task.stages:
                if stage.name not in self._cache or self._cache[stage.name][0] != keys[stage.name]:
                    span = (min(done / total, 1), min((done := done + stage.cost) / total, 1))
                    job = Job(settings.seed, watcher, stage.title, span)
                    if watcher.journal is not None:
                        job.key = self._keys(values, settings, digest)[stage.name]
                    job.advance(0)
                    needs = [values[key] for key in stage.needs]
                    value = stage.run(job, getattr(settings, stage.name, None), *needs)
                    self._cache[stage.name] = (keys[stage.name], value)
                    if stage.is_key:
                        self._key_values[stage.name] = value
                        keys = self._keys(values, settings, _as_tuple)
                    job.advance(1)
                values |= {stage: self._cache[stage.name][1]}
                views[stage.name] = stage.show(values)
                watcher.on_stage(stage.name, views[stage.name])
        return self.task.result(self.task, settings, values, views)

    def _keys(
        self, values: Values, settings: TaskSettings, join: Callable[..., Any]
    ) -> dict[str, Any]:
        needed = {key.name: key for stage in self.task.stages for key in stage.needs}
        stages = {stage.name for stage in self.task.stages}
        parts = {name: join(values[key]) for name, key in needed.items() if name not in stages}
        keys = {}
        for stage in self.task.stages:
            own, seed = getattr(settings, stage.name, None), stage.seeded and settings.seed
            key = join(stage.name, seed, own, *(parts[need.name] for need in stage.needs))
            keys[stage.name] = key
            parts[stage.name] = join(self._key_values.get(stage.name)) if stage.is_key else key
        return keys


def _as_tuple(*parts: Hashable) -> tuple[Hashable, ...]:
    return parts
