"""SAM 2's segments round the point: the image's own composition asks for them, and weighs them."""

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.pixels import resize
from ...segmentation.clicks.closeup import depths
from ...segmentation.evidence import log_odds_of
from ...segmentation.proposals import sam2
from ...segmentation.proposals.blending import BlendCues, blend_cues
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.proposals.prompts import points_over
from ...segmentation.proposals.sam2 import GRID, Candidates
from .windows import BestWindow, Window

_PAIRS, _NEAR = 5, 16.0  # the second is in cells of SAM's grid


def ask(job: Job, embeddings: Embeddings, whole: Window, steps: list[BestWindow]) -> Candidates:
    """For the point alone, in the boxes of our own nested segments, and with a second point."""
    click, pictures = sam2.Point(*whole.place), [_on_grid(each, whole) for each in steps]
    boxes = [[*sam2.box_round(at > 0.5), click] for at in pictures if (at > 0.5).any()]
    others = points_over(log_odds_of(np.mean(pictures, 0)), _PAIRS)
    prompts = [[click], *boxes, *([click, *other] for other in others)]
    with embeddings.sam.loaded(job):
        return job.call(lambda: sam2.propose(embeddings.sam, embeddings.each[0], prompts))


def cues_for(
    candidates: Candidates, whole: Window, best: BestWindow, composition: float
) -> BlendCues:
    """`composition` is the weight of being easy to compose from itself, and hard from the rest."""
    scene, sources = whole.composition.scene, whole.composition.sources
    superpixels, (row, column) = scene.superpixels, cell_of(whole)
    likely = _on_grid(best, whole)
    composed = composition * whole.composition.log_odds(superpixels.pool(likely)) / 2
    near = np.exp(-np.hypot(*(np.indices(GRID) - np.reshape((row, column), (2, 1, 1)))) / _NEAR)
    others = [superpixels.paint(each, GRID) for each in (composed, scene.cues["enclosure"])]
    cues = blend_cues(candidates, log_odds_of(likely).clip(-4, 4), [*others, 3 * near])

    masks = candidates.stored > 0
    members = superpixels.pool(np.dstack(masks))
    areas = (superpixels.areas @ members).clip(1e-4, 1 - 1e-4)
    drawn = sources @ members * superpixels.areas[:, None]
    deep = np.array([depths(mask) for mask in masks])
    own = [
        np.tanh(candidates.log_odds()[:, row, column] / 2),
        2 * deep[:, row, column] / deep.max((1, 2)),
        np.log(areas) / 2 + 1,
        composition * (4 * (drawn * members).sum(0) / areas - 2),
        composition * np.log(((drawn * (1 - members)).sum(0) / (1 - areas) + 0.01) / areas) / 2,
    ]
    return cues._replace(candidates=np.column_stack([cues.candidates, *own]).astype(np.float32))


def cell_of(whole: Window) -> tuple[int, int]:
    """The point, on SAM's grid."""
    row, column = (whole.place * GRID).astype(int).tolist()
    return row, column


def _on_grid(best: BestWindow, whole: Window) -> NDArray[np.float32]:
    return resize(best.likelihood((int(whole.sides[0]), int(whole.sides[1]))), GRID)
