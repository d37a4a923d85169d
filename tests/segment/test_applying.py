"""Co-segment: what strokes and accepted images teach, and applying a run to new images."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_composition as nc
from napari_composition.descriptors.stages import COPIES
from napari_composition.execution.job import Job
from napari_composition.pipeline.inputs import HINTS
from napari_composition.tasks.cosegment import applying
from napari_composition.tasks.cosegment.layout import choose_layout
from napari_composition.tasks.cosegment.looks import details
from napari_composition.tasks.cosegment.stages import LAYOUT

SMALL = {"copies": {"size": 160}, "regions": {"partners": 12}}


def two_things(scenes, count):
    first, second = scenes.motif(), scenes.motif()
    return scenes.pairs(count, lambda: first, lambda: second)


def strokes_on(wanted, unwanted):
    strokes = np.zeros(wanted.shape, np.uint8)
    for label, mask in ((1, wanted), (2, unwanted)):
        y, x = np.argwhere(mask).mean(0).astype(int)
        strokes[y : y + 2, x - 15 : x + 15] = label
    return strokes


def test_a_saved_run_finds_the_hinted_object_in_new_images(scenes, jaccard, tmp_path, monkeypatch):
    monkeypatch.setattr(applying, "_MOST_EXEMPLARS", 3)
    images, wanted, unwanted = two_things(scenes, 7)
    hints = [None] * 4 + [strokes_on(wanted[4], unwanted[4])]
    run = nc.cosegment(images[:5], hints=hints, settings=SMALL)
    folder = run.save(tmp_path / "run", copy_arrays=False)
    with np.load(folder / "model.npz", allow_pickle=False) as arrays:
        assert sum(name.endswith("vectors") for name in arrays) == 3

    together = run.apply([scenes.background(), *images[5:]])
    assert jaccard(together.masks[1:], wanted[5:]).min() > 0.85
    assert not together.mask(0).any() and together.review_order()[0] == 0
    alone = nc.load(folder).apply(images[6])
    assert np.array_equal(alone.likelihood(0), together.likelihood(2))
    assert alone.confidences[0] == together.confidences[2]
    assert alone.explain(0, tuple(np.argwhere(wanted[6]).mean(0)))[0].affinity > 0
    assert alone.puzzle(0).shape == images[6].shape
    with pytest.raises(nc.InputError, match=r"copies\.size"):
        run.apply(images[6], settings={"copies": {"size": 96}})


def test_an_accepted_image_teaches_the_others_and_never_changes(scenes, jaccard):
    images, wanted, _ = two_things(scenes, 5)
    result = nc.cosegment(images[:4], settings=SMALL)
    assert jaccard(result.masks, wanted[:4]).mean() < 0.7
    result.correct(0, mask=wanted[0])
    result.accept(0)
    taught = result.rerun()
    assert np.array_equal(taught.mask(0), wanted[0])
    assert jaccard(taught.masks, wanted[:4]).min() > 0.85
    assert jaccard(result.apply(images[4]).masks, wanted[4:]) > 0.85


def test_what_an_empty_image_shows_is_not_the_object(scenes, jaccard):
    first, second = scenes.motif(), scenes.motif()
    images, wanted, _ = scenes.pairs(3, lambda: first, lambda: second)
    without = scenes.background()
    scenes.paste(without, second, 40, 70)
    result = nc.cosegment([*images, without], settings=SMALL)
    result.mark_empty(3)
    assert jaccard(result.masks[:3], wanted).mean() < 0.7
    assert jaccard(result.rerun().masks[:3], wanted).min() > 0.85


def test_a_stroke_that_touches_up_one_photograph_leaves_the_others_as_they_are():
    images = [data.astronaut()[::4, ::4], data.chelsea()[::2, ::2], data.coffee()[::3, ::3]]
    before = nc.cosegment(images, settings=SMALL)
    strokes = np.zeros(images[0].shape[:2], np.uint8)
    strokes[np.argwhere(before.mask(0))[:, 0].mean().astype(int) :][:3] = 2
    after = nc.cosegment(images, hints=[strokes, None, None], settings=SMALL)
    assert after.mask(0).sum() < before.mask(0).sum()
    assert all(np.array_equal(after.likelihood(at), before.likelihood(at)) for at in (1, 2))


def test_a_run_on_fields_is_applied_by_find_objects(scenes, jaccard, tmp_path):
    (image, _), (new, truth), (other, _) = (scenes.spots(count) for count in (20, 3, 12))
    run = nc.cosegment(image, settings=SMALL)
    alone = nc.load(run.save(tmp_path / "run")).apply(new)
    assert alone.objects(0).max() == 3 and jaccard(alone.masks, [truth]) > 0.8
    assert np.array_equal(run.apply([other, new]).objects(1), alone.objects(0))


def test_a_stroke_on_a_bright_detail_does_not_make_fields_of_photographs():
    images = [data.astronaut()[::4, ::4], data.chelsea()[::2, ::2], data.coffee()[::3, ::3]]
    strokes = details(images[0], 1) & (ndimage.distance_transform_cdt(details(images[0], 1)) > 2)
    result = nc.cosegment(images, hints=[strokes.view(np.uint8), None, None], settings=SMALL)
    assert result.values[LAYOUT] is None
    given = result.values[COPIES], result.values[HINTS], result.settings.likelihood
    assert choose_layout(Job(), None, *given), "the strokes alone would have"
