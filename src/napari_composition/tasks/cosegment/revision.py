"""A last round for learned descriptors: of all that got votes, what every image has is kept.

Votes also go to what only some images share, such as the bicycles under some of the people.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.weights import read_weights
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...segmentation.cues import NamedCues, weighted
from ...segmentation.evidence import BlendWeights
from .kind import Objects, are_foreign, background_likeness, examples, likeness, objects_in
from .likelihood import FirstGuess
from .recurrence import gain_threshold

WEIGHTS_FILE = "revision_weights.json"
WEIGHTS = read_weights(dict[str, float], __package__, WEIGHTS_FILE)
_ROUNDS, _MOST_ODDS = 3, 8.0
_SOUP = BlendWeights(overlap=10.0, evidence=1.0, soup=2.0, offset=0.0)
# The votes outline thin parts better, so they keep most of the say where the two nearly agree.
_AGREEMENTS, _SAYS = (0.5, 0.8), (1.0, 0.4)
# The network finds much of a micrograph or a plain scene alike. There the votes have to stand.
_BACKGROUND_LIKENESSES = 0.6, 0.75
_TEACHERS_SHARE = 1 / 3  # of the examples, at least


@dataclass(frozen=True)
class Revision:
    guess: FirstGuess
    voted: Sequence[NDArray]  # log odds by image and superpixel
    weights: Mapping[str, float]

    def objects(self, job: Job, fixed: Mapping[int, NDArray]) -> Objects:
        """Some images judge each other in rounds. Those in `fixed` keep their log odds."""
        guess, chosen = self.guess, examples(self.guess, fixed)
        loose = [index for index in chosen if index not in fixed]
        held = [index for index in chosen if index in fixed and fixed[index].max() > 0]
        settled = objects_in(job, guess, held, fixed.__getitem__)
        first = objects_in(job, guess, loose, lambda at: self.voted[at] + guess.weights.growth)
        is_own = ~are_foreign(job, guess, loose, first + settled)
        loose, first = list(compress(loose, is_own)), list(compress(first, is_own))
        if len(loose) + len(held) < 2:
            return []

        # Teachers come up often enough to say which object is meant.
        known = guess.learnt.exemplars if guess.learnt else None
        teaches = [not known or known[index - len(self.voted)].authority > 0 for index in held]
        repeats = int(_TEACHERS_SHARE * len(first + settled) / max(sum(teaches), 1))
        settled += list(compress(settled, teaches)) * repeats
        objects = first + settled
        for _ in range(_ROUNDS):
            objects = objects_in(job, guess, loose, partial(self._own, objects)) + settled
        return objects

    def trust(self, job: Job, objects: Objects, fixed: Mapping[int, NDArray]) -> float:
        """From 0 to 1: how far the objects stand out from what the votes took for background."""

        def log_odds(index: int) -> NDArray:
            return fixed[index] if index in fixed else self.voted[index] + self.guess.weights.growth

        alike = background_likeness(job, self.guess, examples(self.guess, fixed), log_odds, objects)
        return float(np.interp(alike, _BACKGROUND_LIKENESSES, (1, 0)))

    def cues(self, objects: Objects, index: int) -> NamedCues:
        guess, scene = self.guess, self.guess.scenes[index]
        maps, centres = likeness(guess, index, objects), scene.superpixels.centres
        voted = (self.voted[index] + guess.weights.growth).clip(-_MOST_ODDS, _MOST_ODDS)
        return {name: _sampled(each, centres) for name, each in maps.items()} | {
            "bias": np.ones_like(voted),
            "voted": voted,
            "gains": guess.recurrences[index].gains,
            "enclosure": scene.cues["enclosure"],
        }

    def log_odds(self, objects: Objects, index: int, strength: float) -> NDArray[np.float32]:
        evidence, growth = self.guess.evidence[index], self.guess.weights.growth
        own, voted = self._own(objects, index), self.voted[index] + growth
        new, old, areas = expit(2 * own + 1), expit(2 * voted), evidence.superpixels.areas
        agreement = areas @ np.minimum(new, old) / (areas @ np.maximum(new, old) + 1e-9)
        plain = np.zeros_like(evidence.for_segments)
        own = replace(evidence, for_superpixels=own, for_segments=plain, weights=_SOUP).log_odds()
        say = strength * np.interp(agreement, _AGREEMENTS, _SAYS)
        return (voted + say * (own - voted) - growth).astype(np.float32)

    def _own(self, objects: Objects, index: int) -> NDArray[np.float32]:
        return weighted(self.weights, self.cues(objects, index))


def revised(
    job: Job,
    guess: FirstGuess,
    voted: Sequence[NDArray],
    fixed: Mapping[int, NDArray],
    strength: float,
) -> list[Sequence[NDArray[np.float32]]]:
    """One more round of log odds, or none. Among copies of one thing, its kind is not enough."""
    if not strength or guess.pyramids[0].family != "learned" or gain_threshold(guess.peak):
        return []
    revision = Revision(guess, voted, WEIGHTS)
    if not (objects := revision.objects(job, fixed)):
        return []
    strength = min(strength, 1) * revision.trust(job, objects, fixed)
    work = partial(revision.log_odds, objects, strength=strength)
    return [SpooledList.of(job, work, len(voted), share=0)]


def _sampled(grid: NDArray, centres: NDArray) -> NDArray[np.float32]:
    rows, columns = (centres[:, 1:] * grid.shape - 0.5).T.astype(np.float32, order="C")
    where = columns[None], rows[None]
    return cv2.remap(grid, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
