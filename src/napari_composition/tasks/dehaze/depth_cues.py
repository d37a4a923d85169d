"""What each cell says of its transmission, given the airlight."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from .cells import CELLS, Cells
from .cues import least_transmission
from .network import Partners

_ALIKE, _REACH = 0.06, 4.0  # in colour and in cells: how far one surface is taken to go


def depth_cues(cells: Cells, airlight: NDArray, partners: Partners) -> Floats:
    """A row for each cell. The first column is the logarithm of the transmission's lower bound."""
    darker = least_transmission(cells.darkest, airlight).clip(0, 1)
    whiter = ((cells.brightest - airlight) / np.maximum(1 - airlight, 0.15)).max(1).clip(0, 1)
    span = (cells.brightest - cells.darkest).max(1)
    bound = np.maximum(np.maximum(darker, span), 0.05).clip(max=1)
    offset = cells.mean - airlight
    hue = np.ptp(offset, axis=1)

    # The bound is only tight where something is dark, so each cell looks around for that.
    around = []
    for values in (darker, span):
        plane = values.reshape(CELLS, CELLS)
        for side in (3, 7):
            widened = cv2.dilate(plane, np.ones((side, side)))
            around += [widened.ravel(), cv2.erode(widened, np.ones((side, side))).ravel()]
        around.append(np.quantile(plane, 0.8, axis=1).repeat(CELLS))
    places = np.indices((CELLS, CELLS), np.float32).reshape(2, -1).T
    points = np.hstack([cells.mean / _ALIKE, places / _REACH])
    squares = (points * points).sum(1)
    alike = np.exp((points @ points.T - (squares + squares[:, None]) / 2).clip(-30))
    surface = (alike @ np.column_stack([darker, span, whiter]) ** 3 / alike.sum(1)[:, None]) ** (
        1 / 3
    )

    support = partners.weight.sum(1)
    told = (partners.log_ratio, np.log(around[3] + 0.05)[partners.cell] + partners.log_ratio)
    ratios = [(partners.weight * at).sum(1) / (support + 0.3) for at in told]
    strongest = (partners.weight * partners.log_ratio).min(1)

    shares = np.column_stack(
        [darker, whiter, span, least_transmission(cells.mean, airlight), *around, surface]
    )
    whole = [*np.quantile(darker, [0.1, 0.5, 0.9, 0.99]), np.quantile(span, 0.95), *airlight]
    columns = [
        np.log(bound),
        3 * shares - 1.5,
        4 * offset,
        6 * hue,
        np.log(np.abs(offset).mean(1) + 0.02) + 2,
        cells.detail,
        1 - places[:, 0] * 2 / CELLS,
        np.broadcast_to(3 * np.array(whole) - 1.5, (CELLS**2, len(whole))),
        support / 2,
        2 * np.column_stack([*ratios, strongest]),
    ]
    return np.column_stack(columns).astype(np.float32)
