"""Jaccard, time and memory of video segmentation. Run with --help."""

import resource
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import tyro
from cosegment_accuracy import strokes
from hard_videos import HARDER
from scipy.stats import spearmanr

import napari_composition as nc
from napari_composition.common.threads import thread_count
from napari_composition.formats.video import as_video
from napari_composition.formats.video_files import USUAL_RATE, write_video
from napari_composition.images.hints import as_hints
from napari_composition.pipeline.inputs import HINTS, IMAGES
from napari_composition.pipeline.runner import Runner
from napari_composition.tasks.segment_video.task import SEGMENT_VIDEO

NEAR = np.ones((61, 61), np.uint8)
VARIANTS = {
    "without distant votes": {"consensus": {"distant": 0}},
    "saliency and the cut alone": {"consensus": {"rounds": 0}},
}


def sequences(data):
    for folder in sorted((data / "davis").iterdir()):
        truths = [cv2.imread(str(path), 0) > 0 for path in sorted((folder / "masks").iterdir())]
        yield folder, truths


def jaccards(masks, truths):
    pairs = zip(masks, truths, strict=True)
    return np.array([((a & b).sum() + 1e-9) / ((a | b).sum() + 1e-9) for a, b in pairs])


def jaccard(masks, truths):
    """The mean over the frames, without the first and the last."""
    return jaccards(masks, truths)[1:-1].mean()


def peer_seconds(frames):
    """CPU time of OpenCV's DIS flow on one pair, with frames that are already read and grey."""
    greys = [cv2.cvtColor(item.read(), cv2.COLOR_RGB2GRAY) for item in frames[:13]]
    solver, start = (
        cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
        time.process_time(),
    )
    for first, second in pairwise(greys):
        solver.calc(first, second, None)
    return (time.process_time() - start) / (len(greys) - 1)


def table(data: Path, /, descriptors: str = "hog+colour", parts: bool = True):
    """Jaccard and CPU time on DAVIS; with `parts`, also with hints and with terms switched off."""
    scores, seconds = {}, []
    default = nc.SegmentVideoSettings.coerce(None, descriptors={"kind": descriptors})
    nc.segment_video(as_video(next(sequences(data))[0] / "frames")[:3])  # loads the kernels
    for folder, truths in sequences(data):
        start, runner = time.process_time(), Runner(SEGMENT_VIDEO)
        frames = as_video(folder / "frames")
        runs = {"all together": (default, None)}
        if parts:
            runs |= {name: (default.coerce(default, **v), None) for name, v in VARIANTS.items()}
            runs["first mask as hints"] = default, np.where(truths[0], 1, 2)
            runs["six strokes as hints"] = default, strokes(truths[0], np.random.default_rng(0))
        for name, (settings, first) in runs.items():
            hints = as_hints([first] + [None] * (len(frames) - 1), frames)
            masks = runner.run(
                SEGMENT_VIDEO.prepare({IMAGES: frames, HINTS: hints}), settings
            ).masks
            if name == "all together":
                seconds.append(((time.process_time() - start) / len(frames), peer_seconds(frames)))
            scores.setdefault(name, []).append(jaccard(masks, truths))
        print(folder.name, *(f"{each[-1]:.3f}" for each in scores.values()), flush=True)
    for name, each in scores.items():
        print(f"{name:28} {np.mean(each):.3f}")
    own, peer = 1000 * np.mean(seconds, 0)
    print(f"CPU time a frame: {own:.0f} ms; DIS flow {peer:.1f} ms; ratio {own / peer:.2f}")


def harder_forms(folder, truths, late=False):
    """The start of a sequence, or else its end, in each of its harder forms."""
    part = slice(-24, None) if late else slice(24)
    for kind, (change, names) in HARDER.items():
        if folder.name in names:
            frames = [item.read() for item in as_video(folder / "frames")[part]]
            changed = change(frames, truths[part], np.random.default_rng(0))
            yield kind, *map(np.array, zip(*changed, strict=True))


def harder(data: Path, /, late: bool = False):
    """Jaccard on the harder forms of some sequences. The fit never sees the `late` frames."""
    scores = {}
    for sequence in sequences(data):
        for kind, frames, truths in harder_forms(*sequence, late):
            scores.setdefault(kind, []).append(jaccard(nc.segment_video(frames).masks, truths))
    for kind, each in scores.items():
        print(f"{kind:12} {np.mean(each):.3f}, from {np.round(each, 2)}")


def correct_stroke(truth, mask, kind, rng):
    """On the object, on the background beside it, or through the largest error of either kind."""
    label, side = (2, ~truth) if kind % 2 else (1, truth)
    if kind < 2:
        centre = rng.choice(np.argwhere(side & (cv2.dilate(truth.view(np.uint8), NEAR) > 0)))
    else:
        depths = cv2.distanceTransform((side & (mask != truth)).view(np.uint8), cv2.DIST_L2, 3)
        centre = np.array(np.unravel_index(depths.argmax(), depths.shape))
    angle, line = rng.uniform(0, np.pi), np.zeros(truth.shape, np.uint8)
    reach = np.array([np.sin(angle), np.cos(angle)]) * np.sqrt(truth.size) / 16
    ends = [(centre + sign * reach)[::-1].astype(int).tolist() for sign in (1, -1)]
    return cv2.line(line, *ends, label, 5) * side


def harm(data: Path, /, count: int = 13, accepted: int = 3):
    """What `count` correct strokes a sequence, one at a time, do to the other frames.

    Then the most doubtful frames are `accepted` with their true masks.
    """
    falls, gains, taught, ranks = [], [], [], []
    for folder, truths in sequences(data):
        runner, frames, rng = Runner(SEGMENT_VIDEO), folder / "frames", np.random.default_rng(1)
        inputs, settings = SEGMENT_VIDEO.prepare({IMAGES: frames}), nc.SegmentVideoSettings()
        result = runner.run(inputs, settings)
        before = jaccards(result.masks, truths)
        for number, index in enumerate(rng.choice(np.flatnonzero(np.any(truths, (1, 2))), count)):
            hints = [None] * len(truths)
            hints[index] = correct_stroke(truths[index], result.masks[index], number % 4, rng)
            hinted = runner.run(inputs | {HINTS: HINTS.coerce(hints, inputs)}, settings)
            change = np.delete(jaccards(hinted.masks, truths) - before, index)
            falls.append(-change.min())
            gains.append(change.mean())
        order = result.review_order()
        ranks.append(spearmanr(np.argsort(order), before).statistic)
        for index in order[:accepted]:
            result.correct(index, mask=truths[index])
            result.accept(index)
        taught.append((jaccards(result.rerun().masks, truths) - before)[order[accepted:]])
        print(f"{folder.name:16} worst fall {max(falls[-count:]):.3f}", flush=True)
    print(f"{len(falls)} strokes: worst fall {max(falls):.3f}, mean change {np.mean(gains):+.4f}")
    print(f"Rank correlation of the review order and Jaccard: {np.mean(ranks):.2f}")
    change, worst = np.mean([each.mean() for each in taught]), -min(map(min, taught))
    print(f"{accepted} frames accepted: worst fall {worst:.3f}, mean change {change:+.4f}")


def long(data: Path, /, count: int = 2000):
    """CPU time a frame and peak memory, on a 480p file that plays one sequence to and fro."""
    frames = [item.read() for item in as_video(next(sequences(data))[0] / "frames")]
    frames += frames[-2:0:-1]
    nc.segment_video(frames[:3])
    with tempfile.TemporaryDirectory() as folder:
        for length in (50, count):
            path = Path(folder) / f"{length}.mp4"
            write_video(path, (frames[at % len(frames)] for at in range(length)), USUAL_RATE)
            start = time.process_time()
            nc.segment_video(path)
            spent = (time.process_time() - start) / length
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(f"{length} frames: {1000 * spent:.0f} ms a frame, peak {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(thread_count())
    commands = (table, harder, harm, long)
    tyro.extras.subcommand_cli_from_dict({run.__name__: run for run in commands})
