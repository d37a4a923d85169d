"""Makes blurred pictures whose truth is known. Each set gives (name, blurred, sharp, kernel)."""

from itertools import chain, cycle

import cv2
import numpy as np
from scipy import ndimage

from napari_composition.optics.patches import most_textured_window


def random_shake(seed, side):
    """The path of a hand that drifts, trembles and now and then jerks, at most `side` across."""
    rng = np.random.default_rng(seed)
    pushes = rng.normal(size=(2000, 2)) * np.where(rng.random((2000, 1)) < 0.002, 15, 1)
    speed = ndimage.gaussian_filter1d(pushes, rng.uniform(60, 250), axis=0)
    path = np.cumsum(speed + rng.normal(size=2) * speed.std() / 2, 0)
    path = (path - (path.max(0) + path.min(0)) / 2) / np.ptp(path, axis=0).max() * (side - 4)
    edges = np.linspace(-side / 2, side / 2, 4 * side + 1)
    fine = ndimage.gaussian_filter(np.histogramdd(path, (edges, edges))[0], 4 * 0.4)
    kernel = fine.reshape(side, 4, side, 4).sum((1, 3))
    return np.float32(kernel / kernel.sum())


def exposed(sharp, kernel, noise, seed, gamma=1.0):
    """8 bits, blurred in the light that is its values to the power `gamma`. 255 is white."""
    light = cv2.filter2D(np.float32(sharp / 255) ** gamma, -1, kernel[::-1, ::-1].copy())
    values = light.clip(0) ** (1 / gamma) + np.random.default_rng(seed).normal(
        0, noise, sharp.shape
    )
    return np.rint(255 * values.clip(0, 1)).astype(np.uint8)


def through_jpeg(picture, quality=92):
    encoded = cv2.imencode(".jpg", picture[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return np.ascontiguousarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)[..., ::-1])


def at_night(picture, seed):
    """Dimmed, with lamps that are up to 60 times as bright as white. The values pass 255."""
    rng, lamps = np.random.default_rng(seed), np.zeros(picture.shape, np.float32)
    for _ in range(picture.size // 20_000):
        row, column = rng.integers(picture.shape[:2]).tolist()
        colour = np.exp(rng.uniform(0, 4.1)) * rng.uniform((0.8, 0.6, 0.3), 1)
        cv2.circle(lamps, (column, row), int(rng.integers(1, 7)), colour.tolist(), -1)
    return 255 * (0.15 * (picture / 255) ** 2.2 + lamps) ** (1 / 2.2)


def textured(picture, side):
    grey = np.float32(np.atleast_3d(picture).mean(2))
    return picture[most_textured_window(grey, side)].copy()


def jpeg(root, read):
    for path, number in zip(sorted((root / "upscale/high").iterdir()), (1, 3, 5, 7), strict=False):
        sharp, kernel = read(path), np.load(root / f"blur/kernels/k{number}.npy")
        yield path.stem, through_jpeg(exposed(sharp, kernel, 0.005, number, 2.2)), sharp, kernel


def fresh(root, read):
    """Other scenes and kernels than those of Levin and Sun, in grey, with 0.5 and 1 % noise."""
    paths = 2 * sorted((root / "noise/set12/clean").iterdir())
    for seed, path in chain(enumerate(paths, 2000), enumerate(paths, 3000)):
        sharp, kernel = textured(read(path), 400), random_shake(seed, (15, 17, 21, 23)[seed % 4])
        yield path.stem, exposed(sharp, kernel, (0.005, 0.01)[seed // 6 % 2], seed), sharp, kernel


def unseen(root, read):
    """Sixteen more scenes and kernels, with 1 % noise. Nothing was tuned on them."""
    folders = ("haze/middlebury/clear", "haze/ohaze/clear")
    paths = [path for folder in folders for path in sorted((root / folder).iterdir())]
    for seed, path in zip(range(4000, 4016), cycle(paths)):
        sharp = textured(read(path)[..., 1], 512)
        kernel = random_shake(seed, (15, 19, 23, 27)[seed % 4])
        yield path.stem, exposed(sharp, kernel, 0.01, seed), sharp, kernel


def paused(root, read):
    """A hand that is still for much of the time leaves a peak with a faint tail."""
    for seed, path in enumerate(2 * sorted((root / "upscale/high").iterdir()), 5000):
        sharp, tail = textured(read(path), 480), random_shake(seed, (17, 25)[seed % 2])
        rows, columns = np.nonzero(tail > 0.15 * tail.max())
        end, peak = np.hypot(*(np.array([rows, columns]) - len(tail) // 2)).argmax(), 0 * tail
        peak[rows[end], columns[end]] = 1
        peak, share = ndimage.gaussian_filter(peak, 0.7), (0.35, 0.5, 0.65)[seed // 2 % 3]
        kernel = share * peak + (1 - share) * tail
        yield path.stem, through_jpeg(exposed(sharp, kernel, 0.005, seed, 2.2)), sharp, kernel


def night(root, read):
    for seed, path in enumerate(sorted((root / "upscale/high").iterdir())):
        scene, kernel = at_night(textured(read(path), 360), seed), random_shake(70 + seed, 21)
        blurred = through_jpeg(exposed(scene, kernel, 0.01, seed, 2.2))
        yield path.stem, blurred, np.uint8(scene.clip(0, 255)), kernel


def defocus(root, read):
    """Confocal images through discs, with one to four photons a grey level."""
    for seed, path in enumerate(sorted((root / "noise/confocal/clean").iterdir())):
        for radius, photons in ((4, 4), (7, 1)):
            distance = np.hypot(*(np.indices((2 * radius + 1,) * 2) - radius))
            disc = (radius + 0.5 - distance).clip(0, 1)
            sharp, kernel = textured(read(path), 320), disc / disc.sum()
            counts = np.random.default_rng(seed).poisson(
                ndimage.convolve(sharp * 1.0, kernel) * photons
            )
            yield (
                f"{path.stem} {radius}",
                np.uint8(np.rint(counts / photons).clip(0, 255)),
                sharp,
                kernel,
            )


MADE = {each.__name__: each for each in (fresh, unseen, jpeg, paused, night, defocus)}
