"""The first two stages of every task on images: working copies, and their descriptors."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ..common.pca import Pca
from ..execution.job import Job
from ..execution.memory import READING_BYTES, at_once
from ..execution.spool import SpooledList
from ..images.item import Collection, Item
from ..images.order import Order
from ..images.pixels import resize, shape_with_area, to_rgb8
from ..pipeline.inputs import IMAGES
from ..pipeline.stages import Stage
from ..pipeline.values import Values
from ..pipeline.views import Planes, View
from . import dense
from .protocol import descriptor_for
from .pyramid import Pyramid
from .settings import Descriptors, WorkingCopies


class Copies(SpooledList[NDArray[np.uint8]]):
    """The working copies, which also fix the order of all work across images."""

    @cached_property
    def order(self) -> Order:
        return Order.of(self)

    @cached_property
    def distinct(self) -> Order:
        return self.order.without_duplicates(self)


def read_rgb(item: Item) -> NDArray[np.uint8]:
    return to_rgb8(item.read(), is_rgb=item.is_rgb)


def principal_axes(pyramids: Sequence[Pyramid], count: int) -> NDArray[np.float32]:
    """(values, count): the directions in which the collection's descriptors vary most."""
    step = 1 + sum(len(pyramid.vectors) for pyramid in pyramids) // 4000
    return Pca.fit(np.concatenate([pyramid.vectors[::step] for pyramid in pyramids]), count).axes


def working_copy(rgb: NDArray[np.uint8], settings: WorkingCopies) -> NDArray[np.uint8]:
    return resize(rgb, shape_with_area(rgb.shape, settings.size**2, dense.CELL))


def _copy(job: Job, settings: WorkingCopies, images: Collection) -> Copies:
    work = partial(_read_copy, settings=settings)
    return Copies.spread(job, work, images, at_once=at_once(images, READING_BYTES))


def _read_copy(item: Item, settings: WorkingCopies) -> NDArray[np.uint8]:
    return working_copy(read_rgb(item), settings)


def _describe(
    job: Job, settings: Descriptors, images: Collection, copies: Sequence[NDArray]
) -> Sequence[Pyramid]:
    return descriptor_for(settings).describe(job, images, copies)


def colouring(pyramids: Sequence[Pyramid]) -> Callable[[NDArray], NDArray[np.uint8]]:
    """A function from descriptors to colours, which are alike where the descriptors are."""

    @cache
    def projection() -> tuple[NDArray, NDArray, NDArray]:
        ordered = Order.of(pyramid.vectors for pyramid in pyramids).pick(pyramids)
        axes, some = principal_axes(ordered, 3), ordered[:: 1 + len(ordered) // 50]
        sample = np.concatenate([pyramid.vectors[::7] @ axes for pyramid in some])
        low, high = np.percentile(sample, [1, 99], axis=0)
        return axes, low, np.maximum(high - low, 1)

    def draw(vectors: NDArray) -> NDArray[np.uint8]:
        axes, low, span = projection()
        colours = (vectors @ axes - low) / span
        return (np.clip(colours, 0, 1) * 255).astype(np.uint8)

    return draw


def copies_view(draw: Callable[[int], NDArray]) -> Planes:
    tip = "The small 8-bit colour copy that is analysed. What you cannot see here is not found."
    return Planes("working copies", "image", draw, {"rgb": True}, tip=tip)


def descriptors_view(draw: Callable[[int], NDArray]) -> Planes:
    tip = "Each place's descriptor as a colour. Places of like colour have like descriptors."
    return Planes("descriptors", "image", draw, {"rgb": True}, tip=tip)


def pyramids_view(pyramids: Sequence[Pyramid]) -> Planes:
    colours = colouring(pyramids)
    return descriptors_view(lambda index: colours(pyramids[index].grid()[0]))


def _show_copies(values: Values) -> list[View]:
    return [copies_view(values[COPIES].__getitem__)]


def _show_descriptors(values: Values) -> list[View]:
    return [pyramids_view(values[DESCRIPTORS])]


COPIES = Stage("copies", "Working copies", _copy, (IMAGES,), _show_copies, 0.3, seeded=False)
DESCRIPTORS = Stage(
    "descriptors", "Descriptors", _describe, (IMAGES, COPIES), _show_descriptors, seeded=False
)
