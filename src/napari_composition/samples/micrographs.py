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


def nuclei_fields() -> dict[str, NDArray[np.uint16]]:
    counts = {"well A1": 90, "well A2": 130, "well B1": 55, "well B2": 20}
    return {name: nuclei_field(at, count)[0] for at, (name, count) in enumerate(counts.items())}
