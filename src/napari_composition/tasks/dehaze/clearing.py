"""Inverts the haze model (eq. 3) at full size, and sets the result's colour and exposure."""

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.pixels import resize
from ...optics.intensities import Intensities
from ...optics.patches import Floats
from .cues import brightness, local_mean
from .haze import Haze
from .quieting import quieten
from .settings import Clearing
from .veil import evened

DIMMEST_MEAN = 0.3  # a result that would be darker than this, and than its input, is brightened
LEAST_FOR_HUE = 0.13  # the least transmission by which hue is divided
DARKENED = 0.6  # a pixel that keeps less of its brightness than this has its hue stretched less
HUE_GAIN, HUE_SIDE = 3, 15  # beyond this gain, only the mean hue of this many pixels is stretched
BLUE_SHARE = 0.3  # a blue is purple unless its green lies this far from its red towards its blue
FAINT_PURPLE = 0.03  # less than this is not stretched
_STRIP_PIXELS = 100_000


def clear(job: Job, picture: Intensities, haze: Haze, settings: Clearing) -> NDArray:
    """The picture without its haze, in its own dtype."""
    cleared = picture.pixels.copy()
    if not haze.amount * settings.strength:
        return cleared
    small, gain = haze.scene.small, haze.scene.gain
    transmission = haze.transmission(small, settings.strength)
    preview = _radiance(evened(small, haze.veil), transmission, haze.airlight, 1)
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
    veil = resize(haze.veil, image.shape)[..., None]
    target = np.atleast_3d(cleared)[..., : image.shape[2]]
    rows = max(4 * HUE_SIDE, _STRIP_PIXELS // image.shape[1])
    scale = (picture.white - picture.black) / gain
    top = min((picture.top - picture.black) / scale, float(np.finfo(np.float32).max))

    def clear_strip(number: int) -> None:
        strip = slice(number * rows, (number + 1) * rows)
        padded = slice(max(0, strip.start - HUE_SIDE // 2), strip.stop + HUE_SIDE // 2)
        radiance = _radiance(image[padded] / veil[padded], transmission[padded], haze.airlight, top)
        radiance = radiance[strip.start - padded.start :][:rows] * veil[strip]
        radiance += fill * radiance[..., green, None]
        if picture.is_rgb:
            _keep_from_mauve(radiance, image[strip], transmission[strip])
        radiance *= (1 + lift) / (1 + lift * np.minimum(brightness(radiance), 1)[..., None])
        target[strip] = picture.stored(radiance * scale + picture.black)

    job.map(clear_strip, -(-len(image) // rows))
    return picture.put_back(cleared)


def _radiance(image: Floats, transmission: Floats, airlight: NDArray, top: float) -> Floats:
    offset, transmission = image - airlight, transmission[..., None]
    # In thick haze, hue is mostly noise and JPEG blocks, so it is stretched less than brightness.
    along = brightness(offset)[..., None] * (airlight / max(float(airlight.mean()), 0.05))
    radiance, hue = along / transmission, offset - along
    # What turns dark would take the full colour of the least error in hue.
    left = (brightness(radiance) + airlight.mean()) / (brightness(image).clip(0) + 1e-3)
    least = (1 - left.clip(0) / DARKENED).clip(LEAST_FOR_HUE)
    gain = 1 / np.maximum(transmission, least[..., None])
    fine = np.minimum(gain, HUE_GAIN)
    radiance += fine * hue + (gain - fine) * local_mean(hue, HUE_SIDE)
    return (radiance + airlight).clip(0, top)


def _keep_from_mauve(radiance: Floats, image: Floats, transmission: Floats) -> None:
    """In place, take out the purple that the picture did not show before.

    Little in a landscape is purple, but a slight error in the airlight's hue soon makes it so.
    """

    def purple(colours: Floats) -> Floats:
        red, green, blue = np.moveaxis(colours, 2, 0)
        return (np.minimum(red, blue) - green + BLUE_SHARE * (blue - red).clip(0)).clip(0)

    shown = purple(image)
    excess = (purple(radiance) - np.maximum(shown, (shown - FAINT_PURPLE) / transmission)).clip(0)
    radiance += excess[..., None] * np.array([-1 / 3, 2 / 3, -1 / 3], np.float32)
    np.maximum(radiance, 0, out=radiance)
