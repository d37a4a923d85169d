import csv
import os
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_composition as nc
from napari_composition.images.pixels import resize
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.cosegment.stages import FIELD
from napari_composition.tasks.cosegment.task import COSEGMENT


@pytest.fixture
def shared(scenes):
    """Six images with one shared motif, and an equally striking one-off in each."""
    motif = scenes.motif()
    images, truth, _ = scenes.pairs(6, lambda: motif, scenes.motif)
    return images, truth


def balls(scenes, tints, grain):
    """Things of one kind that are no copies of one another."""
    images = [scenes.background() for _ in tints]
    motifs = [(scenes.motif() // grain + tint).astype(np.uint8) for tint in tints]
    return images, [
        scenes.paste(image, motif, 10 + 9 * number, 20 + 16 * number, 80)
        for number, (image, motif) in enumerate(zip(images, motifs, strict=True))
    ]


def test_recurrence_picks_the_shared_object_where_priors_cannot(shared, jaccard):
    images, truth = shared
    scores = jaccard(nc.cosegment(images).masks, truth)
    assert scores.min() > 0.85 and scores.mean() > 0.93
    priors = {"likelihood": {"recurrence": 0}, "consensus": {"rounds": 0}}
    assert jaccard(nc.cosegment(images, settings=priors).masks, truth).mean() < 0.7


def test_turned_copies_are_found_explained_and_applied(shared, jaccard, tmp_path):
    images, truth = ([np.rot90(each, at) for at, each in enumerate(part)] for part in shared)
    small = {"copies": {"size": 160}, "regions": {"partners": 18}}
    assert jaccard(nc.cosegment(images[:4], settings=small).masks, truth[:4]).mean() < 0.7
    result = nc.cosegment(images[:4], turns=True, settings=small)
    assert jaccard(result.masks, truth[:4]).min() > 0.8
    for region in result.explain(0, tuple(np.argwhere(truth[0]).mean(0)), 3):
        assert (region.turns, region.mirrored) == (region.partner, False)
        theirs = resize(truth[region.partner], region.partner_mask.shape, nearest=True)
        assert region.partner_mask[theirs].mean() > 0.7 and region.partner_mask.mean() < 0.3
    saved = nc.load(result.save(tmp_path / "run"))
    assert jaccard(saved.apply(images[5]).masks, truth[5:]) > 0.8


@pytest.mark.parametrize("kind", ["hog", "colour", "self-similarity"])
def test_each_kind_of_descriptor_finds_it(scenes, jaccard, kind):
    motif, cat = data.astronaut()[40:190, 150:300], data.chelsea()
    others = iter([data.coffee(), data.rocket(), cat, data.colorwheel(), data.retina()])
    images, truth, _ = scenes.pairs(5, lambda: motif, lambda: next(others))
    assert jaccard(nc.cosegment(images, kind).masks, truth).mean() > 0.75


def test_the_papers_own_steps_find_it(cups, jaccard):
    images, truth = zip(*cups.values(), strict=True)
    paper = {
        "affinities": {"chance": "codebook", "robust": False},
        "likelihood": {"density_only": True, "best_segments": 10},
        "consensus": {"rescore": False, "rounds": 5},
        "masks": {"colour_models": "joint"},
    }
    assert jaccard(nc.cosegment(images, settings=paper).masks, truth).mean() > 0.7


def test_results_have_each_inputs_own_size(cups, jaccard):
    images, truth = map(list, zip(*cups.values(), strict=True))
    images[0], truth[0] = (part.repeat(9, 0).repeat(9, 1) for part in (images[0], truth[0]))
    images[1], truth[1] = images[1][:, ::-1].astype(np.uint16) * 16, truth[1][:, ::-1]
    result = nc.cosegment(images)
    assert jaccard(result.masks, truth).min() > 0.9
    for likelihood, mask in zip(result.likelihoods, truth, strict=True):
        assert likelihood.min() >= 0 and likelihood.max() <= 1
        assert likelihood[mask].mean() > 0.8 > 0.2 > likelihood[~mask].mean()


def test_one_image_gives_its_recurring_objects(scenes, jaccard):
    picture, motif = scenes.background((220, 300)), scenes.motif()
    places = (15, 20, 60), (140, 40, 66), (130, 210, 56)
    truth = np.any([scenes.paste(picture, motif, *place) for place in places], 0)
    scenes.paste(picture, scenes.motif(), 25, 190, 62)
    assert jaccard(nc.cosegment(picture).masks, [truth]) > 0.85


def test_plain_shapes_are_found_too(scenes, jaccard):
    red = np.full((9, 9, 3), (210, 40, 40), np.uint8)
    images = [scenes.background() for _ in range(3)]
    truth = [scenes.paste(picture, red, 40 * k, 70 * k) for k, picture in enumerate(images)]
    assert jaccard(nc.cosegment(images).masks, truth).min() > 0.93


@pytest.mark.parametrize("is_bare", [False, True])
def test_an_image_without_the_object_gets_an_empty_mask(shared, scenes, jaccard, is_bare):
    images, truth = shared
    result = nc.cosegment([*images, scenes.background() if is_bare else data.chelsea()])
    assert not result.masks[-1].any()
    assert jaccard(result.masks[:-1], truth).mean() > 0.8
    assert result.confidences.argmin() == len(images)
    assert not result.doubtful.any() and "mask is empty" in result.notes[-1]


def test_a_bare_field_among_varied_objects_gets_an_empty_mask(scenes):
    images, _ = balls(scenes, [(170, 20, 0)] * 4, 3)
    masks = nc.cosegment([*images, scenes.background()]).masks
    assert [mask.any() for mask in masks] == [True] * 4 + [False]


def test_an_object_that_is_merely_unlike_the_others_is_kept_and_flagged(scenes, jaccard, tmp_path):
    images, truth = balls(scenes, [(200, 0, 0)] * 5 + [(0, 0, 200)], 6)
    result = nc.cosegment(images)
    assert jaccard(result.masks, truth).min() > 0.85
    assert result.doubtful.tolist() == [False] * 5 + [True]
    assert ["doubtful" in note for note in result.notes] == result.doubtful.tolist()
    assert result.measurements()["doubtful"].tolist() == result.doubtful.tolist()
    with (result.save(tmp_path / "run") / "images.csv").open(encoding="utf-8-sig") as file:
        assert [row["doubtful"] for row in csv.DictReader(file)] == list("000001")


@pytest.mark.parametrize(("dark", "count"), [(False, 4), (True, 1)])
def test_fields_of_spots_are_segmented_and_counted(scenes, jaccard, dark, count):
    images, truth = zip(*(scenes.spots() for _ in range(count)), strict=True)
    result = nc.cosegment([4095 - image if dark else image for image in images])
    assert jaccard(result.masks, truth).min() > 0.82
    assert [labels.max() for labels in result.instances] == [20] * count


def test_a_field_without_spots_gets_an_empty_mask(scenes):
    masks = nc.cosegment([scenes.spots(count)[0] for count in (20, 15, 25, 0)]).masks
    assert [mask.any() for mask in masks] == [True, True, True, False]


def test_empty_wells_alone_get_empty_masks(scenes):
    wells = [scenes.rng.normal(300, 15, (128, 128)).astype(np.uint16) for _ in range(2)]
    assert not np.any(nc.cosegment(wells).masks)


def test_a_field_is_searched_once_and_later_settings_still_act(scenes):
    image, _ = scenes.spots()
    runner, inputs = Runner(COSEGMENT), COSEGMENT.prepare({IMAGES: image})
    usual = runner.run(inputs, nc.CosegmentSettings())
    assert np.array_equal(usual.instances[0], nc.find_objects(image).labels[0])
    assert usual.likelihood(0)[usual.instances[0] > 0].min() > 0.5 and usual.confidences[0] > 0.6

    def changed(**changes):
        result = runner.run(inputs, nc.CosegmentSettings.coerce(changes))
        assert result.values[FIELD] is usual.values[FIELD]
        return result

    grown, shrunk = (changed(masks={"threshold": at}) for at in (0.1, 0.9))
    assert grown.mask(0).sum() > usual.mask(0).sum() > shrunk.mask(0).sum()
    assert np.count_nonzero(grown.objects(0)) > np.count_nonzero(usual.objects(0))
    assert changed(objects={"min_area": 10_000}, likelihood={"prior": 2}).objects(0).max() == 0
    whole = changed(objects={"split": "no"})
    assert np.array_equal(whole.objects(0) > 0, whole.mask(0))

    forced = runner.run(
        inputs, nc.CosegmentSettings.coerce({"likelihood": {"layout": "dark spots"}})
    )
    assert forced.likelihood(0)[usual.mask(0)].mean() < 0.5 and not forced.objects(0).any()


def test_painting_on_a_fields_mask_removes_and_adds_objects(scenes):
    image, _ = scenes.spots()
    result = nc.cosegment(image)
    before, mask = result.objects(0), result.masks[0]
    free = np.unravel_index(ndimage.distance_transform_cdt(~mask).argmax(), mask.shape)
    mask[(before == 1) | (before == 2)], mask[free] = False, True
    after = result.objects(0)
    assert np.unique(after).tolist() == [0, *range(3, 22)] and after[free] == 21


def test_a_field_that_is_taken_for_one_object_is_not_trusted(scenes):
    image = scenes.background()
    image[:] = image.mean((0, 1))
    for top, left in np.ndindex(4, 4):
        cv2.circle(image, (72 + 18 * left, 48 + 18 * top), 6, (250, 250, 250), -1)
    result = nc.cosegment([image], settings={"likelihood": {"layout": "large objects"}})
    assert 0 < result.confidences[0] <= 0.3


def test_strokes_on_small_objects_overrule_the_layout(scenes, monkeypatch):
    image, truth = scenes.spots()
    monkeypatch.setattr(
        "napari_composition.tasks.cosegment.layout.look_like_fields", lambda *_: False
    )
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[:70][ndimage.binary_erosion(truth, iterations=5)[:70]] = 1
    strokes[100, ~ndimage.binary_dilation(truth, iterations=4)[100]] = 2
    result = nc.cosegment(image, hints=[strokes])
    assert result.instances[0].max() == 20
    assert result.masks[0][strokes == 1].all() and not result.masks[0][strokes == 2].any()


@pytest.mark.parametrize("wanted", [0, 1])
def test_strokes_on_one_image_choose_between_two_recurring_objects(scenes, jaccard, wanted):
    first, second = scenes.motif(), scenes.motif()
    images, *truths = scenes.pairs(5, lambda: first, lambda: second)
    strokes = np.zeros((150, 200), int)
    for label, mask in ((1, truths[wanted][0]), (2, truths[1 - wanted][0])):
        y, x = np.argwhere(mask).mean(0).astype(int)
        strokes[y : y + 2, x - 15 : x + 15] = label
    result = nc.cosegment(images, hints=[strokes, None, None, None, None])
    assert jaccard(result.masks, truths[wanted]).min() > 0.85


def test_strokes_choose_the_well_over_what_swims_in_it(scenes, jaccard):
    y, x = np.indices((180, 240))
    well = np.hypot(y - 90, x - 120) < 85
    fields = [scenes.spots(40) for _ in range(4)]
    images = [np.where(well, 4000 - image, 200) for image, _ in fields]
    strokes = np.zeros((180, 240), np.uint8)
    strokes[88:91, 50:190], strokes[5:8, 5:40] = 1, 2
    assert (
        jaccard(nc.cosegment(images, hints=[strokes, None, None, None]).masks, [well] * 4).min()
        > 0.8
    )


def test_strokes_hold_to_the_pixel_against_all_evidence(shared):
    images, truth = shared
    strokes = np.zeros((150, 200), np.uint8)
    strokes[0, :7], strokes[tuple(np.argwhere(truth[0])[::200].T)] = 1, 2
    mask = nc.cosegment(images[:2], hints=[strokes, None]).masks[0]
    assert mask[strokes == 1].all() and not mask[strokes == 2].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hints": [None]}, "each of the 2 images"),
        ({"hints": [np.ones((5, 5), int), None]}, "shape"),
        ({"hints": [np.full((150, 200), 255), None]}, "value 255"),
        ({"descriptors": "sift"}, "descriptors.kind"),
        ({"seed": -1}, "seed"),
        ({"settings": {"masks": {"threshold": 2}}}, "masks.threshold"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(shared, options, cause):
    with pytest.raises(nc.InputError, match=cause):
        nc.cosegment(shared[0][:2], **options)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("layout", ["auto", "large objects", "dark spots"])
def test_odd_images_give_finite_results(scenes, layout):
    dot = np.zeros((900, 900), bool)
    dot[5, 5] = True
    odd = [
        dot,
        scenes.rng.random((16, 16)),
        scenes.rng.random((16, 4000, 2)),
        np.indices((64, 64))[0],
    ]
    for images in (odd, *([image] for image in odd)):
        result = nc.cosegment(
            images, settings={"likelihood": {"layout": layout}, "copies": {"size": 96}}
        )
        assert [mask.shape for mask in result.masks] == [image.shape[:2] for image in images]
        assert all(np.isfinite(part).all() for part in (*result.likelihoods, result.confidences))


def test_a_click_is_explained_by_the_same_part_of_other_images(shared):
    images, truth = shared
    result = nc.cosegment(images)
    regions = result.explain(0, tuple(np.argwhere(truth[0]).mean(0)), most=3)
    assert len({region.partner for region in regions} - {0}) == 3
    for region in regions:
        theirs = cv2.resize(truth[region.partner].view(np.uint8), region.partner_mask.shape[::-1])
        assert region.affinity > 0 and theirs[region.partner_mask].mean() > 0.6
    error = np.abs(result.puzzle(0) - images[0].astype(int))
    assert np.median(error[truth[0]]) < 30


def test_one_seed_gives_one_result_on_any_number_of_threads(shared, tmp_path):
    np.save(tmp_path / "images.npy", shared[0][:3])
    code = (
        "import sys, numpy as np, napari_composition as nc\n"
        "np.save('found.npy', nc.cosegment(np.load('images.npy'), seed=3).likelihoods)\n"
        "assert not {'napari', 'qtpy', 'magicgui', 'torch'} & set(sys.modules)"
    )
    here = nc.cosegment(shared[0][:3], seed=3).likelihoods
    environment = os.environ | {"NUMBA_NUM_THREADS": "5"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert np.array_equal(np.load(tmp_path / "found.npy"), here)
    assert not np.array_equal(nc.cosegment(shared[0][:3], seed=4).likelihoods, here)


def test_what_memory_cannot_hold_is_refused_at_once(cup_folder, monkeypatch):
    result = nc.cosegment(cup_folder)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=300_000))
    with pytest.raises(nc.InputError, match=r"4 images would take .* copies\.size"):
        nc.cosegment(cup_folder)
    with pytest.raises(nc.InputError, match=r"\.likelihood\(index\)"):
        _ = result.likelihoods
    assert result.likelihood(3).shape == result.masks[3].shape
