"""Scale-free cues that a candidate is a whole object, from its own pixels alone."""

import numpy as np

from . import filters
from .candidates import Basins, local_range
from .grid import Grid, ball_radius
from .measures import measure
from .sharing import Map, in_turn

Cues = dict[str, np.ndarray]


def contour_cues(grid: Grid, found: Basins, each: Map = in_turn) -> Cues:
    regions, ndim = found.regions, len(grid.shape)
    m = measure(grid, regions, grid.signal, each)
    radius = ball_radius(regions.areas, ndim)
    width = regions.radii(grid.shape)
    strength = m["strength"] + grid.noise / 4
    contrast = m["mean"] - m["outer"]
    scale = np.abs(contrast) + strength
    low, span = local_range(grid.signal, round(2 * grid.radius))
    low, span = regions.means(low), regions.means(span) + grid.noise
    # Objects make a few strong peaks of detail; the gaps between objects make many weak ones.
    detail = grid.signal - filters.box_mean(grid.signal, round(grid.radius))
    power = detail * detail
    reach = round(3 * grid.radius)
    skew = filters.box_mean(power * detail, reach).take(regions.anchors)
    skew /= (
        np.maximum(filters.box_mean(power, reach).take(regions.anchors), 0) + grid.noise**2
    ) ** 1.5
    cues = {
        "skew": np.arcsinh(skew),
        "standing": regions.means(detail) / scale,
        "size at the border": np.minimum(m["border"], 0.3) * np.log(width / grid.radius),
        "size": np.log(width / grid.radius),
        "misfit": np.sqrt(1 - m["ellipse"]),
        "elongation": np.sqrt(np.maximum(m["elongation"], 0)),
        "tortuosity": np.sqrt(1 - m["ellipse"]) / (1 + 3 * np.log(np.maximum(radius / width, 1))),
        "border": m["border"],
        "dents": m["dents"],
        "cut": found.necks[:, 0],
        "neck": found.necks[:, 1],
        "repeats": np.log(found.repeats),
        "significance": np.log(strength / grid.noise),
        "contrast": contrast / strength,
        "texture": m["deviation"] / scale,
        "slope": m["slope"] / strength,
        "core": (m["core"] - m["mean"]) / scale,
        "top": (m["top"] - m["mean"]) / scale,
        "level": (m["mean"] - m["edge"]) / scale,
        "clutter": m["outer_deviation"] / scale,
        "flux": m["flux"] / strength,
        "flux_spread": m["flux_deviation"] / strength,
        "outer_slope": m["outer_slope"] / strength,
        "inner_slope": m["inner_slope"] / strength,
        "footing": (m["outer"] - low) / span,
        "brightness": (m["mean"] - grid.middle) / grid.span,
        "bulk": np.log(radius / grid.radius),
        "colour": regions.means(grid.counterstain) / grid.span,
        "boldness": np.log(strength / grid.span),
        **{name: m[name] for name in ("alignment", "squareness", "weak", "open", "leak")},
    }
    return {name: cue.astype(np.float32) for name, cue in cues.items()}
