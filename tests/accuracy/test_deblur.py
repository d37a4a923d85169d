import cv2
import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import napari_composition as nc
from napari_composition.samples.degraded import shake_kernel, shaken
from napari_composition.tasks.deblur.kernels import likeness

KERNEL = shake_kernel(15)
SHARP = np.ascontiguousarray(data.astronaut()[20:276, 100:356, 1])
BLURRED = shaken(SHARP, KERNEL)


def test_the_kernel_is_found_in_a_region_of_one_image_and_removed_from_a_stack():
    stack = np.stack([np.hstack([SHARP[:, :32], each]) for each in (SHARP, BLURRED)])
    result = nc.deblur(stack, region=(0, 32, 999, 999), reference=1)
    assert result.image.shape == stack.shape
    assert np.array_equal(*result.kernel)
    assert result.notes == ["", ""]
    assert result.tones == ["linear", "linear"]
    kernel = result.kernels[0]
    assert kernel.sum() == pytest.approx(1)
    assert likeness(kernel, KERNEL) > 0.9 > likeness(kernel, KERNEL[::-1, ::-1].copy())
    assert psnr(SHARP, result.image[1, :, 32:]) > 24.5


def test_a_photograph_is_deblurred_in_linear_light():
    sharp = data.astronaut()[30:230, 120:320]
    light = cv2.filter2D(np.float32(sharp / 255) ** 2.2, -1, KERNEL[::-1, ::-1].copy())
    blurred = np.rint(255 * light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
    result = nc.deblur(blurred)
    assert result.tones == ["camera"]
    assert likeness(result.kernel, KERNEL) > 0.9
    assert psnr(sharp, result.image) > psnr(sharp, blurred) + 4


@pytest.mark.parametrize("sharp", [data.chelsea()[:256, 100:356], data.brick()[:256, :256]])
def test_a_sharp_image_comes_back_as_it_is_with_a_note(sharp):
    result = nc.deblur(sharp)
    assert np.array_equal(result.image, sharp)
    assert result.kernel.shape == (1, 1)
    assert result.notes[0]
