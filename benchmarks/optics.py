"""Accuracy and speed of dehazing, deblurring and upscaling on public data.

    python benchmarks/optics.py DATA SET... [--no-recurrence]

The sets are levin, sun, fresh, unseen, jpeg, paused, night, defocus, haze, haze_free, slides,
upscale, noisy_upscale, binned, clean, preview and speed.

`speed` needs `pip install --no-deps image-dehazer`. Pin it to one core for a fair ratio.
"""

import argparse
import csv
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from shaking import MADE, exposed, random_shake
from skimage import color, data, img_as_float32
from skimage.restoration import richardson_lucy

import napari_composition as nc
from napari_composition.execution.job import Watcher
from napari_composition.formats.files import read_pixels
from napari_composition.formats.intake import as_collection
from napari_composition.optics.previews import Previewer
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.tasks.deblur.task import DEBLUR

BORDERS = dict.fromkeys(("levin", *MADE), 15) | {"sun": 50, "jpeg": 50}
MAX_SHIFT = 12
UNSEEN_CLASSES = ("dog", "train", "chair")


def read(path):
    return np.atleast_3d(read_pixels(path))[..., :3].squeeze()


def green(image):
    return image[..., 1] if image.ndim == 3 else image


def decibels(error):
    return -10 * np.log10(np.maximum(error, 1e-10))


def psnr(image, truth):
    return decibels(np.mean((img_as_float32(image) - img_as_float32(truth)) ** 2))


def aligned_error(image, truth, border):
    """The mean squared error inside the border, at the best shift in quarter pixels."""
    image, truth = img_as_float32(image), img_as_float32(truth)[border:-border, border:-border]
    slack = border - MAX_SHIFT
    errors = cv2.matchTemplate(image[slack:-slack, slack:-slack], truth, cv2.TM_SQDIFF)
    corner = np.array(np.unravel_index(errors.argmin(), errors.shape)) + slack
    y, x = corner + (np.array(truth.shape) - 1) / 2
    steps = np.arange(-3, 4) / 4
    return min(
        np.mean((cv2.getRectSubPix(image, truth.shape[::-1], (x + dx, y + dy)) - truth) ** 2)
        for dx in steps
        for dy in steps
    )


def blurred_set(root, name):
    for path in sorted((root / "blur" / name / "blurred").iterdir()):
        kernel = np.load(root / "blur/kernels" / f"{path.stem.split('_')[1]}.npy")
        yield path.stem, read(path), read(path.parent.parent / "sharp" / path.name), kernel


def blur(name, root, recurrence):
    rows = []
    cases = MADE[name](root, read) if name in MADE else blurred_set(root, name)
    for stem, blurred, sharp, kernel in cases:
        blind = nc.deblur(blurred, settings={"kernel": {"recurrence": recurrence}}).image
        images = (blurred, blind, nc.deconvolve(blurred, kernel))
        rows.append([aligned_error(green(image), green(sharp), BORDERS[name]) for image in images])
        print(f"  {stem}", *(f"{value:.1f}" for value in decibels(rows[-1])))
    given, blind, known = np.transpose(rows)
    print(
        f"{name}: input {decibels(given).mean():.2f} dB, blind {decibels(blind).mean():.2f} dB, "
        f"true kernel {decibels(known).mean():.2f} dB, mean ratio {np.mean(blind / known):.2f}, "
        f"worst {np.max(blind / known):.2f}, worse than the input {np.sum(blind > given)}"
    )


def airlights(folder):
    with (folder / "airlights.csv").open() as file:
        return [(row, [float(row[c]) for c in "rgb"]) for row in csv.DictReader(file)]


def haze(root, recurrence):
    dehaze = partial(nc.dehaze, settings={"pairs": {"recurrence": recurrence}})
    folder = root / "haze"
    real = [(read(folder / "real/hazy" / row["file"]), a) for row, a in airlights(folder / "real")]
    for name, top in (("whole", 0), ("without the upper two fifths", 2)):
        errors = [np.linalg.norm(dehaze(i[len(i) * top // 5 :]).airlight - a) for i, a in real]
        print(f"airlight error, {name}: mean {np.mean(errors):.3f}, worst {np.max(errors):.3f}")
    sets = {
        "middlebury": [(row["file"], row["clear"]) for row, _ in airlights(folder / "middlebury")],
        "ohaze": [(path.name, path.name) for path in sorted((folder / "ohaze/hazy").iterdir())],
    }
    for name, pairs in sets.items():
        scores = [
            psnr(dehaze(folder / name / "hazy" / hazy).image, read(folder / name / "clear" / clear))
            for hazy, clear in pairs
        ]
        print(f"{name}: {np.mean(scores):.2f} dB, worst {np.min(scores):.2f}")


def upscale(root, recurrence, noise=0):
    def luma(image):
        return color.rgb2yuv(image)[8:-8, 8:-8, 0]

    settings = {stage: {"recurrence": recurrence} for stage in ("kernel", "result")}
    rows = []
    for seed, path in enumerate(sorted((root / "upscale/low").iterdir())):
        low, high = read(path), read(root / "upscale/high" / path.name)
        if noise:
            low, high = exposed(low[:192, :192], np.ones((1, 1)), noise, seed), high[:384, :384]
        bicubic = cv2.resize(low, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        images = (bicubic, nc.upscale(low, settings=settings).image)
        rows.append([psnr(luma(image), luma(high)) for image in images])
        print(f"  {path.stem}", *(f"{value:.1f}" for value in rows[-1]))
    print("upscale: bicubic {:.2f} dB, blind {:.2f} dB".format(*np.mean(rows, 0)))


def noisy_upscale(root, recurrence):
    upscale(root, recurrence, noise=0.04)


def micrographs(root, count):
    """Some of each set, in 8 bits."""
    for folder in sorted(
        [*root.glob("objects/*/images"), *root.glob("cosegment/microscopy/*/images")]
    ):
        for path in sorted(folder.iterdir())[-count:]:
            if (image := read(path)).dtype == np.uint8:
                yield folder.parent.name, image


def binned(root, recurrence):
    """Textures and micrographs, binned 2 x 2 and enlarged again: the gain over bicubic."""
    settings = {stage: {"recurrence": recurrence} for stage in ("kernel", "result")}
    names = ("brick", "grass", "gravel", "checkerboard", "cell", "text")
    gains = []
    for name, image in [*((name, getattr(data, name)()) for name in names), *micrographs(root, 2)]:
        high = green(image)[: min(512, len(image) // 2 * 2), : min(512, image.shape[1] // 2 * 2)]
        low = cv2.resize(high, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        bicubic = cv2.resize(low, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        gains.append(psnr(nc.upscale(low, settings=settings).image, high) - psnr(bicubic, high))
        print(f"  {name} {gains[-1]:+.1f}")
    print(
        f"binned: median {np.median(gains):+.1f} dB, worst {min(gains):+.1f}; "
        f"of {len(gains)}, {np.sum(np.less(gains, -1))} lose over 1 dB"
    )


def slides(root, recurrence):
    """Micrographs through dehazing, whole and in part. Dark ones are inverted, to look pale."""
    dehaze = partial(nc.dehaze, settings={"pairs": {"recurrence": recurrence}})
    pale = [255 - image if image.mean() < 70 else image for _, image in micrographs(root, 4)]
    for name, share in (("whole", 1), ("a corner", 0.6)):
        images = [i[: int(share * len(i)), : int(share * i.shape[1])] for i in pale]
        scores = np.array([psnr(dehaze(image).image, image) for image in images])
        print(f"{name}: {sum(scores >= 28)} of {len(scores)} reach 28 dB; worst {scores.min():.1f}")


def clear_pictures(root):
    folders = ("haze/middlebury/clear", "haze/ohaze/clear", "upscale/high", "blur/sun/sharp")
    images = {path.name: read(path) for f in folders for path in sorted((root / f).iterdir())}
    for name in ("astronaut", "brick", "camera", "chelsea", "coffee", "coins", "rocket"):
        images[name] = getattr(data, name)()
    return images


def clean(root, recurrence):
    """Images with neither haze nor blur, against what comes back. Unchanged counts as 100 dB."""
    images = clear_pictures(root)
    for method, stage, least in ((nc.dehaze, "pairs", 28), (nc.deblur, "kernel", 35)):
        settings = {stage: {"recurrence": recurrence}}
        scores = {name: psnr(method(i, settings=settings).image, i) for name, i in images.items()}
        below = {name: round(float(score), 1) for name, score in scores.items() if score < least}
        print(
            f"clean through {method.__name__}: median {np.median(list(scores.values())):.1f} dB, "
            f"worst {min(scores.values()):.1f}; of {len(scores)}, below {least} dB: {below}"
        )


def photographs(root):
    sets = ("msrc", "pascal_voc")
    return [path for name in sets for path in sorted(root.glob(f"cosegment/{name}/*/images/*"))]


def haze_free(root, recurrence):
    """Clear pictures through dehazing alone. No fit has seen the dogs, trains and chairs."""
    paths = [path for path in photographs(root) if path.parts[-3] in UNSEEN_CLASSES]
    dehaze = partial(nc.dehaze, settings={"pairs": {"recurrence": recurrence}})
    for images in (clear_pictures(root).values(), map(read, paths)):
        scores = np.array([psnr(dehaze(image).image, image) for image in images])
        print(f"of {len(scores)} clear, {sum(scores >= 28)} reach 28 dB; worst {scores.min():.1f}")


def preview(root, _):
    """The first preview of Deblur, on 12 megapixels."""
    tiles = [cv2.resize(read(path), (1000, 1000)) for path in (root / "upscale/high").iterdir()]
    sharp = np.vstack([np.hstack((2 * tiles)[at : at + 4]) for at in (0, 4, 8)])
    blurred = exposed(sharp, random_shake(5, 31), 0.005, 0, 2.2)
    settings = nc.DeblurSettings.coerce({"kernel": {"quick": True}})
    inputs = dict.fromkeys(settings.all_inputs()) | {IMAGES: as_collection(blurred)}
    seen = tuple(slice(0, side) for side in blurred.shape[:2])
    taken = seconds(lambda: Previewer(DEBLUR).draw(inputs, settings, 0, seen, Watcher()), 3)
    print(f"first preview of deblur: {taken:.2f} s")


def seconds(work, repeats):
    """The least CPU time, which a busy machine disturbs less than the time on the clock."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed(root, _):
    vars(np)["alltrue"] = np.all  # image-dehazer predates NumPy 2
    import image_dehazer

    hazy = cv2.resize(read(sorted((root / "haze/real/hazy").iterdir())[0]), (1155, 866))
    ours = seconds(partial(nc.dehaze, hazy), 3)
    peer = seconds(partial(image_dehazer.remove_haze, hazy, showHazeTransmissionMap=False), 3)
    print(f"dehaze, 1 megapixel: {ours:.2f} s, image-dehazer {peer:.2f} s, {peer / ours:.1f}x")
    rows = [
        (
            seconds(partial(nc.deblur, blurred), 2),
            seconds(partial(richardson_lucy, blurred / 255, kernel, num_iter=50), 2),
        )
        for _, blurred, _, kernel in blurred_set(root, "sun")
    ]
    ours, peer = np.mean(rows, 0)
    print(f"deblur, sun: {ours:.2f} s, richardson_lucy {peer:.2f} s, {ours / peer:.1f}x its time")


PARTS = {name: partial(blur, name) for name in BORDERS} | {
    part.__name__: part
    for part in (haze, haze_free, slides, upscale, noisy_upscale, binned, clean, preview, speed)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--no-recurrence", action="store_true")
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data, not arguments.no_recurrence)
