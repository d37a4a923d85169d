"""SAM 2's segments round the point: the image's own composition asks for them, and weighs them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.pixels import resize
from ...segmentation.clicks.closeup import depths, part_at
from ...segmentation.cues import weighted
from ...segmentation.evidence import log_odds_of
from ...segmentation.proposals import sam2
from ...segmentation.proposals.blending import Ballot, ballot
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.proposals.prompts import points_over, sketch_of
from ...segmentation.proposals.sam2 import GRID, Candidates
from .windows import BestWindow, Window

_PAIRS, _STRIKING = 3, 1.5  # the second is in log odds
_BENEFIT, _BLUR = 0.5, 1.5  # of the doubt, as a share of what is opposed; in cells
_MOST_ODDS, _GROWTH, _CRACK = 5.0, 0.7, np.ones((3, 3), np.uint8)
_FRAME = sam2.box_round(np.pad(np.ones((30, 30), bool), 1))


def ask(job: Job, embeddings: Embeddings, whole: Window, steps: list[BestWindow]) -> Candidates:
    """The point alone mostly gives a part. So it also goes with boxes and with second points:
    those of our own nested segments, and those of whatever stands out in the image."""
    scene, weights = whole.composition.scene, whole.composition.weights.scene
    striking = scene.superpixels.paint(weighted(weights.prior, scene.cues) + weights.bias, GRID)
    click, pictures = sam2.Point(*whole.place), [_on_grid(each, whole) for each in steps]
    regions = [*(at > 0.5 for at in pictures), striking > 0, striking > _STRIKING]
    boxes = [sam2.box_round(region) for region in regions if region.any()]
    others = points_over(log_odds_of(np.mean(pictures, 0)), _PAIRS) + points_over(striking, _PAIRS)
    prompts = [[*more, click] for more in ([], _FRAME, *boxes, *others)]
    with embeddings.sam.loaded(job):
        return job.call(lambda: sam2.propose(embeddings.sam, embeddings.each[0], prompts))


def is_backdrop(whole: Window, mask: NDArray[np.bool_]) -> bool:
    """Whether most of the image's frame is composed from it, as from a tray with all on it."""
    superpixels = whole.composition.scene.superpixels
    drawn = whole.composition.sources @ superpixels.pool(mask)
    return bool(np.average(drawn, weights=superpixels.frame.sum(1)) > 0.5)


def ballot_for(
    candidates: Candidates, whole: Window, best: BestWindow, composition: float
) -> Ballot:
    """`composition` is the weight of being easy to compose from itself, and hard from the rest."""
    # SAM is surest of the backdrop, which holds every point. It remains an alternative.
    if any(kept := [not is_backdrop(whole, mask) for mask in candidates.stored > 0]):
        candidates = candidates.only(kept)
    scene, masks, cell = whole.composition.scene, candidates.stored > 0, cell_of(whole)
    votes = ballot(candidates, log_odds_of(_on_grid(best, whole)).clip(-4, 4))
    superpixels = scene.superpixels
    members = np.stack([superpixels.pool(mask) for mask in masks], 1)
    areas = (superpixels.areas @ members).clip(1e-4, 1 - 1e-4)
    within = members * superpixels.areas[:, None] / areas
    without = (1 - members) * superpixels.areas[:, None] / (1 - areas)
    drawn, deep = whole.composition.sources @ members, np.array([depths(mask) for mask in masks])
    cues = {
        "holds_point": np.tanh(candidates.log_odds()[:, *cell] / 2),
        "depth": 2 * deep[:, *cell] / deep.max((1, 2)),
        "log_area": np.log(areas) / 2 + 1,
        "enclosure_contrast": scene.cues["enclosure"] @ (within - without),
        "self_composed": composition * (4 * (drawn * within).sum(0) - 2),
        "composes_rest": composition * np.log(((drawn * without).sum(0) + 0.01) / areas),
    }
    return votes._replace(cues=votes.cues | cues)


def ask_again(
    embeddings: Embeddings, whole: Window, blend: NDArray, opposed: float
) -> NDArray[np.float32]:
    """Log odds for one whole object. The `blend` has lost `opposed` where no answer reaches.

    Most answers are parts, so SAM is shown all that even a few of them hold, and trims that.
    """
    generous = cv2.GaussianBlur(blend, (0, 0), _BLUR) + _BENEFIT * opposed
    region, cell = generous > 0, cell_of(whole)
    region[cell] = True
    sketch = sketch_of(generous, part_at(region, cell))
    prompt = sketch._replace(points=[*sketch.points, sam2.Point(*whole.place)])
    [stored], _ = sam2.answers(embeddings.sam, embeddings.each[0], [prompt])
    mean = (stored / np.float32(sam2.STEPS)).clip(-_MOST_ODDS, _MOST_ODDS).mean(0)
    return cv2.morphologyEx(cv2.GaussianBlur(mean, (0, 0), 0.7), cv2.MORPH_CLOSE, _CRACK) + _GROWTH


def cell_of(whole: Window) -> tuple[int, int]:
    """The point, on SAM's grid."""
    row, column = (whole.place * GRID).astype(int).tolist()
    return row, column


def _on_grid(best: BestWindow, whole: Window) -> NDArray[np.float32]:
    return resize(best.likelihood((int(whole.sides[0]), int(whole.sides[1]))), GRID)
