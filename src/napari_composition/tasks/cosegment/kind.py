"""How like the other images' objects each place is, by learned descriptors.

An object is the direction of its mean descriptor. No image is ever compared with its own.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...execution.job import Job
from ...images.pixels import resize
from .likelihood import FirstGuess

_MOST_EXAMPLES, _FEW, _BEST_MATCHES, _PEAK_CELLS = 32, 4, 4, 8
_LIKELIER, _USUAL_FOUND, _FOREIGN = 0.75, 0.6, 0.52  # two quantiles, and a share of the second
Objects = list[tuple[int, NDArray[np.float32]]]  # each with its image's key


def key_of(guess: FirstGuess, index: int) -> int:
    """Duplicates share one."""
    return index if guess.learnt else int(guess.order.ranks[index])


def examples(guess: FirstGuess, fixed: Mapping[int, NDArray]) -> list[int]:
    """The images that stand for all: an applied run's, or a sample with those that teach."""
    if guess.learnt:
        return list(fixed)
    taught = sorted(fixed, key=lambda at: (key_of(guess, at), guess.order.digests[at]))
    chosen = [*guess.order.sample(_MOST_EXAMPLES), *taught[:: len(taught) // _MOST_EXAMPLES + 1]]
    return list({key_of(guess, index): int(index) for index in chosen}.values())


def objects_in(
    job: Job, guess: FirstGuess, indices: list[int], log_odds: Callable[[int], NDArray]
) -> Objects:
    def mean(at: int) -> tuple[int, NDArray[np.float32]]:
        index = indices[at]
        inside = _on_grid(guess, index, log_odds(index)).ravel()
        return key_of(guess, index), _unit(inside @ guess.pyramids[index].vectors)

    return job.map(mean, len(indices), share=0)


def are_foreign(
    job: Job,
    guess: FirstGuess,
    indices: list[int],
    objects: Objects,
    quantile: Callable[[NDArray, float], Any] = np.quantile,
) -> NDArray[np.bool_]:
    """Whether an image's best few places match the likelier of the objects far worse than usual."""
    if len(objects) <= _FEW or not indices:
        return np.zeros(len(indices), bool)

    def found(at: int) -> float:
        others = _others(guess, indices[at], objects)
        matches = np.sort(guess.pyramids[indices[at]].vectors @ others, 0)[-_BEST_MATCHES:]
        return float(np.quantile(matches.mean(0), _LIKELIER))

    matches = np.array(job.map(found, len(indices), share=0))
    return matches < _FOREIGN * quantile(matches, _USUAL_FOUND)


def likeness(guess: FirstGuess, index: int, objects: Objects) -> dict[str, NDArray[np.float32]]:
    """Cues on the image's grid."""
    cosines = np.sort(_unit(guess.pyramids[index].grid()[0]) @ _others(guess, index, objects), 2)
    # A bicycle is like the objects of those images in which a rider has one. Only the rider is
    # also like the third of the objects that are least like it.
    least, mean = cosines[..., : max(cosines.shape[2] // 3, 1)].mean(2), cosines.mean(2)
    peak = max(float(np.sort(least, None)[-_PEAK_CELLS:].mean()), 0.05)
    return {
        "like_all": least / peak,
        "like_some": mean,
        "usual_like_all": np.full_like(least, least.mean()),
        "usual_like_some": np.full_like(least, mean.mean()),
    }


def background_likeness(
    job: Job,
    guess: FirstGuess,
    indices: list[int],
    log_odds: Callable[[int], NDArray],
    objects: Objects,
) -> float:
    """How like the objects a usual background is, against the likest places in its image."""

    def one(at: int) -> float:
        index = indices[at]
        outside = _on_grid(guess, index, -log_odds(index))
        return (likeness(guess, index, objects)["like_all"] * outside).sum() / (outside.sum() + 1)

    return float(np.median(job.map(one, len(indices), share=0)))


def _on_grid(guess: FirstGuess, index: int, log_odds: NDArray) -> NDArray[np.float32]:
    chances = expit(2 * log_odds).astype(np.float32).take(guess.labels[index])
    return resize(chances, guess.pyramids[index].grid().shape[1:3])


def _others(guess: FirstGuess, index: int, objects: Objects) -> NDArray[np.float32]:
    own = key_of(guess, index)
    return np.array([mean for key, mean in objects if key != own]).T


def _unit(vectors: NDArray) -> NDArray[np.float32]:
    vectors = vectors.astype(np.float32)
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-20))
