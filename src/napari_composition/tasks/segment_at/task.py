"""A good segment at a point (Bagon, Boiman and Irani 2008): the stages, and the public call."""

from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...descriptors.settings import DescriptorKind
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...execution.progress import ProgressLike
from ...formats.intake import Collection, as_collection
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from ...pipeline.views import Planes, View
from ..cosegment.stages import HEAT, MASK_COLOURS
from .choice import choose
from .result import Segment, cut, likelihood
from .settings import SegmentAtSettings
from .study import Study
from .windows import Picture, look_closer

Values = Mapping[str, Any]


def _only_clicked(values: Values, draw: Callable[[], NDArray], blank: NDArray) -> Callable:
    return lambda index: draw() if index == values["index"] else blank


def _show_descriptors(values: Values) -> list[View]:
    view: Any = DESCRIPTORS.show({"descriptors": values["descriptors"][1]})[0]
    draw = _only_clicked(values, lambda: view.draw(0), np.zeros((2, 2, 3), np.uint8))
    return [Planes(view.name, "image", draw, view.style)]


def _show_likelihood(values: Values) -> list[View]:
    guess, shape = values["likelihood"], values["image"].shape
    labels, blank = guess.window.study.scene.patches.labels, np.zeros((2, 2), np.float32)

    def painted(by_patch: NDArray) -> Callable:
        return _only_clicked(
            values,
            lambda: guess.window.in_image(by_patch.take(labels), shape),
            blank.astype(by_patch.dtype),
        )

    signed = {"colormap": "PiYG", "contrast_limits": (-4, 4), "opacity": 0.7}
    likely = _only_clicked(values, lambda: likelihood(guess, shape), blank)
    return [
        Planes("soup", "labels", painted(guess.segments)),
        Planes("composition", "image", painted(guess.composition.astype(np.float32)), signed),
        Planes("likelihood", "image", likely, HEAT),
    ]


def _show_mask(values: Values) -> list[View]:
    draw = _only_clicked(values, lambda: values["masks"], np.zeros((2, 2), bool))
    style = {"colormap": MASK_COLOURS, "opacity": 0.5}
    return [Planes("masks", "labels", draw, style, visible=True)]


# The first three stages do not depend on the point, so further clicks reuse them.
SEGMENT_AT = Task(
    "Segment at a point",
    SegmentAtSettings,
    (
        Stage("copies", COPIES.title, Picture.of, ("image", "index"), lambda _: [], 0.2),
        Stage(
            "descriptors",
            DESCRIPTORS.title,
            lambda job, kind, item, at: (kind, DESCRIPTORS.run(job, kind, (item,), [at.small])),
            ("image", "copies"),
            _show_descriptors,
        ),
        Stage(
            "regions",
            "Shared regions",
            lambda job, settings, at, described: Study.of(job, settings, at.small, described[1]),
            ("copies", "descriptors"),
            lambda _: [],
        ),
        Stage(
            "soup",
            "Closer looks",
            look_closer,
            ("point", "copies", "descriptors", "regions"),
            lambda _: [],
        ),
        Stage("likelihood", "Likelihood", choose, ("soup",), _show_likelihood, 0.2),
        Stage("masks", "Mask", cut, ("point", "copies", "likelihood"), _show_mask),
    ),
    Segment,
)


def point_inputs(point: Any, images: Collection) -> dict[str, Hashable]:
    """The task's inputs for a (row, column), or for an (image, row, column) among several."""
    try:
        numbers = np.asarray(point, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape not in ((2,), (3,)) or not np.isfinite(numbers).all():
        raise InputError(f"The point must be (row, column) or (image, row, column), not {point!r}.")
    if len(numbers) == 2 and len(images) > 1:
        raise InputError(f"There are {len(images)} images: give the point as (image, row, column).")
    index, row, column = (round(number) for number in (0, *numbers.tolist())[-3:])
    if not 0 <= index < len(images):
        raise InputError(f"There is no image {index}: they run from 0 to {len(images) - 1}.")
    item = images[index]
    if not (0 <= row < item.shape[0] and 0 <= column < item.shape[1]):
        size = "{} x {}".format(*item.shape)
        raise InputError(f"The point ({row}, {column}) lies outside {item.name}, which is {size}.")
    return {"index": index, "image": item, "point": (row, column)}


def segment_at(
    image: Any,
    point: Any,
    descriptors: DescriptorKind | None = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Segment:
    """Find the segment at a point that is easy to compose from itself, and hard from the rest.

    The other arguments are those of `cosegment`, with `SegmentAtSettings`.

    Parameters
    ----------
    image
        An array or a file. A stack, a list or a folder works too.
    point
        (row, column), best near the object's middle. Among several images, (image, row, column).
    """
    chosen = SegmentAtSettings.coerce(settings, seed=seed, descriptors={"kind": descriptors})
    images = as_collection(image, axes)
    return SEGMENT_AT.run(chosen, progress, executor, images=images, **point_inputs(point, images))
