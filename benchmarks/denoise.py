"""Accuracy, speed and memory of denoising.

    python benchmarks/denoise.py DATA sets unseen kinds light clean stacks speed large

Times are of the CPU, on all threads together. Run `large` by itself, as it reports the peak memory.
`unseen` compares with the `bm3d` package, which you have to install.
"""

import argparse
import resource
import time
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from skimage import data
from skimage.restoration import denoise_nl_means

import napari_composition as nc
from napari_composition.formats.files import read_pixels

DEVIATION = 25
PHOTOGRAPHS = ("camera", "coins", "coffee", "chelsea")


def psnr(image, truth):
    return 10 * np.log10(255**2 / max(np.mean(np.subtract(image, truth, dtype=float) ** 2), 1e-10))


def as_bytes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def with_noise(clean, seed=0):
    return as_bytes(clean + np.random.default_rng(seed).normal(0, DEVIATION, clean.shape))


def pairs(folder):
    paths = sorted((folder / "noisy").iterdir())
    return [(read_pixels(path), read_pixels(folder / "clean" / path.name)) for path in paths]


def sets(root, settings):
    for name in ("set12", "confocal"):
        own = pairs(root / "noise" / name)
        scores = [psnr(nc.denoise(noisy, settings=settings).image, clean) for noisy, clean in own]
        print(f"{name}: {np.mean(scores):.2f} dB; each {np.round(scores, 2)}")


def unseen(root, settings):
    """The middles of Sun's photographs, on which none of the filter's constants were chosen."""
    import bm3d

    scores = []
    for path in sorted((root / "blur/sun/sharp").iterdir()):
        whole = read_pixels(path)
        clean = whole[*(slice(side // 2 - 128, side // 2 + 128) for side in whole.shape)]
        noisy = with_noise(clean)
        both = (nc.denoise(noisy, settings=settings).image, bm3d.bm3d(noisy, DEVIATION))
        scores.append([psnr(each.clip(0, 255), clean) for each in both])
    own, peer = np.transpose(scores)
    print(f"{own.mean():.2f} dB, bm3d {peer.mean():.2f}; ahead by {np.round(own - peer, 2)}")


def light(root, settings):
    """The share of the counts, above their ground's, that spots and objects keep."""
    rng = np.random.default_rng(7)
    points = np.zeros((480, 480))
    points[*np.indices((12, 12)) * 40 + rng.integers(14, 26, (2, 12, 12))] = 1
    distances = ndimage.distance_transform_edt(points == 0)

    def kept(light, *regions):
        counts = rng.poisson(light).astype(np.float32)
        both = (nc.denoise(counts, settings=settings).image, counts)
        return [np.array([each[region].mean() for each in both]) for region in regions]

    for photons in (50, 80, 120, 300):
        spots = 10 + photons * ndimage.gaussian_filter(points, 1.3)
        spot, ring = kept(spots, distances < 4, (distances > 5) & (distances < 8))
        print(f"spots of {photons} photons on a ground of 10: {np.divide(*spot - ring):.0%}")
    for photons, radius in ((0.3, 16), (0.3, 8), (3, 8)):
        discs = photons * (0.07 + ndimage.gaussian_filter((distances < radius) * 1.0, 1))
        whole, core = (
            np.divide(*at) for at in kept(discs, distances < radius, distances < radius - 3)
        )
        print(f"discs of radius {radius}, {photons} photons: {whole:.0%}, their cores {core:.0%}")


def kinds(root, settings):
    rng = np.random.default_rng(0)

    def grainy(clean):
        grain = ndimage.gaussian_filter(rng.normal(size=clean.shape), 0.8, axes=(0, 1))
        return as_bytes(clean + 15 * grain / grain.std())

    def compressed(clean):
        return cv2.imdecode(cv2.imencode(".jpg", with_noise(clean), [1, 85])[1], -1)

    for name, degrade in {
        "Gaussian of 10": lambda clean: as_bytes(clean + rng.normal(0, 10, clean.shape)),
        "Gaussian of 50, clipped": lambda clean: as_bytes(clean + rng.normal(0, 50, clean.shape)),
        "5 photons at white": lambda clean: rng.poisson(clean / 51) * 51.0,
        "grain of 15, blurred by 0.8": grainy,
        "Gaussian of 25, then JPEG": compressed,
        "Gaussian of 10, and hot pixels": lambda clean: np.where(
            rng.random(clean.shape) < 0.001, 4095, clean + rng.normal(0, 10, clean.shape)
        ),
    }.items():
        rows = []
        for clean in (getattr(data, each)()[:300, :400] for each in PHOTOGRAPHS):
            result = nc.denoise(noisy := degrade(clean), settings=settings).image
            rows.append((psnr(noisy, clean), psnr(result, clean), result.mean() / clean.mean() - 1))
        before, after, _ = np.mean(rows, 0)
        print(f"{name}: {before:.1f} to {after:.1f} dB; mean off by {np.abs(rows)[:, 2].max():.2%}")


def clean(root, settings):
    names = (*PHOTOGRAPHS, "grass", "gravel", "brick", "text", "immunohistochemistry")
    images = [truth for name in ("set12", "confocal") for _, truth in pairs(root / "noise" / name)]
    images += [getattr(data, name)() for name in names]
    msrc, pascal = (
        sorted((root / "cosegment" / name).glob("*/images/*")) for name in ("msrc", "pascal_voc")
    )
    for name, own in {
        "clean": images,
        "of MSRC": map(read_pixels, msrc[::3]),
        "others of MSRC": map(read_pixels, msrc[1::3] + msrc[2::3]),
        "of PASCAL": map(read_pixels, pascal[::15]),
    }.items():
        scores = np.array([psnr(nc.denoise(at, settings=settings).image, at) for at in own])
        print(
            f"{len(scores)} {name}: median {np.median(scores):.1f} dB, least {scores.min():.1f} dB,"
            f" {(scores < 40).sum()} under 40 dB"
        )


def stacks(root, settings):
    def frames(folder):
        paths = sorted((folder / "frames").iterdir())[20:28]
        greys = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)
        return np.array([cv2.resize(at, (427, 240), interpolation=cv2.INTER_AREA) for at in greys])

    def nuclei(path):
        """Their true outlines, filled with a texture and seen through a microscope."""

        labels = np.array([item.read() for item in nc.read_images(path)[24:40]]).astype(int)
        texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=labels.shape), 1.2)
        lit = (labels > 0) * (0.5 + labels * 37 % 10 / 20) * (1 + 2 * texture)
        return as_bytes(30 + 160 * ndimage.gaussian_filter(lit, (0.7, 1, 1)))

    volumes = sorted((root / "volumes/synthetic/labels").iterdir())
    for name, own in {
        "videos": [frames(folder) for folder in sorted((root / "davis").iterdir())],
        "z-stacks": [nuclei(path) for path in volumes],
        "a still scene": [np.array([data.camera()[60:300, 100:400]] * 8)],
        "unrelated": [np.array([truth[:256, :256] for _, truth in pairs(root / "noise/set12")])],
    }.items():
        gains, seconds = [], np.zeros(2)
        for truth in own:
            scores, noisy = [], with_noise(truth)
            for way, given in enumerate((list(noisy), noisy)):
                start = time.process_time()
                scores.append(psnr(nc.denoise(given, settings=settings).image, truth))
                seconds[way] += time.process_time() - start
            gains.append(scores[1] - scores[0])
        print(
            f"{name}: {np.mean(gains):+.2f} dB in {seconds[1] / seconds[0]:.1f}x the time;", end=""
        )
        print(" each", np.round(gains, 2))


def speed(root, settings):
    def seconds(method, images):
        start = time.process_time()
        for image in images:
            method(image)
        pixels = sum(at.size // (3 if at.shape[-1] == 3 else 1) for at in images)
        return (time.process_time() - start) * 1e6 / pixels

    def non_local_means(image):
        axis = -1 if image.shape[-1] == 3 else None
        for plane in image if image.ndim - bool(axis) == 3 else [image]:
            denoise_nl_means(plane / 255, 5, 6, 0.08, sigma=0.1, channel_axis=axis)

    video = np.array([data.astronaut()[2 * at :, 3 * at :][:300, :400] for at in range(6)])
    for name, images in {
        **{at: [noisy for noisy, _ in pairs(root / "noise" / at)] for at in ("set12", "confocal")},
        "colour": [with_noise(data.astronaut()), with_noise(data.coffee())],
        "grey video": [with_noise(video[..., 1])],
        "colour video": [with_noise(video)],
    }.items():
        methods = (lambda image: nc.denoise(image, settings=settings), non_local_means)
        own, peer = np.min([[seconds(each, images) for each in methods] for _ in range(2)], 0)
        print(f"{name}: {own:.2f} s a megapixel, non-local means {peer:.2f}: {own / peer:.2f}x")


def large(root, settings):
    strips = [with_noise(np.tile(data.coffee(), (1, 10, 1)), seed) for seed in range(10)]
    image, start = np.vstack(strips), time.process_time()
    nc.denoise(image, settings=settings)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{image.shape}: {time.process_time() - start:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (sets, unseen, kinds, light, clean, stacks, speed, large)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--no-recurrence", action="store_true")
    options = parser.parse_args()
    nc.denoise(with_noise(np.array([data.camera()[100:164, 200:264]] * 2)))  # loads the kernels
    for name in options.parts:
        parts[name](options.data, {"result": {"recurrence": not options.no_recurrence}})
