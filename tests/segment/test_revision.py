"""Co-segment's last round for learned descriptors, with a stand-in for the network."""

import cv2
import numpy as np
import pytest

import napari_composition as nc
from napari_composition.descriptors.networks import Network
from napari_composition.images.pixels import resize

GROUND, RIDER, BICYCLE, HORSE = COLOURS = [(90, 90, 90), (255, 0, 0), (0, 255, 0), (0, 0, 255)]
SMALL = {"copies": {"size": 96}}


@pytest.fixture
def riders(monkeypatch, request):
    """All pictures have a disc, and most have it on a larger block, of one of two kinds."""
    rng = np.random.default_rng(0)
    kinds = rng.normal(size=(3, 256))
    common = getattr(request, "param", 0) * rng.normal(size=256)  # to all places

    def run(_network, _work, rgb, _tokens):
        is_kind = np.abs(rgb[:, :, None].astype(int) - COLOURS).sum(3) < 60
        shares = resize(is_kind.astype(np.float32), (16, 16))
        own = np.random.default_rng(int(is_kind[..., 1].argmax()))
        seen = np.vstack([own.normal(size=256), kinds]) + common  # each has a ground of its own
        tokens = np.vstack([common, shares.reshape(256, -1) @ seen]) + own.normal(
            0, 0.7, (257, 256)
        )
        return tokens.astype(np.float32), 1.05 - shares[..., 0]

    monkeypatch.setattr(Network, "loaded", lambda _, job: job.staying())
    monkeypatch.setattr(Network, "run", run)
    pictures = []
    for mount in [BICYCLE, HORSE, BICYCLE, GROUND] * 3 + [BICYCLE]:
        picture, (x, y) = np.full((96, 96, 3), GROUND, np.uint8), rng.integers(28, 56, 2).tolist()
        cv2.rectangle(picture, (x - 22, y + 6), (x + 22, y + 32), mount, -1)
        pictures.append(cv2.circle(picture, (x, y), 14, RIDER, -1))
    return pictures


def where(pictures, *colours):
    return [(picture[:, :, None] == colours).all(3).any(2) for picture in pictures]


def test_what_only_some_images_share_is_dropped_also_in_new_images(riders, jaccard):
    truths = where(riders, RIDER)
    voted = nc.cosegment(riders[:12], "dinov2", settings=SMALL | {"consensus": {"revise": False}})
    assert np.median(jaccard(voted.masks, truths[:12])) < 0.5
    result = nc.cosegment(riders[:12], "dinov2", settings=SMALL)
    *scores, applied = jaccard([*result.masks, *result.apply(riders[12]).masks], truths)
    assert np.mean(scores) > 0.9 and applied > 0.85
    backwards = nc.cosegment(riders[11::-1], "dinov2", settings=SMALL)
    assert all(map(np.array_equal, backwards.masks[::-1], result.masks))


@pytest.mark.parametrize("riders", [1.6], indirect=True)
def test_the_votes_stand_where_the_network_finds_all_places_alike(riders):
    voted = nc.cosegment(riders[:5], "dinov2", settings=SMALL | {"consensus": {"revise": False}})
    result = nc.cosegment(riders[:5], "dinov2", settings=SMALL)
    assert all(map(np.array_equal, result.masks, voted.masks))
    assert 0 < np.mean(result.masks) < 0.5


def test_accepted_masks_can_say_that_the_rest_belongs_to_the_object(riders, jaccard):
    wholes = where(riders, RIDER, BICYCLE, HORSE)
    result = nc.cosegment(riders, "dinov2", settings=SMALL)
    for index in (0, 1):
        result.correct(index, mask=wholes[index])
        result.accept(index)
    assert jaccard(result.rerun().masks, wholes).min() > 0.85
