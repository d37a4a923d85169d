import cv2
import numpy as np
import pytest
from skimage import data, measure

from napari_composition.descriptors import colour, hog
from napari_composition.segmentation.soup import Recipe, Segments
from napari_composition.segmentation.superpixels import Patches
from napari_composition.tasks.cosegment.weights import HANDCRAFTED


@pytest.fixture(scope="module")
def lab():
    return colour.to_lab(cv2.resize(data.astronaut(), (128, 96), interpolation=cv2.INTER_AREA))


@pytest.fixture(scope="module")
def patches(lab):
    return Patches.of(lab, hog.gradients(lab)[0], 8)


@pytest.fixture(scope="module")
def segments(patches):
    return Segments.of(
        patches,
        [Recipe(patches.colours / 30, 0.02, 0.3), Recipe(patches.centres, 0, 0.5)],
        HANDCRAFTED.objectness,
    )


@pytest.fixture(scope="module")
def holds(segments):
    table = np.zeros((len(segments.runs), segments.patch_count), bool)
    for number, row in enumerate(table):
        row[segments.members(number)] = True
    return table


def test_patches_are_connected_and_follow_colour_better_than_squares(lab, patches):
    assert measure.label(patches.labels + 1, connectivity=1).max() == len(patches)
    squares = lab.reshape(12, 8, 16, 8, 3)
    plain = np.square(squares - squares.mean((1, 3), keepdims=True)).mean()
    assert np.square(lab - patches.colours[patches.labels]).mean() < 0.5 * plain


def test_borders_and_means_match_a_pixel_by_pixel_count(lab, patches):
    labels = patches.labels.astype(int)
    ends = np.r_[
        np.c_[labels[1:].ravel(), labels[:-1].ravel()],
        np.c_[labels[:, 1:].ravel(), labels[:, :-1].ravel()],
    ]
    pairs, lengths = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0, return_counts=True)
    order = np.lexsort(patches.pairs.T[::-1])
    assert np.array_equal(patches.pairs[order], pairs)
    assert np.array_equal(patches.borders[order, 0], lengths)
    means = [lab[labels == patch].mean(0) for patch in range(len(patches))]
    assert np.allclose(patches.pool(lab), means, atol=1e-3)


def test_segments_are_connected_and_nested(patches, segments, holds):
    assert np.allclose(segments.areas, holds @ patches.areas, atol=1e-5)
    assert all(measure.label(row[patches.labels], connectivity=1).max() == 1 for row in holds)
    inner = segments.parents >= 0
    assert (holds[inner] <= holds[segments.parents[inner]]).all()


def test_a_region_counts_for_the_segments_that_hold_three_quarters_of_it(patches, segments, holds):
    rng = np.random.default_rng(0)
    seeds = rng.random((4, 25, 3))
    regions = (
        np.linalg.norm(patches.centres[:, None] - seeds[:, None], axis=3).argmin(2).astype(np.int32)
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


def test_the_likelihood_averages_the_best_segments_over_each_patch(segments, holds):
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
    patches = Patches.of(lab, hog.gradients(lab)[0], 8)
    segments = Segments.of(
        patches, [Recipe(patches.colours / 30, 0.02, 0.3)], HANDCRAFTED.objectness
    )
    best = np.isin(patches.labels, segments.members(segments.objectness.argmax()))
    assert (best & body).sum() / (best | body).sum() > 0.93
