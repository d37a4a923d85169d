"""Adds haze of a known airlight and transmission to clear photographs.

Depth is made up from a photograph's segments, which stand on a receding ground. The haze is fog,
dust or water, under a sky or without one. As in real pictures, its light is uneven, and it often
lights the scene too.
"""

from typing import NamedTuple

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb

from napari_composition.tasks.dehaze.cells import CELL, CELLS, squared

SIDE = CELLS * CELL
_DOWN = np.linspace(0, 1, SIDE, dtype=np.float32)[:, None]
_FAINTEST = 0.06  # the transmission below which nothing is expected back


class Hazy(NamedTuple):
    image: np.ndarray
    wanted: np.ndarray  # the scene without its haze, under the sky as it was
    airlight: np.ndarray


def clear_view(photograph, rng):
    """A part of an 8-bit photograph, squared, with its tones a little changed."""
    shares = rng.uniform(0.6, 1, 2) * (
        rng.uniform(0.4, 1) if min(photograph.shape[:2]) > 400 else 1
    )
    height, width = (shares * photograph.shape[:2]).astype(int)
    top, left = rng.integers(np.subtract(photograph.shape[:2], (height, width)) + 1)
    tones = np.linspace(0, 1, 256) ** np.exp(rng.normal(-0.05, 0.2)) * rng.uniform(0.85, 1.05)
    part = np.ascontiguousarray(photograph[top : top + height, left : left + width])
    view = cv2.LUT(squared(part), tones.clip(0, 1).astype(np.float32))
    if rng.random() < 0.3:  # in a landscape, the same things recur further off, and smaller
        small = cv2.resize(view, (SIDE // 2,) * 2, interpolation=cv2.INTER_AREA)
        rows = rng.integers(SIDE // 4, SIDE // 2)
        view[:rows] = np.hstack([small, small[:, ::-1]])[-rows:]
    return view


def add_haze(scene, rng, depth=None):
    """A scene with a given `depth`, from 0 to 1, is taken to be indoors."""
    kind = rng.choice(["fog", "tinted", "dust", "water"], p=[0.62, 0.2, 0.08, 0.1])
    airlight = _airlight(kind, rng)
    is_outdoors = depth is None and (kind in ("dust", "water") or rng.random() < 0.5)
    if is_outdoors:
        sun = rng.uniform(0.5, 1.15) if rng.random() < 0.85 else rng.uniform(1.15, 2)
        scene = scene * np.float32(airlight ** rng.uniform(0.5, 1) * sun)
        if airlight.max() < 0.6 and rng.random() < 0.5:  # lamps at dusk
            lamps = (_field(rng, 7) - 0.7).clip(0)[..., None]
            scene = scene * np.float32(1 + 3 * lamps * rng.uniform((1, 0.5, 0), (1, 1, 0.7)))
    near = rng.uniform(0.82, 1) if rng.random() < 0.78 else rng.uniform(0.3, 0.8)
    far = near * rng.uniform(0.04, 0.6)
    depth = _depth(scene, rng) if depth is None else depth
    if is_outdoors and rng.random() < 0.25:  # only the distance is hazy
        near, depth = rng.uniform(0.93, 1), depth**2.5
    transmission = (
        near * (far / near) ** depth if rng.random() < 0.6 else near + (far - near) * depth
    )
    light = np.ones((SIDE, SIDE), np.float32)
    sky = np.zeros((SIDE, SIDE, 1), np.float32)
    if is_outdoors:
        transmission = transmission ** (1 + rng.uniform(0, 0.2) * _field(rng, 6))
        light += rng.uniform(0, 0.04) * _field(rng, 3) - rng.uniform(-0.03, 0.2) * (_DOWN - 0.3)
        light -= rng.uniform(0, 0.2) * (_DOWN.T - rng.uniform(0.3, 0.7)) ** 2
    if kind == "water":  # daylight from above
        light += rng.exponential(0.3) * (0.35 - _DOWN).clip(0) * (1 + _field(rng, 3)).clip(0)
    veil = light[..., None] * airlight
    if is_outdoors and rng.random() < 0.6:
        scene, transmission, sky, veil = _under_a_sky(scene, transmission, veil, rng)
    transmission = transmission.clip(0.005, 1).astype(np.float32)[..., None]
    if is_outdoors and rng.random() < 0.4:  # light mixes before the camera's tone curve
        scene = scene.clip(0, 1)
        transmission = transmission**0.6
        image = np.sqrt(scene**2 * transmission + veil**2 * (1 - transmission))
    else:
        image = scene * transmission + veil * (1 - transmission)
    image += sky * (veil - image)
    kept = np.maximum(sky, (1 - transmission / _FAINTEST).clip(0))
    return Hazy(image.clip(0, 1), (scene + kept * (image - scene)).clip(0, 1), airlight)


def _airlight(kind, rng):
    warmth, green = np.array([1, 0.1, -1]), np.array([-0.5, 1, -0.5])
    if kind == "water":
        colour = np.array([max(0.01, rng.uniform(-0.1, 0.5)), rng.uniform(0.45, 1), 1])
        colour = colour if rng.random() < 0.85 else colour[[0, 2, 1]]
    elif kind == "dust":
        colour = 1 + rng.uniform(0.1, 0.4) * warmth + rng.normal(0.02, 0.02) * green
    else:
        spread = 0.05 if kind == "fog" else 0.18
        colour = 1 + rng.normal(-0.2, 1) * spread * warmth + rng.normal(0, spread / 5) * green
    level = rng.uniform(0.68, 1) if rng.random() < 0.85 else rng.uniform(0.35, 0.7)
    return (level * colour / colour.max()).clip(0, 1).astype(np.float32)


def _field(rng, side):
    coarse = rng.normal(size=(side, side)).astype(np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _depth(scene, rng):
    """From 0 to 1."""
    angle = rng.normal(0, 0.25) if rng.random() < 0.85 else rng.uniform(0, 2 * np.pi)
    depth = np.sin(angle) * _DOWN.T - np.cos(angle) * _DOWN + rng.uniform(0, 0.12) * _field(rng, 4)
    if rng.random() < 0.8:
        small = cv2.resize(scene, (SIDE // 4,) * 2, interpolation=cv2.INTER_AREA)
        segments = felzenszwalb(small, rng.uniform(40, 250), 0.3, 20)
        ground = depth[2::4, 2::4]
        feet = np.full(segments.max() + 1, np.inf)
        np.minimum.at(feet, segments, ground)
        feet += rng.normal(0, rng.uniform(0, 0.2), len(feet))
        upright = rng.uniform(0.3, 1.4, len(feet)).clip(max=1)[segments]
        standing = np.float32(ground + upright * (feet[segments] - ground))
        depth = cv2.resize(cv2.medianBlur(standing, 3), (SIDE, SIDE))
    low, high = np.quantile(depth[::4, ::4], [0.01, rng.uniform(0.6, 1)])
    return ((depth - low) / (high - low + 1e-6)).clip(0, 1) ** np.exp(rng.normal(0.2, 0.4))


def _under_a_sky(scene, transmission, veil, rng):
    """The scene moves down, and ends in a skyline or fades into the horizon."""
    horizon = rng.uniform(0.05, 0.6)
    rows = np.abs(np.arange(SIDE) - int(horizon * SIDE * 0.7))
    scene, transmission = scene[rows], transmission[rows]
    steps = rng.normal(0, rng.uniform(0, 0.1), rng.integers(4, 40))
    skyline = horizon + steps[np.arange(SIDE) * len(steps) // SIDE]
    if rng.random() < 0.6:
        transmission = transmission * ((_DOWN - horizon + 0.1) / rng.uniform(0.1, 0.5)).clip(0.1, 1)
    sky = np.float32(skyline > _DOWN)[..., None]
    tint = rng.normal(0.03, 0.08) + rng.normal(0.02, 0.05) * np.array([-1, 0, 1])
    clouds = rng.exponential(0.015) * (_field(rng, 6) + _field(rng, 16) / 2)
    above = ((horizon - _DOWN) / horizon).clip(0)[..., None]
    return scene, transmission, sky, veil * np.float32(1 + above * (tint + clouds[..., None]))
