"""Measures the haze of one scene, on a small copy, once its airlight is known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize, shape_with_area
from ...optics.intensities import Intensities
from ...optics.patches import Floats
from .cues import find_blank, find_sky, halved
from .haziness import flatness, haze_cues, haziness, submersion
from .pairs import Pairs
from .partners import Partners, find_partners
from .regions import Regions
from .transmission import LEAST_TRANSMISSION, apply_transmission, fit_transmission
from .veil import evened, find_veil
from .weights import DehazeWeights

WORKING_PIXELS = 200_000
WELL_EXPOSED = 0.7  # dimmer pictures are scaled up to this, as the thresholds are absolute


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
class Survey:
    """All that is measured before any weight is used. `water` is from 0 to 1."""

    scene: SmallScene
    airlight: NDArray  # in the scene's units
    veil: Floats
    regions: Regions
    haze_cues: dict[str, float]
    water: float

    @classmethod
    def of(cls, scene: SmallScene, pairs: Pairs | None, airlight: NDArray) -> "Survey":
        """Without `pairs`, recurrence plays no part."""
        half = halved(scene.small)
        blank = find_blank(half, airlight)
        sky = find_sky(half, airlight, blank)
        veil = find_veil(half, airlight, sky)
        even = evened(scene.small, veil)
        partners = find_partners(even - airlight) if pairs else Partners.none()
        regions = Regions.of(even, airlight, blank, sky, partners)
        cues = haze_cues(scene.small, airlight, sky, regions, pairs or Pairs.none(len(airlight)))
        water = submersion(half, airlight) if scene.is_rgb else 0.0
        return cls(scene, airlight, veil, regions, cues, water)

    def haze(self, fitted: DehazeWeights) -> "Haze":
        even = evened(self.scene.small, self.veil)
        coefficients = fit_transmission(even, self.regions, fitted.transmission)
        in_air = min(haziness(self.haze_cues, fitted), 1 - flatness(halved(self.scene.small)))
        amount = max(self.water, in_air)
        return Haze(self.scene, self.airlight, self.veil, coefficients, amount, self.water)


@dataclass(frozen=True)
class Haze:
    """What is to be removed from one scene. `amount` and `water` are from 0 to 1."""

    scene: SmallScene
    airlight: NDArray
    veil: Floats
    coefficients: Floats
    amount: float
    water: float

    def transmission(self, image: Floats, strength: float = 1.0) -> Floats:
        """The map for the scene at any size."""
        full = apply_transmission(self.coefficients, image, self.airlight, self.veil)
        return np.maximum(1 - self.amount * strength * (1 - full), LEAST_TRANSMISSION)
