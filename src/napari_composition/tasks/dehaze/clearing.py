"""Inverts the haze model (eq. 3) at full size, and sets the result's colour and exposure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.pixels import resize, shape_with_area
from ...optics.intensities import Intensities
from ...optics.patches import Floats
from .cells import CELLS, as_three, describe, squared
from .cues import find_sky, halved
from .depth_cues import depth_cues
from .network import Network, Partners
from .partners import find_partners, no_partners
from .quieting import quieten
from .settings import Clearing
from .transmission import apply_transmission, fit_transmission, plane_at
from .water import submersion

WORKING_PIXELS = 200_000
WELL_EXPOSED = 0.7  # dimmer pictures are scaled up to this, as the thresholds are absolute
DIMMEST_MEAN = 0.3  # a result that would be darker than this, and than its input, is brightened
LEAST_TRANSMISSION = 0.06  # dividing by less would show only noise
SKY_KEPT = 0.7  # the sky hides nothing, so stretching it would only show noise and bands
BLACK_MARGIN = 0.5  # above the bound on a low transmission, so that nothing distant turns black
CLEAR_ODDS, HAZY_ODDS = -0.5, 1.0  # the log odds of haze at which none of it goes, and all
GREY_DOUBT = 3.5  # off those odds in a grey picture with blacks: it may be a pale landscape
LEAST_FOR_HUE = 0.2  # the least transmission by which hue is divided
DARKENED = 0.6  # a pixel that keeps less of its brightness than this has its hue stretched less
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
    veil: Floats  # the airlight in each cell, as light is seldom even
    amount: float
    water: float

    @classmethod
    def measure(
        cls, scene: SmallScene, airlight: NDArray, network: Network, recurrence: bool = True
    ) -> "Haze":
        square, colour = squared(scene.small), as_three(airlight)
        partners = find_partners(as_three(square), colour) if recurrence else no_partners()
        cues = depth_cues(describe(square), colour, partners)
        depth = network.depth(cues[:, None], Partners(*(each[:, None] for each in partners)))
        cells = np.exp(depth.log_transmission.clip(np.log(LEAST_TRANSMISSION), 0))
        half = halved(scene.small)
        sky = SKY_KEPT * resize(find_sky(half, airlight), (CELLS, CELLS))
        cells = np.maximum(cells.reshape(CELLS, CELLS), sky, dtype=np.float32)
        coefficients = fit_transmission(square, cells)
        uneven = depth.unevenness.reshape(CELLS, CELLS, 3)
        veil = airlight + (uneven if len(airlight) == 3 else uneven.mean(2, keepdims=True))
        water = submersion(half, airlight) if scene.is_rgb else 0.0
        is_grey = np.ptp(as_three(square[::4, ::4]), axis=2).max() < 0.01
        has_black = is_grey and np.quantile(scene.small, 0.001) < 0.1 * airlight.mean()
        odds = depth.odds[0] - GREY_DOUBT * has_black
        amount = max(water, float(np.interp(odds, (CLEAR_ODDS, HAZY_ODDS), (0, 1))))
        return cls(scene, airlight, coefficients, veil.astype(np.float32), amount, water)

    def transmission(self, image: Floats, strength: float = 1.0) -> Floats:
        """The map for the scene at any size."""
        bound = np.zeros(image.shape[:2], np.float32)
        for channel in range(image.shape[2]):
            veil = plane_at(self.veil, channel, image.shape)
            np.maximum(bound, (veil - image[..., channel]) / np.maximum(veil, 0.1), out=bound)
        bound *= 1 + BLACK_MARGIN * np.square(1 - bound) * (1 - bound)
        full = np.maximum(apply_transmission(self.coefficients, image), bound).clip(max=1)
        return np.maximum(1 - self.amount * strength * (1 - full), LEAST_TRANSMISSION)

    def even_out(self, image: Floats, transmission: Floats) -> Floats:
        """The image, changed in place to what it would be under an even airlight."""
        for channel in range(image.shape[2]):
            uneven = plane_at(self.veil - self.airlight, channel, image.shape)
            image[..., channel] -= uneven * (1 - transmission)
        return image


def clear(job: Job, picture: Intensities, haze: Haze, settings: Clearing) -> NDArray:
    """The picture without its haze, in its own dtype."""
    cleared = picture.pixels.copy()
    if not haze.amount * settings.strength:
        return cleared
    small, gain = haze.scene.small, haze.scene.gain
    transmission = haze.transmission(small, settings.strength)
    preview = _radiance(haze.even_out(small.copy(), transmission), transmission, haze.airlight, 1)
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
    haze.even_out(image, transmission)
    target = np.atleast_3d(cleared)[..., : image.shape[2]]
    rows = max(1, _STRIP_PIXELS // image.shape[1])
    scale = (picture.white - picture.black) / gain
    top = min((picture.top - picture.black) / scale, float(np.finfo(np.float32).max))

    def clear_strip(number: int) -> None:
        strip = slice(number * rows, (number + 1) * rows)
        radiance = _radiance(image[strip], transmission[strip], haze.airlight, top)
        radiance += fill * radiance[..., green, None]
        radiance *= (1 + lift) / (1 + lift * np.minimum(_brightness(radiance), 1))
        target[strip] = picture.stored(radiance * scale + picture.black)

    job.map(clear_strip, -(-len(image) // rows))
    return cleared


def _radiance(image: Floats, transmission: Floats, airlight: NDArray, top: float) -> Floats:
    offset, transmission = image - airlight, transmission[..., None]
    # In thick haze, hue is mostly noise and JPEG blocks, so it is stretched less than brightness.
    along = _brightness(offset) * (airlight / max(float(airlight.mean()), 0.05))
    radiance = along / transmission
    # What turns dark would take the full colour of the least error in hue.
    left = (_brightness(radiance) + airlight.mean()) / (_brightness(image) + 1e-3)
    least = np.maximum(1 - left.clip(0) / DARKENED, LEAST_FOR_HUE)
    radiance += (offset - along) / np.maximum(transmission, least)
    return (radiance + airlight).clip(0, top)


def _brightness(image: Floats) -> Floats:
    return image @ np.full((image.shape[2], 1), 1 / image.shape[2], np.float32)
