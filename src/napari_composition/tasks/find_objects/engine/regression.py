"""A tiny two-layer regression, fitted to the user's own pixels in a fraction of a second.

scikit-learn's takes several times as long for each step, and a second to import.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit

WIDTHS = (48, 24)
DOUBT = 0.4
STEPS, BATCH, RATE = 900, 192, 0.012


@dataclass(frozen=True)
class Regression:
    layers: list[tuple[np.ndarray, np.ndarray]]

    def activations(self, rows: np.ndarray) -> list[np.ndarray]:
        values = [rows]
        for index, (matrix, bias) in enumerate(self.layers):
            value = values[-1] @ matrix
            value += bias
            values.append(np.maximum(value, 0, out=value) if index < len(WIDTHS) else expit(value))
        return values

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.activations(rows)[-1]


def fit(
    rows: np.ndarray, targets: np.ndarray, guessed: np.ndarray, rng: np.random.Generator
) -> Regression:
    """Lower the cross-entropy to targets between 0 and 1, by Adam.

    Rows whose target of zero is only `guessed` stop counting once the model doubts it. Targets
    after the second only count where the first is one.
    """
    sizes = list(pairwise((rows.shape[1], *WIDTHS, targets.shape[1])))
    values, slopes, first, second = np.zeros((4, sum((a + 1) * b for a, b in sizes)), np.float32)
    model, gradients = Regression(_layers(values, sizes)), _layers(slopes, sizes)
    for matrix, _ in model.layers:
        matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
    for step, batch in enumerate(rng.integers(len(rows), size=(STEPS, BATCH))):
        *inputs, output = model.activations(rows[batch])
        error = output - targets[batch]
        error[:, 2:] *= 2 * targets[batch, :1]
        if step > STEPS // 4:
            error[guessed[batch] & (output[:, 0] > DOUBT)] = 0
        for index in reversed(range(len(sizes))):
            np.matmul(inputs[index].T, error, out=gradients[index][0])
            error.sum(0, out=gradients[index][1])
            if index:
                error = (error @ model.layers[index][0].T) * (inputs[index] > 0)
        slopes += 0.02 * values  # decay, which also keeps the moments clear of denormal numbers
        first += 0.1 * (slopes - first)
        second += max(0.01, 1 / (step + 1)) * (slopes * slopes - second)
        values -= RATE * (1 - step / STEPS) * first / np.sqrt(second + 1e-6)
    return model


def _layers(flat: np.ndarray, sizes: list[tuple[int, int]]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Views of one array, so that a step of all weights is one operation."""
    parts = np.split(flat, np.cumsum([(a + 1) * b for a, b in sizes])[:-1])
    return [(part[:-b].reshape(a, b), part[-b:]) for part, (a, b) in zip(parts, sizes, strict=True)]
