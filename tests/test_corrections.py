"""Corrections in Python: how they lie over a result, and how they outlast reruns and saving."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage.measure import label

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.images.corrections import (
    Outlines,
    corrected_labels,
    corrected_mask,
    revised,
)
from napari_composition.images.repainting import with_labels, with_mask

SIDE = 16
ITEM = nc.read_images(np.arange(SIDE * SIDE).reshape(SIDE, SIDE))[0]
spans = st.tuples(st.integers(0, SIDE - 1), st.integers(1, 9)).map(lambda s: slice(s[0], sum(s)))
boxes = st.tuples(spans, spans)
strokes = st.tuples(st.booleans(), boxes, st.integers(0, 4))


def computed(*blots):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for box in blots:
        mask[box] = 1
    return Outlines(mask, label(mask).astype(np.int32))


def shown(found, correction):
    mask = corrected_mask(found.mask, correction)
    return Outlines(mask, corrected_labels(found.labels * (mask > 0), correction))


def painted(found, correction, box, value, *, on_mask, may_touch=False):
    before = shown(found, correction)
    picture = (before.mask if on_mask else before.labels).copy()
    picture[box] = value
    if on_mask:
        return revised(correction, ITEM, *with_mask(before, picture, may_touch=may_touch)), picture
    return revised(correction, ITEM, *with_labels(before, picture)), picture


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(boxes, max_size=4) | strokes, max_size=8), st.lists(boxes), st.booleans())
def test_a_stroke_changes_only_what_it_touches_and_outlasts_any_rerun(steps, blots, may_touch):
    found, correction, wanted = computed(*blots), None, np.full((SIDE, SIDE), -1)
    for step in steps:
        if isinstance(step, list):
            found = computed(*step)
        else:
            on_mask, box, value = step
            before = shown(found, correction)
            correction, picture = painted(
                found, correction, box, value, on_mask=on_mask, may_touch=may_touch
            )
            after = shown(found, correction)
            assert np.array_equal(after.mask if on_mask else after.labels, picture)
            assert np.array_equal(after.labels, correction.outlines().labels)
            wanted[picture != (before.mask if on_mask else before.labels)] = value > 0
        now = shown(found, correction)
        assert np.array_equal((now.mask > 0)[wanted >= 0], wanted[wanted >= 0])
        assert not now.labels[now.mask == 0].any()


def test_an_erased_line_parts_one_object_and_the_others_keep_their_numbers():
    found = computed(np.s_[0:3, 0:9], np.s_[5:8, 0:4], np.s_[10:12, 0:4])
    correction, _ = painted(found, None, np.s_[0:3, 2], 0, on_mask=True)
    assert shown(found, correction).labels[[0, 0, 5, 10], [0, 5, 0, 0]].tolist() == [4, 1, 2, 3]

    correction, _ = painted(found, correction, np.s_[8:10, 1], 1, on_mask=True)
    assert shown(found, correction).labels[[0, 0, 5, 10], [0, 5, 0, 0]].tolist() == [4, 1, 2, 2]


def test_a_rerun_keeps_the_numbers_and_leaves_no_rim_of_an_erased_object():
    found = computed(np.s_[6:9, 1:4], np.s_[6:12, 8:14])
    correction, _ = painted(found, None, np.s_[6:12, 8:14], 0, on_mask=True)
    again = shown(computed(np.s_[0:2, 0:2], np.s_[6:9, 1:5], np.s_[5:13, 8:15]), correction)
    assert not again.mask[:, 8:].any()
    assert again.labels[[0, 6, 6], [0, 1, 4]].tolist() == [2, 1, 1]


@pytest.fixture
def corrected(cup_folder):
    result = nc.cosegment(cup_folder)
    mask = result.mask(0).astype(np.uint8)
    for brush in range(2, 8):
        mask[:4, 4 * brush : 4 * brush + 4] = brush
    result.correct(0, mask=mask)
    result.accept(1)
    result.mark_empty(2)
    return result


def test_six_labels_are_six_objects_in_the_table_and_the_files(corrected, tmp_path):
    numbers = corrected.objects(0)[0, 8:32:4]
    table, saved = corrected.measurements(), nc.load(corrected.save(tmp_path / "run"))
    own = table["image"] == corrected.names[0]
    assert (
        len(set(numbers)) == 6
        and (table["area"][own][np.isin(table["label"][own], numbers)] == 16).all()
    )
    for index in range(4):
        assert np.array_equal(saved.outlines(index), corrected.outlines(index))
    assert saved.accepted.tolist() == [False, True, True, False]
    assert sorted(corrected.review_order()) == [0, 3]


def test_corrections_find_their_images_under_other_names_and_settings(corrected, cups, tmp_path):
    arrays = [cups[name.removesuffix(".png")][0] for name in corrected.names][::-1]
    for source in (corrected, corrected.save(tmp_path / "run")):
        other = nc.cosegment(arrays, corrections=source, settings={"masks": {"threshold": 0.9}})
        assert other.mask(3)[:4, 8:32].all() and not other.mask(1).any()
        assert np.array_equal(other.outlines(2), corrected.outlines(1))


def test_the_command_takes_a_runs_corrections_or_a_folder_of_masks(corrected, cup_folder, tmp_path):
    run = corrected.save(tmp_path / "run")
    for name, source, accepted in (("a", run, 2), ("b", run / "masks", 4)):
        options = ["--corrections", str(source), "--out", str(tmp_path / name)]
        assert main(["cosegment", str(cup_folder), *options]) == 0
        again = nc.load(tmp_path / name)
        assert again.layer("masks", 0)[:4, 8:32].all() and again.accepted.sum() == accepted


def test_a_mask_that_another_program_changed_becomes_a_correction(corrected, tmp_path):
    run = corrected.save(tmp_path / "run")
    mask = corrected.mask(3)
    mask[-5:, -5:] = True
    Image.fromarray(mask).save(run / "masks" / corrected.names[3])
    again = nc.load(run).rerun()
    assert np.array_equal(again.mask(3), mask) and again.objects(3)[-1, -1] > 0


def test_wrong_corrections_are_refused_by_name(corrected, cup_folder, tmp_path):
    with pytest.raises(nc.InputError, match=r"galaxies.png have shape \(2, 2\)"):
        corrected.correct(0, mask=np.ones((2, 2)))
    with pytest.raises(nc.InputError, match="outside galaxies"):
        corrected.click(0, (-3, 0))
    (damaged := tmp_path / "corrections.npz").write_text("no archive")
    with pytest.raises(nc.InputError, match=r"corrections\.npz"):
        nc.cosegment(cup_folder, corrections=damaged)
