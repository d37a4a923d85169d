import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from skimage import data

from napari_composition.optics.patches import PatchAverage, cut, grid
from napari_composition.optics.search import PatchTree

quick = settings(derandomize=True, deadline=None, max_examples=25)


@quick
@given(st.integers(8, 30), st.integers(8, 30), st.integers(2, 8), st.integers(1, 2))
def test_patches_are_windows_and_paste_back_into_the_image(height, width, side, step):
    image = np.random.default_rng(height).random((height, width), np.float32)
    corners = grid(image.shape, side, step)
    patches, means = cut(image, corners, side)
    windows = np.lib.stride_tricks.sliding_window_view(image, (side, side))
    expected = windows[np.divmod(corners, width)].reshape(len(corners), -1)
    np.testing.assert_allclose(means, expected.mean(1), atol=1e-6)
    np.testing.assert_allclose(patches + means[:, None], expected, atol=1e-6)
    collage = PatchAverage(image.shape, side)
    collage.paste(corners, patches, means, means + 1)
    np.testing.assert_allclose(collage.average(np.zeros_like(image)), image, atol=1e-5)


@quick
@given(st.integers(1, 64), st.integers(1, 5), st.integers(1, 3))
def test_a_pool_within_one_window_is_searched_exactly(size, count, probes):
    rng = np.random.default_rng(size)
    pool, queries = rng.random((size, 9), np.float32), rng.random((20, 9), np.float32)
    found, distances = PatchTree(pool).nearest(queries, count, probes)
    exact = cdist(queries, pool, "sqeuclidean")
    np.testing.assert_allclose(distances[:, :size], np.sort(exact)[:, :count], atol=1e-4)
    np.testing.assert_allclose(
        np.take_along_axis(exact, found, 1)[:, :size], distances[:, :size], atol=1e-4
    )
    assert np.isinf(distances[:, size:]).all()


def test_matches_in_a_photograph_are_nearly_the_best_and_never_repeat():
    image = data.camera().astype(np.float32) / 255
    pool, queries = (cut(part, grid(part.shape, 5, 3), 5)[0] for part in (image[::2, ::2], image))
    queries = queries[::40]
    found, _ = PatchTree(pool).nearest(queries, 4, probes=3)
    exact = cdist(queries, pool, "sqeuclidean")
    assert exact[np.arange(len(queries)), found[:, 0]].sum() < 1.25 * exact.min(1).sum()
    assert all(len(set(row)) == 4 for row in found)


def test_a_pool_of_equal_patches_leaves_empty_leaves_and_still_answers():
    pool = np.zeros((1000, 9), np.float32)
    found, distances = PatchTree(pool).nearest(np.ones((3, 9), np.float32), 2)
    np.testing.assert_allclose(distances, 9, rtol=1e-5)
    assert (found < len(pool)).all()
