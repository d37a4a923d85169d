"""What SAM 2 makes of each image, once. All later prompts reuse it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ...descriptors.networks import Network
from ...descriptors.stages import read_rgb
from ...execution.job import Job
from ...execution.memory import READING_BYTES, at_once
from ...execution.spool import SpooledList
from ...images.item import Collection, Item
from ..settings import Proposals
from . import sam2


@dataclass(frozen=True)
class Embeddings:
    sam: Network
    each: Sequence[sam2.Embedding]


def network_for(settings: Proposals) -> Network | None:
    return None if settings.kind == "none" else sam2.network(settings.model, settings.device)


def embed_images(job: Job, settings: Proposals, images: Collection) -> Embeddings | None:
    if not (sam := network_for(settings)):
        return None
    with sam.loaded(job):
        most = at_once(images, READING_BYTES)
        return Embeddings(sam, SpooledList.spread(job, partial(_embed, sam), images, at_once=most))


def _embed(sam: Network, item: Item) -> sam2.Embedding:
    return sam2.embed(sam, read_rgb(item))
