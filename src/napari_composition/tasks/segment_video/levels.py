"""How much of the first guess to take for object, as measured on the video itself.

The votes tip: from too faint a guess the object withers, and from too bold a one it floods what
moves beside it. So an excerpt votes at several levels, and the best result names the level.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...execution.job import Job
from .frames import VideoGraph
from .motion import Motion
from .saliency import as_votes, enclosure_cue, lifted
from .votes import LEAST_WEIGHT, counted

_LIFTS = np.linspace(-0.8, 1.2, 6, dtype=np.float32)  # in log odds
_CAUTION = 0.05  # where the results are equally good, the guess stays as it is
_RUN, _MOST_RUNS = 50, 3  # the excerpt: the liveliest runs of so many frames


@dataclass(frozen=True)
class Excerpt:
    """Some frames as one graph, with a row for each superpixel."""

    first: NDArray[np.float32]
    activity: NDArray[np.float32]
    areas: NDArray[np.float32]
    distant: sparse.csr_array
    adjacent: sparse.csr_array
    pairs: NDArray[np.intp]
    contrasts: NDArray[np.float32]  # (2, pairs): of looks, and of motion

    @classmethod
    def of(
        cls,
        video: VideoGraph,
        motion: Sequence[Motion],
        features: Sequence[NDArray],
        matches: Sequence[sparse.csr_array],
        first: Sequence[NDArray],
        activity: NDArray,
    ) -> Self:
        runs = np.array_split(np.arange(len(video)), -(-len(video) // _RUN))
        runs.sort(key=lambda run: -activity[run].mean())
        frames = np.sort(np.concatenate(runs[:_MOST_RUNS])).tolist()
        sizes, graphs = np.diff(video.starts)[frames], [video.superpixels[at] for at in frames]
        rows = np.concatenate([np.arange(*video.starts[at : at + 2]) for at in frames])

        def contrasts(index: int, pairs: NDArray) -> NDArray:
            one, other = pairs.T
            looks, depth = features[index].astype(np.float32), enclosure_cue(motion[index])
            steps = np.linalg.norm(looks[one] - looks[other], axis=1)
            steps -= np.median(steps)  # noise alone makes no outline
            return np.array([steps, abs(depth[one] - depth[other])], np.float32)

        starts = sizes.cumsum() - sizes
        return cls(
            np.concatenate([first[at] for at in frames]),
            activity[frames].repeat(sizes),
            np.concatenate([each.areas for each in graphs]),
            sparse.vstack([matches[at] for at in frames], "csr")[:, rows],
            sparse.vstack([motion[at].landing for at in frames], "csr")[:, rows],
            np.concatenate([each.pairs + at for each, at in zip(graphs, starts, strict=True)]),
            np.hstack([contrasts(at, each.pairs) for at, each in zip(frames, graphs, strict=True)]),
        )

    def best(self, job: Job, strengths: Mapping[str, float], rounds: int) -> tuple[float, NDArray]:
        """The lift that gives the best object, and the log odds that it leads to."""
        first = odds = lifted(self.first[:, None], self.activity[:, None], _LIFTS)
        weights = self.activity + LEAST_WEIGHT
        for _ in range(rounds):
            job.check()
            votes = as_votes(odds)
            odds = counted(strengths, first, self.distant, self.adjacent, votes, votes, weights)
        merits = np.log([self._merit(found) + 1e-12 for found in odds.T > 0])
        chosen = np.argmax(merits - _CAUTION * _LIFTS**2)
        return float(_LIFTS[chosen]), odds[:, chosen]

    def _merit(self, found: NDArray[np.bool_]) -> float:
        """A good object is composed from itself, and looks and motion change at its outline."""
        outline = found[self.pairs[:, 0]] != found[self.pairs[:, 1]]
        if not outline.any():
            return 0.0
        own, every = (self.distant @ each for each in (found, np.ones_like(found)))
        shares = self.areas * found
        contrast = self.contrasts[:, outline].mean(1).clip(0).prod()
        return float(contrast * (shares @ own) / (shares @ every + 1e-9))
