"""Nikon's ND2, Leica's LIF, and the MRC of electron microscopes, read a frame at a time."""

from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.axes import IN_IMAGE, own_letters
from ..images.stack import Stack
from ..images.units import calibration, seconds
from .frames import FrameArray
from .reopened import reopened


def open_nd2(path: Path) -> list[Stack]:
    import nd2

    with nd2.ND2File(path) as file:
        sizes, channels, sides = file.sizes, file.metadata.channels or [], file.voxel_size()
        times = [loop.parameters for loop in file.experiment if loop.type == "TimeLoop"]
    lock = Lock()

    def decode(number: int) -> NDArray:
        with lock, file:
            return file.read_frame(number).copy()  # it is mapped from the file

    # Without a calibration, the library gives sides of 1.
    stated = channels[0].volume.axesCalibrated if channels else (False,) * 3
    width, height, depth = ((side * known, "um") for side, known in zip(sides, stated, strict=True))
    axes = own_letters(list(sizes), "P")
    array = FrameArray(tuple(sizes.values()), decode, sum(axis not in IN_IMAGE for axis in axes))
    interval = seconds(times[0].periodDiff.avg or times[0].periodMs, "ms") if times else None
    names = [each.channel.name for each in channels]
    return [
        Stack([array], axes, *calibration(height, width, depth), interval=interval, names=names)
    ]


def open_lif(path: Path) -> list[Stack]:
    """A stack for each series of pictures. Line scans and photon counts are none."""
    import liffile

    images, lock = liffile.LifFile(reopened(path)).images, Lock()
    pictures = [at for at in images if not at.is_flim and at.frames.frame_dims[:2] == ("Y", "X")]
    return [_lif_stack(image, lock) for image in pictures]


def _lif_stack(image: Any, lock: Lock) -> Stack:
    def decode(number: int) -> NDArray:
        with lock:
            return image.frames[number]

    def step(axis: str) -> float | None:
        places = image.coords.get(axis, ())
        return abs(float(places[1] - places[0])) * 1e6 if len(places) > 1 else None

    frames = image.frames
    return Stack(
        [FrameArray(frames.shape, decode, frames.ndim - len(frames.frame_dims))],
        own_letters(frames.dims, "M"),
        *calibration(*((step(axis), "um") for axis in "YXZ")),
        interval=seconds(step("T"), "us"),
        names=list(image.coords.get("C", ())),
        about=(("series", image.path),),
    )


def open_mrc(path: Path) -> list[Stack]:
    import mrcfile

    # Many microscopes leave out the marks that the standard asks for.
    mapped = partial(mrcfile.mmap, path, permissive=True)
    with mapped() as file:
        if file.data is None:
            raise InputError("it is cut short or damaged")
        shape, header, sides = file.data.shape, file.header, file.voxel_size.item()
        axes = "NYX" if file.is_image_stack() else "NZYX"[-len(shape) :]
        # Rows, columns and sections may each run along any side of the cell.
        order = [int(header[axis]) - 1 for axis in ("mapr", "mapc", "maps")]

    def decode(number: int) -> NDArray:
        with mapped() as file:
            return np.array(file.data.reshape(-1, *shape[-2:])[number])

    stated = calibration(*((sides[at], "angstrom") for at in order))
    return [Stack([FrameArray(shape, decode, len(shape) - 2)], axes, *stated)]
