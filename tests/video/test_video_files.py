"""Reading and writing video files."""

import csv
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import psutil
import pytest

import napari_composition as nc
from napari_composition import InputError
from napari_composition.actions.clips import copy_clips
from napari_composition.actions.settings import Clips
from napari_composition.execution.job import Job
from napari_composition.formats import video_decoding
from napari_composition.formats.video import as_video
from napari_composition.formats.video_files import frame_times, write_video

FORMATS = [("mp4", "h264"), ("mkv", "h264"), ("avi", "mpeg4"), ("avi", "h264"), ("mov", "mjpeg")]
MORE_FORMATS = [
    ("MTS", "h264"),
    ("m2ts", "h264"),
    ("3gp", "h264"),
    ("wmv", "wmv2"),
    ("vob", "mpeg2video"),
]
UNEVEN = [0, 1, 2, 3, 10, 11, 30, 31, 32, 50, 63, 64]


def counting(count=60):
    """Each frame tells its own number, by the place of a bright bar."""
    frames = np.random.default_rng(0).integers(0, 60, (count, 32, 128, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[:, 2 * number : 2 * number + 2] = 255
    return frames


def number_of(item):
    return int(item.read().mean((0, 2)).argmax()) // 2


def encode(path, codec, frames, layout="rgb24", stamps=None, prepare=None, options=None, **tags):
    """`stamps` are in tenths of a second, and `tags` are attributes of the encoder."""
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 10, {"g": "7", "bf": "2" if codec == "h264" else "0"})
        tags = {"pix_fmt": "yuvj420p" if codec == "mjpeg" else "yuv420p", **tags}
        tags["height"], tags["width"] = np.shape(frames[0])[:2]
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        for pixels, stamp in zip(frames, stamps or range(len(frames)), strict=True):
            planes = np.moveaxis(pixels, 2, 0).copy() if layout == "yuv444p" else pixels
            frame = av.VideoFrame.from_ndarray(planes, layout)
            frame.pts, frame.time_base = stamp, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("suffix", "codec"), FORMATS + MORE_FORMATS)
def test_frames_can_be_read_in_any_order(tmp_path, suffix, codec):
    frames = as_video(encode(tmp_path / f"clip.{suffix}", codec, counting()))
    assert (len(frames), frames[0].shape, round(frames[0].rate)) == (60, (32, 128), 10)
    order = [*range(60), *np.random.default_rng(1).permutation(60)]
    assert [number_of(frames[index]) for index in order] == order


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [(*each, {}) for each in [*FORMATS, ("wmv", "wmv2")]]
    + [("mp4", "h264", {"movflags": "faststart"}), ("mov", "mjpeg", {"movflags": "faststart"})],
)
def test_a_truncated_file_is_named(tmp_path, suffix, codec, options):
    path = encode(tmp_path / f"clip.{suffix}", codec, counting(), options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match=rf"clip\.{suffix}: it is cut short"):
        as_video(path)


def test_a_stream_that_ends_within_a_frame_is_named(tmp_path):
    path = encode(tmp_path / "clip.ts", "h264", counting())
    with av.open(path) as container:
        key = [packet for packet in container.demux() if packet.is_keyframe][3]
        path.write_bytes(path.read_bytes()[: key.pos + key.size // 2])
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
    path = encode(tmp_path / "deep.mkv", "ffv1", frames, "gray16le", pix_fmt="gray16le")
    assert np.array_equal([item.read() for item in as_video(path)], frames)


def test_a_written_video_reads_back_though_its_sides_are_odd(tmp_path):
    write_video(tmp_path / "odd.mp4", counting(9)[:, :31, :127], Fraction(5))
    frames = as_video(tmp_path / "odd.mp4")
    assert ([number_of(item) for item in frames], frames[0].rate) == ([*range(9)], 5)


def test_a_recording_that_starts_between_key_frames_gives_the_frames_that_can_be_shown(tmp_path):
    path = encode(tmp_path / "clip.ts", "h264", counting())
    with av.open(path) as container:
        third = [packet.pos for packet in container.demux()][2]
    path.write_bytes(path.read_bytes()[third:])
    numbers = [number_of(item) for item in as_video(path)]
    assert 2 < numbers[0] <= 7
    assert numbers == [*range(numbers[0], 60)]


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    def entitle(stream):
        stream.container.metadata["title"] = "caf?"

    path = encode(tmp_path / "clip.avi", "mpeg4", counting(3), prepare=entitle)
    data = path.read_bytes()
    assert b"caf?" in data
    path.write_bytes(data.replace(b"caf?", "café".encode("latin-1")))
    assert len(as_video(path)) == 3


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_turned_and_mirrored_as_a_player_shows_them(tmp_path, turns, is_mirrored):
    def turn(stream):  # anticlockwise, and then mirrored
        stream.set_display_rotation(90 * turns, hflip=is_mirrored)

    stored = counting(2)
    tags = {"pix_fmt": "rgb24", "sample_aspect_ratio": Fraction(2)}
    item = as_video(encode(tmp_path / "clip.mov", "png", stored, prepare=turn, **tags))[1]
    assert np.array_equal(item.read(), np.rot90(stored[1], turns)[:, :: -1 if is_mirrored else 1])
    assert item.placement.scale == ((2, 1) if turns % 2 else (1, 2))


def test_actions_are_described_in_the_proportions_that_a_player_shows(tmp_path):
    narrow = encode(tmp_path / "a.mp4", "h264", counting(2), sample_aspect_ratio=Fraction(1, 4))
    assert copy_clips(Job(), Clips(size=32), as_video(narrow), (2,))[0].shape == (2, 32, 32, 3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mts"])
def test_each_frame_of_a_variable_rate_has_its_own_time(tmp_path, suffix):
    frames = as_video(encode(tmp_path / f"clip.{suffix}", "h264", counting(12), stamps=UNEVEN))
    assert [10 * time for time in frame_times(frames)] == [*UNEVEN, 65]
    assert [10 * time for time in frame_times(frames[4:6])] == [10, 11, 30]
    assert frame_times(frames[::-1]) is None
    assert frames[0].origin.interval is None  # which exported TIFFs would state


def test_the_last_frame_may_be_held(tmp_path):
    times = [Fraction(tenths, 10) for tenths in (0, 1, 2, 40)]
    write_video(tmp_path / "clip.mp4", counting(3), Fraction(10), times)
    assert frame_times(as_video(tmp_path / "clip.mp4")) == times


def test_a_saved_run_keeps_the_times_and_proportions_of_its_clip(tmp_path):
    tags = {"sample_aspect_ratio": Fraction(4, 3)}
    path = encode(tmp_path / "clip.mkv", "h264", counting(12), stamps=UNEVEN, **tags)
    nc.segment_video(path, settings={"superpixels": {"size": 96}}).save(tmp_path / "out")
    with av.open(tmp_path / "out" / "overlay.mp4") as overlay:
        assert overlay.duration == 6.5 * av.time_base
        assert overlay.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
        assert [round(10 * frame.time, 3) for frame in overlay.decode(video=0)] == UNEVEN
    with (tmp_path / "out" / "frames.csv").open(encoding="utf-8-sig") as table:
        assert [round(10 * float(row["seconds"]), 3) for row in csv.DictReader(table)] == UNEVEN


# The colour (200, 40, 90), by the formulas of each standard.
@pytest.mark.parametrize(
    ("matrix", "span", "yuv"),
    [
        (1, 1, (83, 134, 196)),
        (1, 2, (78, 135, 206)),
        (6, 1, (96, 126, 195)),
        (9, 1, (89, 130, 197)),
    ],
)
def test_the_colour_matrix_and_range_of_a_file_are_heeded(tmp_path, matrix, span, yuv):
    tags = {"pix_fmt": "yuv444p", "colorspace": matrix, "color_range": span}
    frames = np.full((2, 32, 32, 3), yuv, np.uint8)
    path = encode(tmp_path / "clip.mkv", "ffv1", frames, "yuv444p", **tags)
    assert as_video(path)[0].load()[9, 9].tolist() == pytest.approx([200, 40, 90], abs=2)


def test_a_written_video_states_the_colour_matrix_that_it_was_converted_by(tmp_path):
    write_video(tmp_path / "clip.mp4", np.full((2, 32, 32, 3), (200, 40, 90), np.uint8), 25)
    with av.open(tmp_path / "clip.mp4") as container:
        frame = next(container.decode(video=0))
    assert (frame.colorspace, frame.color_range, frame.color_primaries, frame.color_trc) == (1,) * 4
    assert [bytes(plane)[0] for plane in frame.planes] == pytest.approx([83, 134, 196], abs=2)


@pytest.mark.skipif(sys.platform == "win32", reason="its file names cannot hold a colon")
@pytest.mark.parametrize("name", ["run-14:30/clip.mp4", "file:clip.mp4", "50%d #1?.mp4"])
def test_a_path_is_never_a_protocol_or_a_pattern(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(exist_ok=True)
    write_video(Path(name), counting(3), Fraction(25))
    assert [number_of(item) for item in as_video(name)] == [0, 1, 2]


def test_few_clips_stay_open_and_reading_in_order_opens_each_once(tmp_path, monkeypatch):
    def count_open():
        return sum(Path(file.path).parent == tmp_path for file in psutil.Process().open_files())

    monkeypatch.setattr("napari_composition.formats.frames._MOST_OPEN", 2)
    clips = [as_video(encode(tmp_path / f"{at}.avi", "mpeg4", counting(40))) for at in range(5)]
    opened, open_container = [], video_decoding.open_container
    monkeypatch.setattr(
        video_decoding, "open_container", lambda path: opened.append(path) or open_container(path)
    )
    for frames in clips:
        assert count_open() == 2
        assert [number_of(item) for item in frames] == [*range(40)]
    assert len(opened) == 5


WITHOUT_VIDEO = """
import importlib.util, pkgutil, sys
import numpy as np
from PIL import Image
import napari_composition as nc
import napari_composition.cli

for number, rgb in enumerate(np.random.default_rng(0).integers(0, 256, (2, 48, 48, 3), np.uint8)):
    Image.fromarray(rgb).save(f"{number}.png")
nc.cosegment(".").save("out")
nc.load("out")
if any(map(importlib.util.find_spec, ["PySide6", "PyQt6", "PyQt5"])):
    import napari_composition.viewer as viewer

    for module in pkgutil.walk_packages(viewer.__path__, f"{viewer.__name__}."):
        importlib.import_module(module.name)
assert "av" not in sys.modules
"""


def test_pyav_is_not_imported_without_a_video(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_VIDEO], cwd=tmp_path, check=True)
