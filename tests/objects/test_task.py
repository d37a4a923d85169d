"""Find objects as a task: its inputs, its table and its saved run."""

import csv

import numpy as np
import pytest
import tifffile
from skimage.draw import ellipsoid

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.samples.micrographs import nuclei_field
from napari_composition.tasks.find_objects.inputs import EXAMPLES
from napari_composition.tasks.find_objects.stages import CHANNELS, SOUP
from napari_composition.tasks.find_objects.task import FIND_OBJECTS

IMAGE, TRUTH = nuclei_field(5, 14, (150, 170))
QUICK = {"consensus": {"vote": False}}


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_table_is_in_the_files_units_and_names_its_channels(tmp_path):
    ramp = np.broadcast_to(np.arange(170, dtype=np.uint16), IMAGE.shape)
    about = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    about |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.array([ramp, IMAGE]), metadata=about)
    result = nc.find_objects(tmp_path / "a.ome.tif", channels="dapi")
    table, labels = result.measurements(), result.labels[0]
    assert result.channels == [("DAPI",)] and result.counts == [14]
    assert 9 < result.diameters[0] < 13 and set(table["unit"]) == {"micrometer"}
    for row, label in enumerate(table["label"]):
        down, across = pixels = np.nonzero(labels == label)
        expected = {
            "area": len(down) / 4,
            "centroid_row": down.mean() / 2,
            "stop_column": across.max() + 1,
            "border": min(*down, *across) == 0 or down.max() == 149 or across.max() == 169,
            "mean_GFP": across.mean(),
            "sum_DAPI": IMAGE[pixels].sum(),
            "max_DAPI": IMAGE[pixels].max(),
            "std_DAPI": IMAGE[pixels].std(),
        }
        assert {name: table[name][row] for name in expected} == pytest.approx(expected, 1e-4)


def test_a_filter_leaves_labels_counts_and_files_in_agreement(tmp_path):
    whole = nc.find_objects(IMAGE, settings=QUICK).measurements()
    wanted = whole["area"][(whole["area"] > 330) & ~whole["border"]]
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    command = ["find-objects", str(tmp_path / "a.tif"), "--no-consensus.vote", "--out"]
    assert (
        main([*command, str(run := tmp_path / "run"), "--keep", "area>330 and border=false"]) == 0
    )
    assert 0 < len(wanted) < 14
    assert np.bincount(nc.load(run).layer("objects").ravel())[1:].tolist() == wanted.tolist()
    assert [float(row["area"]) for row in rows(run / "measurements.csv")] == wanted.tolist()
    assert rows(run / "images.csv")[0]["count"] == str(len(wanted))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"channels": "GFP"}, "has no channel GFP"),
        ({"channels": [1]}, "has no channel 1"),
        ({"spacing": (2, 1, 1)}, "give its axes"),
        ({"spacing": (0, 1)}, "positive"),
        ({"examples": [TRUTH[1:]]}, r"shape \(149, 170\)"),
        ({"examples": [TRUTH, None]}, "each of the 1 images"),
        ({"negatives": TRUTH / 4}, "whole numbers"),
        ({"settings": {"objects": {"keep": "size > 3"}}}, "The columns are label, area"),
        ({"settings": {"objects": {"keep": "area > 3,5"}}}, "decimal point"),
        ({"channel_files": ["dapi"]}, "none of the words"),
    ],
)
def test_a_slip_is_named(arguments, message):
    with pytest.raises(nc.InputError, match=message):
        nc.find_objects(IMAGE, **arguments)


def test_marks_count_and_come_back_with_a_saved_run(tmp_path):
    false = np.zeros_like(TRUTH)
    false[tuple(np.rint(np.argwhere(TRUTH == 9).mean(0)).astype(int))] = 1
    result = nc.find_objects(IMAGE, 1000 * (TRUTH == 4), negatives=[false], settings=QUICK)
    labels = result.labels[0]
    assert np.array_equal(labels == labels[TRUTH == 4][0], TRUTH == 4)
    assert not labels[false > 0].any()
    assert np.array_equal(nc.load(result.save(tmp_path / "run")).rerun().labels[0], labels)


def test_a_further_example_does_not_make_the_soup_again():
    runner, settings = Runner(FIND_OBJECTS), nc.FindObjectsSettings(**QUICK)
    first, second = (
        runner.run(FIND_OBJECTS.prepare({IMAGES: IMAGE, EXAMPLES: shown}), settings)
        for shown in (TRUTH * (TRUTH < 8), TRUTH * (TRUTH < 9))
    )
    assert second.values[SOUP] is first.values[SOUP]
    larger = runner.run(second.inputs, nc.FindObjectsSettings(size={"diameter": 50}, **QUICK))
    assert larger.values[CHANNELS] is first.values[CHANNELS]
    assert larger.values[SOUP][0].grid.shape < first.values[SOUP][0].grid.shape


def test_one_file_a_channel_and_a_blank_well(tmp_path):
    (wells := tmp_path / "wells").mkdir()
    for name, pixels in {"A1": IMAGE, "A2": np.full_like(IMAGE, 100)}.items():
        tifffile.imwrite(wells / f"{name}_w1.tif", np.full_like(IMAGE, 7))
        tifffile.imwrite(wells / f"{name}_W10.tif", pixels)
    command = ["find-objects", str(wells), "--channel-files", "w1", "w10", "--out"]
    assert main([*command, str(run := tmp_path / "run")]) == 0
    assert [(row["image"], row["count"]) for row in rows(run / "images.csv")] == [
        ("A1", "14"),
        ("A2", "0"),
    ]
    assert {row["mean_w1"] for row in rows(run / "measurements.csv")} == {"7"}
    assert nc.load(run).rerun().counts == [14, 0]


def test_a_volume_has_one_label_and_one_row_an_object(tmp_path):
    ball, volume = ellipsoid(8, 8, 8, spacing=(2, 1, 1)), np.zeros((24, 70, 70))
    for corner in [(1, 3, 4), (11, 6, 40), (3, 28, 24), (12, 46, 5), (2, 48, 47), (12, 26, 47)]:
        volume[
            tuple(slice(at, at + side) for at, side in zip(corner, ball.shape, strict=True))
        ] += ball
    volume += np.random.default_rng(0).normal(0, 0.1, volume.shape)
    result = nc.find_objects(volume, axes="ZYX", spacing=(2, 1, 1), settings=QUICK)
    assert result.counts == [6]
    assert result.measurements()["volume"] == pytest.approx(2 * ball.sum(), 0.25)
    assert np.array_equal(nc.load(result.save(tmp_path / "run")).layer("objects"), result.labels[0])


def test_an_object_is_explained_by_its_likes_and_its_rivals():
    result = nc.find_objects([IMAGE, IMAGE * 2], settings=QUICK)
    point = np.argwhere(TRUTH == 4).mean(0)
    reasons, own = result.explain(0, point), result.labels[0]
    twin = result.labels[1][own == reasons.label]
    assert (reasons.likes[0].image, reasons.likes[0].label) == (1, np.bincount(twin).argmax())
    best = reasons.rivals[0]
    assert np.mean(best.mask == (own[best.box] == reasons.label)) > 0.9
    assert [one.chance for one in reasons.rivals] == sorted(
        (one.chance for one in reasons.rivals), reverse=True
    )
