import cv2
import numpy as np
import pytest
from skimage import data, measure

from napari_composition.descriptors import colour, hog
from napari_composition.segmentation.cues import weighted
from napari_composition.segmentation.hierarchy import MergeRule
from napari_composition.segmentation.soup import Segments
from napari_composition.segmentation.superpixels import Superpixels
from napari_composition.tasks.cosegment.weights import WEIGHTS


@pytest.fixture(scope="module")
def lab():
    return colour.to_lab(cv2.resize(data.astronaut(), (128, 96), interpolation=cv2.INTER_AREA))


@pytest.fixture(scope="module")
def superpixels(lab):
    return Superpixels.of(lab, hog.gradients(lab)[0], 8)


@pytest.fixture(scope="module")
def segments(superpixels):
    return Segments.of(
        superpixels,
        [MergeRule(superpixels.colours / 30, 0.02, 0.3), MergeRule(superpixels.centres, 0, 0.5)],
    )


@pytest.fixture(scope="module")
def holds(segments):
    table = np.zeros((len(segments.runs), segments.superpixel_count), bool)
    for number, row in enumerate(table):
        row[segments.members(number)] = True
    return table


def test_superpixels_are_connected_and_follow_colour_better_than_squares(lab, superpixels):
    assert measure.label(superpixels.labels + 1, connectivity=1).max() == len(superpixels)
    squares = lab.reshape(12, 8, 16, 8, 3)
    plain = np.square(squares - squares.mean((1, 3), keepdims=True)).mean()
    assert np.square(lab - superpixels.colours[superpixels.labels]).mean() < 0.5 * plain


def test_borders_and_means_match_a_pixel_by_pixel_count(lab, superpixels):
    labels = superpixels.labels.astype(int)
    ends = np.r_[
        np.c_[labels[1:].ravel(), labels[:-1].ravel()],
        np.c_[labels[:, 1:].ravel(), labels[:, :-1].ravel()],
    ]
    pairs, lengths = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0, return_counts=True)
    order = np.lexsort(superpixels.pairs.T[::-1])
    assert np.array_equal(superpixels.pairs[order], pairs)
    assert np.array_equal(superpixels.borders[order, 0], lengths)
    means = [lab[labels == superpixel].mean(0) for superpixel in range(len(superpixels))]
    assert np.allclose(superpixels.pool(lab), means, atol=1e-3)


def test_segments_are_connected_and_nested(superpixels, segments, holds):
    assert np.allclose(segments.areas, holds @ superpixels.areas, atol=1e-5)
    assert all(measure.label(row[superpixels.labels], connectivity=1).max() == 1 for row in holds)
    inner = segments.parents >= 0
    assert (holds[inner] <= holds[segments.parents[inner]]).all()


def test_a_region_counts_for_the_segments_that_hold_three_quarters_of_it(
    superpixels, segments, holds
):
    rng = np.random.default_rng(0)
    seeds = rng.random((4, 25, 3))
    regions = (
        np.linalg.norm(superpixels.centres[:, None] - seeds[:, None], axis=3)
        .argmin(2)
        .astype(np.int32)
    )
    values = rng.normal(size=regions.shape).astype(np.float32)
    expected = np.zeros(len(holds))
    for numbers, worth in zip(regions, values, strict=True):
        for region in np.unique(numbers):
            expected += (holds[:, numbers == region].mean(1) >= 0.75) * worth[
                numbers == region
            ].sum()
    assert np.allclose(segments.held_sums(regions, values), expected, atol=1e-3)
    assert np.allclose(segments.sums(values[0]), holds @ values[0], atol=1e-3)


def test_the_likelihood_averages_the_best_segments_over_each_superpixel(segments, holds):
    scores = np.random.default_rng(1).uniform(0.1, 1, len(holds)).astype(np.float32)
    expected = np.sort(holds * scores[:, None], axis=0)[-10:].mean(0)
    assert np.allclose(segments.likelihood(scores, 10), expected / expected.max(), atol=1e-5)


def test_an_outlined_object_is_the_most_object_like_segment():
    y, x = np.indices((128, 160))
    body = np.hypot(y - 70, (x - 60) / 1.3) < 30
    rgb = np.where(body[..., None], (200, 80, 60), (90, 130, 90)) + np.random.default_rng(0).normal(
        0, 8, (128, 160, 3)
    )
    lab = colour.to_lab(rgb.astype(np.uint8))
    superpixels = Superpixels.of(lab, hog.gradients(lab)[0], 8)
    segments = Segments.of(superpixels, [MergeRule(superpixels.colours / 30, 0.02, 0.3)])
    best = np.isin(
        superpixels.labels,
        segments.members(weighted(WEIGHTS["handcrafted"].objectness, segments.cues).argmax()),
    )
    assert (best & body).sum() / (best | body).sum() > 0.93
