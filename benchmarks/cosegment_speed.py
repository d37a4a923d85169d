"""Time and memory of co-segmentation. Run it alone on the machine; see --help."""

import resource
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import cv2
import numpy as np
import tyro
from cosegment_data import SETS, classes, jaccards

import napari_composition as nc
from napari_composition.execution.job import Job, Watcher
from napari_composition.formats.intake import as_collection
from napari_composition.images.pixels import to_rgb8
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.cosegment.task import COSEGMENT


def timed(work, *args, **options):
    start = perf_counter()
    return work(*args, **options), perf_counter() - start


def grabcut(item):
    pixels = item.read()
    rgb = pixels[..., :3] if pixels.ndim == 3 and pixels.dtype == np.uint8 else to_rgb8(pixels)
    height, width = item.shape
    labels = np.full(item.shape, cv2.GC_BGD, np.uint8)
    labels[1:-1, 1:-1] = cv2.GC_PR_BGD
    labels[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4] = cv2.GC_PR_FGD
    cv2.grabCut(np.ascontiguousarray(rgb), labels, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return labels % 2 == 1


def peer(data: Path, /, sets: tuple[str, ...] = SETS, most: int = 30):
    """Beside GrabCut on the same thread pool, from files to masks, on `most` images a class."""
    for name in sets:
        ours = theirs = count = 0
        scores, used = [], np.zeros(2)
        for _, images, truths in classes(data, name):
            images = images[:most]
            if not count:
                nc.cosegment(images[:3])
            start = process_time()
            ours, middle = ours + timed(nc.cosegment, images)[1], process_time()
            masks, seconds = timed(Job().map, lambda i, of=images: grabcut(of[i]), len(images))
            used += middle - start, process_time() - middle
            theirs, count = theirs + seconds, count + len(images)
            scores.append(jaccards(masks, truths[:most]).mean())
        times = f"{1e3 * ours / count:.0f} ms an image, GrabCut {1e3 * theirs / count:.0f} ms"
        ratios = f"{theirs / ours:.1f}x, and by CPU time {used[1] / used[0]:.1f}x"
        print(f"{name:12} {times}: {ratios}. GrabCut's Jaccard {np.mean(scores):.3f}")


def scaling(data: Path, /, counts: tuple[int, ...] = (50, 5000), megapixels: float = 0):
    """Time an image and peak memory, for growing numbers of photographs, which may be enlarged."""
    paths = sorted((data / "cosegment" / "pascal_voc").glob("*/images/*"))
    paths = np.resize(np.random.default_rng(0).permutation(paths), max(counts)).tolist()
    nc.cosegment(paths[:3])
    with tempfile.TemporaryDirectory() as folder:
        if megapixels:
            for number, path in enumerate(paths):
                paths[number] = f"{folder}/{number}.jpg"
                pixels = cv2.imread(str(path))
                zoom = np.sqrt(megapixels * 1e6 / pixels[..., 0].size)
                cv2.imwrite(paths[number], cv2.resize(pixels, None, fx=zoom, fy=zoom))
        for count in counts:
            seconds = timed(lambda of: nc.cosegment(of).masks, paths[:count])[1]
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
            print(f"{count} images: {1e3 * seconds / count:.0f} ms an image, peak {peak:.2f} GB")


def stages(folder: Path, /, descriptors: str = "hog+colour"):
    """Milliseconds an image in each stage."""
    images = as_collection(folder)
    nc.cosegment(images[:2], descriptors)
    ends = {"start": perf_counter()}
    watcher = Watcher(on_stage=lambda name, _: ends.setdefault(name, perf_counter()))
    settings = nc.CosegmentSettings.coerce({"descriptors": {"kind": descriptors}})
    Runner(COSEGMENT).run(COSEGMENT.prepare({IMAGES: images}), settings, watcher)
    for name, seconds in zip(list(ends)[1:], np.diff(list(ends.values())), strict=True):
        print(f"{name:12} {1e3 * seconds / len(images):6.1f}")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({run.__name__: run for run in (peer, scaling, stages)})
