"""Harder forms of a video, after the ways in which real ones fail, as frames with masks."""

import cv2
import numpy as np
from skimage import data


def camouflaged(frames, truths, rng):
    """The object takes the colours of its surroundings, and its outline shows only by motion."""
    for frame, truth in zip(frames, truths, strict=True):
        picture, inside = frame.astype(np.float32), truth.astype(np.float32)
        grey = picture.mean(2)
        detail = grey - _spread(grey[..., None], inside, 6)[..., 0]
        hidden = _spread(picture, 1 - inside, 12) + detail[..., None]
        yield np.where(truth[..., None], hidden, picture).clip(0, 255).astype(np.uint8), truth


def in_spray(frames, truths, rng):
    """A white, seething cloud that is larger than the object follows it."""
    rows, columns = np.indices(truths[0].shape)
    size = np.sqrt(np.mean(truths) * truths[0].size)
    seething = rng.normal(size=(120, 214)).astype(np.float32)
    for frame, truth in zip(frames, truths, strict=True):
        y, x = np.argwhere(truth).mean(0) + np.array([0.2, -0.9]) * size
        cloud = np.exp(-(((rows - y) / 0.6) ** 2 + (columns - x) ** 2) / size**2)
        fresh = rng.normal(size=seething.shape).astype(np.float32)
        seething = 0.7 * np.roll(seething, (-1, -1), (0, 1)) + 0.7 * fresh
        drops = cv2.resize(seething, truth.shape[::-1], interpolation=cv2.INTER_CUBIC)
        cover = ((cloud * (1.2 + 0.4 * drops) - 0.2).clip(0, 1) * ~truth)[..., None]
        yield (frame * (1 - cover) + 245 * cover).astype(np.uint8), truth


def among_rocks(frames, truths, rng):
    """The object is tinted like the rocks that it passes, which lie at several depths."""
    shape, tint = truths[0].shape, np.array([1.1, 1, 0.85], np.float32)
    rows, columns = np.indices(shape, np.float32)
    stones = cv2.resize(data.gravel(), (1400, 1400)).astype(np.float32)
    stones *= 1 + 0.15 * _clouds(rng, stones.shape, 90)
    nearness = 0.8 + 0.5 * rows / shape[0] + 0.08 * _clouds(rng, shape, 200)
    boulders = _clouds(rng, stones.shape, 170)
    for time, (frame, truth) in enumerate(_centred(frames, truths, 0.07)):
        grey = _seen(stones, columns + 3 * time * nearness, rows)
        near = columns + 5 * time, rows + 700
        grey = np.where(_seen(boulders, *near) + rows / shape[0] > 1.6, _seen(stones, *near), grey)
        own = frame[truth].mean(1)
        grey[truth] = 115 + 25 * (own - own.mean()) / own.std()
        yield (grey[..., None] * tint).clip(0, 255).astype(np.uint8), truth


def creeping(frames, truths, rng):
    """A shape of stones creeps over stones, hardly faster than parallax moves them."""
    shape, tint = truths[0].shape, np.array([1.1, 1, 0.85], np.float32)
    rows, columns = np.indices(shape, np.float32)
    stones = cv2.GaussianBlur(cv2.resize(data.gravel(), (1400, 1400)).astype(np.float32), (0, 0), 1)
    rng = np.random.default_rng(truths[0].sum())  # other ground for each shape
    nearness = 0.8 + 0.5 * rows / shape[0] + 0.15 * _clouds(rng, shape, 200)
    outline = next(_centred(frames, truths, 0.07))[1].astype(np.float32)
    for time in range(len(frames)):
        own = columns + 1.5 * (time - 12), rows + np.float32(np.sin(time / 3))
        truth = _seen(outline, *own) > 0.5
        coat = 50 + 0.55 * _seen(stones, own[0] + 400, own[1] + 800)
        grey = np.where(truth, coat, _seen(stones, columns + 3.5 * time * nearness, rows))
        yield (
            (grey[..., None] * tint + rng.normal(0, 2, (*shape, 1))).clip(0, 255).astype(np.uint8),
            truth,
        )


def at_sea(frames, truths, rng):
    """The camera follows a small object in spray, over waves that rise and break."""
    rows, columns = np.indices(truths[0].shape, np.float32)
    nearness = (rows / len(rows) - 0.1).clip(0.12)
    waves, ripples = (_clouds(rng, (1500, 1500), size) for size in (40, 9))
    seen = []
    for time, (frame, truth) in enumerate(_centred(frames, truths, 0.012)):
        x, y = (columns - 400) / nearness / 3 + 5 * time, 400 / nearness
        height = sum(
            _seen(waves, x + way * time, y + 3 * way * time + 99 * way) for way in (1, -1)
        ) + _seen(ripples, x - time, y + 2 * time)
        sea = np.array([60, 130, 145]) + 12 * height[..., None]
        sea += (height - 2).clip(0, 1)[..., None] * (240 - sea)
        sea[nearness <= 0.12] = (170, 195, 225)
        seen.append((np.where(truth[..., None], frame, sea), truth))
    return in_spray(*zip(*seen, strict=True), rng)


def _centred(frames, truths, share):
    """Zoomed so that the object covers this share of the frame, and kept near the middle."""
    middle = np.array(truths[0].shape[::-1]) / 2
    for frame, truth in zip(frames, truths, strict=True):
        zoom = np.sqrt(share / np.mean(truths))
        centre = np.argwhere(truth).mean(0)[::-1]
        move = np.c_[zoom * np.eye(2), middle + 0.2 * (centre - middle) - zoom * centre]
        frame, inside = (
            cv2.warpAffine(each, move, truth.shape[::-1])
            for each in (frame, truth.astype(np.float32))
        )
        yield frame, inside > 0.5


def _clouds(rng, shape, size):
    coarse = rng.normal(size=np.array(shape) // size + 2).astype(np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _seen(picture, columns, rows):
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _spread(picture, known, width):
    """Local means of the known pixels, from further away where none are near."""
    stack, total = (
        cv2.resize(np.dstack([picture * known[..., None], known]), None, fx=0.25, fy=0.25),
        0,
    )
    for zoom, share in ((1, 1), (4, 0.02)):
        total += share * cv2.GaussianBlur(stack, (0, 0), zoom * width / 4)
    total = cv2.resize(total, known.shape[::-1])
    return total[..., :-1] / (total[..., -1:] + 1e-12)


HARDER = {
    "camouflaged": (
        camouflaged,
        ("blackswan", "car-shadow", "dance-twirl", "horsejump-high", "libby"),
    ),
    "in spray": (in_spray, ("bmx-trees", "drift-chicane", "horsejump-high")),
    "among rocks": (among_rocks, ("blackswan", "dance-twirl", "horsejump-high")),
    "creeping": (creeping, ("car-shadow", "horsejump-high", "libby")),
    "at sea": (at_sea, ("dance-twirl", "horsejump-high", "motocross-jump")),
}
