"""SAM 2's proposals. One test runs the real model; the others give it a stand-in."""

import os
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from skimage import data

import napari_composition as nc
from napari_composition.descriptors import networks
from napari_composition.descriptors.networks import Network
from napari_composition.execution.job import Job
from napari_composition.images.pixels import resize
from napari_composition.segmentation.edges import refined
from napari_composition.segmentation.proposals import sam2
from napari_composition.segmentation.proposals.prompts import sketch_of

needs_extra = pytest.mark.skipif(
    not find_spec("transformers") and os.environ.get("CI") != "true",
    reason="the dinov2 extra is not installed",
)


@needs_extra
def test_the_real_model_outlines_a_cup_and_takes_a_click(cups, jaccard):
    picture, cup = next(iter(cups.values()))
    point = np.argwhere(cup).mean(0).astype(int)
    result = nc.segment_at(picture, point, proposals="sam2")
    assert jaccard([result.mask], [cup])[0] > 0.9
    masks = result.values.by_name["candidates"].stored > 0
    assert jaccard(masks, [resize(cup, sam2.GRID, nearest=True)] * len(masks)).max() > 0.9
    areas = np.array([mask.sum() for mask in result.alternatives().values()])
    assert len(areas) > 1 and (areas[1:] > 1.2 * areas[:-1]).all()
    result.click(0, point, inside=False)
    assert not result.mask[tuple(point)]


@needs_extra
def test_the_decoder_gives_the_models_own_masks(cups):
    import torch

    (picture, cup), settings = next(iter(cups.values())), nc.SegmentAtSettings().proposals
    sam = sam2.network(settings.model, "cpu")
    embedding, truth = sam2.embed(sam, picture), resize(cup, sam2.GRID, nearest=True)
    sketch = sketch_of(np.where(truth, np.float32(3), np.float32(-3)), truth)
    points = [[sam2.Point(0.3, 0.6)], [sam2.Point(0.7, 0.2)]]

    def own(model, prompt, drawn=None):
        asked = torch.tensor(np.array([[prompt]], np.float32))
        with torch.autocast("cpu", enabled=False):
            output = model(
                image_embeddings=[torch.tensor(level).float() for level in embedding.levels],
                input_points=asked[..., :2].flip(-1) * sam2.SIDE - 0.5,
                input_labels=asked[..., 2].int(),
                input_masks=None if drawn is None else torch.tensor(drawn)[None, None],
            )
        return output.pred_masks[0, 0].numpy(), output.iou_scores[0, 0].numpy()

    ours = zip(*sam2.answers(sam, embedding, [sketch, *points]), strict=True)
    for (stored, qualities), prompt in zip(ours, [sketch, *zip(points)], strict=True):
        masks, expected = sam.run(own, *prompt)
        assert np.abs(stored[1:] / sam2.STEPS - masks.clip(-15.9, 15.9)).mean() < 0.2
        np.testing.assert_allclose(qualities[1:], expected, atol=0.03)


class Oracle:
    """It knows the true masks, and answers every prompt with the one of its picture."""

    def __init__(self, monkeypatch, pictures, truths):
        self.calls = {"embed": 0, "answers": 0}
        self._known = [resize(picture, (8, 8)).astype(float) for picture in pictures]
        self._truths = [resize(truth.astype(np.float32), sam2.GRID) for truth in truths]
        monkeypatch.setattr(Network, "loaded", lambda _, job: job.staying())
        monkeypatch.setattr(sam2, "embed", self.embed)
        monkeypatch.setattr(sam2, "answers", self.answers)

    def embed(self, _, rgb):
        self.calls["embed"] += 1
        return np.argmin([np.abs(each - resize(rgb, (8, 8))).sum() for each in self._known])

    def answers(self, _, index, prompts):
        self.calls["answers"] += 1
        stored = (160 * self._truths[index] - 80).astype(np.int8)
        return np.tile(stored, (len(prompts), 4, 1, 1)), np.full((len(prompts), 4), 0.9, np.float32)


def test_cosegment_takes_proposed_outlines_also_for_new_and_hinted_images(
    cups, jaccard, monkeypatch
):
    pictures, truths = zip(*cups.values(), strict=True)
    # Outlines that no edge in the picture supports can only have come from the proposals.
    smaller = [cv2.erode(each.view(np.uint8), np.ones((9, 9))) > 0 for each in truths]
    oracle = Oracle(monkeypatch, pictures, smaller)
    settings = {"copies": {"size": 128}, "masks": {"colour_weight": 0, "smoothness": 0}}
    result = nc.cosegment(pictures[:3], proposals="sam2", settings=settings)
    masks = [*result.masks, result.apply(pictures[3]).masks[0]]
    assert (jaccard(masks, smaller) > jaccard(masks, truths)).all()
    assert oracle.calls == {"embed": 4, "answers": 4}
    assert (result.confidences > 0.7).all() and (result.confidences <= 0.9).all()  # its quality
    assert "candidates" in {view.name for view in result.views["candidates"]}

    result.accept(0)
    assert np.array_equal(result.rerun().masks[0], masks[0])
    assert oracle.calls == {"embed": 4, "answers": 4}

    hints = np.zeros(truths[1].shape, np.uint8)
    row, column = np.argwhere(smaller[1]).mean(0).astype(int)
    hints[row - 1 : row + 2, column - 15 : column + 15] = 2
    hinted = nc.cosegment(
        pictures[:3], None, [None, hints, None], proposals="sam2", settings=settings
    )
    assert hinted.masks[1].sum() < masks[1].sum() - 2 * np.count_nonzero(hints)


def test_find_objects_weighs_proposals_and_refuses_volumes(scenes, monkeypatch):
    picture = scenes.spots()[0][:110, :110]

    def answers(_, __, prompts):
        stored = np.full((len(prompts), 4, *sam2.GRID), -1, np.int8)
        for masks, [point] in zip(stored, prompts, strict=True):
            for mask, radius in zip(masks, (2, 5, 6, 15), strict=True):
                cv2.circle(mask, (int(point.x * 128), int(point.y * 128)), radius, 1, -1)
        return stored, np.ones(stored.shape[:2], np.float32)

    Oracle(monkeypatch, [np.zeros((8, 8, 3), np.uint8)], [])
    monkeypatch.setattr(sam2, "answers", answers)
    plain, helped = (nc.find_objects(picture, proposals=kind) for kind in (None, "sam2"))
    pools = [len(each.values.by_name["consensus"][0].pool) for each in (plain, helped)]
    assert pools[1] >= pools[0] + 2 * plain.labels[0].max()
    assert helped.labels[0].max() == plain.labels[0].max()
    assert helped.views["proposals"][0].draw(0).any()
    with pytest.raises(nc.InputError, match="volumes"):
        nc.find_objects(np.ones((9, 40, 40)).cumsum(2), axes="ZYX", proposals="sam2")


def test_without_the_extra_the_message_says_how_to_install_it(scenes, monkeypatch):
    monkeypatch.setattr(networks, "find_spec", lambda _: None)
    with pytest.raises(nc.InputError, match="pip install"):
        nc.segment_at(scenes.background(), (5, 5), proposals="sam2")


def test_at_full_size_the_background_between_hairs_goes():
    truth = np.zeros((1280, 1280), bool)
    truth[:, :640] = truth[np.arange(1280) % 12 < 4, :646] = True
    noise = np.random.default_rng(0).integers(0, 30, (*truth.shape, 3))
    full = (np.where(truth[..., None], (150, 90, 40), (60, 120, 50)) + noise).astype(np.uint8)
    coarse = np.tile(np.arange(640) < 323, (640, 1))
    before, after = (
        mask != truth for mask in (coarse.repeat(2, 0).repeat(2, 1), refined(Job(), coarse, full))
    )
    assert after.sum() < 0.1 * before.sum()
    # Where both sides look alike, the outline stays.
    alike = refined(Job(), coarse, noise.astype(np.uint8))
    assert np.array_equal(alike, coarse.repeat(2, 0).repeat(2, 1))


@needs_extra
def test_the_real_model_takes_a_coin_and_not_its_tray():
    assert 2800 < nc.segment_at(data.coins(), (186, 347), proposals="sam2").mask.sum() < 3600
