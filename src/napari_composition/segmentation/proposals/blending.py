"""Scores SAM's candidates by a task's own evidence. The best lend it their outlines."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from scipy.special import expit

from ..cues import NamedCues, weighted
from .sam2 import GRID, Candidates

WEIGHTS_FILE = "proposal_weights.json"  # in each task's folder
_MOST_ODDS, _RIM = 8.0, 3  # the rim is in cells of SAM's grid
_HELD, _PART = 0.9, 0.8  # a part lies this far within its whole, and is at most this large


@dataclass(frozen=True)
class ProposalWeights:
    score: dict[str, float]  # of a candidate's cues. At a score of 0 it has half of its say
    own: float  # in a pixel's log odds, of the task's own
    proposed: float  # what it gains within convincing candidates
    opposed: float  # and what it loses wherever they have a say
    against: float  # how far those that leave it out count against those that hold it


class Ballot(NamedTuple):
    """Pixels are those of SAM's grid, in one line."""

    log_odds: NDArray[np.float32]  # the task's own
    inside: NDArray[np.float32]  # (candidates, pixels): where each says object, from 0 to 1
    outside: NDArray[np.float32]  # and where it says background
    cues: NamedCues


def ballot(candidates: Candidates, log_odds: NDArray, reach: int | None = None) -> Ballot:
    """A candidate says nothing beyond its `reach`, where other objects may lie."""
    log_odds = log_odds.ravel().clip(-_MOST_ODDS, _MOST_ODDS).astype(np.float32)
    masks, chances = (candidates.stored > 0).view(np.uint8), expit(log_odds)
    inside = expit(2 * candidates.log_odds()).reshape(len(masks), -1)

    def beside(cells: int) -> NDArray[np.float32]:
        square = np.ones((2 * cells + 1,) * 2, np.uint8)
        return np.array([cv2.dilate(mask, square).ravel() for mask in masks]) * (1 - inside)

    rims, areas, shared = beside(_RIM), inside.sum(1), inside @ chances
    expected, precision = chances.sum() + 1, shared / areas
    frame = np.hstack([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]])
    hard = masks.reshape(len(masks), -1).astype(np.float32)
    common, support = hard @ hard.T, candidates.repeats.sum(1) * candidates.qualities
    overlaps = common / (common.diagonal() + common.diagonal()[:, None] - common)
    cues = {
        "bias": np.ones(len(masks)),
        "quality": 4 * candidates.qualities - 2,
        "sole_answer": np.log1p(candidates.repeats[:, 0]),
        "one_of_three": np.log1p(candidates.repeats[:, 1]),
        "agreement": np.log(overlaps**4 @ support + 0.1),
        "parts": np.log1p(((common > _HELD * areas) & (areas < _PART * areas[:, None])) @ support),
        "stability": 4 * (inside > 0.95).sum(1) / (inside > 0.05).sum(1) - 2,
        "frame_contact": 3 * np.sqrt(frame.mean(1)),
        "size": np.log(areas / expected) / 2,
        "precision": 4 * precision - 2,
        "purity": np.abs(4 * precision - 2),
        "recall": 2 * shared / expected,
        "overlap": 4 * shared / (areas + expected - shared),
        "excess": 4 * (1 - precision) * shared / expected,
        "rim": 2 * (rims @ chances) / (rims.sum(1) + 1) - 1,
    }
    return Ballot(log_odds, inside, beside(reach) if reach else 1 - inside, cues)


def blended(weights: ProposalWeights, votes: Ballot) -> NDArray[np.float32]:
    """Log odds on SAM's grid. Where no candidate convinces, the task's own ones stand."""
    says = np.exp(weighted(weights.score, votes.cues).clip(max=30)).astype(np.float32)
    inside, outside = says @ votes.inside, says @ votes.outside
    held, heard = inside / (inside + weights.against * outside + 1), 1 - 1 / (inside + outside + 1)
    verdict = weights.proposed * held - weights.opposed * heard
    return (weights.own * votes.log_odds + verdict).reshape(GRID)


@cache
def shipped_weights(package: str | None) -> ProposalWeights:
    text = (files(package or "") / WEIGHTS_FILE).read_bytes()
    return TypeAdapter(ProposalWeights).validate_json(text)
