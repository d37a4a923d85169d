import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.descriptors.colour import to_lab
from napari_composition.samples.walls import walls
from napari_composition.tasks.find_irregular import cues, surface
from napari_composition.tasks.find_irregular.threshold import threshold_for
from napari_composition.tasks.find_irregular.twins import distinct_references

PICTURES, FAULTS = zip(*walls().values(), strict=True)
REGULAR = [data.brick()[y : y + 256, x : x + 256] for y, x in ((20, 128), (128, 10), (240, 140))]


def peak_is_on(fault, picture):
    peak = np.unravel_index(picture.argmax(), picture.shape)
    return np.hypot(*(np.argwhere(fault) - peak).T).min() < 12


def test_one_reference_is_enough():
    result = nc.find_irregular(PICTURES, REGULAR[0])
    assert result.scores[:3].min() > result.scores[3]
    assert all(map(peak_is_on, FAULTS[:3], result.maps))
    assert all((mask & fault).any() for mask, fault in zip(result.masks, FAULTS[:3], strict=False))
    assert max(mask.mean() for mask in result.masks) < 0.25


def test_what_the_references_show_is_regular():
    holed = [np.where(np.roll(FAULTS[0], 16 * n, 0), 25, wall) for n, wall in enumerate(REGULAR)]
    without, with_holes = (nc.find_irregular(PICTURES[0], each).scores for each in (REGULAR, holed))
    assert with_holes < without / 2


def test_an_image_among_its_references_does_not_explain_itself():
    images = [PICTURES[0], *REGULAR]
    result = nc.find_irregular(images, images)
    assert result.scores.argmax() == 0
    assert peak_is_on(FAULTS[0], result.maps[0])


@pytest.mark.parametrize("count", [1, 3])
def test_a_reference_that_is_given_twice_counts_once(count):
    once, twice = (nc.find_irregular(PICTURES[2:], REGULAR[:count] * n) for n in (1, 2))
    assert twice.threshold == once.threshold and list(twice.scores) == list(once.scores)
    assert twice.notes[0].startswith("One reference") == (count == 1)


@pytest.mark.parametrize("change", ["recoded", "mirrored", "enlarged"])
def test_copies_of_the_references_do_not_fail_a_good_image(change):
    changed = {
        "recoded": lambda wall: cv2.imdecode(cv2.imencode(".jpg", wall)[1], 0),
        "mirrored": np.fliplr,
        "enlarged": lambda wall: cv2.resize(wall, (400, 400), interpolation=cv2.INTER_CUBIC),
    }[change]
    result = nc.find_irregular(PICTURES[2:], [*REGULAR, *map(changed, REGULAR)])
    assert list(result.passed) == [False, True]


def test_parts_from_one_mould_are_no_copies():
    rng, rows = np.random.default_rng(0), np.indices((128, 128, 3))[:2]
    moulds = [np.where((own > 40) & (own < 90), 200, 60) for own in rows]
    parts = [(mould + rng.normal(0, 3, mould.shape)).astype(np.uint8) for mould in moulds * 3]
    assert len(distinct_references(0, parts)) == 6


def test_the_odd_one_out_of_a_folder_does_not_raise_the_threshold():
    images = [PICTURES[1], *REGULAR]
    assert list(nc.find_irregular(images, images).passed) == [False, True, True, True]


@pytest.mark.parametrize("count", [3, 10, 60])
def test_the_threshold_fails_about_the_share_of_good_images_that_was_asked_for(count):
    scores = np.exp(np.random.default_rng(0).gumbel(0.3, 0.2, (300, count + 100)))
    for rate in (0.05, 0.2):
        failed = np.mean([row[count:] > threshold_for(rate, row[:count]) for row in scores])
        assert 0.5 * rate < failed < 1.3 * rate


def test_two_references_do_not_fail_a_part_that_lies_a_little_differently():
    rng = np.random.default_rng(0)
    shots = [
        (data.brick()[y : y + 248, x : x + 248] + rng.normal(0, 2, (248, 248))).astype(np.uint8)
        for y, x in ((4, 4), (3, 2), (5, 3), (2, 7), (7, 1))
    ]
    result = nc.find_irregular([*shots[2:], PICTURES[0]], shots[:2])
    assert list(result.passed) == [True, True, True, False]


def test_images_fail_by_the_false_alarm_rate_unless_a_threshold_is_given():
    result = nc.find_irregular(PICTURES, REGULAR)
    assert list(result.table()["verdict"]) == ["fail", "fail", "fail", "pass"]
    strict = result.apply(PICTURES[0], settings={"masks": {"false_alarms": 0.001}})
    assert strict.threshold > 1.3 * result.threshold
    barely = {"masks": {"threshold": result.scores[3] - 1e-4}}
    assert not result.apply(PICTURES[3], settings=barely).passed[0]
    result.mark_empty(0)
    assert list(result.passed) == [True, False, False, True]


@pytest.mark.parametrize(("references", "kind"), [(REGULAR, None), (REGULAR, "hog"), (None, None)])
def test_a_saved_run_scores_one_new_image_as_if_it_had_been_there(references, kind, tmp_path):
    together = nc.find_irregular(PICTURES[:2], references, kind)
    saved = nc.find_irregular(PICTURES[3], references, kind).save(tmp_path / "a", copy_arrays=False)
    applied = nc.load(saved).apply(PICTURES[1])
    assert applied.threshold == together.threshold
    np.testing.assert_array_equal(applied.maps[0], together.maps[1])
    assert nc.load(applied.save(tmp_path / "b")).layer("puzzle").any()


@pytest.mark.parametrize("references", [REGULAR, None], ids=["three", "none"])
def test_an_image_that_is_marked_as_having_nothing_is_a_good_part(references):
    images = [np.where(np.roll(FAULTS[0], 16 * n, 0), 25, REGULAR[n]) for n in (0, 1)]
    result = nc.find_irregular([*images, PICTURES[1]], references)
    result.mark_empty(0)
    result.accept(2)  # with its fault, so it teaches nothing
    taught, applied = result.rerun(), result.apply([images[1], PICTURES[1]])
    assert taught.scores[1] < 0.6 * result.scores[1]
    assert list(applied.scores) == list(taught.scores[1:]) and not applied.passed[1]


def test_a_stain_that_differs_only_in_colour_is_found():
    picture = np.dstack([PICTURES[3]] * 3).astype(float)
    picture[FAULTS[2]] *= (1.35, 0.85, 1)
    assert peak_is_on(FAULTS[2], nc.find_irregular(picture, REGULAR).maps[0])


def test_the_contrast_descriptor_mirrors_as_it_says():
    lab = to_lab(data.astronaut()[:64, 150:214])
    plain, mirrored = cues._contrast(lab), cues._contrast(lab[:, ::-1].copy())
    difference = plain.grid()[0, :, ::-1][..., plain.mirror].astype(int) - mirrored.grid()[0]
    assert np.abs(difference).max() <= 1


@pytest.mark.parametrize("kind", ["contrast+hog", "hog"])
def test_odd_shapes_give_finite_maps_and_one_seed_one_result(kind):
    images = [PICTURES[0][:16, :16], PICTURES[1][:16].astype(np.uint16) * 99]
    first, again = (nc.find_irregular(images, descriptors=kind, seed=4) for _ in range(2))
    assert [one.shape for one in first.maps] == [(16, 16), (16, 256)]
    assert all(np.isfinite(one).all() for one in first.maps)
    np.testing.assert_array_equal(first.maps[1], again.maps[1])


def test_the_command_saves_maps_and_masks(tmp_path):
    for name, picture in (("hole", PICTURES[0]), ("good", REGULAR[0])):
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    hole, good, out = (str(tmp_path / name) for name in ("hole.png", "good.png", "out"))
    assert main(["find-irregular", hole, "--references", good, "--out", out]) == 0
    assert np.array(Image.open(f"{out}/masks/hole.png"))[FAULTS[0]].mean() > 200
    assert peak_is_on(FAULTS[0], np.array(Image.open(f"{out}/maps/hole.tif")))


def test_the_surface_descriptors_mirror_as_they_say():
    lab = to_lab(data.astronaut()[:64, 150:214])
    plain, mirrored = surface.describe(lab), surface.describe(lab[:, ::-1].copy())
    for one, other, order in zip(plain, mirrored, surface.MIRRORS, strict=True):
        assert one.max() > 0.05
        np.testing.assert_allclose(one[:, ::-1, order], other, atol=1e-3)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_break_in_the_grain_is_found_though_both_sides_are_regular(turns):
    rng = np.random.default_rng(0)
    ground = rng.normal(128, 12, (6, 1, 128)) + rng.normal(0, 8, (6, 128, 128))
    ground[0, 72:] = ground[5, 72:]
    ground = list(np.rot90(ground, turns, (1, 2)).astype(np.uint8))
    result = nc.find_irregular(ground[:2], ground[2:5], settings={"copies": {"size": 128}})
    assert result.scores[0] > 2 * result.scores[1] and not result.passed[0]
    assert abs(result.maps[0].max(1 - turns).argmax() - 72) < 8
