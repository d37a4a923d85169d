"""DICOM: the frames of one file, or a volume with a file for each slice."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.limits import check_count
from ..images.stack import Stack
from ..images.units import calibration, seconds
from .frames import FrameArray

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
_UNEVEN = 0.05  # of the step between slices. Files round their positions


class _Frame(NamedTuple):
    path: Path
    number: int  # within its file
    tags: Any


def open_dicom(path: Path, volumes: bool = False) -> list[Stack]:
    """With `volumes`, a slice stands for its whole series, if that is evenly spaced."""
    frames = _frames(path)
    tags = frames[0].tags
    if volumes and (series := _series_of(frames)):
        others = _all_series(path.parent, path.parent.stat().st_mtime_ns).get(series, [])
        slices = sorted((_frames(other)[0] for other in others), key=_depth)
        if path in others and _is_volume(slices):
            frames = slices
    step = abs(float(tags.get("SpacingBetweenSlices") or 0))
    lead = "T" if "FrameTime" in tags else "Z" if step else "N"
    # A position that is stated once for the whole file is that of its first frame.
    if _has_places(frames) and len({*map(_depth, frames)}) > 1:
        lead = "Z" if _is_volume(frames) else "N"
        step = abs(_depth(frames[-1]) - _depth(frames[0])) / (len(frames) - 1)
    elif "PerFrameFunctionalGroupsSequence" in tags and _has_places(frames):
        lead = "N"
    lead *= len(frames) > 1
    is_rgb = tags.SamplesPerPixel == 3 or tags.PhotometricInterpretation == "PALETTE COLOR"
    shape = (len(frames),) * len(lead) + (tags.Rows, tags.Columns) + (3,) * is_rgb
    height, width = tags.get("PixelSpacing") or tags.get("ImagerPixelSpacing") or (None, None)
    stack = Stack(
        [FrameArray(shape, lambda number: _decode(frames[number]), len(lead))],
        lead + "YX" + "S" * is_rgb,
        *calibration((height, "mm"), (width, "mm"), (step, "mm")),
        interval=seconds(tags.get("FrameTime"), "ms"),
        files=tuple(dict.fromkeys(frame.path for frame in frames)),
    )
    return [stack]


def _frames(path: Path) -> list[_Frame]:
    """Each has the file's tags, and over them those that an enhanced file states for it."""
    import pydicom

    header = pydicom.dcmread(path, stop_before_pixels=True)
    if "Rows" not in header:
        raise InputError("it holds no image")
    check_count(count := int(header.get("NumberOfFrames") or 1), "it")
    shared = header.get("SharedFunctionalGroupsSequence", [])
    own = header.get("PerFrameFunctionalGroupsSequence", [])
    frames = []
    for number in range(count):
        tags = pydicom.Dataset(dict(header.items()))
        tags.file_meta = header.file_meta
        for group in (group for each in (*shared, *own[number : number + 1]) for group in each):
            if group.VR == "SQ" and group.value and not group.is_private:
                tags.update(group.value[0])
        frames.append(_Frame(path, number, tags))
    return frames


def _decode(frame: _Frame) -> NDArray:
    from pydicom import dcmread, pixels

    is_deflated = frame.tags.file_meta.TransferSyntaxUID.is_deflated  # then it is read whole
    source = dcmread(frame.path) if is_deflated else frame.path
    values = pixels.pixel_array(source, index=frame.number)
    if frame.tags.PhotometricInterpretation == "PALETTE COLOR":
        return pixels.apply_color_lut(values, frame.tags)[..., :3]
    scaled = pixels.apply_modality_lut(values, frame.tags)  # such as to Hounsfield units
    return scaled.astype(np.float32) if scaled.dtype.kind == "f" else scaled


def _series_of(frames: list[_Frame]) -> tuple[Any, ...] | None:
    """What the slices of one volume have in common, if this is a slice."""
    tags = frames[0].tags
    if len(frames) > 1 or not (_has_places(frames) and tags.get("SeriesInstanceUID")):
        return None
    directions = np.round(np.array(tags.ImageOrientationPatient, float), 3).tolist()
    return tags.SeriesInstanceUID, tags.Rows, tags.Columns, *directions


@lru_cache(maxsize=1)
def _all_series(folder: Path, changed: int) -> dict[Any, list[Path]]:
    """The folder's slices by their series. The time of its last change keys the cache."""
    series: dict[Any, list[Path]] = {}
    for path in folder.glob("[!.]*"):
        if path.suffix.lower() in DICOM_SUFFIXES:
            with suppress(Exception):  # it is named when it is opened itself
                series.setdefault(_series_of(_frames(path)), []).append(path)
    return series


def _has_places(frames: list[_Frame]) -> bool:
    needed = ("ImagePositionPatient", "ImageOrientationPatient")
    return all(frame.tags.get(tag) for frame in frames for tag in needed)


def _depth(frame: _Frame) -> float:
    across, down = np.array(frame.tags.ImageOrientationPatient, float).reshape(2, 3)
    return float(np.cross(across, down) @ np.array(frame.tags.ImagePositionPatient, float))


def _is_volume(frames: list[_Frame]) -> bool:
    steps = np.diff([*map(_depth, frames)])
    return len(steps) > 0 and steps[0] != 0 and np.allclose(steps, steps.mean(), _UNEVEN, 0)
