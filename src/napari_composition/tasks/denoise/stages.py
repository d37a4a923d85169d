"""The stages of denoising, and their layers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.item import Collection
from ...images.pixels import resize
from ...optics.denoising import denoise_band, tiles
from ...optics.flux import round_in_blocks
from ...optics.intensities import Intensities
from ...optics.noise import Noise, curves_of, measure_noise
from ...optics.stages import result_view
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Figure, Planes, View
from .chart import noise_chart
from .scenes import Scene, blocks_in, scenes_in
from .settings import Filtering, Joining, Measuring

_WORKING_BYTES = 30  # for each pixel of a scene
_FEW_COUNTS = 2.0  # a deviation of the noise
_CHARTED = 8  # scenes
_COARSER = 4  # the recurrence than its image


class Pictures(Lazy[NDArray]):
    """The denoised pictures, and for each a small map of how well its patches recur."""

    def __init__(self, pictures: Sequence[NDArray], recurrence: Sequence[NDArray]) -> None:
        super().__init__(pictures.__getitem__, len(pictures))
        self.recurrence = recurrence
        self.hot_pixels = [0] * len(pictures)  # how many were replaced
        self.is_coarse = [False] * len(pictures)  # rounding has brought much of the noise back


def _find_scenes(job: Job, _: None, images: Collection, settings: Joining) -> list[Scene]:
    check_images(job, images)
    blocks = blocks_in(images, are_frames=settings.frames) if settings.reach else []
    blocks = [block for block in blocks if len(block) > 1]
    items = [tuple(images[index] for index in block) for block in blocks]
    work = partial(scenes_in, reach=settings.reach)
    found = job.spread(work, items, blocks, at_once=at_once(images, _WORKING_BYTES))
    joined = {index: scene for scenes in found for scene in scenes for index in scene.images}
    return [joined.get(index) or Scene((index,)) for index in range(len(images))]


def _by_scene(images: Collection, scenes: Sequence[Scene]) -> tuple[list[Scene], list, int]:
    """Each scene once, its images, and how many scenes may be in work together."""
    distinct = list(dict.fromkeys(scenes))
    items = [tuple(images[index] for index in scene.images) for scene in distinct]
    return distinct, items, at_once(images, _WORKING_BYTES * max(map(len, items)))


def _measure_all(
    job: Job, settings: Measuring, images: Collection, scenes: Sequence[Scene]
) -> list[Noise]:
    distinct, items, most = _by_scene(images, scenes)
    found = job.spread(partial(_measure, settings), items, at_once=most)
    return [*map(dict(zip(distinct, found, strict=True)).__getitem__, scenes)]


def _measure(settings: Measuring, items: Collection) -> Noise:
    return measure_noise([Intensities.read(item).channels for item in items], settings.grain)


def _filter_all(
    job: Job,
    settings: Filtering,
    images: Collection,
    scenes: Sequence[Scene],
    noises: Sequence[Noise],
) -> Pictures:
    distinct, items, most = _by_scene(images, scenes)
    pictures, maps = SpooledList[NDArray](len(images)), SpooledList[NDArray](len(images))
    own = [noises[scene.images[0]] for scene in distinct]
    work = partial(filter_scene, job, settings)
    found = Pictures(pictures, maps)
    for number, results in job.each(work, items, distinct, own, at_once=most):
        curves = curves_of(own[number]).values()
        is_dim = any(at.typical < _FEW_COUNTS and at.median < at.ends[0] + 4 for at in curves)
        for index, (picture, recurrence, hot) in zip(distinct[number].images, results, strict=True):
            pictures.store(index, picture)
            maps.store(index, recurrence)
            found.hot_pixels[index] = hot
            found.is_coarse[index] = is_dim and picture.dtype.kind != "f"
    return found


def filter_scene(
    job: Job, settings: Filtering, items: Collection, scene: Scene, noise: Noise
) -> list[tuple[NDArray, NDArray, int]]:
    """Each image's result, its recurrence from 0 to 255, and its count of hot pixels."""
    pictures = [Intensities.read(item) for item in items]
    if settings.floats:
        pictures = [_as_floats(picture) for picture in pictures]
    results = [picture.pixels.copy() for picture in pictures]  # alpha stays as it is
    shape = items[0].shape
    maps = np.zeros((len(items), *shape), np.uint8)
    depth = len(items) * max((len(band.channels) for band in noise), default=1)
    pieces = list(tiles(shape, depth))

    def work(number: int) -> NDArray:
        tile, hot = pieces[number], np.zeros(len(items), int)
        for band in noise:
            clean, recurrence, is_hot = denoise_band(
                np.stack([picture.channels[(*tile.padded, band.channels)] for picture in pictures]),
                band,
                scene.others if settings.recurrence else [()] * len(items),
                strength=settings.strength,
                has_likes=settings.recurrence,
                unclip=settings.unclip,
                hot_pixels=settings.hot_pixels,
                check=job.check,
            )
            for picture, result, plane in zip(pictures, results, clean, strict=True):
                own = plane[tile.inner]
                own = own if result.dtype.kind == "f" else round_in_blocks(own)
                np.atleast_3d(result)[(*tile.own, band.channels)] = picture.stored(own)
            maps[:, *tile.own] += (recurrence[:, *tile.inner] * (255 / len(noise))).astype(np.uint8)
            hot += is_hot[:, *tile.inner].sum((1, 2))
        return hot

    hot = np.sum(job.map(work, len(pieces)), 0).tolist()
    small = tuple(side // _COARSER for side in shape)
    return list(zip(results, (resize(each, small) for each in maps), hot, strict=True))


def _as_floats(picture: Intensities) -> Intensities:
    wide = np.result_type(picture.pixels, np.float32)
    return replace(picture, pixels=picture.pixels.astype(wide, copy=False))


def _show_noise(values: Values) -> list[View]:
    firsts = [scene.images[0] for scene in dict.fromkeys(values[SCENES])][:_CHARTED]
    curves = [
        (channel if len(values[IMAGES][index].channels) > 1 else None, curve)
        for index in firsts
        for channel, curve in curves_of(values[NOISE][index]).items()
    ]
    tip = "The noise's standard deviation at each brightness, for each channel of the first images."
    return [Figure("noise curve", partial(noise_chart, curves), {"rgb": True}, True, tip=tip)]


def removed_from(values: Values, index: int) -> NDArray:
    """The image less its result, as floats."""
    item, result = values[IMAGES][index], values[RESULT][index]
    wide = np.result_type(result, np.float32)
    return item.without_alpha(np.subtract(item.read(), result, dtype=wide))


def _show_result(values: Values) -> list[View]:
    def recurrence(index: int) -> NDArray:
        return values[RESULT].recurrence[index] / np.float32(255)

    def removed(index: int) -> NDArray:
        return np.atleast_3d(removed_from(values, index)).mean(2).astype(np.float32)

    typical = [curve.typical for curve in curves_of(values[NOISE][0]).values()]
    limit = 3 * max(typical, default=1.0)
    recurs = "How alike each patch's likes are. Where it is dark, less noise could be removed."
    gone = "The input less the result, over all channels. It should show no outlines, only noise."
    return [
        result_view("denoised", values),
        Planes("recurrence", "image", recurrence, HEAT, tip=recurs),
        Planes("removed", "image", removed, {"contrast_limits": (-limit, limit)}, tip=gone),
    ]


SCENES = Stage(
    "scenes",
    "Joining planes",
    _find_scenes,
    (IMAGES, SettingsOf("planes")),
    lambda _: [],
    cost=0.3,
    seeded=False,
)
NOISE = Stage(
    "noise", "Measuring the noise", _measure_all, (IMAGES, SCENES), _show_noise, seeded=False
)
RESULT = Stage(
    "result", "Denoising", _filter_all, (IMAGES, SCENES, NOISE), _show_result, cost=12, seeded=False
)
