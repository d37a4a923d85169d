"""The motion stage: optical flow between frames, and the part of it that is not the camera's."""

from dataclasses import dataclass
from functools import lru_cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.pixels import resize
from ...segmentation.priors import geodesic
from ...segmentation.superpixels import Superpixels
from .frames import VideoGraph
from .settings import Flow

_AFFINE_FITS, _QUADRATIC_FITS = 5, 5
_RIM = 0.7  # the camera is first fitted to what lies this far out
_FLOW_NOISE, _GREY_NOISE = 0.05, 2.0  # in pixels and in grey levels
_CONTRAST_A_PIXEL = 50  # `geodesic` expects steps on the scale of Lab colours
_LINK_STEP, _LINK_TOLERANCE = 3, 8.0  # in pixels and in grey levels
# From where nothing moves to where something surely does.
_SPEEDS, _WARP_GAINS = (0.25, 0.8), (0.12, 0.25)
_LONGEST_PAN = 10  # pixels; over wider gaps, the flow's mistakes look like objects
_PARALLAX = (-0.2, 1.5)  # what depth may add to the camera's motion, as a share of it
_ENOUGH, _NOISE_MARGIN = 0.9, 1.5


@dataclass(frozen=True)
class Motion:
    """For each superpixel of a frame."""

    speed: NDArray[np.float32]  # in pixels, without the camera's motion
    beyond_parallax: NDArray[np.float32]  # what is left of that, if it may stand at another depth
    enclosure: NDArray[np.float32]  # the least change of motion on a path from the frame's edge
    warp_gain: NDArray[np.float32]  # 0 to 1: how much better its flow fits than the camera's
    steps: NDArray[np.float32]  # the change of motion between each pair of neighbours
    landing: sparse.csr_array  # the share of it that reaches each superpixel of the next frames
    activity: float  # 0 to 1: how sure it is that anything moves in this frame


@dataclass(frozen=True)
class _Comparison:
    """Of a frame with one other."""

    cues: NDArray[np.float32]  # the first four of `Motion`
    steps: NDArray[np.float32]
    pan: float  # the camera's mean speed
    places: NDArray[np.float32]  # where each pixel lands
    errors: NDArray[np.float32]  # and how much it has changed there


def measure(job: Job, settings: Flow, video: VideoGraph) -> SpooledList[Motion]:
    count = len(video)

    def around(index: int) -> VideoGraph:
        wide, near = (
            range(max(index - 2 * gap, 0), min(index + 2 * gap + 1, count))
            for gap in (settings.gap, 1)
        )
        return video.part(wide, near)

    return SpooledList.spread(
        job, partial(_measure, job, settings), range(count), Lazy(around, count)
    )


def _measure(job: Job, settings: Flow, index: int, video: VideoGraph) -> Motion:
    count = len(video)
    rgb, superpixels = video.copies[index], video.superpixels[index]
    smoothing = superpixels.diffusion()

    def compare(gap: int) -> dict[int, _Comparison]:
        job.check()
        # The first and last frame have one side only, so they take two frames on that side.
        others = np.clip([index - gap, index + gap, 2 * gap, count - 1 - 2 * gap], 0, count - 1)
        chosen = {others[0] if index else others[2], others[1 if index < count - 1 else 3]}
        return {at: _compare(rgb, superpixels, video.copies[at]) for at in sorted(chosen)}

    def summary(compared: dict[int, _Comparison]) -> Motion:
        # What an object merely covers or uncovers shows in one direction only.
        one, other = compared[min(compared)], compared[max(compared)]
        speed, beyond_parallax, enclosure, warp_gain = np.sqrt(one.cues * other.cues)
        warp_gain = smoothing @ warp_gain
        beyond_noise = warp_gain - _NOISE_MARGIN * np.median(warp_gain)
        sure = np.interp(speed, _SPEEDS, (0, 1)) * np.interp(beyond_noise, _WARP_GAINS, (0, 1))
        steps, activity = np.sqrt(one.steps * other.steps), float((smoothing @ sure).max())
        return Motion(speed, beyond_parallax, enclosure, warp_gain, steps, landing, activity)

    near = compare(1)
    parts = [
        _landing(video, superpixels, at, found.places, found.errors) for at, found in near.items()
    ]
    shares, own, landed = map(np.concatenate, zip(*parts, strict=True))
    landing = sparse.csr_array((shares, (own, landed)), (len(superpixels), video.starts[-1]))
    motion = summary(near)
    pan = min(found.pan for found in near.values())
    gap = int(min(settings.gap, _LONGEST_PAN / (pan + 1e-6)))
    if motion.activity < _ENOUGH and gap > 1:
        return max(motion, summary(compare(gap)), key=lambda each: each.activity)
    return motion


def _compare(rgb: NDArray, superpixels: Superpixels, other: NDArray) -> _Comparison:
    flow = _flow(rgb, other)
    moves = superpixels.pool(flow)
    camera = fit_camera(superpixels, moves)
    own = moves - _terms(*superpixels.centres[:, 1:].T) @ camera
    steps = np.linalg.norm(own[superpixels.pairs[:, 0]] - own[superpixels.pairs[:, 1]], axis=1)
    enclosure = geodesic(superpixels, steps * _CONTRAST_A_PIXEL) / _CONTRAST_A_PIXEL

    # Flow spills over edges, and is arbitrary in noise, so the warped pixels are compared.
    here, there = (cv2.GaussianBlur(each, (5, 5), 0.8) for each in (rgb, other))
    grid = _grid(rgb.shape[:2])
    errors = _warp_errors(here, there, places := grid + flow)
    carried = grid + _camera_flow(camera, rgb.shape)
    in_view = cv2.inRange(carried, (0, 0), (rgb.shape[1] - 1, rgb.shape[0] - 1)) > 0
    as_camera = np.where(in_view, _warp_errors(here, there, carried), errors)
    moving, still = superpixels.pool(errors), superpixels.pool(as_camera)
    warp_gain = np.clip((still - moving) / (still + moving + _GREY_NOISE), 0, 1)

    # What stands nearer or further moves the same way as the background, but faster or slower.
    pan = moves - own
    nearness = ((own * pan).sum(1) / (np.square(pan).sum(1) + 1e-3)).clip(*_PARALLAX)
    *speeds, pans = np.linalg.norm([own, own - nearness[:, None] * pan, pan], axis=2)
    cues = np.array([*speeds, enclosure, warp_gain], np.float32)
    return _Comparison(cues, steps.astype(np.float32), pans.mean(), places, errors)


def fit_camera(superpixels: Superpixels, moves: NDArray) -> NDArray[np.float64]:
    """(6, 2): the quadratic flow (a plane in perspective) that fits most of the frame."""
    terms = _terms(*superpixels.centres[:, 1:].T).astype(np.float64)
    outward = np.abs(terms[:, 1:3]).max(1)
    prior = superpixels.areas * (0.2 + outward**2)
    weights, camera = prior * (0.001 + (outward > _RIM)), np.zeros((6, 2))
    for used in (3,) * _AFFINE_FITS + (6,) * _QUADRATIC_FITS:
        weighted = terms[:, :used].T * weights
        normal = weighted @ terms[:, :used] + 1e-9 * np.eye(used)
        camera[:used] = np.linalg.solve(normal, weighted @ moves)
        misses = np.linalg.norm(moves - terms @ camera, axis=1)
        weights = prior / (1 + (misses / (np.median(misses) + _FLOW_NOISE)) ** 2) ** 2
    return camera


def _flow(rgb: NDArray, other: NDArray) -> NDArray[np.float32]:
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(0)  # the working copy is small already
    solver.setPatchStride(4)
    solver.setGradientDescentIterations(12)
    solver.setVariationalRefinementIterations(2)
    return solver.calc(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (rgb, other)), None)


@lru_cache(maxsize=1)
def _grid(shape: tuple[int, int]) -> NDArray[np.float32]:
    """Each pixel's own (x, y)."""
    return cv2.merge(list(np.indices(shape, np.float32)[::-1]))


def _terms(rows: NDArray, columns: NDArray) -> NDArray:
    y, x = 2 * rows - 1, 2 * columns - 1
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1)


def _camera_flow(camera: NDArray, shape: tuple[int, ...]) -> NDArray[np.float32]:
    rows, columns = ((np.arange(side // 4) + 0.5) / (side // 4) for side in shape[:2])
    coarse = _terms(*np.meshgrid(rows, columns, indexing="ij")) @ camera
    return resize(coarse.astype(np.float32), shape)


def _warp_errors(here: NDArray, there: NDArray, places: NDArray) -> NDArray[np.float32]:
    warped = cv2.remap(there, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.transform(cv2.absdiff(here, warped).astype(np.float32), np.full((1, 3), 1 / 3))


def _landing(
    video: VideoGraph, superpixels: Superpixels, other: int, places: NDArray, errors: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """For a sample of pixels: a weight, and the superpixels that it leaves and reaches."""
    sample = np.s_[1::_LINK_STEP, 1::_LINK_STEP]
    columns, rows = np.rint(places[sample]).astype(np.intp).reshape(-1, 2).T
    pixels = np.ravel_multi_index((rows, columns), errors.shape, mode="clip")
    landed = video.superpixels[other].labels.take(pixels) + video.starts[other]
    own = superpixels.labels[sample].ravel()
    trust = np.exp(-errors[sample].ravel() / _LINK_TOLERANCE) / np.bincount(own)[own]
    return trust.astype(np.float32), own.astype(np.int32), landed.astype(np.int32)
