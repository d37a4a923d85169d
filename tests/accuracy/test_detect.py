"""Floors on the accuracy of detection, for images and for videos."""

import numpy as np
import pytest
from skimage import data

import napari_composition as nc
from napari_composition.images.pixels import resize
from napari_composition.samples.actions import ACTIONS, exercise, exercises
from napari_composition.samples.hearts import heart_scenes, heart_sketch
from napari_composition.tasks.detect.boxes import overlaps


def test_an_outline_finds_filled_textured_shapes_in_clutter_in_many_images():
    pictures, truths = zip(*heart_scenes(seed=5).values(), strict=True)
    result = nc.detect(heart_sketch(), pictures[:2])
    assert (np.diff(result.scores) <= 0).all()
    best = [result.boxes[result.indices == index][:3] for index in (0, 1)]
    found = [overlaps(box, best[index]).max() for index in (0, 1) for box in truths[index]]
    assert min(found) > 0.5 and np.mean(found) > 0.72


def test_colour_finds_a_deformed_object_beside_an_exact_copy_in_other_colours():
    scene = resize(data.astronaut(), (200, 200))
    squeezed = resize(scene, (180, 220))
    result = nc.detect(scene[20:76, 60:116], np.hstack([scene[:180, :, ::-1], squeezed]))
    assert overlaps(np.array([18, 266, 68, 328]), result.boxes)[0] > 0.7


@pytest.mark.parametrize("tile", [0, 3])
def test_an_action_is_found_in_its_tile(tile):
    box = nc.detect(exercise(ACTIONS[tile], 1), exercises(7)).boxes[0]
    assert ((box[:2] + box[2:]) / 2 // (96, 128)).tolist() == [*divmod(tile, 2)]
