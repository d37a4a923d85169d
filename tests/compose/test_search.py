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
@given(st.tuples(*[st.integers(1, 5)] * 3), st.integers(0, 99), st.booleans())
def test_errors_are_the_true_distances_to_the_matches(shape, seed, mirror):
    rng = np.random.default_rng(seed)
    query, target = (
        noise(rng, *shape),
        Pyramid.of([noise(rng, 2, 4, 5), noise(rng, 1, 3, 2)], MIRROR),
    )
    field = search(query, target, rng, samples=1000, mirror=mirror)
    vectors = query.reshape(-1, 32).astype(int)
    versions = np.stack([vectors, vectors[:, MIRROR]][: 1 + mirror])
    distances = np.square(versions[:, :, None] - target.vectors).sum(3)
    chosen = distances[field.mirrored.astype(int), np.arange(len(vectors)), field.rows]
    assert np.array_equal(field.errors, chosen)
    assert np.array_equal(field.errors, distances.min((0, 2)))


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_ragged_space_time_region_is_found_whole_on_another_level(mirrored):
    rng = np.random.default_rng(1)
    query, coarse = noise(rng, 6, 12, 12), noise(rng, 7, 14, 14)
    t, y, x = np.indices((6, 12, 12))
    blob = (t - 3) ** 2 * 3 + (y - 6) ** 2 + (x - 5) ** 2 < 22
    to_x = 12 - x[blob] if mirrored else x[blob] + 2
    coarse[t[blob] + 1, y[blob] + 2, to_x] = query[blob][:, MIRROR] if mirrored else query[blob]
    pyramids = [Pyramid.of([query], MIRROR), Pyramid.of([noise(rng, 7, 16, 16), coarse], MIRROR)]

    found = find_field(pyramids, 0, 0, 1, rng, samples=300)

    assert len(np.unique(found.regions[blob])) == 1
    assert (found.mirrored[blob.ravel()] == mirrored).all()
    landed = found.follow((np.argwhere(blob) + 0.5) / blob.shape) * (7, 14, 14)
    assert np.allclose(landed, np.c_[t[blob] + 1, y[blob] + 2, to_x] + 0.5, atol=0.01)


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
