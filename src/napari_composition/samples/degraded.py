"""Degraded copies of scikit-image's pictures, for which the truth is known."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import data

FOG_AIRLIGHT = (0.78, 0.82, 0.88)


def foggy_motorcycle() -> NDArray[np.uint8]:
    """Haze by eq. 3, from the scene's measured disparity."""
    picture, _, disparity = data.stereo_motorcycle()
    nearest = ndimage.distance_transform_edt(~np.isfinite(disparity), return_indices=True)[1]
    depth = 1 / (disparity[tuple(nearest)] + 31)  # 31 pixels lie between the cameras' centres
    transmission = np.exp(-1.6 * depth / depth.max())[..., None]
    return _bytes(picture * transmission + 255 * np.array(FOG_AIRLIGHT) * (1 - transmission))


def shake_kernel(side: int = 19) -> NDArray[np.float32]:
    """The hooked path of an unsteady hand."""
    time = np.linspace(0, 1, 400)
    path = np.column_stack([np.sin(4.2 * time) * (0.3 + 0.5 * time), 1.5 * time**1.3])
    edges = np.linspace(-1, 1, side + 1)
    kernel = ndimage.gaussian_filter(np.histogramdd(path - path.mean(0), (edges, edges))[0], 0.5)
    return (kernel / kernel.sum()).astype(np.float32)


def shaken(picture: NDArray[np.uint8], kernel: NDArray) -> NDArray[np.uint8]:
    """Blurred, with a little noise."""
    blurred = cv2.filter2D(picture.astype(np.float32), -1, kernel[::-1, ::-1].copy())
    return _bytes(blurred + np.random.default_rng(0).normal(0, 1, picture.shape))


def thumbnail(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """At half the size, through a soft lens."""
    soft = cv2.GaussianBlur(picture, (0, 0), 1.2)
    return np.asarray(
        cv2.resize(soft, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8
    )


def dimly_lit(picture: NDArray[np.uint8], photons: float = 60) -> NDArray[np.uint8]:
    """With the noise of that many photons at white, and that of a sensor."""
    rng = np.random.default_rng(0)
    counted = rng.poisson(picture * (photons / 255)) * (255 / photons)
    return _bytes(counted + rng.normal(0, 6, picture.shape))


def _bytes(values: NDArray) -> NDArray[np.uint8]:
    return np.rint(values).clip(0, 255).astype(np.uint8)
