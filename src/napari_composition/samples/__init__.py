"""Sample images, made from the pictures that ship inside scikit-image."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray
from skimage import data, draw

from ..formats.intake import array_items
from ..images.item import Collection
from ..images.pixels import resize
from . import degraded
from .actions import clips, crowd, exercises, search
from .hearts import heart_scenes
from .micrographs import nuclei_fields
from .videos import passers_by
from .walls import walls

Ellipse = tuple[int, int, int, int]  # the centre's row and column, then the two radii
CutOut = tuple[NDArray[np.uint8], NDArray[np.float32]]  # colours and opacity

_SIZES = ((360, 480), (340, 510), (360, 440), (320, 480))


def load(key: str) -> Collection:
    """The images of one of `SAMPLES`, ready for any call such as `cosegment`."""
    return tuple(array_items(pixels, name)[0] for name, pixels in SAMPLES[key]().items())


def cup_scenes(seed: int = 1) -> dict[str, tuple[NDArray[np.uint8], NDArray[np.bool_]]]:
    """Collages that share a cup, each with an object of its own too, and the cup's true mask."""
    rng = np.random.default_rng(seed)
    cup = _cut_out(data.coffee(), (226, 278, 162, 200), (112, 290, 95, 117))
    astronaut = data.astronaut()
    scenes = {
        "launch pad": (data.rocket(), _cut_out(data.chelsea(), (150, 235, 140, 135))),
        "lawn": (_tinted(data.grass(), 0.55, 0.85, 0.4), _cut_out(astronaut, (105, 226, 86, 66))),
        "galaxies": (data.hubble_deep_field(), _cut_out(data.logo(), (250, 250, 236, 236))),
        "wall": (_tinted(data.brick(), 1.2, 1.1, 0.95), _cut_out(astronaut, (386, 170, 38, 38))),
        "tissue": (data.immunohistochemistry(), _cut_out(data.colorwheel(), (185, 185, 170, 170))),
        "gravel": (_tinted(data.gravel(), 0.8, 0.9, 1), _cut_out(data.retina(), (705,) * 4)),
        "moon": (_tinted(data.moon(), 1.2, 1.2, 1.3), _cut_out(data.coins(), (186, 347, 30, 30))),
        "field": (
            _tinted(data.camera()[300:, 300:], 0.9, 1.1, 0.8),
            _cut_out(data.stereo_motorcycle()[0], (372, 598, 75, 75)),
        ),
    }
    collages = {}
    for number, (name, (background, other)) in enumerate(scenes.items()):
        height, width = _SIZES[number % len(_SIZES)]
        picture = resize(background, (height, width)).copy()
        cup_at, other_at = (0.3, 0.83) if number % 3 else (0.7, 0.17)
        _paste(picture, other, rng.uniform(0.2, 0.24), (rng.uniform(0.3, 0.7), other_at))
        facing = (cup[0][:, ::-1], cup[1][:, ::-1]) if number % 2 else cup
        mask = _paste(picture, facing, rng.uniform(0.38, 0.52), (rng.uniform(0.4, 0.6), cup_at))
        collages[name] = picture, mask
    return collages


def assortment(seed: int = 0) -> dict[str, NDArray[np.uint8]]:
    """Collages of four objects, five of each, shuffled. Each is named after its object."""
    rng = np.random.default_rng(seed)
    objects = {
        "cup": _cut_out(data.coffee(), (226, 278, 162, 200), (112, 290, 95, 117)),
        "cat": _cut_out(data.chelsea(), (150, 235, 140, 135)),
        "astronaut": _cut_out(data.astronaut(), (115, 226, 105, 90)),
        "wheel": _cut_out(data.stereo_motorcycle()[0], (372, 598, 85, 85)),
    }
    collages = {}
    for number in rng.permutation(20):
        name = list(objects)[number % 4]
        blotches = [
            rng.normal(0, 16, (side, side, 1)).repeat(3, 2).astype(np.float32)
            for side in rng.integers(3, 40, 3)
        ]
        ground = rng.uniform(90, 150, 3) + sum(resize(part, (240, 300)) for part in blotches)
        picture = ground.clip(0, 255).astype(np.uint8)
        _paste(picture, objects[name], rng.uniform(0.45, 0.56), tuple(rng.uniform(0.42, 0.58, 2)))
        collages[f"{name} {number // 4 + 1}"] = picture
    return collages


SAMPLES: Mapping[str, Callable[[], Mapping[str, NDArray]]] = {
    "nuclei": nuclei_fields,
    "tissue": lambda: {"tissue": data.immunohistochemistry()},
    "cups": lambda: {name: picture for name, (picture, _) in cup_scenes().items()},
    "assortment": assortment,
    "coins": lambda: {"coins": data.coins()},
    "hearts": lambda: {name: picture for name, (picture, _) in heart_scenes().items()},
    "passers_by": lambda: _frames(passers_by()[0]),
    "exercises": lambda: _frames(exercises()),
    "clips": clips,
    "search": search,
    "crowd": crowd,
    "walls": lambda: {name: picture for name, (picture, _) in walls().items()},
    "noise": lambda: {"noise": degraded.dimly_lit(data.astronaut()[:320, 40:440])},
    "fog": lambda: {"fog": degraded.foggy_motorcycle()},
    "shake": lambda: {"shake": degraded.shaken(data.astronaut(), degraded.shake_kernel())},
    "thumbnail": lambda: {"thumbnail": degraded.thumbnail(data.coffee())},
}


def _frames(video: NDArray) -> dict[str, NDArray]:
    return {f"frame_{number:03d}": frame for number, frame in enumerate(video)}


def _tinted(grey: NDArray, *gains: float) -> NDArray[np.uint8]:
    return np.clip(grey[..., None] * gains, 0, 255).astype(np.uint8)


def _cut_out(picture: NDArray, *ellipses: Ellipse) -> CutOut:
    inside = np.zeros(picture.shape[:2], np.float32)
    for ellipse in ellipses:
        inside[draw.ellipse(*ellipse, shape=inside.shape)] = 1
    colours = picture[..., :3] if picture.ndim == 3 else _tinted(picture, 1.2, 1, 0.5)
    box = np.ix_(inside.any(1), inside.any(0))
    return colours[box], inside[box]


def _paste(
    picture: NDArray[np.uint8], cut_out: CutOut, width: float, centre: tuple[float, float]
) -> NDArray[np.bool_]:
    """Paste at a width and a centre that are shares of the picture's sides. Gives the mask."""
    zoom = width * picture.shape[1] / cut_out[1].shape[1]
    shape = tuple(round(side * zoom) for side in cut_out[1].shape)
    colours, opacity = (resize(np.ascontiguousarray(part), shape) for part in cut_out)
    top, left = (round(centre[axis] * picture.shape[axis] - shape[axis] / 2) for axis in (0, 1))
    box = np.s_[top : top + shape[0], left : left + shape[1]]
    picture[box] = picture[box] * (1 - opacity[..., None]) + colours * opacity[..., None]
    mask = np.zeros(picture.shape[:2], bool)
    mask[box] = opacity > 0.5
    return mask
