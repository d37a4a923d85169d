"""Segment at a point's weights, by regressions from zero. A group is a class of images.

The click is each mask's innermost point, and the truth is the part of the mask that holds it. The
weights of the scene, which guide two hierarchies of the soup, are those of Co-segment.
DESCRIPTORS=dinov2 in the environment fits that family instead, and keeps the other.
"""

import os
from dataclasses import asdict, replace

import numpy as np
from cosegment_data import SETS, classes, jaccards
from pydantic import TypeAdapter
from scipy import ndimage
from scipy.special import softmax

import napari_composition as nc
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.tasks.segment_at.choice import segments_at_point
from napari_composition.tasks.segment_at.inputs import CLICK
from napari_composition.tasks.segment_at.stages import MASKS, SOUP
from napari_composition.tasks.segment_at.task import SEGMENT_AT
from napari_composition.tasks.segment_at.weights import WEIGHTS, SegmentAtWeights

from .logit import conditional_logit, rounded, run_stages

SETTINGS = nc.SegmentAtSettings.coerce(None, descriptors={"kind": os.getenv("DESCRIPTORS")})
FAMILY = SETTINGS.descriptors.family
_IMAGES_A_CLASS, _JACCARD_STEP = 8, 0.05
_UNFITTED = ("log_pixels", "centrality_contrast", "radius_contrast", "row_contrast")


def groups(data):
    return {
        f"{name}/{label}": [
            _click(images[at], truths[at])
            for at in np.linspace(0, len(images) - 1, _IMAGES_A_CLASS).astype(int)
        ]
        for name in SETS
        if name != "distractors"
        for label, images, truths in classes(data, name)
    }


def _click(item, truth):
    depth = ndimage.distance_transform_edt(np.pad(truth, 1))[1:-1, 1:-1]
    point, parts = np.unravel_index(depth.argmax(), truth.shape), ndimage.label(truth)[0]
    inputs = SEGMENT_AT.prepare({IMAGES: item, CLICK: point})
    return run_stages(SEGMENT_AT.stages[:-2], SETTINGS, inputs), parts == parts[point]


def fit(groups):
    """One softmax over the segments of all windows should pick those that fit the truth best."""
    cues, targets = [], []
    for values, truth in (click for group in groups for click in group):
        found, overlaps = [], []
        for zoom, window in enumerate(values[SOUP]):
            segments, superpixels = (
                segments_at_point(window, zoom),
                window.composition.scene.superpixels,
            )
            if len(segments.numbers):
                pixels = superpixels.areas * window.sides.prod()
                shared = superpixels.pool(truth[window.box]) * pixels @ segments.members
                overlaps.append(shared / (pixels @ segments.members + truth.sum() - shared))
                found.append(segments.cues)
        names = [name for name in found[0] if name not in _UNFITTED]
        cues.append({name: np.concatenate([each[name] for each in found]) for name in names})
        targets.append(softmax(np.concatenate(overlaps) / _JACCARD_STEP))
    segment = rounded(conditional_logit(cues, targets))
    fitted = replace(WEIGHTS[FAMILY], segment=segment, temperature=1.0, composition=1.0)
    return {name: asdict(each) for name, each in (WEIGHTS | {FAMILY: fitted}).items()}


def score(weights, group):
    chosen, masks = TypeAdapter(SegmentAtWeights).validate_python(weights[FAMILY]), []
    for values, _ in group:
        windows = [
            replace(each, composition=replace(each.composition, weights=chosen))
            for each in values[SOUP]
        ]
        masks.append(run_stages(SEGMENT_AT.stages[-2:], SETTINGS, values | {SOUP: windows})[MASKS])
    return jaccards(masks, [truth for _, truth in group]).mean()
