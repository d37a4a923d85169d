"""What the fits of the tasks with masks share: two regressions, which start from zero.

Their arguments are lists with an entry for each image.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from napari_composition.execution.job import Job
from napari_composition.pipeline.stages import SettingsOf

_RIDGE = 1e-5


def run_stages(stages, settings, values):
    """The values, with these stages run again."""
    values |= {SettingsOf(name): group for name, group in settings}
    for stage in stages:
        needs = [values[key] for key in stage.needs]
        values |= {stage: stage.run(Job(), getattr(settings, stage.name, None), *needs)}
    return values


def logistic(cues, shares, masses):
    """Weights for the log odds of each row. `shares` are from 0 to 1; `masses` weigh the rows."""
    names, table = _stacked(cues)
    share, mass = np.concatenate(shares), np.concatenate(masses)
    mass = mass / mass.sum()

    def derivatives(weights):
        scores = table @ weights
        chance = expit(scores)
        loss = mass @ (np.logaddexp(0, scores) - share * scores)
        return (
            loss,
            mass * (chance - share) @ table,
            table.T * (mass * chance * (1 - chance)) @ table,
        )

    return _solved(names, derivatives)


def conditional_logit(cues, targets):
    """Weights whose softmax over each case's rows is nearest its target, which sums to 1."""
    names, table = _stacked(cues)
    target, lengths = np.concatenate(targets), [len(each) for each in targets]
    starts = np.cumsum([0, *lengths[:-1]])

    def derivatives(weights):
        scores = table @ weights
        scores -= np.maximum.reduceat(scores, starts).repeat(lengths)
        scores -= np.log(np.add.reduceat(np.exp(scores), starts)).repeat(lengths)
        scaled = table * np.exp(scores)[:, None]
        means = np.add.reduceat(scaled, starts)
        parts = -target @ scores, means.sum(0) - target @ table, scaled.T @ table - means.T @ means
        return [part / len(lengths) for part in parts]

    return _solved(names, derivatives)


def rounded(weights):
    """Nested weights, with as many digits as mean something."""
    if isinstance(weights, dict):
        return {name: rounded(value) for name, value in weights.items()}
    return weights if isinstance(weights, int) else round(float(weights), 2)


def _stacked(cues):
    names = list(cues[0])
    table = np.concatenate([np.stack(np.broadcast_arrays(*map(at.get, names)), 1) for at in cues])
    return names, table.astype(float)


def _solved(names, derivatives):
    latest = {}

    def value_and_gradient(weights):
        loss, gradient, latest[weights.tobytes()] = derivatives(weights)
        return loss + _RIDGE * weights @ weights / 2, gradient + _RIDGE * weights

    def hessian(weights):
        if weights.tobytes() not in latest:
            value_and_gradient(weights)
        return latest[weights.tobytes()] + _RIDGE * np.eye(len(names))

    options = {"initial_trust_radius": 10, "gtol": 1e-4}
    start = np.zeros(len(names))
    found = minimize(value_and_gradient, start, (), "trust-exact", True, hessian, options=options)
    return dict(zip(names, found.x.tolist(), strict=True))
