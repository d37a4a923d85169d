"""Fields of many small objects, which the task Find objects finds and parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import watershed

from ...execution.job import Job, Progress, Watcher
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.corrections import Correction, Corrections
from ...images.hints import BACKGROUND, OBJECT, Hints, Strokes
from ...images.item import Collection, Item
from ...images.masks import MASK_PREVIEW, MaskSequence, Packed, pack
from ...images.pixels import resize
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import IMAGES
from ...pipeline.model import MODEL, Model
from ...pipeline.runner import Runner
from ...pipeline.values import Values
from ...segmentation.objects import numbered
from ...segmentation.outline import WORKING_BYTES, finished
from ...segmentation.settings import GraphCut, Proposals
from ..find_objects import stages as engine
from ..find_objects.engine.grid import unframed
from ..find_objects.engine.objects import foreground
from ..find_objects.inputs import EXAMPLES, NEGATIVES, SPACING
from ..find_objects.pictures import best_chances
from ..find_objects.result import ObjectsFound
from ..find_objects.settings import FindObjectsSettings
from ..find_objects.task import FIND_OBJECTS
from .layout import FieldLayout
from .learnt import field_arrays

_MARGIN = 0.01
_SLIVER = 0.1  # of the usual area, and the share of the objects that may be so small
_PINHOLE, _CRUMB = 0.5, 1.0  # areas, in squares of the objects' diameter
_SMOOTHING, _EDGE_LEVEL = 0.06, 0.45  # the first is in diameters


@dataclass(frozen=True)
class SearchedField:
    """A run of Find objects, as Co-segment shows it."""

    result: ObjectsFound

    @property
    def found(self) -> Values:
        return self.result.values

    def labels(self, index: int) -> NDArray[np.int32]:
        return self.found[engine.OBJECTS][index].labels

    def mask(self, index: int, settings: GraphCut) -> NDArray[np.bool_]:
        """What is likely enough, without pinholes, and without crumbs that hold no object."""
        likely = self.likelihood(index) > settings.threshold
        objects, width = likely & (self.labels(index) > 0), self.found[engine.SIZE][index].diameter
        mask = ~_large_parts(~likely, _PINHOLE * width**2, connectivity=4)
        if sigma := _SMOOTHING * settings.smoothness * width:
            mask = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma) > _EDGE_LEVEL
        return _large_parts(mask | objects, _CRUMB * width**2, connectivity=8, kept=objects)

    def first_likelihood(self, index: int) -> NDArray[np.float32]:
        """Before the objects vote on the pixels. It has the size of the engine's grid."""
        soup, pool = self.found[engine.SOUP][index], self.found[engine.AFFINITIES].pools[index]
        return best_chances(soup, pool)

    def likelihood(self, index: int) -> NDArray[np.float32]:
        """At the image's size. It is above a half in the foreground, and nowhere else."""
        found, inside = self.found[engine.OBJECTS][index], self._inside(index)
        votes = resize(unframed(inside).astype(np.float32), found.labels.shape).clip(0, 1)
        chances = np.pad(found.chances, (1, 0)).take(found.labels)
        sureness = np.where(found.labels > 0, (votes + chances) / 2, votes)
        is_object = foreground(found.labels, inside)
        return np.where(is_object, sureness.clip(0.5 + _MARGIN), votes.clip(0, 0.5 - _MARGIN))

    def confidence(self, index: int, mask: NDArray[np.bool_]) -> float:
        """The objects' mean chance, over all that is either in them or in the mask."""
        found = self.found[engine.OBJECTS][index]
        chances = np.pad(found.chances, (1, 0)).take(found.labels[mask])
        return float(chances.sum(dtype=float) / max(np.count_nonzero(mask | (found.labels > 0)), 1))

    def _inside(self, index: int) -> NDArray:
        votes = self.found[engine.CONSENSUS]
        assert votes is not None
        return votes[index].inside


@dataclass(frozen=True)
class FieldInstances:
    """The field's objects, as far as the masks hold them. They are computed when asked for."""

    masks: Sequence[NDArray[np.bool_]]
    field: SearchedField
    min_area: int

    def __call__(self, index: int) -> NDArray[np.int32]:
        mask = self.masks[index]
        labels, known = self.field.labels(index) * mask, self.field.mask(index, GraphCut()) & mask
        # What a stroke, the brush or a lower threshold has added joins the object that it touches,
        # or else is a new one. Clumps that could not be parted get no number.
        if (mask & ~known).any():
            clump = labels.max() + 1
            seeds = np.where(known & (labels == 0), clump, labels)
            labels = watershed(np.zeros(mask.shape, np.uint8), seeds, connectivity=2, mask=mask)
            new = cv2.connectedComponents((mask & (labels == 0)).view(np.uint8))[1]
            labels = np.where(new > 0, new + clump, labels * (labels != clump))
        return numbered(labels, self.min_area)


def find(
    job: Job,
    _: None,
    images: Collection,
    layout: FieldLayout | None,
    hints: Hints,
    accepted: Corrections,
    model: Model | None,
    proposals: Proposals,
) -> SearchedField | None:
    if layout is None:
        return None
    steering = hints if layout.is_steered else (None,) * len(images)
    settings = FindObjectsSettings.coerce(
        None, seed=job.seed, size={"polarity": layout.polarity}, proposals=proposals.model_dump()
    )
    if model:
        model = Model(model.key, FIND_OBJECTS.name, settings.model_dump(), field_arrays(model))
    inputs = FIND_OBJECTS.prepare({
        IMAGES: images,
        SPACING: (1, 1),
        EXAMPLES: [_clicks(strokes, OBJECT) for strokes in steering],
        NEGATIVES: [_clicks(strokes, BACKGROUND) for strokes in steering],
        CORRECTIONS: [own if own and _has_whole_objects(own) else None for own in accepted],
        MODEL: model,
    })  # fmt: skip
    outer, done = job.watcher, 0.0

    def report(progress: Progress) -> None:
        nonlocal done
        job.advance(progress.fraction - done)
        done = progress.fraction

    watcher = Watcher(
        report, focus=outer.focus, cancel=outer.cancel, executor=outer.executor,
        journal=outer.journal,
    )  # fmt: skip
    return SearchedField(Runner(FIND_OBJECTS).run(inputs, settings, watcher))


def field_masks(
    job: Job,
    settings: GraphCut,
    images: Collection,
    field: SearchedField,
    hints: Hints,
    empty: NDArray[np.bool_],
) -> MaskSequence:
    packed = SpooledList.spread(
        job, partial(_mask, field=field, settings=settings), images, range(len(images)), hints,
        empty.tolist(), preview=MASK_PREVIEW, at_once=at_once(images, 2 * WORKING_BYTES),
        stays=True,
    )  # fmt: skip
    return MaskSequence(packed)


def _mask(
    item: Item,
    index: int,
    strokes: Strokes | None,
    is_empty: bool,
    field: SearchedField,
    settings: GraphCut,
) -> Packed:
    if is_empty:
        return pack(np.zeros(item.shape, bool))
    return pack(finished(field.mask(index, settings), item.shape, strokes))


def _large_parts(
    mask: NDArray[np.bool_], area: float, connectivity: int, kept: NDArray | None = None
) -> NDArray[np.bool_]:
    """The parts of a mask that are larger than `area`, or that hold a pixel of `kept`."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(
        mask.view(np.uint8), connectivity=connectivity
    )
    stays = stats[:, cv2.CC_STAT_AREA] > area
    if kept is not None:
        stays[parts[kept]] = True
    return mask & stays.take(parts)


def _has_whole_objects(accepted: Correction) -> bool:
    """A replaced mask leaves slivers among the labels, which would teach a wrong size."""
    areas = np.bincount(accepted.outlines().labels.ravel())[1:].astype(float)
    areas = areas[areas > 0]
    slivers = areas * areas.sum() < _SLIVER * (areas @ areas)
    return bool(slivers.sum() <= _SLIVER * len(areas))


def _clicks(strokes: Strokes | None, kind: int) -> NDArray[np.int32] | None:
    """One pixel of each stroke, near its middle. The whole stroke would pass for an outline."""
    if strokes is None:
        return None
    parts = ndimage.label(strokes.labels == kind, np.ones((3, 3)))[0]
    clicks = np.zeros(parts.shape, np.int32)
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        places = np.argwhere(parts[box] == number)
        middle = places[np.square(places - places.mean(0)).sum(1).argmin()]
        clicks[box][tuple(middle)] = number
    return clicks
