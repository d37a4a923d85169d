"""Everything that is known about one image without the others: superpixels, soup and priors."""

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
from . import priors
from .cues import NamedCues, weighted
from .hierarchy import MergeRule
from .settings import Soup
from .soup import Segments
from .superpixels import Superpixels


@dataclass(frozen=True)
class SceneWeights:
    prior: dict[str, float]  # of the cues for a superpixel, which also guide some hierarchies
    bias: float
    descriptor_axes: int  # if not 0, this many principal components guide further hierarchies


@dataclass(frozen=True)
class SceneGraph:
    superpixels: Superpixels
    diffusion: sparse.csr_array
    segments: Segments
    cues: NamedCues  # for each superpixel, less their mean over the image


def analyse(
    job: Job,
    settings: Soup,
    copies: Sequence[NDArray],
    pyramids: Sequence[Pyramid],
    weights: SceneWeights,
    axes: NDArray | None = None,
) -> list[SceneGraph]:
    """`axes` replace those that `guiding_axes` finds in these images."""
    axes = guiding_axes(copies, pyramids, weights) if axes is None else axes
    work = partial(_scene, axes=axes, weights=weights, settings=settings)
    return job.spread(work, copies, pyramids)


def guiding_axes(
    copies: Sequence[NDArray], pyramids: Sequence[Pyramid], weights: SceneWeights
) -> NDArray | None:
    if not weights.descriptor_axes:
        return None
    distinct = Order.of(copies).without_duplicates(copies)
    return principal_axes(distinct.pick(pyramids), weights.descriptor_axes)


def _scene(
    rgb: NDArray, pyramid: Pyramid, axes: NDArray | None, weights: SceneWeights, settings: Soup
) -> SceneGraph:
    lab = colour.to_lab(rgb)
    edges, angles = hog.gradients(lab)
    superpixels = Superpixels.of(lab, edges, CELL)
    diffusion = superpixels.diffusion()
    colours = colour.histograms(lab, superpixels.labels, len(superpixels))
    textures = hog.texture_histograms(edges, angles, superpixels.labels, len(superpixels))
    shares = np.hstack([colours, textures / 2]) / (superpixels.areas * edges.size)[:, None]
    near = diffusion @ shares
    own, near, wide = np.sqrt(shares), np.sqrt(near), np.sqrt(diffusion @ near)

    cues = {
        "enclosure": priors.enclosure(superpixels),
        "clutter": priors.clutter(superpixels, edges),
        "centrality": priors.centrality(superpixels, own),
        "radius": priors.radius(superpixels),
        "row": 2 * superpixels.centres[:, 1] - 1,
    }
    if pyramid.salience is not None:
        cues["salience"] = superpixels.pool(pyramid.salience[0])
    cues = {name: superpixels.centred(cue) for name, cue in cues.items()}

    # The rules differ as much as they can, so that some hierarchy holds each object whole.
    prior = weighted(weights.prior, cues)[:, None] + weights.bias
    rules = [
        MergeRule(np.hstack([near, 2 * expit(prior)]), 0.02, 0.4),
        MergeRule(wide, 0, 0.5),
        MergeRule(own, 0.02, 0.3),
        MergeRule(
            np.hstack([superpixels.colours * (0.0125, 0.025, 0.025), 0.7 * prior]), 0.02, 0.4
        ),
        MergeRule(near, 0.04, 0.25),
        MergeRule(superpixels.colours * (0.013, 0.067, 0.067), 0.01, 0.5),
    ]
    outlined = superpixels
    if axes is not None:
        components = superpixels.pool(pyramid.grid()[0] @ axes / 200)
        outlined = _with_edges_of(components, superpixels)
        rules[:0] = [
            MergeRule(np.hstack([components, 0.5 * prior]), 0.01, 0.4),
            MergeRule(np.hstack([components, own]), 0.01, 0.4),
            MergeRule(components, 0, 0.3),
        ]
    segments = Segments.of(outlined, rules[: settings.hierarchies])
    if "salience" in cues:
        segments.cues["salience"] = segments.means(cues["salience"], superpixels.areas)
    return SceneGraph(superpixels, diffusion, segments, cues)


def _with_edges_of(features: NDArray, superpixels: Superpixels) -> Superpixels:
    """A border is strong only where the features change across it too."""
    lengths, strengths = superpixels.borders.T
    steps = np.linalg.norm(
        features[superpixels.pairs[:, 0]] - features[superpixels.pairs[:, 1]], axis=1
    )
    blended = np.sqrt(strengths * lengths * steps * strengths.sum() / (lengths @ steps + 1e-6))
    return replace(superpixels, borders=np.stack([lengths, blended], 1))
