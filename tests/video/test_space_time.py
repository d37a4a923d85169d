"""The two descriptors of video, against slow oracles, and what they ignore."""

import cv2
import numpy as np
import pytest
from napari.components import ViewerModel

import napari_composition as nc
from napari_composition.descriptors import space_time
from napari_composition.descriptors.colour import to_lab
from napari_composition.descriptors.self_similarity import NOISE_VARIANCE, log_polar_bins
from napari_composition.execution.job import Job
from napari_composition.samples.actions import exercise


@pytest.fixture(scope="module")
def clip():
    return exercise("wave one arm", 0, 30)


def avi(clip):
    return space_time.avi(Job(), np.ascontiguousarray(clip))


def gap(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(first)


def test_changes_over_time_match_their_definition():
    noise = np.random.default_rng(0).integers(0, 256, (31, 16, 16, 3), np.uint8)
    expected = []
    for slowdown, lag in ((s, k) for s in (1, 2, 4) for k in (-3, -2, -1, 1, 2, 3)):
        half = slowdown // 2
        now, then = (noise[t - half : t + half + 1].mean(0) for t in (14, 14 + lag * slowdown))
        squares = (now - then) ** 2
        patches = [squares[y : y + 5, x + 4 : x + 9] for y in range(2, 6) for x in range(2, 6)]
        expected.append(np.mean(patches))
    assert np.allclose(space_time.changes_over_time(Job(), noise)[7, 1, 2], expected, 1e-4)


def test_avi_is_unchanged_by_mirroring_and_by_inverted_contrast(clip):
    plain = avi(clip)
    assert np.linalg.norm(plain, axis=3).max() > 0.9
    assert gap(plain, avi(clip[:, :, ::-1])[:, :, ::-1]) < 1e-3
    assert gap(plain, avi(255 - clip)) < 1e-3


def test_avi_survives_zoom_but_not_a_reversal_of_time(clip):
    plain = avi(clip[:29])
    zoomed = avi([cv2.resize(frame, None, fx=3, fy=3) for frame in clip[:29]])[:, 1::3, 1::3]
    busy = (np.linalg.norm(plain, axis=3) > 0.8) & (np.linalg.norm(zoomed, axis=3) > 0.8)
    assert busy.sum() > 100
    assert gap(plain[busy], zoomed[busy]) < 0.35
    assert gap(plain[busy], avi(clip[28::-1])[::-1][busy]) > 0.6


def test_self_similarity_matches_its_definition():
    noise = np.random.default_rng(0).integers(90, 160, (7, 40, 40, 3), np.uint8)
    lab, bins = np.array([to_lab(frame) for frame in noise]), log_polar_bins(15, 12, 3)
    patches = np.lib.stride_tricks.sliding_window_view(lab, (3, 5, 5, 3))[:, 1:32, 1:32, 0]
    volume = np.square(patches - patches[2, 15, 15]).sum((3, 4, 5, 6))
    least = [plane[bins == number].min() for plane in volume for number in range(36)]
    least += [volume[:2, 14:17, 14:17].min(), volume[3:, 14:17, 14:17].min()]
    alike = np.exp(-np.array(least) / max(volume[2, 14:17, 14:17].max(), 3 * NOISE_VARIANCE))
    assert np.allclose(space_time.self_similarity_at(noise, 3)[4, 4], alike / alike.max(), 1e-3)


@pytest.mark.parametrize(
    ("kind", "length", "least"), [("avi", 18, 25), ("self-similarity", 182, 7)]
)
def test_descriptors_become_a_layer_unless_the_clip_is_too_short(clip, kind, length, least):
    result = nc.describe_video(clip[:least], kind, settings={"clips": {"size": 56}})
    assert result.descriptors.shape == (least // 2 + 1, 12, 16, length)
    layer = nc.show(result, ViewerModel())[-1]
    assert (layer.metadata["stage"], layer.data.shape) == ("descriptors", clip[:least].shape)
    assert np.ptp(np.asarray(layer.data[least - 1])) > 100
    with pytest.raises(nc.InputError, match=f"needs at least {least} frames"):
        nc.describe_video(clip[: least - 1], kind)
