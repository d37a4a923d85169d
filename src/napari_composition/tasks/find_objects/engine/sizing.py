"""Stage 1: the channel, polarity and size of the objects, by a vote of the whole collection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage
from scipy.special import expit

from . import filters
from .channels import ALL, Content, cleaned, informative
from .depth import optics
from .grid import RADIUS
from .marks import split_marks
from .regions import choose, of_labels
from .rungs import Rung, rungs
from .scorer import Scorer, Weights, fitted, log_odds
from .sections import busy_planes, joined, widest_sections
from .sharing import Map, in_turn

Polarity = Literal["bright", "dark"]
POLARITIES: tuple[Polarity, Polarity] = ("bright", "dark")
LOG_RADII = np.arange(4, 64) * np.log(2) / 8  # in units of the finest spacing: 1.4 to 235
SIZE_TOLERANCE = 0.2  # of one vote, in the logarithm of the radius
EXAMPLE_TOLERANCE = 0.35
AIM = 0.28  # how far a click is from the middle, in roots of the area
NOTCH = 4  # examples move the size by this many of `LOG_RADII` at a time
DISSENT = 0.02  # the weight that an image keeps for what the collection does not vote for


@dataclass(frozen=True)
class SizeVotes:
    """One image's votes.

    Attributes
    ----------
    used
        The channels that hold more than noise.
    votes
        For each channel (`ALL` is their mean), the evidence by polarity and `LOG_RADII`.
    spacing
        The size of a pixel along each spatial axis.
    structured
        False if it could all be smoothed noise. Then only examples show that there are objects.
    optics
        Of a volume: for each of `LOG_RADII`, the objects' stretch along the depth, and the haze.
    """

    used: tuple[int, ...]
    votes: dict[int, np.ndarray]
    spacing: np.ndarray
    structured: bool
    optics: np.ndarray | None = None


@dataclass(frozen=True)
class ExampleSizes:
    """One image's examples: outlines' radii, and by channel their contrasts and clicks' votes."""

    log_radii: np.ndarray
    contrasts: dict[int, np.ndarray]
    clicks: dict[int, np.ndarray]


@dataclass(frozen=True)
class Sizing:
    """What is looked for in one image.

    Attributes
    ----------
    diameter
        In the units of the spacing. For long thin objects it is about twice their width.
    channel
        The channel that is segmented, or `ALL` for the mean of those in `used`.
    used
        The channels that hold more than noise. With none, the image has no objects.
    spacing
        The size of a pixel. A volume's planes are as far apart as makes its objects round.
    haze
        The share of a volume's light that is out of focus.
    is_strict
        The user has stated the polarity, so objects of the other one are not wanted.
    """

    diameter: float
    polarity: Polarity
    channel: int
    used: tuple[int, ...]
    spacing: tuple[float, ...]
    haze: float = 0.0
    is_strict: bool = False


def survey(
    image: np.ndarray,
    spacing: Sequence[float] | None = None,
    weights: Weights | None = None,
    each: Map = in_turn,
) -> SizeVotes:
    """Let the best-bounded candidates of every size, polarity and channel vote.

    Parameters
    ----------
    image
        Original values, of shape (*spatial, channels).
    spacing
        The size of a pixel along each spatial axis.
    """
    steps = np.ones(image.ndim - 1) if spacing is None else np.array(spacing, float)
    channels, scorer = cleaned(image), (weights or fitted())["survey"]
    held, votes = informative(channels), {}
    used = tuple(held)
    for channel in _mixtures(used):
        signal, seen = channels.signal(channel, used), channels.seen
        if signal.ndim == 3:
            planes = busy_planes(signal)
            signal, seen = joined(signal, planes), joined(seen, planes)
        ladder = rungs(signal, seen, steps[-2:], None, each, channels.least_noise(channel, used))
        votes[channel] = _votes(ladder, scorer, steps.min())
    radii, deep = steps.min() * np.exp(LOG_RADII), used and len(steps) == 3
    smear = optics(channels.signal(ALL, used), steps, radii) if deep else None
    return SizeVotes(used, votes, steps, Content.STRUCTURE in held.values(), smear)


def _votes(ladder: list[Rung], scorer: Scorer, unit: float) -> np.ndarray:
    votes, total = np.zeros((2, len(LOG_RADII))), 0.0
    for rung in ladder:
        odds = log_odds(scorer, rung.cues)
        best = choose(rung.regions, odds, -3)
        log_radii = rung.cues["size"][best] + np.log(rung.radius / unit)
        # The grain inside large objects is far more numerous than they are.
        weight = expit(odds[best]) ** 2 * rung.regions.areas[best] * np.exp(0.3 * log_radii)
        bells = _bells(log_radii, SIZE_TOLERANCE)
        # A cloudy background has more blobs than a few objects are, but weaker edges.
        edges = np.exp(rung.cues["boldness"][best]) * rung.grid.span
        votes[int(rung.polarity < 0)] += weight * np.sqrt(edges) @ bells
        total += (weight @ bells).sum()
    return votes * total / (votes.sum() or 1)


def hints(
    image: np.ndarray,
    found: SizeVotes,
    examples: np.ndarray | None,
    weights: Weights | None = None,
    each: Map = in_turn,
) -> ExampleSizes | None:
    """Read the size and polarity from outlined examples, and from what lies under clicks."""
    if examples is None or not examples.any():
        return None
    channels, steps = cleaned(image), found.spacing[-2:] / found.spacing.min()
    signals = {channel: channels.signal(channel, found.used) for channel in found.votes}
    seen = channels.seen
    if examples.ndim == 3:
        planes, examples = widest_sections(examples)
        signals = {channel: joined(signal, planes) for channel, signal in signals.items()}
        seen = joined(seen, planes)
    outlined, clicks = split_marks(examples, 2)
    labels = outlined.paint(examples.shape)
    log_radii, contrasts, votes = [], {c: np.zeros(len(outlined)) for c in found.votes}, {}
    for index, tight in enumerate(ndimage.find_objects(labels)):
        box = tuple(slice(max(side.start - 4, 0), side.stop + 4) for side in tight)
        inside = (labels[box] == index + 1).view(np.uint8)
        even = np.pad(filters.nearest(inside, np.round(inside.shape * steps).astype(int)), 1)
        log_radii.append(np.log(of_labels(even).radii(even.shape)[0]))
        around = filters.dilate(inside, 3) > inside
        for channel, signal in signals.items():
            if around.any():
                step = signal[box][inside > 0].mean() - signal[box][around].mean()
                contrasts[channel][index] = step / (signal[box].std() + 1e-9)
    for channel, signal in signals.items() if len(clicks) else ():
        best = np.zeros((len(clicks), 2, len(LOG_RADII)))
        least_noise = channels.least_noise(channel, found.used)
        for rung in rungs(signal, seen, found.spacing[-2:], clicks, each, least_noise):
            chance = expit(log_odds((weights or fitted())["survey"], rung.cues))
            log_radius = rung.cues["size"] + np.log(rung.radius / found.spacing.min())
            centres, reach = rung.regions.centres(rung.grid.shape), np.sqrt(rung.regions.areas)
            for click, pixel in enumerate(rung.points):
                held = rung.regions.holding(pixel)
                away = np.linalg.norm(centres[held] - divmod(pixel, rung.grid.shape[1]), axis=1)
                # A click is near the middle, and would hardly hit a nucleus if its cell were meant.
                aimed = np.exp(-0.5 * np.square(away / reach[held] / AIM) - log_radius[held])
                bells = (chance[held] * aimed)[:, None] * _bells(log_radius[held], SIZE_TOLERANCE)
                row = best[click, int(rung.polarity < 0)]
                np.maximum(row, bells.max(0, initial=0), out=row)
        votes[channel] = best
    return ExampleSizes(np.array(log_radii), contrasts, votes)


def decide(
    surveys: Sequence[SizeVotes],
    hinted: Sequence[ExampleSizes | None] | None = None,
    *,
    diameter: float | None = None,
    polarity: Polarity | None = None,
    together: bool = True,
) -> list[Sizing]:
    """Weigh each image's votes by the collection's, and by the examples.

    Parameters
    ----------
    diameter, polarity
        Set these for every image, where they are given.
    together
        False lets each image decide alone.
    """
    hinted = hinted or [None] * len(surveys)
    channels = sorted({ALL}.union(*(found.votes for found in surveys)))
    ballots = [_ballot(found.votes, channels, np.pi * RADIUS**2) for found in surveys]
    given = [hint for hint in hinted if hint is not None]
    allowed = _allowed(given, channels)
    if polarity is not None:
        allowed = allowed.max(1, keepdims=True) * np.equal(POLARITIES, polarity)[:, None]
    guided = _weighed([ballot * allowed for ballot in ballots], together)
    unguided = _weighed(ballots, together)
    sizings = []
    for found, evidence, plain, hint in zip(surveys, guided, unguided, hinted, strict=True):
        unit = float(found.spacing.min())
        if hint is not None and len(hint.log_radii):
            evidence = evidence * _bells(np.median(hint.log_radii)[None], EXAMPLE_TOLERANCE)
        if diameter is not None:
            wanted = np.clip(np.log([diameter / 2 / unit]), LOG_RADII[0], LOG_RADII[-1])
            evidence = evidence * _bells(wanted, SIZE_TOLERANCE)
        channel, side, size = map(int, np.unravel_index(evidence.argmax(), evidence.shape))
        size = _steadied(size, int(plain[channel, side].argmax()))
        width = diameter or 2 * unit * float(np.exp(LOG_RADII[size]))
        at = np.abs(LOG_RADII - np.log(width / 2 / unit)).argmin()
        stretch, haze = (1, 0) if found.optics is None else found.optics[at].tolist()
        first, *others = found.spacing.tolist()
        sizings.append(
            Sizing(
                width,
                POLARITIES[side],
                channels[channel] if channels[channel] in found.used else ALL,
                found.used if found.structured or given else (),
                (first / stretch, *others),
                haze,
                polarity is not None,
            )
        )
    return sizings


def _weighed(ballots: list[np.ndarray], together: bool) -> list[np.ndarray]:
    """Each image's votes, weighed by those of all."""
    if not together:
        return ballots
    common = _total(ballots)
    weights = common / common.max() + DISSENT
    # One channel shows the objects throughout a collection.
    weights[np.arange(len(common)) != common.max((1, 2)).argmax()] *= 1e-3
    return [ballot * weights for ballot in ballots]


def _steadied(size: int, unguided: int) -> int:
    """A new size means new soups, so one more example should seldom give one."""
    return unguided if abs(size - unguided) < NOTCH else size // NOTCH * NOTCH


def _mixtures(used: tuple[int, ...]) -> tuple[int, ...]:
    return (ALL, *used) if len(used) > 1 else used


def _bells(log_radii: np.ndarray, tolerance: float) -> np.ndarray:
    return np.exp(-0.5 * np.square((log_radii[:, None] - LOG_RADII) / tolerance))


def _total(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A sum whose rounding does not depend on the order."""
    return np.sort(arrays, 0).sum(0)


def _ballot(votes: dict[int, np.ndarray], channels: list[int], quorum: float) -> np.ndarray:
    """Votes by channel, polarity and size. With less than the quorum, they have hardly a say."""
    blank = np.zeros((2, len(LOG_RADII)))
    mean = next(iter(votes.values()), blank)
    ballot = np.array([votes.get(c, mean if c == ALL else blank) for c in channels])
    return ballot / (ballot.max() + quorum) + 1e-3


def _allowed(given: list[ExampleSizes], channels: list[int]) -> np.ndarray:
    """How well each channel, polarity and size agrees with the examples."""
    allowed = np.ones((len(channels), 2, len(LOG_RADII)))
    log_radii = np.concatenate([np.empty(0), *(hint.log_radii for hint in given)])
    if len(log_radii):
        allowed *= _bells(np.median(log_radii)[None], EXAMPLE_TOLERANCE) + 1e-9
        for row, channel in zip(allowed, channels, strict=True):
            steps = [step for hint in given for step in hint.contrasts.get(channel, ())]
            contrast = float(np.median(steps)) if steps else 0.0
            row *= np.square(np.maximum([[contrast], [-contrast]], 0)) + 1e-4
    clicks = [
        _ballot({channel: best[click] for channel, best in hint.clicks.items()}, channels, 1e-3)
        for hint in given
        for click in range(len(next(iter(hint.clicks.values()), ())))
    ]
    if clicks:
        mean = _total(clicks) / len(clicks)
        # No channel is better for showing smaller things under the clicks.
        mean *= np.exp(LOG_RADII[mean.max(1).argmax(1)])[:, None, None]
        allowed *= (mean / mean.max()) ** 4
    return allowed
