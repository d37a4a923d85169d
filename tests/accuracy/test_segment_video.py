"""A floor on the accuracy of video segmentation."""

import numpy as np

import napari_composition as nc
from napari_composition.samples.videos import passers_by


def test_objects_are_found_while_they_move_and_kept_while_they_rest():
    order = [*range(14, 25), *[25] * 9]
    frames, truths = (each[order] for each in passers_by(32, (120, 200)))
    masks = np.asarray(nc.segment_video(frames, settings={"superpixels": {"size": 176}}).masks)
    scores = (masks & truths).sum((1, 2)) / (masks | truths).sum((1, 2))
    assert min(scores[:11].mean(), scores[-3:].mean()) > 0.87
