"""The kernels and filters against slow oracles, in two and three dimensions."""

import numpy as np
import pytest
from scipy import ndimage

from napari_composition.tasks.find_objects.engine import filters, regions, rivals, watershed
from napari_composition.tasks.find_objects.engine.consensus import _products
from napari_composition.tasks.find_objects.engine.grid import Grid
from napari_composition.tasks.find_objects.engine.measures import measure
from napari_composition.tasks.find_objects.engine.soup import Pool


@pytest.fixture(params=[(50, 61), (18, 23, 20)], ids=["2D", "3D"])
def plane(request):
    return ndimage.gaussian_filter(np.random.default_rng(0).normal(size=request.param), 1.5).astype(
        "f4"
    )


def above(plane, level=0.0):
    return np.pad(plane > level, 3)


def nested(plane):
    """Overlapping regions, and their masks."""
    levels = [ndimage.label(above(plane, k * plane.std()))[0] for k in (0.5, 1, 1.5)]
    masks = [labels == n for labels in levels for n in range(1, labels.max() + 1)]
    return regions.join([regions.of_labels(labels) for labels in levels]), masks


def test_filters_match_scipy(plane):
    assert np.allclose(
        filters.blur(plane, 2), ndimage.gaussian_filter(plane, 2, radius=5), atol=1e-6
    )
    assert np.array_equal(filters.dilate(plane, 2), ndimage.maximum_filter(plane, 5))
    assert np.allclose(
        filters.box_mean(plane, 2), ndimage.uniform_filter(plane, 5, mode="mirror"), atol=1e-6
    )


def test_depth_is_the_euclidean_distance(plane):
    mask = above(plane, -0.5 * plane.std())
    depth = watershed.depth(mask.ravel(), regions.axis_steps(mask.shape))
    assert np.allclose(depth, ndimage.distance_transform_edt(mask).ravel())


@pytest.mark.parametrize("largest", [6, 10_000])
def test_only_small_holes_are_filled(plane, largest):
    mask = above(plane, -1.3 * plane.std())
    holes = ndimage.label(ndimage.binary_fill_holes(mask) & ~mask)[0]
    small = (holes > 0) & (np.bincount(holes.ravel()) <= largest)[holes]
    filled = watershed.fill_holes(mask.ravel(), regions.axis_steps(mask.shape), float(largest))
    assert small.any()
    assert np.array_equal(filled, (mask | small).ravel())


@pytest.mark.parametrize("ndim", [2, 3])
def test_touching_balls_give_each_and_both(ndim):
    places = np.moveaxis(np.indices((36, *[22] * (ndim - 1))), 0, -1)
    balls = [np.linalg.norm(places - (at, *[11] * (ndim - 1)), axis=-1) < 7 for at in (11, 24)]
    mask, steps = balls[0] | balls[1], regions.axis_steps(places.shape[:-1])
    height = watershed.depth(mask.ravel(), steps)
    pixels, firsts, areas, _ = watershed.pieces(
        height, steps, regions.neighbourhood(ndim) @ steps, 5.0
    )
    found = [
        set(pixels[first : first + area]) for first, area in zip(firsts, areas, strict=True) if area
    ]
    assert found == [set(np.flatnonzero(part)) for part in (*balls, mask)]


def test_regions_match_their_masks(plane):
    found, masks = nested(plane)
    wide = np.pad(plane, 3)
    truth = ndimage.label(np.roll(above(plane, plane.std()), 1, 0))[0]
    ious = [
        max((m & (truth == n)).sum() / (m | (truth == n)).sum() for n in range(1, truth.max() + 1))
        for m in masks
    ]
    assert np.allclose(regions.overlaps(found, truth)[1], ious)
    assert np.allclose(found.means(wide), [wide[m].mean() for m in masks])
    assert np.allclose(found.centres(wide.shape), [np.argwhere(m).mean(0) for m in masks])


def test_votes_are_compared_with_the_ways_to_the_centre(plane):
    found, masks = nested(plane)
    shape = masks[0].shape
    votes = np.random.default_rng(1).normal(size=(*shape, plane.ndim)).astype("f4")
    steps, table = regions.axis_steps(shape), votes.reshape(-1, plane.ndim)
    sums = _products(found.pixels, found.starts, found.centres(shape), steps, table)
    for mask, row in zip(masks, sums, strict=True):
        true, voted = np.argwhere(mask).mean(0) - np.argwhere(mask), votes[mask]
        means = [(a * b).sum(1).mean() for a, b in ((true, true), (voted, voted), (true, voted))]
        assert np.allclose(row, means, atol=1e-4)


def test_the_choice_is_greedy(plane):
    found, masks = nested(plane)
    scores, taken, wanted = np.random.default_rng(1).random(len(masks)), np.zeros_like(masks[0]), []
    for index in np.argsort(-scores):
        if scores[index] > 0.2 and taken[masks[index]].mean() <= 0.2:
            taken |= masks[index]
            wanted.append(index)
    assert regions.choose(found, scores, 0.2).tolist() == wanted


def test_rivals_are_the_best_smaller_candidates(plane):
    found, masks = nested(plane)
    pool = Pool(found, {}, np.random.default_rng(1).normal(size=len(masks)).astype("f4"))
    areas, claims = found.areas, np.array([m * c for m, c in zip(masks, pool.chances, strict=True)])
    tie = np.array([(areas * rivals.APART == area).any() for area in areas])
    wanted = [claims[areas * rivals.APART < m.sum()].max(0, initial=0)[m].mean() for m in masks]
    assert np.allclose(
        rivals.rival_cues(found, pool.chances, masks[0].shape)["parts"][~tie],
        np.array(wanted)[~tie],
    )


@pytest.mark.parametrize("ndim", [2, 3])
def test_measures_of_an_ellipsoid(ndim):
    places = np.moveaxis(np.indices((41,) * ndim), 0, -1) - 20.0
    places[..., 0] += 0.5 * places[..., 1]
    reach = np.linalg.norm(places / [12, 7, 9][:ndim], axis=-1)
    mask, plane = reach < 1, (1 - np.tanh(8 * (reach - 1))).astype("f4")
    grid = Grid(plane, plane, np.ones_like(mask), 0.0, 0.0, 1.0, plane)
    m = measure(grid, regions.of_labels(mask.astype(int)), plane)
    axes = np.linalg.eigvalsh(np.cov(np.argwhere(mask).T, bias=True)) + 1 / 12
    assert m["elongation"] == pytest.approx(np.log(axes.mean()) - np.log(axes).mean(), abs=1e-3)
    assert m["deviation"] == pytest.approx(plane[mask].std(), abs=1e-4)
    assert m["perimeter"] == (mask & ~ndimage.binary_erosion(mask)).sum()
    assert m["ellipse"] > 0.97 and m["alignment"] > 0.95 and m["weak"] == 0
    assert m["edge"] == pytest.approx(1, abs=0.15)
