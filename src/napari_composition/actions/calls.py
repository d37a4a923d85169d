"""What `cluster`, `similarity`, `detect` and `find_irregular` do when they are given videos."""

from concurrent.futures import Executor
from typing import Any

from ..common.errors import InputError
from ..execution.progress import ProgressLike
from ..formats.video_lists import as_inputs, listed_videos
from ..pipeline.settings import SettingsLike
from ..pipeline.stages import Task
from ..tasks.cluster.video import CLUSTER_VIDEOS
from ..tasks.detect.video import DETECT_ACTION
from ..tasks.find_irregular.video import IRREGULAR_BEHAVIOUR
from ..tasks.similarity.video import COMPARE_VIDEOS

# From descriptors to executor, in the order of the public calls.
Options = tuple[str | None, str | None, SettingsLike, int | None, ProgressLike, Executor | None]


def cluster(videos: list[Any], count: int | None, options: Options) -> Any:
    return _run(CLUSTER_VIDEOS, videos, options, clusters={"count": count})


def similarity(query: Any, reference: Any, options: Options) -> Any:
    return _run(COMPARE_VIDEOS, [query, *_some(reference)], options)


def detect(template: Any, target: Any, options: Options) -> Any:
    return _run(DETECT_ACTION, [template, target], options)


def find_irregular(videos: list[Any], references: Any, options: Options) -> Any:
    regular = [] if references is None else _some(references)
    return _run(IRREGULAR_BEHAVIOUR, videos + regular, options, len(videos))


def _some(references: Any) -> list[Any]:
    if not (videos := listed_videos(references, "avi")):
        raise InputError("No reference videos were given.")
    return videos


def _run(task: Task, videos: list[Any], options: Options, examined: int = 1, **changes: Any) -> Any:
    descriptors, axes, settings, seed, progress, executor = options
    chosen = task.settings.coerce(settings, seed=seed, descriptors={"kind": descriptors}, **changes)
    return task.run(chosen, progress, executor, examined=examined, **as_inputs(videos, axes))
