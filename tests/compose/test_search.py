import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_composition.compose import codebook
from napari_composition.compose.collaboration import collaborate
from napari_composition.compose.regions import find_field
from napari_composition.compose.search import NO_MATCH, search
from napari_composition.compose.settings import Regions
from napari_composition.descriptors.pyramid import SCALES, Pyramid
from napari_composition.execution.job import Job
from napari_composition.images.order import Order

MIRROR = np.arange(32)[::-1]


def noise(rng, *shape):
    return rng.integers(-100, 100, (*shape, 32)).astype(np.int8)


def in_pose(vectors, pose, mirror, turn):
    for order in [mirror] * (pose % 2) + [turn] * (pose // 2):
        vectors = vectors[:, order]
    return vectors


@pytest.mark.parametrize(("rows", "share"), [(4, 0.31), (8, 0.53), (20, 0.85)])
def test_one_search_as_shipped_finds_a_region_as_often_as_the_manual_says(rows, share):
    """The regions cover a twentieth, a tenth and a quarter of an image of 20 x 20 cells."""
    rng, shipped, trials = np.random.default_rng(0), Regions(), 600
    query = noise(rng, 1, 20, 20)
    levels = [noise(rng, 1, round(20 * scale), round(20 * scale)) for scale in SCALES]
    levels[0][0, :rows, 3:8] = query[0, -rows:, 11:16]
    target = Pyramid.of(levels, MIRROR)
    fields = [
        search(query, target, rng, samples=shipped.samples, mirror=shipped.mirror)
        for _ in range(trials)
    ]
    found = [(field.errors == 0).sum() == 5 * rows for field in fields]
    assert np.mean(found) == pytest.approx(share, abs=0.06)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(1, 5)] * 3), st.integers(0, 99), st.booleans(), st.booleans())
def test_errors_are_the_true_distances_to_the_matches(shape, seed, mirror, turns):
    rng = np.random.default_rng(seed)
    query, *levels = (
        rng.integers(-127, 128, (*each, 96), np.int8) for each in (shape, (2, 4, 5), (1, 3, 2))
    )
    target = Pyramid.of(levels, rng.permutation(96), rng.permutation(96))
    field = search(query, target, rng, samples=2000, mirror=mirror, turns=turns)
    vectors = query.reshape(-1, 96).astype(int)
    versions = np.stack([in_pose(vectors, pose, target.mirror, target.turn) for pose in range(8)])
    distances = np.square(versions[:, :, None] - target.vectors).sum(3)
    assert np.array_equal(field.errors, distances[field.poses, np.arange(len(vectors)), field.rows])
    assert np.array_equal(field.errors, distances[: 2 + 6 * turns : 2 - mirror].min((0, 2)))


@pytest.mark.parametrize("pose", range(8))
def test_a_ragged_space_time_region_is_found_whole_on_another_level(pose):
    rng, turn = np.random.default_rng(1), np.roll(np.arange(32), 8)
    query, coarse = noise(rng, 6, 12, 12), noise(rng, 7, 14, 14)
    t, y, x = np.indices((6, 12, 12))
    blob = (t - 3) ** 2 * 3 + (y - 6) ** 2 + (x - 5) ** 2 < 22
    # A point off the middle of each cell is followed too, so there are four numbers to a cell.
    numbers = np.arange(24 * 24).reshape(24, 24)
    moved = np.rot90(numbers[:, ::-1] if pose % 2 else numbers, pose // 2)
    to_y, to_x = np.divmod(np.argsort(moved, None)[numbers[2 * y, 2 * x]][blob], 24)
    coarse[t[blob] + 1, to_y // 2 + 2, to_x // 2 + 1] = in_pose(query[blob], pose, MIRROR, turn)
    pyramids = [Pyramid.of(own, MIRROR, turn) for own in ([query], [noise(rng, 7, 16, 16), coarse])]

    found = find_field(pyramids, 0, 0, 1, rng, samples=1000, turns=pose > 1)

    assert len(np.unique(found.regions[blob])) == 1
    assert (found.poses[blob.ravel()] == pose).all()
    landed = found.follow((np.argwhere(blob) + 0.25) / blob.shape) * (7, 14, 14)
    assert np.allclose(landed, np.c_[t[blob] + 1, to_y / 2 + 2, to_x / 2 + 1] + 0.25, atol=0.01)


def test_an_image_may_not_match_itself_nearby():
    rng = np.random.default_rng(2)
    pyramid = Pyramid.of([noise(rng, 1, 32, 32)])
    found = find_field([pyramid], 0, 0, 0, rng, samples=200)
    shifts = pyramid.levels.places[found.rows] - pyramid.levels.places
    assert np.hypot(shifts[:, 2], shifts[:, 3]).min() >= 32 / 16
    nowhere = search(pyramid.grid(), pyramid, rng, exclusion=2.0)
    assert (nowhere.rows == NO_MATCH).all()


def test_advice_leads_images_to_their_own_kind_at_a_fixed_cost():
    rng = np.random.default_rng(3)
    motifs = noise(rng, 8, 6, 6)
    grids = noise(rng, 96, 1, 8, 8)
    grids[:, 0, :6, :6] = motifs[np.arange(96) % 8]
    pyramids = [Pyramid.of([grid]) for grid in grids]
    rarity = [np.full(64, 5e4, np.float32)] * 96

    def share_of_kin(advice):
        fields = collaborate(
            Job(), Regions(partners=20, advice=advice), Order.of(grids), pyramids, rarity
        )
        assert {len(own) for own in fields} == {20}
        assert all(v.partner != index for index, own in enumerate(fields) for v in own)
        return np.mean(
            [v.partner % 8 == index % 8 for index, own in enumerate(fields) for v in own]
        )

    assert share_of_kin(0.5) > 2 * share_of_kin(0)


def test_rarity_is_the_distance_to_the_nearest_word_and_singles_out_the_odd_vector():
    rng = np.random.default_rng(4)
    vectors = noise(rng, 5)[rng.integers(5, size=3000)] + rng.integers(-3, 4, (3000, 32))
    vectors[17] = noise(rng)
    words = codebook.learn([vectors[100:]], 20, rng)
    rarity = codebook.nearest(vectors, words)[1]
    assert np.allclose(rarity, np.square(vectors[:, None] - words).sum(2).min(1), atol=0.5)
    assert rarity[17] > 50 * np.delete(rarity, 17).max()
