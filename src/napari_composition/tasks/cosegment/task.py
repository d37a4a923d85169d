"""Co-segmentation by composition (Faktor and Irani 2013): the task, and the public call."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ...descriptors.settings import DescriptorKind
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...execution.memory import check_room
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.outputs import ImageFiles, PictureFile, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Key, Values
from ...segmentation.settings import ProposalKind
from .applying import learn
from .learnt import FIELD_PREFIX
from .result import Cosegmentation
from .settings import CosegmentSettings
from .stages import (
    AFFINITIES,
    CANDIDATES,
    CONSENSUS,
    EMPTY,
    FIELD,
    LAYOUT,
    LIKELIHOOD,
    MASKS,
    OBJECTS,
    PROPOSALS,
    RARITY,
    REGIONS,
    SOUP,
)

_BYTES_A_WORKING_PIXEL = 10


def _check(inputs: Values, settings: Any) -> None:
    count = len(inputs[IMAGES])
    size = count * settings.copies.size**2 * _BYTES_A_WORKING_PIXEL
    check_room(size, f"{count:,} images", "Split them up, or lower the setting copies.size.")


def _learn(result: Cosegmentation) -> dict[str, NDArray]:
    values = result.values
    if (field := values[FIELD]) and (layout := values[LAYOUT]):
        arrays = {FIELD_PREFIX + name: at for name, at in field.result.model().arrays.items()}
        return arrays | {"polarity": np.array(layout.polarity)}
    return learn(values[CONSENSUS], values[RARITY], values[REGIONS], result.settings.masks).arrays()


COSEGMENT = Task(
    "Co-segment",
    CosegmentSettings,
    (
        COPIES, DESCRIPTORS, RARITY, REGIONS, AFFINITIES, SOUP, LAYOUT, FIELD, EMPTY,
        PROPOSALS, LIKELIHOOD, CANDIDATES, CONSENSUS, MASKS, OBJECTS,
    ),
    Cosegmentation,
    outputs=(
        ImageFiles("masks", Cosegmentation.mask, ".png", layer="masks", role="mask"),
        ImageFiles(
            "instances",
            Cosegmentation.objects,
            layer="instances",
            table=TableFile("measurements.csv", Cosegmentation._measure),
            role="labels",
            is_labels=True,
        ),
        PictureFile("overview.png", Cosegmentation._overview, layer="contact sheet"),
        TableFile("images.csv", Cosegmentation._summary),
    ),
    check=_check,
    learn=_learn,
    learnt_under=(
        "copies", "descriptors.kind", "descriptors.model", "rarity", "regions.turns",
        "affinities", "likelihood.layout", "masks.colour_models",
    ),
    sample="cups",
)  # fmt: skip


def cosegment(
    images: Any,
    descriptors: DescriptorKind | None = None,
    hints: Any = None,
    *,
    proposals: ProposalKind | None = None,
    turns: bool | None = None,
    corrections: Any = None,
    **options: Unpack[Options],
) -> Cosegmentation:
    """Find the object that the images share, or the objects that recur in one image.

    Parameters
    ----------
    images
        A folder, a file, an array, a stack of arrays, or a list of those, in any mix of sizes.
    descriptors
        "hog+colour" (the default), "hog", "colour", "self-similarity" or "dinov2".
    hints
        For each image, None or an integer array of its size: 0 unknown, 1 object, 2 background.
    proposals
        "sam2" adds the segments of SAM 2 to the soup. It is downloaded on first use.
    turns
        True also matches regions that are turned by quarters, for things seen from above.
    corrections
        An earlier result or saved run, whose corrections go to the same images here. Or, for
        each image, None or its finished mask or labels, which count as accepted.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    given: dict[Key, Any] = {IMAGES: images, HINTS: hints, CORRECTIONS: corrections}
    changes = {"descriptors": {"kind": descriptors}, "proposals": {"kind": proposals}}
    return call(COSEGMENT, given, options, regions={"turns": turns}, **changes)
