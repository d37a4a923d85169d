import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_composition as nc
from napari_composition.formats.intake import as_collection
from napari_composition.images.units import Placement
from napari_composition.segmentation.objects import Instances, measure

NAMES = ["=SUM(1).png", "cell.png", "cell.tif", "näme 2.png"]


@pytest.fixture
def result(scenes, tmp_path):
    (tmp_path / "in").mkdir()
    for name in NAMES:
        Image.fromarray(scenes.spots()[0]).save(tmp_path / "in" / name)
    strokes = np.zeros((180, 240), np.uint8)
    strokes[170:, 230:] = 2
    return nc.cosegment(tmp_path / "in", hints=[None, strokes, None, None], seed=2)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_saved_run_holds_everything_under_the_inputs_names(result, tmp_path):
    out = result.save(tmp_path / "new" / "run")
    summary = rows(out / "images.csv")
    assert [row["image"] for row in summary] == ["'=SUM(1).png", *NAMES[1:]]
    for row, mask in zip(summary, result.masks, strict=True):
        assert np.array_equal(Image.open(out / row["mask"]), mask * 255)
    assert np.array_equal(tifffile.imread(out / "instances" / "cell.tif"), result.instances[1])
    assert np.array_equal(Image.open(out / "hints" / "cell.png"), result.hints[1])
    area = sum(float(row["area"]) for row in rows(out / "measurements.csv"))
    assert area == np.count_nonzero(result.instances)
    assert np.std(Image.open(out / "overview.png")) > 10
    assert json.loads((out / "settings.json").read_text())["format"] == 1
    assert nc.CosegmentSettings.coerce(out) == result.settings


def test_nothing_is_replaced_unasked(result, tmp_path):
    (tmp_path / "masks").mkdir()
    (tmp_path / "masks" / "cell.png").write_text("painted for a week")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=r"cell\.png"):
        result.save(tmp_path)
    assert contents(tmp_path) == before
    result.save(tmp_path, overwrite=True)
    assert np.array_equal(Image.open(tmp_path / "masks" / "cell.png"), result.masks[1] * 255)


def test_overwriting_a_run_leaves_none_of_its_files_and_all_of_the_users(result, tmp_path):
    out = result.save(tmp_path / "run")
    (out / "masks" / "notes.txt").write_text("mine")
    record = json.loads((out / "settings.json").read_text())
    record["files"].append("../in/cell.png")
    (out / "settings.json").write_text(json.dumps(record))
    nc.cosegment(tmp_path / "in" / "cell.png").save(out, overwrite=True)
    assert {path.name for path in (out / "masks").iterdir()} == {"cell.png", "notes.txt"}
    assert not (out / "hints" / "cell.png").exists() and (tmp_path / "in" / "cell.png").exists()


def test_a_failed_save_leaves_nothing_behind(result, tmp_path):
    (tmp_path / "in" / "cell.tif").unlink()
    with pytest.raises(nc.InputError, match=r"cell\.tif"):
        result.save(tmp_path / "run")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_touching_discs_are_parted_but_a_worm_is_not():
    mask = np.zeros((90, 200), np.uint8)
    for centre in ((30, 30), (56, 34)):
        cv2.circle(mask, centre, 15, 1, -1)
    xs = np.arange(100, 190)
    cv2.polylines(mask, [np.c_[xs, 45 + 25 * np.sin(xs / 15)].astype(np.int32)], False, 1, 7)
    mask[80, 5] = 1
    assert Instances([mask > 0], split=False, min_area=0)(0).max() == 3
    labels = Instances([mask > 0], split=True, min_area=2)(0)
    assert labels.max() == 3 and labels[30, 30] != labels[34, 56]
    assert np.count_nonzero(labels) == mask.sum() - 1


def test_measurements_are_in_the_given_units():
    labels, pixels = np.zeros((20, 20), int), np.arange(400).reshape(20, 20)
    labels[2:5, 10:14] = 1
    table = measure(labels, pixels, (0.5, 2.0), (100.0, 0.0))
    assert {name: column.item() for name, column in table.items()} == {
        "label": 1,
        "area": 12.0,
        "centroid_row": 101.5,
        "centroid_column": 23.0,
        "mean_intensity": 71.5,
    }


@pytest.mark.parametrize(("scale", "unit"), [((1.0, 1.0), "pixel"), ((0.1, 0.1), "")])
def test_scaled_areas_are_not_called_pixels(cup_folder, scale, unit):
    images = [replace(item, placement=Placement(scale)) for item in as_collection(cup_folder)]
    assert set(nc.cosegment(images).measurements()["unit"]) == {unit}
