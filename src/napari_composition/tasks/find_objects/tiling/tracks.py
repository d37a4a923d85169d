"""The tracks of a time-lapse of large images, which are linked on reduced copies of the labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.lazy import Lazy
from ....execution.job import Job
from ....images import limits
from ....images.corrections import Corrections
from ....images.item import Collection
from ....images.series import Series
from ....images.sparse_labels import sparse
from ..settings import Linking
from ..tracking.lineage import Lineage, follow


def follow_large(
    job: Job,
    settings: Linking,
    series: Series,
    images: Collection,
    labels: Sequence[Any],
    diameter: float,
    corrections: Corrections,
) -> Lineage:
    """As `follow`."""
    shape = max((images[at].shape for at in series.images), key=math.prod)
    step = math.ceil((math.prod(shape) / limits.TILED_PIXELS) ** (1 / len(shape)))

    def reduced(index: int) -> NDArray:
        own = sparse(labels[index])
        picture = own[(slice(None, None, step),) * own.ndim]
        lost = ~np.isin(own.numbers, picture)  # each object must keep a pixel
        centres = own.centres[lost] * np.divide(own.shape, own.held) // step
        picture[*centres.astype(int).T] = own.numbers[lost]
        return picture

    scales = (tuple(step * side for side in item.placement.scale) for item in images)
    pairs = zip(images, scales, strict=True)
    coarse = tuple(replace(i, placement=replace(i.placement, scale=at)) for i, at in pairs)
    copies, none = Lazy(reduced, len(labels)), (None,) * len(corrections)
    lineage = follow(job, settings, series, coarse, copies, diameter, none)
    return replace(lineage, spots=[replace(at, centres=at.centres * step) for at in lineage.spots])
