"""What `cluster`, `similarity`, `detect` and `find_irregular` do when they are given videos."""

from concurrent.futures import Executor
from typing import Any

from ...core.errors import InputError
from ...core.progress import ProgressLike
from ...core.settings import SettingsLike
from ...core.stages import Task
from .cluster import CLUSTER_VIDEOS
from .compare import COMPARE_VIDEOS
from .detect import DETECT_ACTION
from .intake import as_inputs, listed_videos
from .irregular import IRREGULAR_BEHAVIOUR

# As the public calls name them.
Options = tuple[str | None, SettingsLike, int | None, ProgressLike, Executor | None]


def cluster(videos: list[Any], count: int | None, options: Options) -> Any:
    return _run(CLUSTER_VIDEOS, as_inputs(videos), options, clusters={"count": count})


def similarity(query: Any, reference: Any, options: Options) -> Any:
    return _run(COMPARE_VIDEOS, as_inputs([query, *_some(reference)]), options)


def detect(template: Any, target: Any, options: Options) -> Any:
    return _run(DETECT_ACTION, as_inputs([template, target]), options)


def find_irregular(videos: list[Any], references: Any, options: Options) -> Any:
    regular = [] if references is None else _some(references)
    return _run(
        IRREGULAR_BEHAVIOUR, as_inputs(videos + regular) | {"examined": len(videos)}, options
    )


def _some(references: Any) -> list[Any]:
    if not (videos := listed_videos(references, "avi")):
        raise InputError("No reference videos were given.")
    return videos


def _run(task: Task, inputs: dict[str, Any], options: Options, **changes: Any) -> Any:
    descriptors, settings, seed, progress, executor = options
    chosen = task.settings.coerce(settings, seed=seed, descriptors={"kind": descriptors}, **changes)
    return task.run(chosen, progress, executor, **inputs)
