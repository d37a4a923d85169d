"""The files that `interfaces.py` times. They are made from scikit-image's pictures."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage import data, draw

from napari_composition.formats.files import write_image
from napari_composition.formats.video_files import USUAL_RATE, write_video
from napari_composition.samples.degraded import dimly_lit
from napari_composition.samples.micrographs import nuclei_field

_GROUNDS = ("rocket", "immunohistochemistry", "hubble_deep_field", "grass", "brick", "gravel")
_OBJECTS = ("logo", "chelsea", "astronaut")


@cache
def picture(name, height, width):
    pixels = getattr(data, name)()
    pixels = np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., :3]
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def pasted(ground, name, side, place):
    """With a round piece of a picture, whose `place` runs from (0, 0) to (1, 1)."""
    top, left = np.multiply(place, np.subtract(ground.shape[:2], side)).astype(int)
    rows, columns = draw.disk((side / 2, side / 2), side / 2, shape=(side, side))
    scene = ground.copy()
    scene[rows + top, columns + left] = picture(name, side, side)[rows, columns]
    return scene


def window(number, height, width, place):
    ground = picture(_GROUNDS[number % len(_GROUNDS)], height * 3 // 2, width * 3 // 2)
    top, left = np.multiply(place, (height // 2, width // 2)).astype(int)
    return ground[top : top + height, left : left + width]


def photographs(folder: Path, count, height, width, kinds=1):
    rng = np.random.default_rng(0)
    for number in range(count):
        ground, side = window(number, height, width, rng.random(2)), rng.uniform(0.4, 0.55) * height
        scene = pasted(ground, _OBJECTS[number % kinds], int(side), rng.random(2))
        write_image(folder / f"{number:03d}.png", scene)


def micrographs(folder: Path, count, height, width):
    for number in range(count):
        pixels, _ = nuclei_field(100 + number, height * width // 3000, (height, width), 13)
        write_image(folder / f"{number:03d}.tif", pixels)


def assorted(folder: Path, count, height, width):
    photographs(folder, count, height, width, len(_OBJECTS))


def hazy(folder: Path, count, height, width):
    clear = np.linspace(0.3, 0.9, height)[:, None, None]
    for number in range(count):
        scene = picture(_GROUNDS[number], height, width) * clear + (1 - clear) * (205, 210, 225)
        write_image(folder / f"{number:03d}.png", scene.astype(np.uint8))


def collage(number, height, width):
    """Pictures at no more than their own size, so that it is sharp."""
    names = np.roll((*_OBJECTS[1:], "coffee", "rocket"), number)
    tiles = [picture(name, 300, 400) for name in names]
    rows = [np.hstack(np.roll(tiles, row, 0)) for row in range(-(-height // 300))]
    return np.vstack(rows)[:height, :width]


def blurred(folder: Path, count, height, width):
    for number in range(count):
        scene = cv2.filter2D(collage(number, height, width), -1, np.eye(9) / 9)
        write_image(folder / f"{number:03d}.png", scene)


def noisy(folder: Path, count, height, width):
    for number in range(count):
        write_image(folder / f"{number:03d}.png", dimly_lit(collage(number, height, width)))


def videos(folder: Path, count, frames, height, width):
    """An object swings, along one of two axes, while the camera pans."""
    for number in range(count):
        swing = 0.5 + 0.4 * np.sin(np.arange(frames) / (3 + number / 4))
        places = [(0.5, at) if number % 2 else (at, 0.5) for at in swing]
        grounds = (window(number, height, width, (0.5, at / 400 % 1)) for at in range(frames))
        scenes = (
            pasted(ground, "logo", height // 3, place)
            for ground, place in zip(grounds, places, strict=True)
        )
        write_video(folder / f"{number:03d}.mp4", scenes, USUAL_RATE)


def action_and_video(folder: Path, count, frames, height, width):
    videos(folder, count, frames, height, width)
    videos(folder, 1, 32, height, width)


def template(path: Path):
    write_image(path, pasted(np.full((96, 96, 3), 128, np.uint8), "logo", 88, (0.5, 0.5)))
