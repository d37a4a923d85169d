"""Adds haze of a known airlight and transmission to clear photographs.

A photograph's segments stand on a receding ground, and outlined objects from other photographs
stand before them. The haze is fog, dust or water, under a sky or without one. As in real pictures,
its light is uneven outdoors, and it lights the scene too.
"""

from typing import NamedTuple

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb

SIZE = (384, 288)  # width and height, as OpenCV has them
_DOWN = np.linspace(0, 1, SIZE[1], dtype=np.float32)[:, None]
_ACROSS = np.linspace(0, 1, SIZE[0], dtype=np.float32)
_FAINTEST = 0.06  # the transmission below which nothing is expected back


class Hazy(NamedTuple):
    image: np.ndarray  # 8 bits
    wanted: np.ndarray  # the scene without its haze, under the sky as it was
    airlight: np.ndarray
    has_sky: bool


def generate(photographs, rng):
    """One hazy picture, from a list of 8-bit photographs, each with the mask of its object."""
    scene, depth = staged(photographs, rng)
    return add_haze(scene, depth, rng, is_outdoors=rng.random() < 0.5)


def staged(photographs, rng):
    """A scene, and its depth from 0 to 1."""
    photograph, mask = photographs[rng.integers(len(photographs))]
    top = rng.integers(len(mask) // 4)  # most of a photograph's own sky goes
    scene = cv2.resize(photograph[top:], SIZE, interpolation=cv2.INTER_AREA) / np.float32(255)
    mask = cv2.resize(mask[top:], SIZE) > 127
    if rng.random() < 0.3:  # in a landscape, the same things recur further off, and smaller
        small = cv2.resize(scene, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        rows = rng.integers(len(small) // 2, len(small))
        scene[:rows], mask[:rows] = np.hstack([small, small[:, ::-1]])[-rows:], False
    depth = _ground(scene, rng)
    if mask.any():
        depth[mask] = _upright(depth[mask], rng)
    for foot in np.sort(rng.uniform(0.45, 1.1, rng.choice([0, 0, 1, 2, 4, 6]))):
        photograph, mask = photographs[rng.integers(len(photographs))]
        left, top, width, height = cv2.boundingRect(mask)
        zoom = min(1.2, foot * rng.uniform(0.3, 0.7) * SIZE[1] / max(np.sqrt(width * height), 1))
        across = rng.uniform(0, SIZE[0]) - zoom * (left + width / 2)
        move = np.array([[zoom, 0, across], [0, zoom, foot * SIZE[1] - zoom * (top + height)]])
        if (covered := cv2.warpAffine(mask, move, SIZE) > 200).any():
            scene[covered] = cv2.warpAffine(photograph, move, SIZE)[covered] / 255
            depth[covered] = _upright(depth[covered], rng)
    low, high = np.quantile(depth[::4, ::4], [0.01, rng.uniform(0.55, 1)])
    depth = ((depth - low) / (high - low + 1e-6)).clip(0, 1) ** np.exp(rng.normal(0.2, 0.3))
    scene **= np.exp(rng.normal(0, 0.15))
    return scene, np.float32(depth)


def add_haze(scene, depth, rng, is_outdoors):
    kinds = ("fog", "tinted", "dust", "water")
    kind = rng.choice(kinds, p=[0.7, 0.08, 0.1, 0.12] if is_outdoors else [0.5, 0.5, 0, 0])
    airlight = _airlight(kind, rng, is_outdoors)
    near = rng.uniform(0.82, 1) if rng.random() < 0.8 else rng.uniform(0.3, 0.8)
    far = near * rng.uniform(0.06, 0.5)
    veil, sky = np.broadcast_to(airlight, scene.shape), np.zeros((*depth.shape, 1), np.float32)
    if is_outdoors:
        scene = scene * np.float32(airlight ** rng.uniform(0.5, 1) * rng.uniform(0.6, 1.25))
        if airlight.max() < 0.6 and rng.random() < 0.5:  # lamps at dusk
            lamps = (_field(rng, 7) - 0.7).clip(0)[..., None]
            scene *= np.float32(1 + 3 * lamps * rng.uniform((1, 0.5, 0), (1, 1, 0.7)))
        scene = scene.clip(0, 1)
        if rng.random() < 0.25:  # only the distance is hazy
            near, depth = rng.uniform(0.93, 1), depth**2
        depth = depth * (1 + rng.uniform(0, 0.15) * _field(rng, 6))
        light = 1 + rng.uniform(0, 0.03) * _field(rng, 3) - rng.uniform(0, 0.2) * (_DOWN - 0.3)
        light -= rng.uniform(0, 0.2) * (_ACROSS - rng.uniform(0.3, 0.7)) ** 2
        if kind == "water":  # daylight from above
            light += rng.exponential(0.3) * (0.35 - _DOWN).clip(0) * (1 + _field(rng, 3)).clip(0)
        veil = light[..., None] * airlight
    transmission = near * (far / near) ** depth
    if is_outdoors and rng.random() < 0.6:
        scene, transmission, sky, veil = _under_a_sky(scene, transmission, veil, rng)
    transmission = np.float32(transmission.clip(0.005, 1) * (1 - sky[..., 0]))[..., None]
    if is_outdoors and rng.random() < 0.4:  # light mixes before the camera's tone curve
        image = np.sqrt(scene**2 * transmission + veil**2 * (1 - transmission))
    else:
        image = scene * transmission + veil * (1 - transmission)
    wanted = scene + (1 - transmission / _FAINTEST).clip(0) * (image - scene)
    noise = rng.uniform(0, 1.2) * rng.standard_normal(image.shape, np.float32)
    image = np.uint8(np.rint(255 * image + noise).clip(0, 255))
    return Hazy(image, np.uint8(np.rint(255 * wanted.clip(0, 1))), airlight, bool(sky.any()))


def _airlight(kind, rng, is_outdoors):
    warmth, green = np.array([1, 0.1, -1]), np.array([-0.5, 1, -0.5])
    if kind == "water":
        colour = np.array([max(0.01, rng.uniform(-0.1, 0.5)), rng.uniform(0.45, 1), 1])
        colour = colour if rng.random() < 0.85 else colour[[0, 2, 1]]
    elif kind == "dust":
        colour = 1 + rng.uniform(0.1, 0.4) * warmth + rng.normal(0.02, 0.02) * green
    else:
        spread = 0.05 if kind == "fog" else 0.18
        colour = 1 + rng.normal(-0.3, 1) * spread * warmth + rng.normal(0, spread / 5) * green
    is_dim = is_outdoors and rng.random() < 0.2
    level = rng.uniform(0.35, 0.7) if is_dim else rng.uniform(0.68, 1)
    return np.float32((level * colour / colour.max()).clip(0, 1))


def _field(rng, side):
    return cv2.resize(np.float32(rng.normal(size=(side, side))), SIZE, None, 0, 0, cv2.INTER_CUBIC)


def _ground(scene, rng):
    angle = rng.normal(0, 0.25) if rng.random() < 0.8 else rng.uniform(0, 2 * np.pi)
    depth = np.sin(angle) * _ACROSS - np.cos(angle) * _DOWN + rng.uniform(0, 0.1) * _field(rng, 4)
    if rng.random() < 0.5:
        small = cv2.resize(scene, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
        segments = felzenszwalb(small, rng.uniform(150, 500), 0.3, 60)
        ground = depth[1::3, 1::3]
        feet = np.full(segments.max() + 1, np.inf)
        np.minimum.at(feet, segments, ground)
        upright = rng.uniform(0, 1, len(feet))[segments]
        standing = np.float32(ground + upright * (feet[segments] - ground))
        depth = cv2.resize(cv2.medianBlur(standing, 3), SIZE)
    return np.float32(depth)


def _upright(behind, rng):
    """The depth of an object that stands on the nearest of what it hides."""
    foot = behind.min()
    return foot + rng.uniform(0, 0.25) * (behind - foot) - rng.exponential(0.08)


def _under_a_sky(scene, transmission, veil, rng):
    """The scene moves down, and ends in a skyline or fades into the horizon."""
    horizon = rng.uniform(0.05, 0.55)
    rows = np.abs(np.arange(SIZE[1]) - int(horizon * SIZE[1] * 0.7))
    scene, transmission = scene[rows], transmission[rows]
    steps = rng.normal(0, rng.uniform(0, 0.1), rng.integers(4, 40))
    skyline = horizon + steps[np.arange(SIZE[0]) * len(steps) // SIZE[0]]
    if rng.random() < 0.6:
        transmission = transmission * ((_DOWN - horizon + 0.1) / rng.uniform(0.1, 0.5)).clip(0.1, 1)
    sky = np.float32(skyline > _DOWN)[..., None]
    tint = rng.normal(0.04, 0.07) + rng.normal(0.02, 0.04) * np.array([-1, 0, 1])
    clouds = rng.exponential(0.012) * (_field(rng, 6) + _field(rng, 16) / 2)
    above = ((horizon - _DOWN) / horizon).clip(0)[..., None]
    return scene, transmission, sky, veil * np.float32(1 + above * (tint + clouds[..., None]))
