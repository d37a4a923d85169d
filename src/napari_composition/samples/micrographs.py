"""Generated fluorescence micrographs, whose nuclei are known."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import draw

_SHAPE = (384, 512)


def nuclei_field(
    seed: int, count: int, shape: tuple[int, int] = _SHAPE, radius: float = 11
) -> tuple[NDArray[np.uint16], NDArray[np.int32]]:
    """Nuclei of uneven brightness, some of which touch, under uneven light. Also their labels."""
    rng = np.random.default_rng(seed)
    labels, light = np.zeros(shape, np.int32), np.zeros(shape)
    centre = rng.uniform(0, shape)
    while labels.max() < count:
        # A third of them lie beside the last one, as after a division.
        angle, size = rng.uniform(0, 2 * np.pi), radius * rng.uniform(0.8, 1.2)
        beside = centre + 1.9 * radius * np.array([np.sin(angle), np.cos(angle)])
        centre = beside if rng.random() < 1 / 3 else rng.uniform(0, shape)
        stretch = rng.uniform(1, 1.25)
        radii, turn = (size * stretch, size / stretch), rng.uniform(0, np.pi)
        pixels = draw.ellipse(centre[0], centre[1], *radii, shape, turn)
        if len(pixels[0]) > size**2 and np.mean(labels[pixels] > 0) < 0.06:
            distance = np.hypot(pixels[0] - centre[0], pixels[1] - centre[1]) / (size * stretch)
            labels[pixels] = labels.max() + 1
            light[pixels] = np.exp(rng.uniform(-1.2, 0)) * (1 - 0.35 * distance**2)
    chromatin = ndimage.gaussian_filter(rng.normal(0, 1, shape), 1.5)
    lamp = 0.7 + 0.3 * np.outer(*(np.hanning(side) for side in shape))
    photons = lamp * (40 + 700 * ndimage.gaussian_filter(light * (1 + chromatin * 0.7), 1))
    return (100 + 4 * rng.poisson(photons.clip(0))).astype(np.uint16), labels


def dividing_nuclei(
    seed: int = 0,
    frames: int = 20,
    count: int = 25,
    shape: tuple[int, ...] = (256, 320),
    step: float = 2,
    radius: float = 9,
) -> tuple[NDArray[np.uint16], NDArray[np.int32], dict[int, int]]:
    """A time-lapse of nuclei that wander, jostle and divide, their labels, and their mothers."""
    rng, labels = np.random.default_rng(seed), np.zeros((frames, *shape), np.int32)
    centres, speeds = rng.uniform(0, shape, (count, len(shape))), np.zeros((count, len(shape)))
    numbers, mothers = np.arange(1, count + 1), dict[int, int]()
    ages, gains = rng.uniform(0, 1, count), np.exp(rng.uniform(-0.8, 0, count))
    light = np.zeros(labels.shape, np.float32)
    for time in range(frames):
        for row in np.flatnonzero(ages > 1):
            daughters = count + len(mothers) + np.array([1, 2])
            mothers |= dict.fromkeys(daughters.tolist(), int(numbers[row]))
            axis = rng.normal(size=len(shape))
            axis *= radius / np.linalg.norm(axis)
            centres, speeds = (
                np.vstack([centres, centres[row] + axis]),
                np.vstack([speeds, axis / 4]),
            )
            centres[row], speeds[row] = centres[row] - axis, -axis / 4
            numbers, gains = np.r_[numbers, daughters[1]], np.r_[gains, gains[row]]
            ages, numbers[row], ages[row] = np.r_[ages, 0], daughters[0], 0
        radii = radius * (0.6 + 0.6 * ages) ** (1 / len(shape))
        for _ in range(10):  # nuclei push each other away
            ways = centres[:, None] - centres
            lengths = np.linalg.norm(ways, axis=2) + np.eye(len(centres))
            overlaps = (1.05 * (radii[:, None] + radii) - lengths).clip(0)
            centres = centres + (ways * (overlaps / lengths / 2)[..., None]).sum(1)
        for number, centre, size, gain in zip(numbers, centres, radii, gains, strict=True):
            ends = np.clip([centre - size, centre + size + 1], 0, shape).astype(int)
            box = tuple(map(slice, *ends))
            distance = np.linalg.norm(np.moveaxis(np.mgrid[box], 0, -1) - centre, axis=-1) / size
            labels[time][box][distance < 1] = number
            light[time][box][distance < 1] = gain * (1 - 0.35 * distance[distance < 1] ** 2)
        speeds = 0.6 * speeds + 0.8 * rng.normal(0, step, speeds.shape)
        centres, ages = centres + speeds, ages + rng.uniform(0.01, 0.04, len(ages))
    photons = 40 + 500 * ndimage.gaussian_filter(light, (0, *[1] * len(shape)))
    return (100 + 4 * rng.poisson(photons)).astype(np.uint16), labels, mothers


def nuclei_fields() -> dict[str, NDArray[np.uint16]]:
    counts = {"well A1": 90, "well A2": 130, "well B1": 55, "well B2": 20}
    return {name: nuclei_field(at, count)[0] for at, (name, count) in enumerate(counts.items())}
