"""What video segmentation promises, on small generated clips."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
import tifffile
from skimage import data

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.execution import job
from napari_composition.formats.video import as_video
from napari_composition.formats.video_files import USUAL_RATE, write_video
from napari_composition.pipeline.inputs import HINTS, IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.samples.videos import passers_by
from napari_composition.tasks.segment_video.matches import partners
from napari_composition.tasks.segment_video.settings import Matches
from napari_composition.tasks.segment_video.stages import SALIENCY
from napari_composition.tasks.segment_video.task import SEGMENT_VIDEO

SMALL = {"superpixels": {"size": 176}}


def jaccard(masks, truths):
    masks, truths = np.asarray(masks), np.asarray(truths)
    return (masks & truths).sum() / (masks | truths).sum()


@pytest.fixture(scope="module")
def clip():
    return passers_by(32, (120, 200))


@pytest.fixture(scope="module")
def run(clip):
    """Runs on the clip, with the stages that a change leaves alone taken from a cache."""
    runner, frames = Runner(SEGMENT_VIDEO), as_video(clip[0])

    def again(hints=None, **changes):
        inputs = SEGMENT_VIDEO.prepare({IMAGES: frames, HINTS: hints})
        return runner.run(inputs, nc.SegmentVideoSettings.coerce(SMALL, **changes))

    return again


def test_two_blurred_objects_are_found_under_a_moving_camera(clip, run):
    masks, truths = run().masks, clip[1]
    assert jaccard(masks, truths) > 0.85
    empty = np.flatnonzero(~truths.any((1, 2)))
    assert len(empty) >= 3
    assert not any(masks[index].any() for index in empty)


@pytest.mark.parametrize(
    "frames",
    [
        np.zeros((3, 16, 400), np.uint8),
        np.random.default_rng(0).poisson(20, (8, 80, 80)),
        np.array([data.grass()[at : at + 90, 3 * at : 3 * at + 120] for at in range(8)]),
    ],
    ids=["blank", "noise", "pan"],
)
def test_a_video_without_an_object_gets_empty_masks(frames):
    masks = np.asarray(nc.segment_video(frames).masks)
    assert masks.shape == frames.shape
    assert not masks.any()


def test_slow_dim_cells_in_noise_are_all_found():
    rng, (rows, columns) = np.random.default_rng(0), np.indices((100, 140))
    cells = [(30, 30, 0.3, 0.2, 150), (70, 70, -0.2, 0.4, 80), (30, 110, 0.4, -0.1, 110)]
    frames, truths = np.full((16, 100, 140), 20.0), np.zeros((16, 100, 140), bool)
    for time, (y, x, down, across, light) in ((t, cell) for t in range(16) for cell in cells):
        distance = np.hypot(rows - y - down * time, columns - x - across * time)
        frames[time] += light * np.clip(11.5 - distance, 0, 1)
        truths[time] |= distance < 11
    assert jaccard(nc.segment_video(rng.poisson(frames).astype(np.uint16)).masks, truths) > 0.8


def test_a_shape_of_stones_is_told_from_the_parallax_of_stones():
    stones, (rows, columns) = data.gravel(), np.indices((96, 160), np.float32)
    nearness = 1 + 0.3 * np.sin(columns / 30) * np.cos(rows / 12)
    frames, truths = [], []
    for time in range(10):
        own, ground = columns + 1.1 * time, columns + 2 * time * nearness
        truths.append(np.hypot(rows - 48, (own - 80) / 1.4) < 20)
        frames.append(cv2.remap(stones, np.where(truths[-1], own + 250, ground), rows, 1))
    result = nc.segment_video(np.array(frames), settings={"superpixels": {"size": 160}})
    assert jaccard(result.masks, truths) > 0.8


def test_where_nothing_moves_appearance_decides(clip):
    result = nc.segment_video([clip[0][24]] * 2, settings=SMALL)
    assert result.values[SALIENCY].cue == "appearance" and "Nothing moves" in result.notes[0]
    assert jaccard(result.masks[0], clip[1][24]) > 0.55


def test_a_stroke_on_the_last_frame_chooses_an_object_beyond_the_window(clip, run):
    parts = [cv2.connectedComponents(truth.view(np.uint8))[1] for truth in clip[1]]
    cat, cup = (np.array([part == number for part in parts]) for number in (1, 2))
    hints = np.zeros(clip[1].shape, np.uint8)
    for label, side in ((1, cat), (2, cup)):
        row, column = np.argwhere(side[-1]).mean(0).astype(int)
        hints[-1, row, column - 6 : column + 6] = label
    masks = np.asarray(run(hints, matches={"reach": 4}).masks)
    assert jaccard(masks[16:], cat[16:]) > 0.8
    assert masks[16:][cup[16:]].mean() < 0.05


@pytest.mark.parametrize("label", [1, 2], ids=["on one of two objects", "along its outline"])
def test_a_correct_stroke_harms_no_other_frame(clip, run, label):
    cat = cv2.connectedComponents(clip[1][20].view(np.uint8))[1] == 1
    row, column = np.argwhere(cat).mean(0).astype(int)
    hints = np.zeros(clip[1].shape, np.uint8)
    hints[20, row, column - 6 : column + 6] = label == 1
    hints[20][(cv2.dilate(cat.view(np.uint8), np.ones((5, 5))) > cat) & (label == 2)] = 2
    before, after = run().masks, run(hints).masks
    for index in range(12, 32):
        truth = clip[1][index]
        assert jaccard(after[index], truth) > jaccard(before[index], truth) - 0.05


def test_an_accepted_frame_teaches_the_others(clip, run):
    parts = np.array([cv2.connectedComponents(truth.view(np.uint8))[1] for truth in clip[1]])
    result = run()
    result.correct(24, mask=parts[24] == 1)
    result.accept(24)
    masks = np.asarray(result.rerun().masks)
    assert np.array_equal(masks[24], parts[24] == 1)
    assert jaccard(masks[16:], parts[16:] == 1) > 0.8


def test_a_frame_that_breaks_the_sequence_is_reviewed_first(clip):
    frames = clip[0][18:27].copy()
    frames[4] = frames[4, ::-1]
    assert nc.segment_video(frames, settings=SMALL).review_order()[0] == 4


def test_a_stroke_adds_an_object_that_never_moves():
    frames = np.repeat(data.gravel()[None, :120, :200, None], 10, 0).repeat(3, 3)
    frames[:, 15:60, 20:70] = data.coffee()[260:305, 130:180]
    for time, frame in enumerate(frames):
        frame[70:105, 90 + 4 * time : 130 + 4 * time] = data.chelsea()[90:125, 150:190]
    hints = np.zeros(frames.shape[:3], np.uint8)
    hints[0, 38, 30:60] = 1
    for given, expected in ((None, 0), (hints, 1)):
        last = nc.segment_video(frames, hints=given, settings=SMALL).masks[-1]
        assert last[15:60, 20:70].mean() == pytest.approx(expected, abs=0.2)
        assert last[:65, 80:].mean() < 0.02


def test_voters_for_an_object_lie_on_it_in_other_frames(clip, run):
    result = run()
    point = np.argwhere(cv2.erode(clip[1][20].view(np.uint8), np.ones((21, 21))))[0]
    voters = result.explain(20, point)
    assert sum(voter.weight for voter in voters) == pytest.approx(1)
    assert max(abs(voter.frame - 20) for voter in voters) > 5
    for voter in voters[:4]:
        assert clip[1][voter.frame][tuple(np.multiply(voter.centre, (120, 200)).astype(int))]
    assert result.likelihood(20)[tuple(point)] > 0.9
    with pytest.raises(nc.InputError, match="outside"):
        result.explain(20, (120, 0))


@pytest.mark.parametrize("count", [2, 3, 7, 60])
@pytest.mark.parametrize("settings", [Matches(), Matches(partners=2, reach=2)])
def test_every_frame_has_partners_within_its_window(count, settings):
    for index in range(count):
        chosen = partners(index, count, settings)
        assert chosen
        assert all(0 <= at < count and 0 < abs(at - index) <= settings.reach + 2 for at in chosen)


@pytest.mark.parametrize("kind", ["hog", "colour", "self-similarity", "dinov2"])
def test_every_kind_of_descriptor_finds_the_objects(clip, kind):
    if kind == "dinov2" and not find_spec("transformers") and os.environ.get("CI") != "true":
        pytest.skip("the dinov2 extra is not installed")
    result = nc.segment_video(clip[0][18:24], kind, settings=SMALL)
    assert jaccard(result.masks, clip[1][18:24]) > 0.7


def test_the_number_of_threads_changes_nothing(clip, monkeypatch):
    outcomes = []
    for threads in (1, 3):
        with ThreadPoolExecutor(threads) as pool:
            monkeypatch.setattr(job, "pool", lambda pool=pool: pool)
            outcomes.append(nc.segment_video(clip[0][18:24], settings=SMALL).likelihood(3))
    assert np.array_equal(*outcomes)


def test_the_command_saves_a_stack_frames_and_an_overlay(clip, tmp_path, capsys):
    write_video(path := tmp_path / "clip.mp4", clip[0][18:26], USUAL_RATE / 5)
    out = tmp_path / "out"
    assert main(["segment-video", str(path), "--out", str(out), "--superpixels.size", "176"]) == 0
    stack, overlay = tifffile.imread(out / "masks.tif"), as_video(out / "overlay.mp4")
    assert jaccard(stack > 0, clip[1][18:26]) > 0.8
    assert np.array_equal([item.read() for item in as_video(out / "masks")], stack)
    assert (len(overlay), overlay[0].rate) == (8, 5)
    assert overlay[0].read()[stack[0] == 0].mean() < clip[0][18][stack[0] == 0].mean() / 2

    tifffile.imwrite(tmp_path / "deep.tif", np.zeros((3, 5, 32, 32), "u1"), imagej=True,
                     metadata={"axes": "TZYX"})  # fmt: skip
    for source, message in (("deep.tif", "3 x 5 planes"), ("out/masks/clip_000.png", "single")):
        assert main(["segment_video", str(tmp_path / source), "--out", str(tmp_path / "no")]) == 2
        assert message in capsys.readouterr().err
