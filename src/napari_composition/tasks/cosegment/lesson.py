"""What finished masks say that the collection had missed: a regression on its errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from ...compose import codebook
from ...descriptors.pyramid import Pyramid
from ...segmentation.colour_model import colour_bins
from ...segmentation.scene import SceneGraph

_PALETTE, _COLOUR_UNITS = 32, np.array([25, 12, 12], np.float32)
_COARSE_LEVEL = 3
# Each trait's scale says how freely the regression may use it.
_CUE_SCALES = {"enclosure": 1.0, "centrality": 1.5}
_CUE_SCALE, _DESCRIPTOR_SCALE, _PALETTE_SCALE = 0.5, 2.8, 1.3
_RIDGE, _LOOSE_RIDGE, _STEPS = 0.05, 0.003, 4


class Place(NamedTuple):
    """All that is known of one image's superpixels."""

    scene: SceneGraph
    pyramid: Pyramid
    gains: NDArray
    poll: NDArray


class Example(NamedTuple):
    place: Place
    log_odds: NDArray  # as the collection has them
    inside: NDArray  # as the user has them, from 0 to 1


@dataclass(frozen=True)
class Lesson:
    palette: NDArray[np.float32] | None = None
    weights: NDArray[np.float32] | None = None  # of the traits
    colours: NDArray[np.float32] | None = None  # log odds for each colour bin, from strokes

    def __bool__(self) -> bool:
        return self.weights is not None or self.colours is not None

    def cues(self, place: Place, rgb: NDArray[np.uint8]) -> tuple[NDArray, NDArray]:
        """Log odds for each superpixel: those that choose among segments, and those to add."""
        superpixels = place.scene.superpixels
        by_traits = by_colour = np.zeros(len(superpixels), np.float32)
        if self.palette is not None and self.weights is not None:
            by_traits = _traits(place, self.palette) @ self.weights
        if self.colours is not None:
            by_colour = superpixels.centred(superpixels.pool(self.colours.take(colour_bins(rgb))))
        return by_traits + by_colour, by_traits


def regress(examples: Sequence[Example], rng: np.random.Generator) -> Lesson:
    """Only where an image's object lies is learnt. How large it is varies too much to pass on."""
    examples = [each for each in examples if each.inside.any()]
    if not examples:
        return Lesson()
    colours = [each.place.scene.superpixels.colours / _COLOUR_UNITS for each in examples]
    palette = codebook.learn(colours, _PALETTE, rng)
    rows, masses = [], []
    for own, (place, log_odds, inside) in zip(np.eye(len(examples)), examples, strict=True):
        areas, offset = place.scene.superpixels.areas, log_odds.clip(-6, 6) / 2
        columns = _traits(place, palette), np.tile(own, (len(areas), 1)), offset, inside
        rows.append(np.column_stack(columns)[::2].astype(np.float32))
        masses.append(0.6 * areas[::2] / (areas @ inside + 0.1))
    table, mass = np.concatenate(rows), np.concatenate(masses).astype(np.float32)
    table, offset, inside = table[:, :-1], table[:, -2], table[:, -1]

    count = table.shape[1] - len(examples) - 1
    ridge = np.where(np.arange(table.shape[1]) < count, _RIDGE, _LOOSE_RIDGE)
    weights = np.zeros(table.shape[1], np.float32)
    for _ in range(_STEPS):  # Newton's, a little damped
        chance = expit(offset + table @ weights)
        bend = table.T * (mass * (chance * (1 - chance) + 0.03)) @ table + np.diag(ridge)
        weights -= np.linalg.solve(bend, table.T @ (mass * (chance - inside)) + ridge * weights)
    return Lesson(palette, weights[:count])


def _traits(place: Place, palette: NDArray) -> NDArray[np.float32]:
    """(superpixels, traits), less their means over the image."""
    scene, pyramid, superpixels = place.scene, place.pyramid, place.scene.superpixels
    columns = [place.poll, _CUE_SCALE * place.gains]
    columns += [_CUE_SCALES.get(name, _CUE_SCALE) * scene.cues[name] for name in sorted(scene.cues)]
    for level in sorted({0, min(_COARSE_LEVEL, len(pyramid.shapes) - 1)}):
        grid = pyramid.grid(level)[0]
        vectors = grid[tuple((superpixels.centres[:, 1:] * grid.shape[:2]).astype(int).T)]
        vectors = vectors.astype(np.float32)
        vectors *= _DESCRIPTOR_SCALE / (np.linalg.norm(vectors, axis=1).mean() + 1)
        either_way = (vectors + vectors[:, pyramid.mirror]) / 2
        columns.append(scene.diffusion @ either_way[:, pyramid.mirror >= np.arange(grid.shape[2])])
    distances = np.square(superpixels.colours[:, None] / _COLOUR_UNITS - palette).sum(2)
    columns.append(_PALETTE_SCALE * softmax(-distances, 1))
    return superpixels.centred(np.column_stack(columns))
