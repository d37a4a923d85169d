"""Generated stacks of nuclei, as a microscope blurs them. Volumes are fitted on these alone."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

SIDE = 80  # in pixels of a plane, along each axis
# The blur along the depth in radii, and the share of light that comes from out of focus.
OPTICS = {
    "sharp": ((0.1, 0.3), 0.1),
    "confocal": ((0.3, 0.7), 0.2),
    "widefield": ((0.15, 0.4), 2.0),
}
COUNT = 20  # volumes of each kind


def texture(shape: tuple[int, ...], sigma: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    coarse = np.maximum(sigma / 1.5, 1)
    values = ndimage.gaussian_filter(
        rng.normal(size=(shape / coarse + 2).astype(int)), sigma / coarse
    )
    values = ndimage.zoom(values, np.divide(shape, values.shape), order=1)
    return (values - values.mean()) / values.std()


def nuclei(
    shape: tuple[int, ...], radii: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Labels of ellipsoids that flatten where they meet, and each voxel's way to their surface."""
    variety, flatness, packing = rng.uniform((0.05, 0.05, 0.8), (0.22, 0.25, 1.1))
    extent, clump = shape / radii, rng.choice([0.33, 0.42, 0.5, 1])
    centres, sizes = np.empty((0, 3)), np.empty(0)
    for at in rng.random((rng.choice([40, 200, 1500, 3000]), 3)):
        size = np.exp(rng.normal(0, variety))
        apart = np.linalg.norm(centres - at * extent, axis=1) > packing * (sizes + size)
        if np.linalg.norm(at - 0.5) < clump and apart.all():
            centres, sizes = np.vstack([centres, at * extent]), np.append(sizes, size)
    labels, reach = np.zeros(shape, np.int32), np.ones(shape, np.float32)
    for number, (centre, size) in enumerate(zip(centres, sizes, strict=True), 1):
        axes = rng.normal(0, flatness, 3)
        axes = size * np.exp(axes - axes.mean())
        ends = np.clip((centre + axes.max() * np.array([[-1], [1]])) * radii + [[0], [2]], 0, shape)
        box = tuple(map(slice, *ends.astype(int)))
        places = np.moveaxis(np.mgrid[box], 0, -1) / radii - centre
        own = np.linalg.norm(places @ Rotation.random(rng=rng).as_matrix() / axes, axis=-1)
        labels[box][own < reach[box]] = number
        np.minimum(reach[box], own, out=reach[box])
    return labels, reach


def volume(kind: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, tuple]:
    """An image with a channel axis, its labels and its spacing."""
    spacing, radius = np.array([rng.uniform(1, 3), 1, 1]), rng.uniform(5.5, 9)
    shape, radii = (round(1.2 * SIDE / spacing[0]), SIDE, SIDE), radius / spacing
    # Water under an oil lens stretches a stack, and cells that grow on glass are flat.
    labels, reach = nuclei(shape, radii * [rng.uniform(0.7, 1.6), 1, 1], rng)
    gains = np.append(0, np.exp(rng.normal(0, rng.uniform(0.1, 0.45), labels.max())))
    light = gains[labels] * np.exp(rng.uniform(0, 0.3) * texture(shape, 0.2 * radii, rng))
    light *= 1 + rng.uniform(-0.6, 0.4) * reach**2
    light *= 1 - rng.uniform(0, 0.8) * (ndimage.minimum_filter(labels, (1, 2, 2)) != labels)
    light *= np.geomspace(1, rng.uniform(0.25, 1), len(light))[:: rng.choice([-1, 1]), None, None]
    # Cytoplasm glows a little, and has grains.
    cytoplasm = ndimage.gaussian_filter(1.0 * (labels > 0), 2 * radii, truncate=2)
    grains = np.exp(rng.uniform(0.3, 1.3) * texture(shape, rng.uniform(0.15, 0.5) * radii, rng))
    light += rng.uniform(0, 0.4) ** 2 * (0.3 + cytoplasm / cytoplasm.max()) * grains
    axial, haze = rng.uniform(*OPTICS[kind][0]), OPTICS[kind][1] * rng.uniform(0.4, 1)
    blur = radii * [axial, *[rng.uniform(0.06, 0.1 + 0.2 * axial)] * 2]
    light = ndimage.gaussian_filter(light, blur, mode="constant")
    light += haze * ndimage.gaussian_filter(
        light, radii * [rng.uniform(1, 3), 0.25, 0.25], mode="constant"
    )
    light += 1.5 * haze * ndimage.gaussian_filter(light, radii * [2, 1.2, 1.2], truncate=2.5)
    light += rng.uniform(0, 0.15) * np.exp(0.5 * texture(shape, 2 * radii, rng))
    photons = np.exp(rng.uniform(np.log(6), np.log(200)))
    image = rng.poisson(photons * light) + rng.normal(0, rng.uniform(0.5, 2), shape)
    return image[..., None].astype(np.float32), as_drawn(labels, blur), tuple(spacing)


def as_drawn(labels: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """People outline a blurred object where it fades, which is outside its true surface."""
    distance, nearest = ndimage.distance_transform_edt(labels == 0, 1 / blur, return_indices=True)
    return labels[tuple(nearest)] * (distance < 1.2)


def volumes(kind: str) -> list[tuple[np.ndarray, np.ndarray, tuple]]:
    rng = np.random.default_rng(list(OPTICS).index(kind))
    return [volume(kind, rng) for _ in range(COUNT)]
