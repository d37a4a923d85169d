"""The real Fourier transform in SciPy's layout, through OpenCV, which is twice as fast.

Both sides of the image must be even. OpenCV packs the first and last column of a spectrum into
one real number a row. Shifted by one number, all its other columns lie where SciPy has them.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from ..common.threads import kernel
from .patches import Floats

Spectrum = NDArray[np.complex64]
_INVERSE = cv2.DFT_INVERSE | cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE


def fast_side(least: int) -> int:
    """An even length that transforms quickly."""
    return 2 * next_fast_len(-(-least // 2), real=True)


def spectrum_of(image: Floats) -> Spectrum:
    height, width = image.shape
    numbers = np.empty((height, width + 2), np.float32)
    cv2.dft(np.ascontiguousarray(image, np.float32), numbers[:, 1:-1])
    _unpack(numbers)
    return numbers.view(np.complex64)


def image_of(spectrum: NDArray) -> Floats:
    numbers = _packed(np.ascontiguousarray(spectrum, np.complex64).view(np.float32))
    return cv2.dft(numbers, numbers, _INVERSE)


def filtered(image: Floats, gain: NDArray) -> Floats:
    spectrum = spectrum_of(image)
    spectrum *= gain
    return image_of(spectrum)


@kernel
def _unpack(numbers: Floats) -> None:
    height, width = numbers.shape
    for source, real in ((1, 0), (width - 2, width - 2)):
        column = numbers[:, source].copy()
        for row in range(height // 2 + 1):
            value = column[max(2 * row - 1, 0)]
            imaginary = column[2 * row] if 0 < row < height // 2 else np.float32(0)
            numbers[-row, real], numbers[-row, real + 1] = value, -imaginary
            numbers[row, real], numbers[row, real + 1] = value, imaginary


@kernel
def _packed(numbers: Floats) -> Floats:
    height, width = numbers.shape
    packed = np.empty((height, width - 2), np.float32)
    for row in range(height):
        source, target = numbers[row, 1:], packed[row]
        for column in range(width - 2):
            target[column] = source[column]
        part = 1 if row and row % 2 == 0 else 0
        target[0] = numbers[(row + 1) // 2, part]
        target[-1] = numbers[(row + 1) // 2, width - 2 + part]
    return packed
