"""Videos from arrays, stacks and folders, and what is refused."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_composition import InputError
from napari_composition.execution import spool
from napari_composition.execution.job import Job
from napari_composition.formats.video import as_video, rgb_reader


def test_arrays_stacks_and_folders_give_the_same_frames(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (12, 32, 48, 3), np.uint8)
    tifffile.imwrite(tmp_path / "stack.tif", frames)
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / "frames" / f"t{number}.png")
    for source in (frames, list(frames), tmp_path / "stack.tif", str(tmp_path / "frames")):
        assert np.array_equal([item.read() for item in as_video(source)], frames)


@pytest.mark.parametrize(
    ("video", "message"),
    [
        (np.zeros((40, 40, 3)), "single frame"),
        (np.zeros((1, 40, 40)), "single frame"),
        (np.zeros((5, 4, 40, 40)), "5 x 4 planes"),
        ([np.zeros((40, 40)), np.zeros((40, 50))], "one size"),
        ("nowhere.mp4", "nowhere.mp4: No such file"),
    ],
)
def test_what_is_no_video_is_refused(video, message):
    with pytest.raises(InputError, match=message):
        as_video(video)


@pytest.mark.parametrize("channels", [(), (2,)])
def test_frames_share_one_range_and_may_be_blank(channels):
    frames = np.random.default_rng(0).integers(100, 110, (3, 32, 32, *channels), np.uint16)
    frames[0], frames[2, :8] = 100, 3000
    read = rgb_reader(as_video(frames))
    assert (read(0).max(), read(1).max() < 3, read(2).max()) == (0, True, 255)


def test_a_spool_gives_back_what_has_gone_to_disk(monkeypatch):
    monkeypatch.setattr(spool, "BYTES_IN_MEMORY", 1000)
    kept = spool.SpooledList.of(Job(), lambda index: np.full(500, index), 20)
    assert [entry[-1] for entry in kept] == [*range(20)]
