import cv2
import numpy as np
import pytest
from skimage import data

from napari_composition.descriptors import colour, dense, hog, self_similarity

KINDS = ["hog", "colour", "hog+colour", "self-similarity"]


@pytest.fixture(scope="module")
def rgb():
    return cv2.resize(data.astronaut(), (128, 96), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("kind", KINDS)
def test_the_pyramid_has_six_levels_a_fifth_apart(rgb, kind):
    pyramid = dense.describe(rgb, kind)
    assert pyramid.shapes.tolist() == [
        [1, round(12 * 0.8**k), round(16 * 0.8**k)] for k in range(6)
    ]
    assert pyramid.vectors.std(0).max() > 5


@pytest.mark.parametrize("kind", KINDS)
def test_reordering_a_descriptor_gives_that_of_the_mirrored_or_turned_patch(rgb, kind):
    pyramid = dense.describe(rgb, kind)
    grid = pyramid.grid().astype(float)
    flipped = dense.describe(np.ascontiguousarray(rgb[:, ::-1]), kind).grid()[:, :, ::-1]
    # Self-similarity is centred on a pixel, which is half a pixel off the cell's centre.
    allowed = 0.6 if kind == "self-similarity" else 0.02
    spread = np.abs(grid - grid.mean((0, 1, 2))).mean()
    assert np.abs(grid[..., pyramid.mirror] - flipped).mean() < allowed * spread
    turned = np.rot90(dense.describe(np.rot90(rgb).copy(), kind).grid(), -1, (1, 2))
    assert np.abs(grid[..., pyramid.turn] - turned).mean() < allowed * spread


def test_hog_cells_match_a_plain_numpy_histogram(rgb):
    lab = colour.to_lab(rgb)
    padded = np.pad(lab, ((1, 1), (1, 1), (0, 0)), mode="edge")
    slopes = padded[1:-1, 2:] - padded[1:-1, :-2] + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1])
    slope = np.take_along_axis(slopes, np.abs(slopes).argmax(2)[..., None], 2)
    gap = np.abs((np.angle(slope) * 8 / np.pi - np.arange(8) + 4) % 8 - 4)
    votes = np.abs(slope) * np.maximum(1 - gap, 0)
    window = np.repeat([1, 3, 3, 1], 4) / 32
    expected = np.einsum("y,x,yxk->k", window, window, votes[36:52, 52:68])
    assert np.allclose(hog.cell_histograms(lab, 8)[5, 7], expected, rtol=0.01, atol=0.02)


def test_colour_histograms_count_each_pixel_once_a_channel_and_keep_its_mean(rgb):
    lab = colour.to_lab(rgb).clip((5, -50, -50), (95, 50, 50)).round().astype(np.float32)
    groups = np.random.default_rng(0).integers(5, size=lab.shape[:2]).astype(np.uint16)
    counts = colour.histograms(lab, groups, 5).reshape(5, 3, 8)
    for group in range(5):
        assert np.allclose(counts[group].sum(1), (groups == group).sum(), rtol=1e-4)
        sums = (counts[group] * colour._CENTRES).sum(1)
        assert np.allclose(sums, lab[groups == group].sum(0), rtol=1e-3)


def test_self_similarity_follows_the_reviews_equation(rgb):
    lab = colour.to_lab(rgb)
    y, x = 5 * 8 + 4, 7 * 8 + 4

    def patch(row, column):
        return lab[row - 2 : row + 3, column - 2 : column + 3]

    span = range(-20, 21)
    ssd = np.array(
        [[np.square(patch(y, x) - patch(y + v, x + u)).sum() for u in span] for v in span]
    )
    surface = np.exp(-ssd / max(self_similarity.NOISE_VARIANCE, ssd[19:22, 19:22].max()))
    bins = self_similarity.log_polar_bins()
    expected = np.array([surface[bins == number].max(initial=0) for number in range(80)])
    found = self_similarity.describe(lab, 8)[5, 7]
    assert np.allclose(found / found.max(), expected / expected.max(), atol=1e-3)
    assert len(np.unique(bins[bins >= 0])) == 80


@pytest.mark.parametrize("part", [hog, self_similarity])
def test_shape_descriptors_ignore_inverted_contrast(rgb, part):
    lab = colour.to_lab(rgb)
    assert np.allclose(part.describe(lab, 8), part.describe(-lab, 8), atol=0.02)
