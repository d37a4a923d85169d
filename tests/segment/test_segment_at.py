import numpy as np
import pytest
from PIL import Image
from skimage import data, draw

import napari_composition as nc
from napari_composition.cli import main


def jaccard(first, second):
    return (first & second).sum() / (first | second).sum()


def disc(shape, centre, radius):
    mask = np.zeros(shape, bool)
    mask[draw.disk(centre, radius, shape=shape)] = True
    return mask


@pytest.mark.parametrize("coin", [(186, 347, 31), (54, 100, 19), (125, 45, 21)])
def test_a_click_gives_one_coin_of_many(coin):
    result = nc.segment_at(data.coins(), coin[:2])
    assert jaccard(result.mask, disc(result.mask.shape, coin[:2], coin[2])) > 0.7
    assert result.likelihood[coin[:2]] > 0.8


def test_closer_looks_find_a_small_object_in_a_large_image():
    truth = disc((1200, 1200), (300, 900), 14)
    picture = np.random.default_rng(0).normal(1000, 40, truth.shape) + 600 * truth
    assert jaccard(nc.segment_at(picture.astype(np.uint16), (300, 900)).mask, truth) > 0.8


def test_composition_parts_two_textures_of_the_same_grey():
    truth = disc((256, 256), (128, 120), 75)
    rows, columns = np.indices(truth.shape)
    noise = np.random.default_rng(0).normal(0, 0.3, truth.shape)
    picture = np.sin(np.where(truth, rows, columns) * 1.3) + noise
    full, blind = (
        nc.segment_at(picture, (120, 100), settings={"likelihood": {"composition": weight}}).mask
        for weight in (1, 0)
    )
    assert jaccard(full, truth) > max(0.85, jaccard(blind, truth))


def test_the_size_setting_orders_the_segments():
    areas = [
        nc.segment_at(data.coins(), (125, 155), settings={"likelihood": {"size": size}}).mask.sum()
        for size in (0, 6)
    ]
    assert areas[1] > 3 * areas[0]


@pytest.mark.parametrize("point", [(0, 0), (15, 39), (7.4, 20.2)])
def test_the_mask_always_holds_the_point(point):
    picture = np.random.default_rng(1).random((16, 40))
    assert nc.segment_at(picture, point).mask[round(point[0]), round(point[1])]


@pytest.mark.parametrize(
    ("point", "cause"),
    [((303, 5), "outside"), ((-1, 5), "outside"), ((1, 5, 5), "no image 1"), ("x", "must be")],
)
def test_impossible_points_are_refused(point, cause):
    with pytest.raises(nc.InputError, match=cause):
        nc.segment_at(data.coins(), point)


def test_the_command_saves_the_mask(tmp_path):
    Image.fromarray(data.coins()).save(path := tmp_path / "coins.png")
    assert main(["segment-at", str(path), "--point", "186", "347", "--out", f"{tmp_path}/o"]) == 0
    mask = np.array(Image.open(tmp_path / "o" / "masks" / "coins.png")) > 0
    assert jaccard(mask, disc(mask.shape, (186, 347), 31)) > 0.7
    assert f",{mask.sum()}," in (tmp_path / "o" / "measurements.csv").read_text("utf-8")
