"""The masks stage: Co-segment runs on each cluster, or applies what it learnt from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import picked
from ...descriptors.settings import Descriptors
from ...execution.job import Job, Watcher
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.item import Collection
from ...images.masks import MaskSequence, Packed, pack
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import IMAGES
from ...pipeline.model import MODEL, Model
from ...pipeline.runner import Runner
from ..cosegment import stages as cosegment
from ..cosegment.settings import CosegmentSettings
from ..cosegment.task import COSEGMENT
from .cuts import Sorting
from .learnt import named, part_of
from .settings import ClusterMasks


@dataclass(frozen=True)
class SharedObjects:
    masks: MaskSequence
    confidences: NDArray[np.float64]
    learnt: dict[str, NDArray]  # each cluster's model


def has_masks(model: Model) -> bool:
    return bool(part_of(model.arrays, "cosegment"))


def cosegment_each(
    job: Job,
    settings: ClusterMasks,
    images: Collection,
    sorting: Sorting,
    descriptors: Descriptors,
    accepted: Corrections,
    model: Model | None,
) -> SharedObjects | None:
    if not settings.cosegment:
        return None
    chosen = CosegmentSettings(descriptors=descriptors.family_default(), seed=job.seed)
    watcher = Watcher(
        cancel=job.watcher.cancel, executor=job.watcher.executor, journal=job.watcher.journal
    )
    packed: SpooledList[Packed] = SpooledList(len(images))
    confidences = np.empty(len(images))
    learnt: dict[str, NDArray] = {}
    for label in np.unique(sorting.labels):
        members, name = np.flatnonzero(sorting.labels == label).tolist(), f"cosegment/{label}"
        own = model and Model(
            f"{model.key}/{name}", COSEGMENT.name, chosen.model_dump(), part_of(model.arrays, name)
        )
        inputs = COSEGMENT.prepare(
            {IMAGES: picked(images, members), CORRECTIONS: picked(accepted, members), MODEL: own}
        )
        result = Runner(COSEGMENT).run(inputs, chosen, watcher)
        for index, mask in zip(members, result.values[cosegment.MASKS], strict=True):
            packed.store(index, pack(mask))
        confidences[members] = result.confidences
        if not model:
            learnt |= named(name, result.model().arrays)
        job.advance(len(members) / len(images))
    return SharedObjects(MaskSequence(packed), confidences, learnt)
