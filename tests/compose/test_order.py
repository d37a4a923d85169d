"""Results follow from the pixels: not from the order of the images, their names or duplicates."""

import cv2
import numpy as np
import pytest
from PIL import Image

import napari_composition as nc
from napari_composition import samples
from napari_composition.compose.stages import REGIONS
from napari_composition.images.order import Order
from napari_composition.samples.actions import ACTIONS, exercise

SMALL = {"copies": {"size": 96}}
FEW = SMALL | {"regions": {"partners": 4}}
SHUFFLE = [3, 5, 0, 4, 2, 1]


@pytest.fixture(scope="module")
def images():
    return list(samples.assortment().values())[:6]


def shuffled(values):
    return [values[index] for index in SHUFFLE]


def are_equal(first, second):
    return all(np.array_equal(*pair) for pair in zip(first, second, strict=True))


def recoded(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 1)


def halved(image):
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def test_masks_are_the_same_for_arrays_and_for_files_of_other_names(images, tmp_path):
    for number, image in enumerate(shuffled(images)):
        Image.fromarray(image).save(tmp_path / f"{number}.{('png', 'tif')[number % 2]}")
    settings = FEW | {"masks": {"colour_models": "joint"}}
    first, second = (nc.cosegment(given, settings=settings) for given in (images, tmp_path))
    for name in ("likelihoods", "masks", "confidences", "doubtful"):
        assert are_equal(shuffled(getattr(first, name)), getattr(second, name))


def test_hints_follow_their_images_even_among_identical_ones(images):
    images, hints = [*images[:5], images[0]], [None] * 6
    for index in (1, 3, 5):
        hints[index] = np.zeros(images[index].shape[:2], np.uint8)
        hints[index][60:66, 40:120], hints[index][:6] = 1, 2
    first = nc.cosegment(images, hints=hints, settings=FEW)
    second = nc.cosegment(shuffled(images), hints=shuffled(hints), settings=FEW)
    assert are_equal(shuffled(first.likelihoods), second.likelihoods)


@pytest.mark.parametrize("count", [1, 4])
def test_an_exact_duplicate_changes_nothing(images, count):
    alone = nc.cosegment(images[:count], settings=FEW).likelihoods
    doubled = nc.cosegment([images[0].copy(), *images[:count]], settings=FEW).likelihoods
    assert are_equal(doubled, [alone[0], *alone])


@pytest.mark.parametrize("change", [recoded, halved, np.fliplr])
def test_a_near_duplicate_is_no_partner_of_its_twin_and_counts_once(images, change):
    fields = nc.cosegment([*images[:3], change(images[2])], settings=FEW).values[REGIONS]
    partners = [{field.partner for field in own} for own in fields]
    assert partners[2] == partners[3] == {0, 1}
    assert partners[0] in ({1, 2}, {1, 3})


def test_a_small_thing_that_moves_before_one_background_makes_no_duplicates(images):
    frames = [images[0].copy() for _ in range(3)]
    for number, frame in enumerate(frames):
        frame[20:36, 40 * number :][:, :16] = 255, 0, 255
    assert len(Order.of(frames).without_duplicates(frames)) == 3


def test_clusters_do_not_depend_on_the_order(images):
    first, second = (nc.cluster(given, 2, settings=SMALL) for given in (images, shuffled(images)))
    assert are_equal(shuffled(first.labels), second.labels)
    assert are_equal(first.affinity[SHUFFLE][:, SHUFFLE], second.affinity)
    assert are_equal(shuffled(first.table()["belonging"]), second.table()["belonging"])


def test_references_that_tie_are_ranked_alike_in_any_order(images):
    noise = np.random.default_rng(0).integers(0, 256, (5, 64, 64, 3), np.uint8)
    references = [images[1], *noise]
    first, second = (
        nc.similarity(images[0], given, settings=SMALL)
        for given in (references, shuffled(references))
    )
    assert len(set(first.scores)) < 6
    assert are_equal(shuffled(first.scores), second.scores)
    assert are_equal(first.ranking, np.take(SHUFFLE, second.ranking))


def test_irregularities_depend_on_the_order_of_neither_images_nor_references(images):
    examined = [np.flipud(image) for image in images[:2]]
    first = nc.find_irregular(examined, images, settings=SMALL)
    second = nc.find_irregular(examined[::-1], shuffled(images), settings=SMALL)
    assert are_equal(first.maps[::-1], second.maps)


def test_results_for_videos_do_not_depend_on_the_order():
    clips = [exercise(action, 1)[:, ::2, ::2] for action in ACTIONS]
    settings = {"clips": {"size": 48}}
    first, second = (nc.cluster(given, 2, settings=settings) for given in (clips, clips[::-1]))
    assert are_equal(first.labels[::-1], second.labels)
    assert are_equal(first.affinity[::-1, ::-1], second.affinity)
    for call, name in ((nc.similarity, "map"), (nc.find_irregular, "maps")):
        asked = clips[0] if call is nc.similarity else clips[:1]
        first, second = (
            call(asked, given, settings=settings) for given in (clips[1:], clips[:0:-1])
        )
        assert are_equal(getattr(first, name), getattr(second, name))
