"""The `progress=` argument that every call takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from .job import Progress

ProgressLike = Callable[[Progress], None] | bool | None


@contextmanager
def reporting(progress: ProgressLike) -> Iterator[Callable[[Progress], None]]:
    """The caller's own function, a bar in the terminal for True, or silence."""
    if callable(progress):
        yield progress
        return
    layout = "{percentage:3.0f}%|{bar:30}| {elapsed} {desc}"
    # Without miniters=0, a note that comes while the bar stands still is never drawn.
    with tqdm(total=1000, bar_format=layout, miniters=0, disable=not progress) as bar:

        def report(state: Progress) -> None:
            bar.set_description_str(state.stage, refresh=False)
            bar.update(round(state.fraction * 1000) - bar.n)

        yield report
