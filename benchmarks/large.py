"""Find objects on images that go through tiles.

python benchmarks/large.py seams DATA          tiled against whole
python benchmarks/large.py slide|volume FOLDER the command's time and memory, beside a tenth
python benchmarks/large.py workers FOLDER      two Dask workers against one

FOLDER gets the generated images and the results, up to 3 GB. They are deleted at the end.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import tyro
import zarr
from objects_data import load
from scipy import ndimage

import napari_composition as nc
from napari_composition.images.levels import blocks
from napari_composition.tasks.find_objects.engine.regions import of_labels, overlaps

PERIODS = {2: (2504, 2408), 3: (136, 296, 280)}  # the pattern repeats, out of step with the tiles


def nuclei(shape: tuple[int, ...], radius: float = 10, cover: float = 0.18) -> np.ndarray:
    """Nuclei of uneven size and brightness, some touching. Opposite edges fit together."""
    rng, light, ndim = np.random.default_rng(0), np.zeros(shape, np.float32), len(shape)
    reach = round(1.5 * radius)
    offsets = np.moveaxis(np.indices((2 * reach + 1,) * ndim) - reach, 0, -1)
    for _ in range(round(cover * light.size / (np.pi * radius**ndim * (ndim + 1) / 3))):
        turn = np.linalg.qr(rng.normal(size=(ndim, ndim)))[0]
        distance = np.square(offsets @ turn / (radius * rng.uniform(0.75, 1.25, ndim))).sum(-1)
        pixels = tuple(((offsets[distance < 1] + rng.integers(shape)) % shape).T)
        if np.mean(light[pixels] > 0) < 0.06:
            light[pixels] = np.exp(rng.uniform(-1.2, 0)) * (1 - 0.35 * distance[distance < 1])
    grain = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), 1.5, mode="wrap")
    photons = 40 + 700 * ndimage.gaussian_filter(light * (1 + 0.7 * grain), 1, mode="wrap")
    return (100 + 4 * rng.poisson(photons.clip(0))).astype(np.uint16)


def write_ome_zarr(path: Path, shape: tuple[int, ...], pattern: np.ndarray) -> Path:
    ndim, levels = len(shape), range(4)
    steps = [(1, 2**level, 2**level)[-ndim:] for level in levels]
    datasets = [
        {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": step}]}
        for level, step in enumerate(steps)
    ]
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"[-ndim:]]
    stated = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": datasets}]}
    group = zarr.create_group(path, zarr_format=2, attributes=stated)
    chunks = {2: (1024, 1024), 3: (64, 128, 128)}[ndim]
    for level, step in enumerate(steps):
        own = pattern.reshape(
            [n for at in zip(pattern.shape // np.array(step), step, strict=True) for n in at]
        )
        own = own.mean(tuple(range(1, 2 * ndim, 2))).round().astype(np.uint16)
        sides = tuple((np.array(shape) // step).tolist())
        array = group.create_array(str(level), shape=sides, chunks=chunks, dtype=np.uint16)
        for block in blocks(sides, chunks):
            places = (
                np.arange(at.start, at.stop) % n for at, n in zip(block, own.shape, strict=True)
            )
            array[block] = own[np.ix_(*places)]
    return path


def same_share(one: np.ndarray, other: np.ndarray) -> float:
    """Objects with a twin (IoU over a half), as a share of all that either has."""
    twins = np.count_nonzero(overlaps(of_labels(one), other)[1] > 0.5)
    return twins / (one.max() + other.max() - twins)


def seams(data: Path, /) -> None:
    """With far smaller tiles than the default, and so more seams."""
    [many] = load(data / "objects" / "nuclei_many")
    fields = [image.squeeze() for image in many.images]
    images = {
        "generated nuclei": (nuclei((1900, 2100)), None, 0.5),
        "twelve real fields, joined": (
            np.block([fields[at : at + 4] for at in (0, 4, 8)]),
            None,
            0.5,
        ),
        "a generated volume": (nuclei((96, 290, 310), cover=0.12), "ZYX", 2.5),
    }
    for name, (image, axes, megapixels) in images.items():
        whole = nc.find_objects(image, axes=axes).labels[0]
        settings = {"tiles": {"megapixels": megapixels}}
        tiled = nc.find_objects(image, axes=axes, settings=settings).labels[0]
        share = same_share(whole, tiled)
        print(f"{name}: {whole.max()} whole, {tiled.max()} tiled, {share:.2%} the same")


def command(image: Path) -> tuple[float, float, float]:
    """Seconds by the clock and of CPU, and the peak memory in GB, saving included."""
    start = time.perf_counter()
    words = ["-m", "napari_composition", "find-objects", image, "--out", image.with_suffix("")]
    process = subprocess.Popen([sys.executable, *words], stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6


def beside_a_tenth(folder: Path, shape: tuple[int, ...], tenth: tuple[int, ...]) -> None:
    pattern = nuclei(PERIODS[len(shape)], cover=0.18 if len(shape) == 2 else 0.12)
    nc.find_objects(
        pattern[(slice(64),) * len(shape)], axes="ZYX"[-len(shape) :], region=[0, 32] * len(shape)
    )
    rates = []
    for sides in (tenth, shape):
        with TemporaryDirectory(dir=folder) as scratch:
            wall, cpu, memory = command(write_ome_zarr(Path(scratch, "in.zarr"), sides, pattern))
        rates.append(np.array([wall, cpu]) / np.prod(sides))
        print(f"{sides}: {wall:.0f} s, {cpu:.0f} s of CPU, {memory:.2f} GB", flush=True)
    print(
        "A pixel's time, against the tenth's: {:.2f}, and {:.2f} in CPU".format(
            *rates[1] / rates[0]
        )
    )


def slide(folder: Path, /) -> None:
    beside_a_tenth(folder, (30_000, 30_000), (9487, 9487))


def volume(folder: Path, /) -> None:
    beside_a_tenth(folder, (256, 1024, 1024), (119, 475, 475))


def workers(folder: Path, /, side: int = 30_000) -> None:
    """Each worker has one thread. Only the clock of an idle machine means anything."""
    from distributed import Client

    def cpu(pid: int) -> float:
        return sum(psutil.Process(pid).cpu_times()[:2])

    pattern, results, seconds = nuclei(PERIODS[2]), [], []
    with TemporaryDirectory(dir=folder) as scratch:
        image = write_ome_zarr(Path(scratch, "in.zarr"), (side, side), pattern)
        for count in (1, 2):
            with Client(n_workers=count, threads_per_worker=1, dashboard_address=None) as client:
                executor = client.get_executor(pure=False)
                small = {"tiles": {"megapixels": 0.02}}  # so that each has loaded the kernels
                nc.find_objects(pattern[:500, :500], settings=small, executor=executor)
                pids = [os.getpid(), *client.run(os.getpid).values()]
                start, before = time.perf_counter(), np.array([*map(cpu, pids)])
                results.append(nc.find_objects(image, executor=executor).labels[0])
                seconds.append(time.perf_counter() - start)
                here, *there = (np.array([*map(cpu, pids)]) - before).round(1).tolist()
            print(f"{count}: {seconds[-1]:.0f} s; CPU here {here} s, on the workers {there}")
    parts = blocks((side, side), (4096, 4096))
    are_equal = all(np.array_equal(results[0][at], results[1][at]) for at in parts)
    print(f"{seconds[0] / seconds[1]:.2f} times as fast. Equal labels: {are_equal}")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {at.__name__: at for at in (seams, slide, volume, workers)}
    )
