import numpy as np
import pytest
from PIL import Image
from skimage import data

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.descriptors.colour import to_lab
from napari_composition.samples.walls import walls
from napari_composition.tasks.find_irregular import cues

PICTURES, FAULTS = zip(*walls().values(), strict=True)
REGULAR = [data.brick()[y : y + 256, x : x + 256] for y, x in ((20, 128), (128, 10), (240, 140))]


def peak_is_on(fault, picture):
    peak = np.unravel_index(picture.argmax(), picture.shape)
    return np.hypot(*(np.argwhere(fault) - peak).T).min() < 12


def test_one_reference_is_enough():
    result = nc.find_irregular(PICTURES, REGULAR[0])
    assert result.scores[:3].min() > result.scores[3]
    assert all(map(peak_is_on, FAULTS[:3], result.maps))
    assert all((mask & fault).any() for mask, fault in zip(result.masks, FAULTS[:3], strict=False))
    assert max(mask.mean() for mask in result.masks) < 0.25


def test_what_the_references_show_is_regular():
    holed = [np.where(np.roll(FAULTS[0], 16 * n, 0), 25, wall) for n, wall in enumerate(REGULAR)]
    without, with_holes = (nc.find_irregular(PICTURES[0], each).scores for each in (REGULAR, holed))
    assert with_holes < without / 2


def test_an_image_among_its_references_does_not_explain_itself():
    images = [PICTURES[0], *REGULAR]
    result = nc.find_irregular(images, images)
    assert result.scores.argmax() == 0
    assert peak_is_on(FAULTS[0], result.maps[0])


def test_a_stain_that_differs_only_in_colour_is_found():
    picture = np.dstack([PICTURES[3]] * 3).astype(float)
    picture[FAULTS[2]] *= (1.35, 0.85, 1)
    assert peak_is_on(FAULTS[2], nc.find_irregular(picture, REGULAR).maps[0])


def test_the_contrast_descriptor_mirrors_as_it_says():
    lab = to_lab(data.astronaut()[:64, 150:214])
    plain, mirrored = cues._contrast(lab), cues._contrast(lab[:, ::-1].copy())
    difference = plain.grid()[0, :, ::-1][..., plain.mirror].astype(int) - mirrored.grid()[0]
    assert np.abs(difference).max() <= 1


@pytest.mark.parametrize("kind", ["contrast+hog", "hog"])
def test_odd_shapes_give_finite_maps_and_one_seed_one_result(kind):
    images = [PICTURES[0][:16, :16], PICTURES[1][:16].astype(np.uint16) * 99]
    first, again = (nc.find_irregular(images, descriptors=kind, seed=4) for _ in range(2))
    assert [one.shape for one in first.maps] == [(16, 16), (16, 256)]
    assert all(np.isfinite(one).all() for one in first.maps)
    np.testing.assert_array_equal(first.maps[1], again.maps[1])


def test_the_command_saves_maps_and_masks(tmp_path):
    for name, picture in (("hole", PICTURES[0]), ("good", REGULAR[0])):
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    hole, good, out = (str(tmp_path / name) for name in ("hole.png", "good.png", "out"))
    assert main(["find-irregular", hole, "--references", good, "--out", out]) == 0
    assert np.array(Image.open(f"{out}/masks/hole.png"))[FAULTS[0]].mean() > 200
    assert peak_is_on(FAULTS[0], np.array(Image.open(f"{out}/maps/hole.tif")))
