"""Clips of drawn figures at their exercises, before a still camera."""

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import data

from ..images.pixels import resize

ACTIONS = ("wave one arm", "wave both arms", "jump", "bow")
_SHAPE = (96, 128)


def exercise(action: str, seed: int, count: int = 48) -> NDArray[np.uint8]:
    """Each seed has its own place, size, pace, facing, colours and background."""
    rng = np.random.default_rng([seed, ACTIONS.index(action)])
    texture = (data.gravel, data.grass, data.brick)[rng.integers(3)]()
    is_light = rng.random() < 0.5
    ground = resize(texture, _SHAPE)[..., None] * rng.uniform(0.2, 0.4, 3) + 130 * (not is_light)
    ink = (rng.uniform(0, 50, 3) + 200 * is_light).tolist()
    size, period, phase = rng.uniform(18, 25), rng.uniform(22, 27), rng.uniform(0, 2 * np.pi)
    hip, facing = np.array([rng.uniform(50, 78), rng.uniform(58, 66)]), rng.choice([-1, 1])

    def limb(frame: NDArray, start: NDArray, angle: float, length: float = 1) -> NDArray:
        """`angle` runs from straight down, at 0, to straight up."""
        end = start + size * length * np.array([facing * np.sin(angle), np.cos(angle)])
        cv2.line(frame, *np.rint([start, end]).astype(int).tolist(), ink, 4, cv2.LINE_AA)
        return end

    frames = np.repeat(ground.astype(np.uint8)[None], count, 0)
    for time, frame in enumerate(frames):
        swing = (1 + np.sin(2 * np.pi * time / period + phase)) / 2
        base = hip - (0, 0.5 * size * swing * (action == "jump"))
        lean = np.pi - 1.5 * swing * (action == "bow")
        neck = limb(frame, base, lean)
        cv2.circle(frame, limb(frame, neck, lean, 0.3).astype(int).tolist(), 5, ink, -1)
        for side, wavers in ((1, ACTIONS[:2]), (-1, ACTIONS[1:2])):
            limb(frame, base, side * 0.25)
            limb(frame, neck, side * (1.2 + 1.5 * swing if action in wavers else 0.3))
    return frames


def mosaic(clips: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Four clips of one size in two rows, for as long as the shortest lasts."""
    cut = [clip[: min(map(len, clips))] for clip in clips]
    return np.concatenate([np.concatenate(cut[:2], 2), np.concatenate(cut[2:], 2)], 1)


def exercises(seed: int = 0) -> NDArray[np.uint8]:
    return mosaic([exercise(action, seed) for action in ACTIONS])


def clips() -> dict[str, NDArray[np.uint8]]:
    """Two clips of each action, as named frames."""
    return _named({f"{name} {take}": exercise(name, take) for take in (1, 2) for name in ACTIONS})


def search() -> dict[str, NDArray[np.uint8]]:
    """One clip, and then a scene in which one of four figures does the same."""
    return _named({"jump": exercise("jump", 1), "scene": exercises()})


def crowd() -> dict[str, NDArray[np.uint8]]:
    """Four figures of whom one bows, and then regular days on which all of them wave."""
    usual = "wave both arms"

    def day(seed: int, last: str) -> NDArray[np.uint8]:
        actions = (usual, usual, usual, last)
        return mosaic([exercise(one, seed + at, 36) for at, one in enumerate(actions)])

    return _named({"today": day(0, "bow"), "monday": day(4, usual), "tuesday": day(8, usual)})


def _named(videos: dict[str, NDArray]) -> dict[str, NDArray[np.uint8]]:
    return {
        f"{name}_{time:03d}": frame
        for name, video in videos.items()
        for time, frame in enumerate(video)
    }
