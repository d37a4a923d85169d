"""The soup stage: everything that is known about each image without the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from ..descriptors import colour, hog
from ..descriptors.dense import CELL
from ..descriptors.pyramid import Pyramid
from ..descriptors.stages import principal_axes
from ..execution.job import Job
from ..images.order import Order
from ..tasks.cosegment.settings import Soup
from ..tasks.cosegment.weights import Weights, weights_for
from . import priors
from .soup import Recipe, Segments
from .superpixels import Patches

_LEARNED_AXES = 24


@dataclass(frozen=True)
class Scene:
    """One image's patches and segments, and two priors for each patch, as centred log odds."""

    patches: Patches
    diffusion: sparse.csr_array
    segments: Segments
    distinct: NDArray[np.float32]  # it stands out
    central: NDArray[np.float32]  # it lies where a photographer puts the subject


def analyse(
    job: Job, settings: Soup, copies: Sequence[NDArray], pyramids: Sequence[Pyramid]
) -> list[Scene]:
    weights, axes = weights_for(pyramids[0]), None
    if pyramids[0].family == "learned":
        distinct = Order.of(copies).without_duplicates(copies)
        axes = principal_axes(distinct.pick(pyramids), _LEARNED_AXES)
    work = partial(_scene, axes=axes, weights=weights, settings=settings)
    return job.spread(work, copies, pyramids)


def _scene(
    rgb: NDArray, pyramid: Pyramid, axes: NDArray | None, weights: Weights, settings: Soup
) -> Scene:
    lab = colour.to_lab(rgb)
    edges, angles = hog.gradients(lab)
    patches = Patches.of(lab, edges, CELL)
    diffusion = patches.diffusion()
    colours = colour.histograms(lab, patches.labels, len(patches))
    textures = hog.texture_histograms(edges, angles, patches.labels, len(patches))
    shares = np.hstack([colours, textures / 2]) / (patches.areas * edges.size)[:, None]
    near = diffusion @ shares
    own, near, wide = np.sqrt(shares), np.sqrt(near), np.sqrt(diffusion @ near)

    distinct = weights.enclosure * priors.enclosure(patches)
    distinct += weights.clutter * priors.clutter(patches, edges)
    if pyramid.salience is not None:
        salience = patches.pool(pyramid.salience[0])
        distinct += weights.salience * salience
    central = weights.centrality * priors.centrality(patches, own)
    central += weights.low * (2 * patches.centres[:, 1] - 1) + weights.radius * priors.radius(
        patches
    )
    distinct, central = patches.centred(distinct), patches.centred(central)

    prior = (distinct + central + weights.bias)[:, None]
    recipes = [
        Recipe(np.hstack([near, 2 * expit(prior)]), 0.02, 0.4),
        Recipe(wide, 0, 0.5),
        Recipe(own, 0.02, 0.3),
        Recipe(np.hstack([patches.colours * (0.0125, 0.025, 0.025), 0.7 * prior]), 0.02, 0.4),
        Recipe(near, 0.04, 0.25),
        Recipe(patches.colours * (0.013, 0.067, 0.067), 0.01, 0.5),
    ]
    if axes is None:
        segments = Segments.of(patches, recipes[: settings.hierarchies], weights.objectness)
    else:
        meaning = patches.pool(pyramid.grid()[0] @ axes / 200)
        recipes[:0] = [
            Recipe(np.hstack([meaning, 0.5 * prior]), 0.01, 0.4),
            Recipe(np.hstack([meaning, own]), 0.01, 0.4),
            Recipe(meaning, 0, 0.3),
        ]
        outlined = _with_edges_of(meaning, patches)
        segments = Segments.of(outlined, recipes[: settings.hierarchies], weights.objectness)
        bonus = (
            weights.objectness.salience * segments.sums(salience * patches.areas) / segments.areas
        )
        segments = replace(segments, objectness=segments.objectness + bonus)
    return Scene(patches, diffusion, segments, distinct, central)


def _with_edges_of(looks: NDArray, patches: Patches) -> Patches:
    """A border is strong only where the looks change across it too."""
    lengths, strengths = patches.borders.T
    steps = np.linalg.norm(looks[patches.pairs[:, 0]] - looks[patches.pairs[:, 1]], axis=1)
    blended = np.sqrt(strengths * lengths * steps * strengths.sum() / (lengths @ steps + 1e-6))
    return replace(patches, borders=np.stack([lengths, blended], 1))
