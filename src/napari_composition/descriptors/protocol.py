"""What every kind of descriptor offers, so that no task needs to know which one it has."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from numpy.typing import NDArray

from ..execution.job import Job
from ..images.item import Collection
from .dense import Handcrafted
from .dinov2 import Dinov2
from .pyramid import Pyramid
from .settings import DescriptorSettings, Family

# From an 8-bit RGB picture, and the number of pixels to analyse it with. It can be pickled.
Describe = Callable[[NDArray, int], Pyramid]


class Descriptor(Protocol):
    """Its pyramids may have a `salience` and a `summary`, which tasks use where they are given."""

    @property
    def family(self) -> Family:
        """The name under which a task looks up its weights."""

    def describe(
        self, job: Job, images: Collection, copies: Sequence[NDArray]
    ) -> Sequence[Pyramid]:
        """Each image, from its original values or its 8-bit working copy, as this kind prefers."""

    def loaded(self, job: Job) -> AbstractContextManager[Describe]:
        """For pictures that are not input images, such as crops."""


def descriptor_for(settings: DescriptorSettings) -> Descriptor:
    if settings.kind == "dinov2":
        return Dinov2(settings.model, settings.device)
    return Handcrafted(settings.kind)
