import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from napari_composition.segmentation import graphcut
from napari_composition.segmentation.maxflow import min_cut

quick = settings(max_examples=60, deadline=None, derandomize=True)


def worth(chosen, gains, pairs, costs):
    return gains[chosen].sum() - costs[chosen[pairs[:, 0]] != chosen[pairs[:, 1]]].sum()


@quick
@given(st.integers(1, 9), st.integers(0, 25), st.integers(0, 10**6))
def test_no_labelling_beats_the_cut(nodes, edges, seed):
    rng = np.random.default_rng(seed)
    graph = (
        rng.integers(-5, 6, nodes),
        rng.integers(nodes, size=(edges, 2)),
        rng.integers(4, size=edges),
    )
    best = max(
        worth(np.array(each), *graph) for each in itertools.product([False, True], repeat=nodes)
    )
    assert worth(min_cut(*graph), *graph) == best


@quick
@given(st.integers(0, 10**6), st.integers(1, 30))
def test_the_cut_of_a_grid_equals_scipys_maximum_flow(seed, strongest):
    rng = np.random.default_rng(seed)
    ids = np.arange(900).reshape(30, 30)
    pairs = np.r_[
        np.c_[ids[1:].ravel(), ids[:-1].ravel()], np.c_[ids[:, 1:].ravel(), ids[:, :-1].ravel()]
    ]
    gains, costs = rng.integers(-20, 21, 900), rng.integers(strongest + 1, size=len(pairs))
    tails = np.r_[pairs.ravel(), np.where(gains > 0, 900, ids.ravel())]
    heads = np.r_[pairs[:, ::-1].ravel(), np.where(gains > 0, ids.ravel(), 901)]
    capacities = np.r_[costs.repeat(2), np.abs(gains)].astype(np.int32)
    flow = maximum_flow(sparse.csr_matrix((capacities, (tails, heads)), (902, 902)), 900, 901)
    assert (
        worth(min_cut(gains, pairs, costs), gains, pairs, costs)
        == gains[gains > 0].sum() - flow.flow_value
    )


def test_pixels_snap_to_the_edge_inside_the_band_and_keep_their_labels_outside():
    y, x = np.indices((60, 60))
    disc, guess = np.hypot(y - 30, x - 30) < 15, np.hypot(y - 32, x - 28) < 16
    guess[:4, :4] = True
    lab = np.where(disc[..., None], 70, 30).repeat(3, 2).astype(np.float32)
    free = graphcut.band(guess, 6) & (y > 9)
    mask = graphcut.cut_pixels(lab, np.where(guess, 0.05, -0.05), guess, free, 3.0)
    assert np.array_equal(mask[free], disc[free])
    assert np.array_equal(mask[~free], guess[~free])


@pytest.mark.parametrize("full", [(16, 16), (213, 320), (17, 9000), (1000, 1500), (4000, 6000)])
def test_the_pyramid_shapes_rises_to_the_full_size_or_the_cap(full):
    from napari_composition.images.pixels import shape_with_area

    areas = np.prod(graphcut.pyramid_shapes(shape_with_area(full, 256**2, 8), full), axis=1)
    assert areas[-1] == pytest.approx(min(np.prod(full), graphcut.FINEST_AREA), rel=0.01)
    assert (areas[1:] > areas[:-1]).all() and (areas[1:] < 9.5 * areas[:-1]).all()
