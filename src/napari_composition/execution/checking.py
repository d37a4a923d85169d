"""Finds the bad images of a collection before slow work on the others begins."""

from ..images.item import Collection, Item
from .job import Job
from .memory import READING_BYTES, at_once


def check_images(job: Job, images: Collection) -> None:
    """Raises `BadImages` for all that cannot be read."""
    if len(images) > 1:
        job.spread(_read, images, share=0, at_once=at_once(images, READING_BYTES))


def _read(item: Item) -> None:
    item.read()
