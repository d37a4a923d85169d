"""Videos from arrays, files and folders, and what is refused."""

from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_composition import InputError
from napari_composition.core import spool
from napari_composition.core.job import Job
from napari_composition.core.video import as_video, rgb_reader
from napari_composition.core.video_files import write_video

FORMATS = [("mp4", "h264"), ("mkv", "h264"), ("avi", "mpeg4"), ("avi", "h264"), ("mov", "mjpeg")]


def counting(count=60):
    """Each frame tells its own number, by the place of a bright bar."""
    frames = np.random.default_rng(0).integers(0, 60, (count, 32, 128, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[:, 2 * number : 2 * number + 2] = 255
    return frames


def number_of(item):
    return int(item.read().mean((0, 2)).argmax()) // 2


def encode(path, codec, frames, layout="rgb24", stored=None, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 10, {"g": "7", "bf": "2" if codec == "h264" else "0"})
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt = stored or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, layout)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("suffix", "codec"), FORMATS)
def test_frames_can_be_read_in_any_order(tmp_path, suffix, codec):
    frames = as_video(encode(tmp_path / f"clip.{suffix}", codec, counting()))
    assert (len(frames), frames[0].shape, frames[0].rate) == (60, (32, 128), 10)
    order = [*range(60), *np.random.default_rng(1).permutation(60)]
    assert [number_of(frames[index]) for index in order] == order


@pytest.mark.parametrize(("suffix", "codec"), FORMATS)
@pytest.mark.parametrize("options", [{}, {"movflags": "faststart"}])
def test_a_truncated_file_is_named(tmp_path, suffix, codec, options):
    path = encode(tmp_path / f"clip.{suffix}", codec, counting(), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match=rf"clip\.{suffix}: it is cut short"):
        as_video(path)


def test_a_truncated_wmv_is_named(tmp_path):
    path = encode(tmp_path / "clip.wmv", "wmv2", counting())
    assert len(as_video(path)) == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(InputError, match="cut short"):
        as_video(path)


def test_a_bomb_is_refused_from_its_header(tmp_path):
    path, huge = encode(tmp_path / "bomb.mov", "mjpeg", counting(3)), (15000).to_bytes(2) * 2
    path.write_bytes(path.read_bytes().replace(bytes([0, 128, 0, 32]), huge))
    path.write_bytes(path.read_bytes().replace(bytes([8, 0, 32, 0, 128]), b"\x08" + huge))
    with pytest.raises(InputError, match="over the limit"):
        as_video(path)


def test_sixteen_bit_grey_keeps_its_values(tmp_path):
    frames = np.random.default_rng(0).integers(0, 4000, (3, 32, 32), np.uint16)
    path = encode(tmp_path / "deep.mkv", "ffv1", frames, "gray16le", "gray16le")
    assert np.array_equal([item.read() for item in as_video(path)], frames)


def test_a_written_video_reads_back_though_its_sides_are_odd(tmp_path):
    write_video(tmp_path / "odd.mp4", counting(9)[:, :31, :127], Fraction(5))
    frames = as_video(tmp_path / "odd.mp4")
    assert ([number_of(item) for item in frames], frames[0].rate) == ([*range(9)], 5)


def test_arrays_stacks_and_folders_give_the_same_frames(tmp_path):
    frames = counting(12)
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
    kept = spool.Spool.of(Job(), lambda index: np.full(500, index), 20)
    assert [entry[-1] for entry in kept] == [*range(20)]
