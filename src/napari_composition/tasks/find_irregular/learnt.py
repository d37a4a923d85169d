"""The references of a finished run, as far as new images need them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ...descriptors.pyramid import Pyramid
from ...images.pixels import resize
from ...pipeline.model import Model

MOST_REFERENCES = 240


class Standing(IntEnum):
    GIVEN = 0
    EXAMINED = 1  # given, but among the images too, so that nobody has vouched for it
    APPROVED = 2  # an image that was accepted as having no fault


@dataclass(frozen=True)
class Reference:
    copy: NDArray[np.uint8]  # only for the puzzle
    digest: bytes
    standing: Standing
    # For each cue:
    pyramids: Sequence[Pyramid]
    least_costs: Sequence[NDArray[np.float32]]
    costs: Sequence[NDArray[np.float32]]


def as_arrays(references: Sequence[Reference], whitenings: Sequence[NDArray]) -> dict[str, NDArray]:
    arrays: dict[str, NDArray] = {
        "standings": np.array([each.standing for each in references], np.uint8)
    }
    arrays |= {f"axes/{number}": table for number, table in enumerate(whitenings)}
    for number, each in enumerate(references):
        arrays[f"{number}/copy"] = resize(each.copy, tuple(side // 2 for side in each.copy.shape))
        arrays[f"{number}/digest"] = np.frombuffer(each.digest, np.uint8)
        for cue, pyramid in enumerate(each.pyramids):
            arrays[f"{number}/vectors/{cue}"] = pyramid.vectors
            arrays[f"{number}/shapes/{cue}"] = pyramid.shapes
            arrays[f"{number}/costs/{cue}"] = np.stack([each.least_costs[cue], each.costs[cue]])
            arrays[f"mirror/{cue}"] = pyramid.mirror
    return arrays


def whitenings_in(model: Model | None) -> list[NDArray]:
    arrays = model.arrays if model else {}
    return [arrays[name] for name in sorted(arrays) if name.startswith("axes/")]


def references_in(model: Model | None) -> list[Reference]:
    arrays = model.arrays if model else {}
    cues = range(sum(name.startswith("mirror/") for name in arrays))

    def reference(number: int, standing: int) -> Reference:
        def pyramid(cue: int) -> Pyramid:
            vectors, shapes = (arrays[f"{number}/{name}/{cue}"] for name in ("vectors", "shapes"))
            return Pyramid(vectors, shapes, arrays[f"mirror/{cue}"])

        least, costs = zip(*(arrays[f"{number}/costs/{cue}"] for cue in cues), strict=True)
        copy, digest = arrays[f"{number}/copy"], arrays[f"{number}/digest"].tobytes()
        return Reference(copy, digest, Standing(standing), list(map(pyramid, cues)), least, costs)

    return [reference(*each) for each in enumerate(arrays.get("standings", ()))]
