"""Inverts the haze model (eq. 3) at full size, and sets the result's colour and exposure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.pixels import resize, shape_with_area
from ...optics.intensities import Intensities
from ...optics.patches import Floats
from .cues import find_sky, halved, local_mean
from .haziness import haziness, submersion
from .pairs import Pairs
from .quieting import quieten
from .settings import Clearing
from .transmission import LEAST_TRANSMISSION, apply_transmission, fit_transmission
from .weights import DehazeWeights

WORKING_PIXELS = 200_000
WELL_EXPOSED = 0.7  # dimmer pictures are scaled up to this, as the thresholds are absolute
DIMMEST_MEAN = 0.3  # a result that would be darker than this, and than its input, is brightened
LEAST_FOR_HUE = 0.13  # the least transmission by which hue is divided
DARKENED = 0.6  # a pixel that keeps less of its brightness than this has its hue stretched less
HUE_GAIN, HUE_SIDE = 3, 15  # beyond this gain, only the mean hue of this many pixels is stretched
_STRIP_PIXELS = 100_000


@dataclass(frozen=True)
class SmallScene:
    """A small copy of an image, (h, w, C), multiplied by `gain`."""

    small: Floats
    gain: float
    is_rgb: bool

    @classmethod
    def of(cls, picture: Intensities) -> "SmallScene":
        size = picture.channels.shape
        rows, columns = shape_with_area(size, min(WORKING_PIXELS, size[0] * size[1]))
        shape = (max(16, rows), max(16, columns))
        small = np.dstack(
            [resize(picture.unit(picture.channels[..., c]), shape) for c in range(size[2])]
        )
        gain = max(1.0, WELL_EXPOSED / max(float(small.max()), 1e-6))
        return cls(small * gain, gain, picture.is_rgb)


@dataclass(frozen=True)
class Haze:
    """What is to be removed from one scene. `amount` and `water` are from 0 to 1."""

    scene: SmallScene
    airlight: NDArray  # in the scene's units
    coefficients: Floats
    amount: float
    water: float

    @classmethod
    def measure(
        cls, scene: SmallScene, pairs: Pairs, airlight: NDArray, fitted: DehazeWeights
    ) -> "Haze":
        half = halved(scene.small)
        sky = find_sky(half, airlight)
        water = submersion(half, airlight) if scene.is_rgb else 0.0
        amount = max(water, haziness(half, airlight, sky, pairs, fitted))
        coefficients = fit_transmission(scene.small, airlight, sky, fitted)
        return cls(scene, airlight, coefficients, amount, water)

    def transmission(self, image: Floats, strength: float = 1.0) -> Floats:
        """The map for the scene at any size."""
        full = apply_transmission(self.coefficients, image, self.airlight)
        return np.maximum(1 - self.amount * strength * (1 - full), LEAST_TRANSMISSION)


def clear(job: Job, picture: Intensities, haze: Haze, settings: Clearing) -> NDArray:
    """The picture without its haze, in its own dtype."""
    cleared = picture.pixels.copy()
    if not haze.amount * settings.strength:
        return cleared
    small, gain = haze.scene.small, haze.scene.gain
    preview = _radiance(small, haze.transmission(small, settings.strength), haze.airlight, 1)
    colour = preview.mean((0, 1)) + 1e-6
    # Water absorbs the red, so there is none to amplify: it is filled in from the green.
    green = len(colour) // 2
    fill = haze.water * settings.water_colour * min(1, settings.strength)
    fill = fill * (1 - colour / colour[green]).clip(0, None)
    colour += fill * colour[green]
    # Taking the airlight away darkens. Bend the tones back up if little light would be left.
    wanted, left = min(DIMMEST_MEAN, float(small.mean())), float(colour.mean())
    lift = max(0.0, min(1.5, (wanted / left - 1) / max(1 - wanted, 0.1)))

    image = picture.unit(picture.channels)
    image *= gain
    transmission = haze.transmission(image, settings.strength)
    if settings.denoise:
        quieten(job, image, transmission)
    target = np.atleast_3d(cleared)[..., : image.shape[2]]
    rows = max(4 * HUE_SIDE, _STRIP_PIXELS // image.shape[1])
    scale = (picture.white - picture.black) / gain
    top = min((picture.top - picture.black) / scale, float(np.finfo(np.float32).max))

    def clear_strip(number: int) -> None:
        strip = slice(number * rows, (number + 1) * rows)
        padded = slice(max(0, strip.start - HUE_SIDE // 2), strip.stop + HUE_SIDE // 2)
        radiance = _radiance(image[padded], transmission[padded], haze.airlight, top)
        radiance = radiance[strip.start - padded.start :][:rows]
        radiance += fill * radiance[..., green, None]
        radiance *= (1 + lift) / (1 + lift * np.minimum(_brightness(radiance), 1))
        target[strip] = picture.stored(radiance * scale + picture.black)

    job.map(clear_strip, -(-len(image) // rows))
    return cleared


def _radiance(image: Floats, transmission: Floats, airlight: NDArray, top: float) -> Floats:
    offset, transmission = image - airlight, transmission[..., None]
    # In thick haze, hue is mostly noise and JPEG blocks, so it is stretched less than brightness.
    along = _brightness(offset) * (airlight / max(float(airlight.mean()), 0.05))
    radiance, hue = along / transmission, offset - along
    # What turns dark would take the full colour of the least error in hue.
    left = (_brightness(radiance) + airlight.mean()) / (_brightness(image).clip(0) + 1e-3)
    gain = 1 / np.maximum(transmission, (1 - left.clip(0) / DARKENED).clip(LEAST_FOR_HUE))
    fine = np.minimum(gain, HUE_GAIN)
    radiance += fine * hue + (gain - fine) * local_mean(hue, HUE_SIDE)
    return (radiance + airlight).clip(0, top)


def _brightness(image: Floats) -> Floats:
    return image @ np.full((image.shape[2], 1), 1 / image.shape[2], np.float32)
