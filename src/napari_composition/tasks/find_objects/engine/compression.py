"""How much false detail JPEG compression has put into an image, judged from its pixels alone."""

import numpy as np

BLOCK = 8  # pixels
BLOCKY = 1.4  # how much more often steps must lie on the blocks' borders than anywhere else
COARSEST = 24  # grey levels. Quality 10 makes steps of about 10, so larger ones were drawn
PIXELS = 200_000  # enough to judge by


def block_step(channel: np.ndarray) -> float:
    """The usual step at the border of a block, in grey levels, or zero without such blocks."""
    ratios, steps = zip(*map(_steps_along_rows, (channel, channel.swapaxes(-1, -2))), strict=True)
    return max(steps) if min(ratios) > BLOCKY and max(steps) < COARSEST else 0.0


def _steps_along_rows(channel: np.ndarray) -> tuple[float, float]:
    """How the commonest place of a step in a block compares with the next, and its steps' size."""
    rows = channel[..., :: channel.size // PIXELS | 1, :].astype(np.float32)
    slopes = np.abs(np.diff(rows.reshape(-1, rows.shape[-1])))
    # An edge that a lens has seen is spread over several pixels.
    sheer = np.maximum(slopes[:, 1:-1] - np.maximum(slopes[:, :-2], slopes[:, 2:]), 0)
    sheer = sheer[:, : sheer.shape[1] // BLOCK * BLOCK].reshape(-1, BLOCK)
    counts = np.count_nonzero(sheer, 0)
    second, border = np.argsort(counts)[-2:]
    size = np.linalg.norm(sheer[:, border]) / np.sqrt(max(counts[border], 1))
    return counts[border] / (counts[second] + 1), float(size)
