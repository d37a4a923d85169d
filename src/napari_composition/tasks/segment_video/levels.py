"""Which first guess to start from, and how boldly, as measured on the video itself.

The votes tip: from too faint a guess the object withers, and from too bold a one it floods what
moves beside it. So an excerpt votes from several starts, and the best outcome names the start.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...execution.job import Job
from .frames import VideoGraph
from .motion import Motion
from .saliency import as_votes, gain_cue, lifted
from .votes import LEAST_WEIGHT, counted

_LIFTS = np.linspace(-2, 1.5, 8, dtype=np.float32)  # in log odds
STARTS = [(way, float(lift)) for way in (0, 1) for lift in _LIFTS]
_CAUTION = 0.05  # where the outcomes are equally good, the guess stays as it is
_FAINT_COLOUR = 5  # in Lab
_RUN, _MOST_RUNS = 50, 3  # the excerpt: the liveliest runs of so many frames


@dataclass(frozen=True)
class Excerpt:
    """Some frames as one graph, with a row for each superpixel."""

    guesses: NDArray[np.float32]
    activity: NDArray[np.float32]
    areas: NDArray[np.float32]
    distant: sparse.csr_array
    adjacent: sparse.csr_array
    pairs: NDArray[np.intp]
    contrasts: NDArray[np.float32]  # (pairs, 3): of colour, motion and warp gain

    @classmethod
    def of(
        cls,
        video: VideoGraph,
        motion: Sequence[Motion],
        matches: Sequence[sparse.csr_array],
        guesses: Sequence[NDArray],
        activity: NDArray,
    ) -> Self:
        runs = np.array_split(np.arange(len(video)), -(-len(video) // _RUN))
        runs.sort(key=lambda run: -activity[run].mean())
        frames = np.sort(np.concatenate(runs[:_MOST_RUNS])).tolist()
        sizes, graphs = np.diff(video.starts)[frames], [video.superpixels[at] for at in frames]
        rows = np.concatenate([np.arange(*video.starts[at : at + 2]) for at in frames])

        starts = sizes.cumsum() - sizes
        pairs = np.concatenate([each.pairs + at for each, at in zip(graphs, starts, strict=True)])
        colours = np.concatenate([each.colours for each in graphs])
        gains = np.concatenate([gain_cue(motion[at]) for at in frames])
        steps, (one, other) = np.concatenate([motion[at].steps for at in frames]), pairs.T
        contrasts = [
            np.log1p(np.linalg.norm(colours[one] - colours[other], axis=1) / _FAINT_COLOUR),
            np.log1p(steps / (np.median(steps) + 1e-3)),
            abs(gains[one] - gains[other]),
        ]
        return cls(
            np.concatenate([guesses[at].T for at in frames]),
            activity[frames].repeat(sizes),
            np.concatenate([each.areas for each in graphs]),
            sparse.vstack([matches[at] for at in frames], "csr")[:, rows],
            sparse.vstack([motion[at].landing for at in frames], "csr")[:, rows],
            pairs,
            np.stack(contrasts, 1),
        )

    def outcomes(self, job: Job, strengths: Mapping[str, float], rounds: int) -> NDArray[np.bool_]:
        """The superpixels that are voted in, from each of the `STARTS`."""
        found, weights = [], self.activity + LEAST_WEIGHT
        for guess in self.guesses.T:
            first = odds = lifted(guess[:, None], self.activity[:, None], _LIFTS)
            for _ in range(rounds):
                job.check()
                votes = as_votes(odds)
                odds = counted(strengths, first, self.distant, self.adjacent, votes, votes, weights)
            found += list(odds.T > 0)
        return np.array(found)

    def merits(self, outcomes: NDArray[np.bool_]) -> dict[str, NDArray]:
        """A good object has a sharp outline, agrees with the guesses and is composed from itself.

        A bright fragment can have a sharper outline than the whole, but misses most of what was
        guessed, and changes much from one level to the next.
        """
        guessed, every = self.areas * as_votes(self.guesses.mean(1)), self.distant.sum(1)

        def measure(number: int) -> list[float]:
            found, level = outcomes[number], number % len(_LIFTS)
            outline = self.contrasts[found[self.pairs[:, 0]] != found[self.pairs[:, 1]]]
            near = [outcomes[number + step] for step in (-1, 1) if 0 <= level + step < len(_LIFTS)]
            shares = self.areas * found
            return [
                *_ratio(outline.sum(0), len(outline)),
                _ratio(guessed @ found, shares.sum()),
                _ratio(guessed @ found, guessed.sum()),
                np.mean([_ratio(shares @ other, self.areas @ (found | other)) for other in near]),
                _ratio(shares @ (self.distant @ found), shares @ every),
            ]

        logs = np.log(np.maximum([measure(number) for number in range(len(outcomes))], 1e-3))
        names = "colour", "motion", "gain", "precision", "missed", "stability", "composition"
        merits = dict(zip(names, logs.T, strict=True))
        return merits | {"missed": merits["missed"] ** 2}  # only a large loss counts


def best(merits: Mapping[str, NDArray], weights: Mapping[str, float]) -> int:
    lifts = np.array([lift for _, lift in STARTS])
    return int(
        np.argmax(sum(weights[name] * merits[name] for name in weights) - _CAUTION * lifts**2)
    )


def _ratio(part: Any, whole: Any) -> Any:
    return part / (whole + 1e-9)
