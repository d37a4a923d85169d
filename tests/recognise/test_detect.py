import csv
import itertools

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.images.pixels import resize
from napari_composition.tasks.detect import cues, ensemble
from napari_composition.tasks.detect.boxes import overlaps
from napari_composition.tasks.detect.turning import corners_of, turned_overlaps, wrapped

SCENE = resize(data.astronaut(), (200, 200))
BOX = np.array([20, 60, 76, 116])
FACE = SCENE[20:76, 60:116]


def slow_match(template, weights, target):
    scores = np.zeros(np.subtract(target.shape[:2], weights.shape) + 1)
    for place, member in itertools.product(np.ndindex(scores.shape), np.ndindex(weights.shape)):
        y, x = np.add(place, member)
        scores[place] += weights[member] * max(
            template[member] @ target[y + v, x + u] - ensemble.BENDING[[abs(v), abs(u)]].sum()
            for v, u in itertools.product(range(-2, 3), repeat=2)
            if 0 <= y + v < target.shape[0] and 0 <= x + u < target.shape[1]
        )
    return scores / weights.sum()


def test_the_ensemble_matches_its_oracle_across_strips(monkeypatch):
    monkeypatch.setattr(ensemble, "_STRIP_CELLS", 1)
    rng = np.random.default_rng(0)
    template, target = rng.random((3, 3, 4), "f4"), rng.random((20, 6, 4), "f4")
    weights = rng.random((3, 3)) * (rng.random((3, 3)) > 0.3)
    found = ensemble.match(template, weights, target, lambda: None)
    np.testing.assert_allclose(found, slow_match(template, weights, target), atol=1e-5)


def test_describing_in_strips_changes_nothing(monkeypatch):
    whole = cues.describe(SCENE, (50, 50), "self-similarity+hog")
    monkeypatch.setattr(cues, "_STRIP_CELLS", 1)
    for one, other in zip(
        whole, cues.describe(SCENE, (50, 50), "self-similarity+hog"), strict=True
    ):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(
    "template",
    [
        FACE,
        np.roll(255 - FACE, 1, 2),
        FACE[..., 1].astype(np.uint16) * 200,
        FACE / 255,
        resize(FACE, (36, 36)),
        resize(FACE, (90, 90)),
    ],
    ids=["same", "recoloured", "grey 16-bit", "float", "smaller", "larger"],
)
def test_a_template_is_found_whatever_its_look(template):
    result = nc.detect(template, SCENE)
    assert overlaps(BOX, result.boxes)[0] > 0.65
    assert result.map.shape == SCENE.shape[:2]
    peak = np.unravel_index(result.map.argmax(), result.map.shape)
    assert np.abs(np.subtract(peak, (48, 88))).max() < 8


def test_one_coin_counts_them_all_and_the_best_box_outlasts_any_threshold():
    coins = data.coins()
    assert len(nc.detect(coins[168:218, 18:68], coins).boxes) == 24
    assert len(nc.detect(FACE, SCENE, settings={"boxes": {"threshold": 1}}).boxes) == 1


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (np.full((30, 30), 7), "flat"),
        (data.camera(), "larger than"),
        (FACE[:3], "at least 6"),
        (np.full((30, 30), np.nan), "NaN"),
        (np.zeros((0, 30)), "one image"),
        (None, "not an array"),
    ],
)
def test_impossible_templates_are_refused(template, cause):
    with pytest.raises(nc.InputError, match=cause):
        nc.detect(template, SCENE)


def test_the_empty_planes_of_a_z_stack_get_no_boxes(tmp_path):
    rows, columns = np.indices((96, 96)) % 48 - 24
    nuclei = 300.0 * (np.hypot(rows, columns) < 10)
    stack = np.random.default_rng(0).poisson(100 + np.multiply.outer([0, 0.1, 1, 0], nuclei))
    result = nc.detect(stack[2, 8:40, 8:40], stack, settings={"boxes": {"threshold": 0}})
    assert set(result.indices) == {1, 2} and not result.maps[0].any()
    assert "2 of 4 planes" in result.notes[0] and "Find objects" in result.notes[0]
    result.save(tmp_path / "run")
    assert "Find objects" in nc.detect(stack[2, 8:40, 8:40], stack[1:3], axes="ZYX").notes[0]
    assert not any(nc.detect(stack[2, 8:40, 8:40], stack[1:3], axes="TYX").notes)


def test_turned_copies_are_found_with_their_angles_and_score_as_upright_ones():
    tile = np.pad(FACE[:, 8:48], ((17, 17), (25, 25), (0, 0)), constant_values=128)
    angles = np.array([0, 52, -113])
    scene = np.hstack([ndimage.rotate(tile, at, reshape=False, order=1, cval=128) for at in angles])
    sizes = {"likelihood": {"smallest": 0.8, "largest": 1.2}}
    result = nc.detect(FACE[:, 8:48], scene, rotation=True, settings=sizes)
    order = np.argsort(result.boxes[:, 1])
    assert np.abs(wrapped(result.angles[order] - angles)).max() < 4
    truths = corners_of(np.add([17, 25, 73, 65], np.outer([0, 90, 180], [0, 1, 0, 1])), angles)
    np.testing.assert_allclose(result.corners[order], truths, atol=5)
    inside = np.argwhere((scene[:, 90:180] != 128).any(2))
    np.testing.assert_allclose(
        result.boxes[order[1]], np.r_[inside.min(0), inside.max(0)] + [0, 90, 0, 90], atol=5
    )
    upright = nc.detect(FACE[:, 8:48], scene, settings=sizes)
    assert result.scores.min() > upright.scores[0] - 0.05
    assert not upright.angles.any() and "angle" not in upright.table()


def test_slanted_neighbours_overlap_only_where_their_turned_boxes_do():
    boxes = np.array([[0, 0, 4, 40], [5, 5, 9, 45], [0, 0, 4, 40]])
    corners = corners_of(boxes, [45, 45, 135])
    np.testing.assert_allclose(turned_overlaps(corners[0], corners), [1, 0, 16 / 304], atol=1e-4)


def test_the_command_saves_turned_boxes_of_a_template_that_only_fits_sideways(tmp_path):
    Image.fromarray(FACE[:, 8:48]).save(template := tmp_path / "face.png")
    Image.fromarray(np.rot90(SCENE[:, 62:114])).save(scene := tmp_path / "scene.png")
    arguments = ["detect", scene, "--template", template, "--rotation", "--out", tmp_path / "out"]
    assert main(list(map(str, arguments))) == 0
    with (tmp_path / "out" / "boxes.csv").open(encoding="utf-8-sig") as file:
        best = next(csv.DictReader(file))
    found = [float(best[name]) for name in ("angle", "row 1", "column 1", "bottom", "right")]
    np.testing.assert_allclose(found, [90, 46, 20, 46, 76], atol=4)


def test_the_command_saves_the_boxes(tmp_path):
    Image.fromarray(SCENE).save(path := tmp_path / "scene.png")
    arguments = ["detect", path, "--template", path, "--box", *BOX, "--out", tmp_path / "out"]
    assert main(list(map(str, arguments))) == 0
    with (tmp_path / "out" / "boxes.csv").open(encoding="utf-8-sig") as file:
        best = next(csv.DictReader(file))
    sides = [float(best[side]) for side in ("top", "left", "bottom", "right")]
    np.testing.assert_allclose(sides, BOX, atol=3)
    assert (tmp_path / "out" / "maps" / "scene.tif").exists()
