"""Two harder forms of a video with true masks, after the ways in which real ones fail."""

import cv2
import numpy as np


def camouflaged(frames, truths, rng):
    """The object takes the colours of its surroundings, and its outline shows only by motion."""
    for frame, truth in zip(frames, truths, strict=True):
        picture, inside = frame.astype(np.float32), truth.astype(np.float32)
        grey = picture.mean(2)
        detail = grey - _spread(grey[..., None], inside, 6)[..., 0]
        hidden = _spread(picture, 1 - inside, 12) + detail[..., None]
        yield np.where(truth[..., None], hidden, picture).clip(0, 255).astype(np.uint8)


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
        yield (frame * (1 - cover) + 245 * cover).astype(np.uint8)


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
}
