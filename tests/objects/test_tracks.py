"""Objects keep their numbers through a time-lapse."""

import csv

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.images.series import series_in
from napari_composition.samples.micrographs import dividing_nuclei
from napari_composition.tasks.find_objects.tracking.lineage import twins
from napari_composition.tasks.find_objects.tracking.linking import Spots, link
from napari_composition.tasks.find_objects.tracking.numbering import track_numbers

PIXELS, TRUTH, MOTHERS = dividing_nuclei(3, frames=6, count=12, shape=(128, 160), step=1)


@pytest.fixture(scope="module")
def tracked():
    return nc.find_objects(PIXELS, axes="TYX")


def spots(*centres, sizes=None):
    count = len(centres)
    sizes = np.array(sizes or [100] * count)
    return Spots(np.arange(count) + 1, np.reshape(centres, (-1, 2)) * 1.0, sizes, sizes < 0)


def test_numbers_and_parents_are_the_true_ones(tracked):
    pairs = {
        (number, int(twins(found, truth)[number]))
        for found, truth in zip(tracked.labels, TRUTH, strict=True)
        for number in np.unique(found)[1:].tolist()
    }
    true = {number: own for number, own in pairs if own}
    assert len(set(true.values())) == len(true) == sum(own > 0 for _, own in pairs) > 12
    table = tracked.tracks()
    parents = zip(table["label"], table["parent"], strict=True)
    assert {true[label]: true[parent] for label, parent in parents if parent} == MOTHERS != {}
    assert table["frames"].sum() == sum(tracked.counts) == len(tracked.measurements()["frame"])


def test_each_row_keeps_its_own_confidence_under_the_new_number(tracked):
    rows = [at.measurements_of(5) for at in (tracked, nc.find_objects(PIXELS))]
    assert not np.array_equal(rows[0]["label"], rows[1]["label"]) and "frame" not in rows[1]
    one, other = (sorted(zip(at["centroid_row"], at["confidence"], strict=True)) for at in rows)
    assert one == other


def test_a_jump_of_the_stage_and_a_missing_frame_break_no_track():
    places = np.random.default_rng(0).uniform(0, 20, (30, 2))
    frames = [spots(*places), spots(*places + 1.5), spots(), spots(*places + 1.6)]
    earlier, mothers = link(frames, None, 1, True)
    assert not mothers and len(earlier) == 60
    assert all(after[1] == before[1] for after, before in earlier.items())


def test_two_that_were_found_as_one_for_a_while_have_not_divided():
    apart, whole = spots((0, 0), (0, 1)), spots((0, 0.45), sizes=[200])
    earlier, mothers = link([apart, whole, whole, whole, apart, apart], None, 0, True)
    assert not mothers and earlier[4, 1] == (0, 1)
    assert link([whole, apart, apart], None, 0, True)[1] == {(1, 0): (0, 0), (1, 1): (0, 0)}


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 999))
def test_pins_hold_and_no_frame_has_a_number_twice(seed):
    rng = np.random.default_rng(seed)
    earlier = {
        (time, row): (time - 1, int(before))
        for time in range(1, 5)
        for row, before in enumerate(rng.permutation(4))
        if rng.random() < 0.8
    }
    pins = {(t, row): int(at) for t in (1, 3) for row, at in enumerate(rng.permutation(6)[:2] + 1)}
    numbers = track_numbers([4] * 5, earlier, pins, set(pins.values()))
    assert all(numbers[time][row] == number for (time, row), number in pins.items())
    assert all(len(set(own)) == 4 and own.min() > 0 for own in numbers)


def test_later_frames_follow_a_swap_and_a_click_fills_a_gap(tracked):
    result, table = tracked.with_corrections(tracked.corrections), tracked.tracks()
    one, other, third = table["label"][table["frames"] == 6][:3]
    swap = np.arange(table["label"].max() + 1)
    swap[[one, other]] = other, one
    result.accept(1)
    result.correct(2, labels=swap[tracked.objects(2)] * (tracked.objects(2) != third))
    assert result.tracks()["frames"][table["label"] == third] == 5
    result.click(2, np.argwhere(tracked.objects(2) == third).mean(0))
    assert result.tracks()["frames"][table["label"] == third] == 6
    again = result.rerun()
    for index, numbers in [(0, np.arange(len(swap))), (5, swap)]:
        same = twins(tracked.objects(index), again.objects(index))
        assert same[[one, other, third]].tolist() == numbers[[one, other, third]].tolist()


def test_positions_are_series_of_their_own():
    found = series_in(nc.read_images(np.zeros((3, 2, 16, 16)), axes="TPYX"))
    assert found == (((0, 2, 4), (0, 1, 2), True), ((1, 3, 5), (0, 1, 2), True))


def test_the_command_saves_tracks_in_the_files_units(tracked, tmp_path):
    stated = {"axes": "TYX", "finterval": 30, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, imagej=True, resolution=(2, 2), metadata=stated)
    assert not main(["find-objects", str(tmp_path / "a.tif"), "--out", str(tmp_path / "out")])
    with (tmp_path / "out" / "tracks.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert float(row["mean_speed"]) == pytest.approx(tracked.tracks()["mean_speed"][0] / 2 / 30)
    assert np.array_equal(tifffile.imread(tmp_path / "out/stacks/labels/a.tif"), tracked.labels)
