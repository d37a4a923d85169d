"""How a candidate compares with the others that claim its pixels."""

import numpy as np

from ....common.threads import kernel
from .cues import Cues
from .regions import PixelRegions
from .sharing import Map, in_turn

APART = 1.5  # the ratio of areas from which a rival is a part or a whole, not a variant


def rival_cues(
    regions: PixelRegions, chances: np.ndarray, shape: tuple[int, ...], each: Map = in_turn
) -> Cues:
    """The best chance, as a mean over each candidate's pixels: of all, of parts and of wholes."""
    chances, size = chances.astype(np.float32), int(np.prod(shape))
    cues = {"lead": chances - regions.means(regions.best(chances, shape))}

    def best(sign: int) -> np.ndarray:
        ranks = sign * np.log(regions.areas) / np.log(APART)
        order = np.argsort(ranks, kind="stable")
        return _best_before(regions.pixels, regions.starts, chances, ranks, order, size)

    for name, rival in zip(("parts", "wholes"), each(best, (1, -1)), strict=True):
        cues[name], cues[f"lead over {name}"] = rival, chances - rival
    return cues


@kernel
def _best_before(
    pixels: np.ndarray,
    starts: np.ndarray,
    chances: np.ndarray,
    ranks: np.ndarray,
    order: np.ndarray,
    size: int,
) -> np.ndarray:
    """The mean over each region of the best chance among those ranked at least 1 lower."""
    best, means, drawn = np.zeros(size, np.float32), np.zeros(len(order), np.float32), 0
    for region in order:
        while ranks[order[drawn]] <= ranks[region] - 1:
            rival = order[drawn]
            for pixel in pixels[starts[rival] : starts[rival + 1]]:
                best[pixel] = max(best[pixel], chances[rival])
            drawn += 1
        total = 0.0
        for pixel in pixels[starts[region] : starts[region + 1]]:
            total += float(best[pixel])
        means[region] = total / (starts[region + 1] - starts[region])
    return means
