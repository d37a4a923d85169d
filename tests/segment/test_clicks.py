from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from skimage import draw

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.images.corrections import CLICKED, Click
from napari_composition.segmentation.clicks.closeup import ClickedMask
from napari_composition.segmentation.clicks.region import after_click

SHAPE, LEFT, RIGHT = (120, 160), (60, 50), (60, 104)
QUICK = {"copies": {"size": 96}, "regions": {"searches": 4}, "soup": {"levels": 0}}
SMALLER = {"likelihood": {"alternative": -1}}


def disc(centre, radius, shape=SHAPE):
    mask = np.zeros(shape, bool)
    mask[draw.disk(centre, radius, shape=shape)] = True
    return mask


def jaccard(first, second):
    return (first & second).sum() / (first | second).sum()


def picture(*masks):
    rgb = np.random.default_rng(0).normal(110, 5, (*masks[0].shape, 3))
    for mask, tint in zip(masks, [(90, -40, -40), (-60, -20, 90)], strict=False):
        rgb[mask] += tint
    return rgb.astype(np.uint8)


RED = disc(LEFT, 30)
BLUE = disc(RIGHT, 28) & ~RED


@pytest.fixture(scope="module")
def computed():
    return nc.segment_at(picture(RED, BLUE), LEFT, settings=QUICK | SMALLER)


@pytest.fixture
def result(computed):
    assert jaccard(computed.mask, RED) > 0.9
    return computed.with_corrections((None,))


def test_a_click_adds_a_part_and_another_takes_it_away(result):
    first = result.mask
    result.click(0, RIGHT)
    second = result.mask
    assert jaccard(second, RED | BLUE) > 0.93 and (second >= first).all()
    result.click(0, RIGHT, inside=False)
    assert jaccard(result.mask, RED) > 0.93 and (result.mask <= second).all()


def test_a_click_that_agrees_changes_nothing(result):
    before = result.mask
    result.click(0, LEFT)
    result.click(0, (5, 5), inside=False)
    assert np.array_equal(result.mask, before)
    other = nc.segment_at(picture(RED, BLUE), RIGHT, corrections=result, settings=QUICK | SMALLER)
    assert other.mask[LEFT]  # but it holds, whatever is computed later


def test_every_click_stays_on_its_side(result):
    """They contradict the picture, so that nothing else keeps them there."""
    clicks = [(RIGHT, True), ((60, 112), False), ((60, 113), True), ((61, 51), False)]
    clicks += [((0, 0), True), ((119, 159), True), ((0, 1), False)]
    for count, click in enumerate(clicks, 1):
        result.click(0, *click)
        assert all(result.mask[point] == side for point, side in [(LEFT, True), *clicks[:count]])


def test_paint_stays_unless_it_is_clicked_on(result):
    result.click(0, RIGHT)
    near, far = disc((48, 108), 5), disc((74, 108), 5)
    result.correct(0, mask=result.mask & ~near & ~far)
    result.click(0, RIGHT, inside=False)
    result.click(0, RIGHT)
    assert result.mask[BLUE].mean() > 0.8 and not result.mask[near | far].any()
    result.click(0, (48, 108))
    assert result.mask[near].mean() > 0.8 and not result.mask[far].any()


def test_the_command_takes_clicks_in_their_order(tmp_path):
    Image.fromarray(picture(RED, BLUE)).save(file := tmp_path / "discs.png")
    options = "--point 60 50 --soup.levels 0 --regions.searches 4 --copies.size 96"
    options += " --outside 60 104 --inside 60 104 --outside 60 50"
    assert main(["segment-at", str(file), "--out", str(tmp_path / "run"), *options.split()]) == 0
    assert jaccard(np.array(Image.open(tmp_path / "run/masks/discs.png")) > 0, BLUE) > 0.9
    given = nc.load(tmp_path / "run").values.by_name["clicks"]
    assert given == ((RIGHT, False), (RIGHT, True), (LEFT, False))


@pytest.mark.parametrize("clicks", [[(60, 104)], [((60, 160), True)], 3, [((1, 2, 3), True)]])
def test_impossible_clicks_are_refused(clicks):
    with pytest.raises(nc.InputError, match=r"clicks must be|outside"):
        nc.segment_at(picture(RED), LEFT, clicks=clicks)


@pytest.fixture(scope="module")
def collection():
    hints = [2 * disc((48, 108), 5).astype(np.uint8), None, None]
    images = [np.roll(picture(RED, BLUE), shift, 0) for shift in range(3)]
    result = nc.cosegment(images, hints=hints, settings={"copies": {"size": 96}})
    for index in range(3):
        result.click(index, LEFT)
        result.click(index, RIGHT, inside=False)
    return result


def test_hints_outlast_a_click(collection):
    result = collection.with_corrections(collection.corrections)
    result.click(0, RIGHT)
    assert result.mask(0)[BLUE].mean() > 0.8 and not result.mask(0)[result.hints[0] == 2].any()


def test_a_rerun_leaves_a_clicked_image_as_the_user_saw_it(collection):
    settings = {"copies": {"size": 128}, "masks": {"threshold": 0.95}}
    other = nc.cosegment(collection.images, corrections=collection, settings=settings)
    is_free = collection.corrections[1].owners() != CLICKED
    computed = other.with_corrections((None,) * 3).mask(1)
    assert (computed != collection.mask(1))[is_free].any()
    assert np.array_equal(other.mask(1), collection.mask(1))


def test_review_returns_first_to_the_image_that_a_click_changed_most(collection):
    result = collection.with_corrections((None, *collection.corrections[1:]))
    result.click(1, (5, 150), inside=False)
    result.click(2, RIGHT)
    assert result.review_order() == [0, 2, 1]
    result.accept(0)
    assert result.review_order() == [2, 1]


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_small_object_in_a_large_image_gets_its_own_outline(is_inside):
    found, other = (disc(centre, 16, (1000, 1400)) for centre in [(300, 900), (300, 945)])
    before, right = (found, found | other) if is_inside else (found | other, found)
    after = after_click(ClickedMask(picture(found | other), before, Click((300, 945), is_inside)))
    assert jaccard(after, right) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (40, 40)])
@pytest.mark.parametrize("is_inside", [True, False])
def test_a_blank_image_of_any_shape_takes_a_click(shape, is_inside):
    point, mask = (shape[0] - 1, shape[1] - 1), np.full(shape, not is_inside)
    source = ClickedMask(np.zeros((*shape, 3), np.uint8), mask, Click(point, is_inside))
    assert after_click(source)[point] == is_inside


def test_in_a_field_a_click_means_one_object(scenes):
    result = nc.cosegment([scenes.spots()[0] for _ in range(2)])
    before = result.objects(0)
    number = np.bincount(before.ravel())[1:].argmax() + 1
    own, point = before == number, np.argwhere(before == number).mean(0)
    assert before.max() > 12
    result.click(0, point, inside=False)
    assert np.array_equal(result.objects(0), before * ~own)
    result.click(0, point)
    after = result.objects(0)
    assert jaccard(after == after.max(), own) > 0.7
    assert np.array_equal(after * (after < after.max()), before * ~own)


def test_alternatives_are_nested_and_the_setting_picks_one():
    rings = [disc((60, 80), radius) for radius in (12, 26, 48)]
    image = np.random.default_rng(0).normal(0, 0.04, SHAPE) + sum(rings)
    found = nc.segment_at(image, (60, 80), settings=QUICK).alternatives()
    masks = list(found.values())
    assert all((inner <= outer).all() for inner, outer in pairwise(masks))
    assert all(max(jaccard(mask, ring) for mask in masks) > 0.85 for ring in rings)
    step = max(found, key=abs)
    chosen = nc.segment_at(image, (60, 80), settings=QUICK | {"likelihood": {"alternative": step}})
    assert np.array_equal(chosen.mask, found[step])
