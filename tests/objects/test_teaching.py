"""Find objects: correcting, accepting, and applying a run to new images."""

import numpy as np
import pytest
from scipy import ndimage

import napari_composition as nc
from napari_composition.formats.archives import read_archive, write_archive
from napari_composition.pipeline.model import Model
from napari_composition.samples.micrographs import nuclei_field

IMAGE, TRUTH = nuclei_field(5, 14, (150, 170))
QUICK = {"consensus": {"vote": False}}


def centre(labels, number):
    return np.argwhere(labels == number).mean(0)


def two_kinds(seed):
    """Bright nuclei, and small dark discs that nobody would find unasked."""
    image, nuclei = nuclei_field(seed, 9, (150, 170))
    discs, rng = np.zeros_like(nuclei), np.random.default_rng(seed)
    while discs.max() < 6:
        away = np.hypot(*(np.indices(discs.shape).T - rng.uniform(15, 135, 2)).T)
        if not (nuclei + discs)[away < 13].any():
            discs[away < 5] = discs.max() + 1
    return image + 600 - 300 * ndimage.gaussian_filter(1.0 * (discs > 0), 0.7), discs


def finds(labels, truth):
    return labels.max() == truth.max() and np.mean(truth[labels > 0] > 0) > 0.7


def test_an_accepted_image_teaches_the_others_and_new_ones_of_another_pixel_size(tmp_path):
    (first, shown), (second, truth), (new, hidden) = map(two_kinds, range(3))
    result = nc.find_objects([first, second], spacing=(1.5, 1.5))
    assert not finds(result.objects(1), truth)
    result.correct(0, labels=shown)
    result.accept(0)
    taught = result.rerun()
    assert finds(taught.objects(1), truth)

    saved = nc.load(taught.save(tmp_path / "run"))
    [alone] = saved.apply(new).labels
    assert finds(alone, hidden)
    assert np.array_equal(taught.apply([IMAGE, new]).labels[1], alone)
    finer = saved.apply(ndimage.zoom(new, 3, order=1), spacing=(0.5, 0.5))
    assert finds(finer.labels[0][1::3, 1::3], hidden)


def test_a_new_image_may_have_its_channels_in_another_order():
    from napari_composition.formats.intake import as_collection
    from napari_composition.images.channels import merge_channels

    parts = as_collection([IMAGE, nuclei_field(1, 3, (150, 170))[0]])
    result = nc.find_objects(merge_channels(parts, ["DAPI", "GFP"]), settings=QUICK)
    applied = result.apply(merge_channels(parts[::-1], ["GFP", "DAPI"]))
    assert applied.channels == result.channels
    assert np.array_equal(applied.labels[0], result.labels[0])


def test_an_empty_image_teaches_what_debris_is_but_costs_no_objects():
    def dirty(image, truth):
        rows, columns = np.argwhere(ndimage.distance_transform_edt(truth == 0)[20:, 25:] > 18)[0]
        image = image.copy()
        image[rows + 15 : rows + 25, columns + 12 : columns + 38] += 2500
        return ndimage.gaussian_filter(image, 0.7)

    fields = [nuclei_field(seed, 12, (200, 200)) for seed in (1, 2)]
    fields.append(nuclei_field(3, 0, (200, 200)))
    result = nc.find_objects([dirty(*field) for field in fields], settings=QUICK)
    assert result.counts == [13, 13, 1]
    result.mark_empty(2)
    assert result.rerun().counts == [12, 12, 0]
    result.discard_corrections(2)
    result.mark_empty(0)
    assert result.rerun().counts[1] >= 12


def test_clicks_remove_and_add_objects_and_the_rest_keep_numbers_reasons_and_confidence():
    result = nc.find_objects(IMAGE, settings=QUICK)
    before, confidence = result.objects(0), result.measurements()["confidence"]
    likes = [like.label for like in result.explain(0, centre(before, 9)).likes]
    result.click(0, point := centre(before, gone := likes[0]), inside=False)
    assert np.array_equal(result.objects(0), before * (before != gone)) and result.counts == [13]
    assert result.explain(0, point).label == 0
    assert [like.label for like in result.explain(0, centre(before, 9)).likes][:5] == likes[1:]
    assert result.measurements()["confidence"] == pytest.approx(np.delete(confidence, gone - 1))

    result.click(0, point)
    after = result.objects(0)
    assert np.array_equal(after > 0, before > 0) and result.counts == [14]
    assert np.array_equal(after[before != gone], before[before != gone])
    depth = ndimage.distance_transform_edt(before == 0)
    result.click(0, np.unravel_index(depth.argmax(), depth.shape))
    assert result.counts == [15] and result.measurements()["confidence"][-1] == 1


def test_the_most_doubtful_image_is_reviewed_first():
    noisy = IMAGE + np.random.default_rng(0).normal(0, 900, IMAGE.shape)
    result = nc.find_objects([IMAGE, noisy, IMAGE * 0 + 7], settings=QUICK)
    assert result.review_order() == [1, 0, 2]


def test_a_model_that_has_lost_an_array_is_refused(tmp_path):
    Model.of("find_objects", {}, {"a": np.arange(3), "b": np.ones(2)}).write(tmp_path)
    note, arrays = read_archive(tmp_path / "model.npz")
    assert Model.read(tmp_path).arrays.keys() == {"a", "b"}
    write_archive(tmp_path / "model.npz", note, {"a": arrays["a"]})
    with pytest.raises(nc.InputError, match="damaged"):
        Model.read(tmp_path)
