"""Why there is an object at a point, as small pictures of its likes and its rivals."""

from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import find_boundaries

from ...formats.intake import by_windows
from ...images.levels import ends_of, window_of
from ...images.pixels import as_plane, resize, to_rgb8, value_ranges
from ...pipeline.views import OBJECT_COLOUR
from ...viewer.panels.explain import Card
from ...viewer.running.spotlight import Spot
from .result import ObjectsFound
from .table import values_of

CARD_SIDE = 84
_OWN_COLOUR, _RIVAL_COLOUR = (255, 255, 0), (255, 140, 60)
_SURROUNDINGS = 1.7  # times an object's longer side


def explain(result: ObjectsFound, index: int, point: tuple[float, ...]) -> tuple[str, list[Card]]:
    reasons, labels = result.explain(index, point), cache(result.objects)

    @cache
    def pixels(image: int, ends: tuple = ()) -> tuple[NDArray, NDArray]:
        item, window = result.images[image], window_of(*ends) if ends else None
        values, is_rgb = values_of(by_windows(item) if ends else item, window), item.is_rgb
        values = values[..., 0] if values.shape[-1] == 1 else values
        return values, value_ranges(as_plane(values, item.is_volume), is_rgb=is_rgb)

    def found(image: int, label: int) -> tuple[Spot, NDArray]:
        if result.images[image].is_large:
            box = (own := cast(Any, labels(image))).box(np.flatnonzero(own.numbers == label)[0])
        else:
            box = ndimage.find_objects(labels(image), label)[-1]
        return Spot(image, box), labels(image)[box] == label

    shown: list[tuple[Spot, NDArray, tuple[int, ...], str]] = []
    if reasons.label:
        shown.append((*found(index, reasons.label), _OWN_COLOUR, f"Object {reasons.label}"))
    for number, like in enumerate(reasons.likes, 1):
        shown.append((*found(like.image, like.label), OBJECT_COLOUR, f"Like {number}"))
    for rival in reasons.rivals:
        if rival.mask.any():
            caption = f"Rival: {rival.chance:.0%}"
            shown.append((Spot(index, rival.box), rival.mask, _RIVAL_COLOUR, caption))
    # One scale for all, so that their sizes can be compared.
    side = round(_SURROUNDINGS * max((max(each[1].shape[-2:]) for each in shown), default=0)) + 2
    cards: list[Card] = []
    for spot, mask, colour, caption in shown:
        item, box, ends = result.images[spot.image], spot.box, tuple[Any, ...]()
        if item.is_tiled:  # only what is round the object is read
            around = (ends_of(box) + np.array([[-side], [side]])).clip(0, item.shape)
            box, ends = window_of(*ends_of(box) - around[0]), tuple(map(tuple, around))
        picture, inside = _close_up(*pixels(spot.image, ends), item.is_rgb, box, mask, side)
        picture[find_boundaries(inside, mode="outer")] = colour
        cards.append((picture, caption, spot))
    return _verdict(reasons.label, len(reasons.likes), len(reasons.rivals)), cards


def _close_up(
    values: NDArray, ranges: NDArray, is_rgb: bool, box: tuple[slice, ...], mask: NDArray, side: int
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """A square round the box, and the mask in it. Of a volume, the plane where it is widest."""
    if mask.ndim == 3:
        plane = mask.sum((1, 2)).argmax()
        values, mask = values[box[0].start + plane], mask[plane]
    before = [(side - length) // 2 for length in mask.shape]
    rows, columns = (np.arange(side) + at.start - n for at, n in zip(box[-2:], before, strict=True))
    window = values.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    picture = to_rgb8(window, is_rgb=is_rgb, ranges=ranges)
    picture[rows != rows.clip(0, len(values) - 1)] = 0
    picture[:, columns != columns.clip(0, values.shape[1] - 1)] = 0
    inside = np.pad(mask, [(n, side - n - own) for n, own in zip(before, mask.shape, strict=True)])
    shape = (CARD_SIDE, CARD_SIDE)
    return resize(picture, shape), resize(inside, shape, nearest=True)


def _verdict(label: int, likes: int, rivals: int) -> str:
    if label:
        kin = "Its likes speak for it. " * bool(likes)
        return (
            f"{kin}Its rivals are all outlines that were tried here. Click a picture to go there."
        )
    if rivals:
        return "No object here. These outlines were tried, but lost or were filtered out."
    return "No object here, and no outline was tried. If there is one, outline it as an example."
