"""Fits the airlight and the transmission by the errors that they are scored with."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from napari_composition.images.pixels import resize
from napari_composition.tasks.dehaze.cues import brightness
from napari_composition.tasks.dehaze.regions import Regions
from napari_composition.tasks.dehaze.transmission import FIRMNESS, Springs, held_up
from napari_composition.tasks.dehaze.weights import TransmissionWeights

_STEPS, _BATCH, _RATE = 600, 8, 0.12


def fit_airlight(cases):
    """The least mean error, with a little cross-entropy, which makes the problem nearly convex."""
    names = list(cases[0].airlight_cues)
    table = np.float32([list(case.airlight_cues.values()) for case in cases])
    table -= table.mean(2, keepdims=True)
    spread = table.std((0, 2))
    table /= spread[:, None]
    offsets = np.float32([case.candidates / case.scene.gain - case.airlight for case in cases])
    target = softmax(-(offsets**2).sum(2) / (2 * 0.025**2), 1)
    mass = np.array([case.mass for case in cases])
    mass = 100 * mass / mass.sum()

    def loss(weights):
        logs = log_softmax(np.float32(weights) @ table, 1)
        chances = np.exp(logs)
        miss = (chances[:, None] @ offsets)[:, 0]
        error = np.sqrt((miss**2).sum(1, keepdims=True) + 1e-4)
        along = ((offsets - miss[:, None]) @ (miss / error)[..., None])[..., 0]
        slopes = chances * along + 0.01 * (chances - target)
        value = mass @ (error[:, 0] - 0.01 * (target * logs).sum(1)) + 0.02 * weights @ weights
        return value, mass @ (table @ slopes[..., None])[..., 0] + 0.04 * weights

    found = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B")
    return dict(zip(names, (found.x / spread).tolist(), strict=True))


@dataclass(frozen=True)
class Lesson:
    """`moments` give each region's squared error as a polynomial in 1 / transmission."""

    regions: Regions
    moments: np.ndarray

    @classmethod
    def of(cls, survey, wanted):
        image, superpixels = survey.scene.small, survey.regions.superpixels
        haze = resize(survey.veil, image.shape)[..., None] * survey.airlight
        hazy, wanted = image - haze, wanted * survey.scene.gain - haze
        products = np.dstack([brightness(each) for each in (hazy**2, hazy * wanted, wanted**2)])
        return cls(survey.regions, superpixels.pool(products).T * superpixels.areas)

    def loss(self, weights):
        """The log of the squared error, and its gradient by the method of adjoints."""
        springs = Springs.of(self.regions, weights)
        rest = springs.rest()
        free = np.exp(rest.clip(-9, 2))
        held = held_up(free, self.regions)
        gain, (hazy, both, wanted) = 1 / held.clip(max=1), self.moments
        error = (hazy * gain**2 - 2 * both * gain + wanted).sum() + 5e-4
        slope = -2 * (hazy * gain - both) * gain * (free / held) ** FIRMNESS / error
        adjoint = springs.response(slope * ((held < 1) | (slope > 0)))
        first, second = springs.links.T
        pull = (adjoint[first] - adjoint[second]) * springs.stiffness
        strain = pull * (springs.differences - rest[first] + rest[second])
        borders = len(self.regions.superpixels.pairs)
        slopes = {
            "level": adjoint * springs.trust,
            "trust": adjoint * springs.trust * (springs.levels - rest),
            "border": strain[:borders],
            "slope": pull[:borders],
            "partner": strain[borders:],
        }
        tables = self.regions.cues.items()
        gradient = [slopes[table] @ cue for table, cues in tables for cue in cues.values()]
        return np.log(error), np.array(gradient)


def fit_transmission(lessons):
    """Adam on the mean PSNR. At the start, only unlike colours and poor pairs are let go."""
    tables = lessons[0].regions.cues
    names = [(table, cue) for table, cues in tables.items() for cue in cues]
    start = {("border", "step"): -1, ("partner", "bias"): -2, ("partner", "misfit"): -1}
    values = np.array([start.get(name, 0.0) for name in names])
    rates = _RATE * np.array([0.4 if table in ("level", "slope") else 1.5 for table, _ in names])

    def nested():
        flat = dict(zip(names, values.tolist(), strict=True))
        return {table: {cue: flat[table, cue] for cue in cues} for table, cues in tables.items()}

    order = np.random.default_rng(0).permutation(_STEPS * _BATCH) % len(lessons)
    mean = square = 0
    for step, batch in enumerate(order.reshape(_STEPS, _BATCH)):
        weights = TransmissionWeights(**nested())
        gradient = np.mean([lessons[at].loss(weights)[1] for at in batch], 0) + 3e-4 * values
        mean, square = 0.85 * mean + 0.15 * gradient, 0.98 * square + 0.02 * gradient**2
        size = np.sqrt(square / (1 - 0.98 ** (step + 1))) + 1e-6
        values -= rates * min(1, 1.5 * (1 - step / _STEPS)) * mean / size
    return nested()
