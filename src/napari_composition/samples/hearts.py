"""Sample scenes for detection: hearts of many fillings among other shapes, and a sketch."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from skimage import data

_CELL, _GRID = 130, (3, 4)


def heart_sketch(side: int = 80) -> NDArray[np.bool_]:
    canvas = Image.new("1", (side + 8,) * 2)
    ImageDraw.Draw(canvas).line((_heart() * side / 2 + side / 2 + 4).ravel().tolist(), 1, 2)
    return np.array(canvas).view(np.uint8) > 0


def heart_scenes(seed: int = 0) -> dict[str, tuple[NDArray[np.uint8], NDArray]]:
    """Pictures, each with the (top, left, bottom, right) boxes of its three hearts."""
    rng = np.random.default_rng(seed)
    fillings = [data.brick(), data.grass(), data.gravel()]
    backgrounds = {
        "tissue": data.immunohistochemistry(),
        "cat": data.chelsea(),
        "launch pad": data.rocket(),
    }
    scenes = {}
    for name, background in backgrounds.items():
        picture = Image.fromarray(background).resize((_GRID[1] * _CELL, _GRID[0] * _CELL))
        boxes = []
        for number, place in enumerate(rng.permutation(list(np.ndindex(_GRID)))):
            outline = _heart() if number < 3 else _polygon(rng)
            centre = (place[::-1] + rng.uniform(0.42, 0.58, 2)) * _CELL
            outline = outline * rng.uniform(32, 52) + centre
            mask = Image.new("L", picture.size)
            ImageDraw.Draw(mask).polygon(outline.ravel().tolist(), 255)
            grey = np.array(Image.fromarray(fillings[number % 3]).resize(picture.size))[..., None]
            tint = rng.permutation([-70, rng.uniform(-70, 110), 110])
            picture.paste(Image.fromarray((grey + tint).clip(0, 255).astype(np.uint8)), mask=mask)
            boxes.append([*outline.min(0)[::-1], *outline.max(0)[::-1]])
        scenes[name] = np.array(picture), np.array(boxes[:3])
    return scenes


def _heart() -> NDArray:
    """Points (x, y) from about -1 to 1."""
    turn = np.linspace(0, 2 * np.pi, 100)
    up = np.cos(np.outer(turn, [1, 2, 3, 4])) @ [13, -5, -2, -1]
    return np.c_[np.sin(turn) ** 3, -(up + 2.5) / 16]


def _polygon(rng: np.random.Generator) -> NDArray:
    corners = rng.choice([3, 4, 5, 10, 40])
    turn = np.arange(corners) * 2 * np.pi / corners + rng.uniform(0, 2 * np.pi)
    radii = np.resize([1, 0.5 if corners == 10 else 1], corners)
    return np.c_[np.cos(turn), np.sin(turn)] * radii[:, None]
