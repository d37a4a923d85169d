"""Products and inverses of matrices that are too small for BLAS. Rows are whole `Lanes`."""

import numpy as np
from numba.core.codegen import get_host_cpu_features

from ..common.threads import kernel
from .lanes import load, store
from .patches import Floats

LANES = 32
_STRIP = LANES if "+avx512f" in get_host_cpu_features() else LANES // 2  # four fit the registers


@kernel
def zeros(rows: int, columns: int) -> Floats:
    """A matrix whose rows start where the processor's cache lines do."""
    room = np.zeros(rows * columns + 16, np.float32)
    start = -np.int64(room.ctypes.data) % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)


@kernel
def multiply(first: Floats, second: Floats, inner: int, product: Floats) -> None:
    """Of the first's `inner` first columns. Its rows are a multiple of four."""
    width = second.shape[1]
    for i in range(len(first) // 4):
        for start in range(0, width, _STRIP):
            row = load(second, start, _STRIP)
            a, b = row * first[4 * i, 0], row * first[4 * i + 1, 0]
            c, d = row * first[4 * i + 2, 0], row * first[4 * i + 3, 0]
            for k in range(1, inner):
                row, at = load(second, k * width + start, _STRIP), np.uint64(k)
                a, b = a + row * first[4 * i, at], b + row * first[4 * i + 1, at]
                c, d = c + row * first[4 * i + 2, at], d + row * first[4 * i + 3, at]
            store(product, 4 * i * width + start, a)
            store(product, (4 * i + 1) * width + start, b)
            store(product, (4 * i + 2) * width + start, c)
            store(product, (4 * i + 3) * width + start, d)


@kernel
def invert(matrix: Floats, size: int, ridge: float, identity: Floats) -> None:
    """In place, with `ridge` on the diagonal. It is symmetric and positive, so needs no pivots."""
    for i in range(size):
        row = load(matrix, i * LANES, LANES)
        store(matrix, i * LANES, row + load(identity, i * LANES, LANES) * ridge)
    for k in range(size):
        own = load(identity, k * LANES, LANES)
        others = own * -1.0 + 1.0
        pivot = (load(matrix, k * LANES, LANES) * others + own) * (np.float32(1) / matrix[k, k])
        for i in range(size):
            store(matrix, i * LANES, load(matrix, i * LANES, LANES) * others - pivot * matrix[i, k])
        store(matrix, k * LANES, pivot)
