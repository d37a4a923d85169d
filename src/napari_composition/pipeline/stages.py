"""A task is a short list of stages. The runner caches each one under what it depends on."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..common.errors import InputError
from ..common.threads import one_blas_thread
from ..execution.job import Job, Watcher
from ..execution.journal import digest
from ..execution.progress import ProgressLike, reporting
from ..runs.result import Result
from .settings import TaskSettings
from .views import View

Outcome = TypeVar("Outcome", bound=Result)


@dataclass(frozen=True)
class Stage:
    """One pure step: `run(job, its own settings, *the values named in needs)`.

    `name` is also its field in the task's settings. `needs` names inputs and earlier stages.
    `show` gets the inputs and all values so far, by name. `cost` sizes its part of the bar.
    A stage that draws no random numbers says so with `seeded`, and survives a change of seed.
    """

    name: str
    title: str
    run: Callable[..., Any]
    needs: tuple[str, ...]
    show: Callable[[Mapping[str, Any]], Sequence[View]]
    cost: float = 1.0
    seeded: bool = True


@dataclass(frozen=True)
class Task(Generic[Outcome]):
    """The declaration from which the widget, the Python call and the command all come."""

    title: str
    settings: type[TaskSettings]
    stages: tuple[Stage, ...]
    result: type[Outcome]
    # Given the inputs and settings, refuses an impossible request before any work is done.
    check: Callable[[Any, Any], None] | None = None

    @property
    def name(self) -> str:
        return self.settings.task

    def run(
        self,
        settings: TaskSettings,
        progress: ProgressLike,
        executor: Executor | None = None,
        **inputs: Hashable,
    ) -> Outcome:
        """Run once, from a script."""
        if executor is not None and not isinstance(executor, Executor):
            raise InputError(
                f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
                "A Dask client gives one with client.get_executor()."
            )
        with reporting(progress) as report, Watcher(report, executor=executor) as watcher:
            return Runner(self).run(inputs, settings, watcher)


class Runner(Generic[Outcome]):
    """Runs a task again and again, and keeps the latest value of each stage."""

    def __init__(self, task: Task[Outcome]) -> None:
        self.task = task
        self._cache: dict[str, tuple[Hashable, Any]] = {}

    def latest(self, stage: str) -> Any:
        """A finished stage's value. It stays the same object until that stage runs again."""
        return self._cache[stage][1]

    def run(
        self,
        inputs: Mapping[str, Hashable],
        settings: TaskSettings,
        watcher: Watcher | None = None,
    ) -> Outcome:
        """Run the stages whose settings or needs have changed.

        Inputs are compared by equality. "images", a collection, is one of them.
        """
        if self.task.check:
            self.task.check(inputs, settings)
        watcher = watcher or Watcher()
        keys = self._keys(inputs, settings, lambda *parts: parts)
        digests = {} if watcher.journal is None else self._keys(inputs, settings, digest)
        self._cache = {name: kept for name, kept in self._cache.items() if kept[0] == keys[name]}
        total = sum(stage.cost for stage in self.task.stages if stage.name not in self._cache)

        values: dict[str, Any] = dict(inputs)
        views: dict[str, Sequence[View]] = {}
        done = 0.0
        with one_blas_thread():
            for stage in self.task.stages:
                if stage.name not in self._cache:
                    span = (done / total, (done := done + stage.cost) / total)
                    job = Job(
                        settings.seed, watcher, stage.title, span, digests.get(stage.name, b"")
                    )
                    job.advance(0)
                    needs = [values[name] for name in stage.needs]
                    value = stage.run(job, getattr(settings, stage.name), *needs)
                    self._cache[stage.name] = (keys[stage.name], value)
                    job.advance(1)
                values[stage.name] = self._cache[stage.name][1]
                views[stage.name] = stage.show(dict(values))
                watcher.on_stage(stage.name, views[stage.name])
        return self.task.result(settings, values, views)

    def _keys(
        self, inputs: Mapping[str, Hashable], settings: TaskSettings, join: Callable[..., Any]
    ) -> dict[str, Any]:
        keys = {name: join(value) for name, value in inputs.items()}
        for stage in self.task.stages:
            own, seed = getattr(settings, stage.name), stage.seeded and settings.seed
            keys[stage.name] = join(stage.name, seed, own, *(keys[name] for name in stage.needs))
        return keys
