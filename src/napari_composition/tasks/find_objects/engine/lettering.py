"""Scale bars, captions and time stamps that are burnt into an image, even if smoothed."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage

from . import filters

INK = 0.2  # how near ink is to black or white, as a share of the image's range
CLEAR = 0.3  # how far a bar stands out from the picture, likewise
FLAT = 0.03  # how much its ink varies, as a share of that
SHORTEST, SLIMNESS = 25, 3.0  # a bar's length in pixels, and in thicknesses
# Lettering is rare. Where more of an image is like it, that is the picture itself.
MOST_LETTERING, MOST_BARS, MOST_LINES, MOST_LETTERS = 0.05, 3, 4, 200
MARGIN = 0.2  # of the height: text stands at the top or at the bottom
LEGIBLE = 0.55  # a letter's contrast with its gaps, as a share of that of ink with the picture
RINGING = 8  # pixels: how far compression spreads an edge
Box = tuple[slice, slice]


def erase_lettering(image: np.ndarray, seen: np.ndarray, usual: float) -> None:
    """Paint over it, in an image or a volume that runs from 0 to 1."""
    if _is_mask(image, usual):
        return
    for plane in image.reshape(-1, *image.shape[-2:]):
        for ink in (0, 1):
            if abs(ink - usual) > CLEAR:
                _erase_text(plane, ink, usual)
            _erase_bars(plane, ink)
    for ink in (0, 1):
        _erase_sharp(image, (image == ink) & seen, usual)


def _is_mask(image: np.ndarray, usual: float) -> bool:
    """Whether it has little but ink on a blank ground. Then the ink shows the objects."""
    if usual not in (0, 1):
        return False
    ink = image == 1 - usual
    return bool(np.count_nonzero((image != usual) & ~_grown(ink, 1)) < np.count_nonzero(ink))


def _erase_bars(plane: np.ndarray, ink: int) -> None:
    inked = plane > 1 - INK if ink else plane < INK
    if not SHORTEST < np.count_nonzero(inked) < 0.6 * inked.size:
        return
    for own, mask in ((plane, inked), (plane.T, cv2.transpose(inked.view(np.uint8)).view(bool))):
        bars = [box for box in _level_rectangles(mask) if _is_drawn(own, box)]
        for box in bars if len(bars) <= MOST_BARS else ():
            thickness, length = own[box].shape
            reach = max(2 * length // 3, 5 * thickness, 36)
            bar = np.zeros(own.shape, bool)
            bar[box], around = True, _around(box, reach, reach)
            _paint_over(own[around], np.median(own[box]), max(thickness, 5) + 1, bar[around])


def _level_rectangles(inked: np.ndarray) -> Iterator[Box]:
    line = np.ones((1, SHORTEST), np.uint8)
    middles = cv2.erode(inked.view(np.uint8), line, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    for outline in cv2.findContours(middles, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, length, thickness = cv2.boundingRect(outline)
        left, length = left - SHORTEST // 2, length + SHORTEST - 1
        box = slice(top, top + thickness), slice(left, left + length)
        # A saturated rod can look like a bar, but its ends are round.
        is_square = inked[box].mean() > 0.9 and inked[box][:, [1, -2]].sum(0).min() >= thickness - 1
        if 1 < thickness <= length / SLIMNESS and is_square:
            yield box


def _is_drawn(plane: np.ndarray, box: Box) -> bool:
    """Whether it is the same all along, and stands clear of the picture on both sides."""
    (rows, columns), bar = box, plane[box][:, 1:-1]
    if rows.start < 2 or rows.stop + 2 > len(plane) or bar.shape[1] > 0.6 * plane.shape[1]:
        return False
    sides = plane[[rows.start - 2, rows.stop + 1], columns]
    drop = np.median(np.abs(sides - np.median(bar)), 1).min()
    return bool(drop > CLEAR and np.median(bar.std(1)) < FLAT * drop)


def _erase_text(plane: np.ndarray, ink: int, paper: float) -> None:
    """Letters stand side by side on one line, and some of them curl."""
    margin = max(round(MARGIN * len(plane)), 1)
    for band in (plane[:margin], plane[-margin:]):
        letters = _in_lines(_curled(band, ink, paper))
        # Rings in an array do so too, but they go on through the rest of the picture.
        if len(letters) and len(_curled(plane[margin:-margin], ink, paper)) < len(letters):
            for base, left, right, height in letters:
                box = slice(base - height, base), slice(left, right)
                zone = band[_around(box, height // 2 + RINGING, 6 * height)]
                _paint_over(zone, ink, height // 3 + 2)


def _curled(band: np.ndarray, ink: int, paper: float) -> np.ndarray:
    """The base, left, right and height of all that could be a letter."""
    level = (ink + paper) / 2
    inked = (band > level if ink else band < level).view(np.uint8)
    curled = []
    for outline in cv2.findContours(inked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        box = slice(top, top + height), slice(left, left + width)
        is_sized = height > 6 and width < 4 * height
        if is_sized and _is_letter(band[box], inked[box] > 0, outline, ink, paper):
            curled.append((top + height, left, left + width, height))
    return np.array(curled, int).reshape(-1, 4)


def _in_lines(letters: np.ndarray) -> np.ndarray:
    """Those that have two like them on their line, unless most curled things have none."""
    if len(letters) > MOST_LETTERS:
        return letters[:0]
    bases, lefts, rights, heights = letters.T
    gaps = np.maximum(lefts[:, None] - rights, lefts - rights[:, None])
    beside = (np.abs(bases[:, None] - bases) <= 1) & (gaps < 3 * heights)
    beside &= np.abs(np.log(heights[:, None] / heights)) < 0.5
    written = beside.sum(1) > 2
    is_text = (
        2 * written.sum() >= len(letters) and len(np.unique(bases[written] // 4)) <= MOST_LINES
    )
    return letters[written & is_text]


def _is_letter(
    values: np.ndarray, inked: np.ndarray, outline: np.ndarray, ink: int, paper: float
) -> bool:
    """Whether it is of full ink, with sheer edges, and leaves much of its hull blank."""
    if np.abs(values - ink).min() > INK / 2:
        return False
    hull = cv2.convexHull(outline)
    if inked.sum() > 0.75 * (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2):
        return False
    # The bright patches of a mottled object curl too, but the rest of it is nearly as bright.
    if (np.median(values[inked]) - np.median(values[~inked])) / (ink - paper) < LEGIBLE:
        return False
    return bool(np.abs(np.diff(values)).max(initial=0) > 0.6 * np.ptp(values))


def _around(box: Box, *reaches: int) -> tuple[slice, ...]:
    sides = zip(box, reaches, strict=True)
    return tuple(slice(max(side.start - reach, 0), side.stop + reach) for side, reach in sides)


def _paint_over(zone: np.ndarray, ink: float, boldest: int, bar: np.ndarray | None = None) -> None:
    """Paint thin ink in the colour around it. Beside a bar, dots may be objects, and stay."""
    has_dots, bar = bar is None, np.zeros(zone.shape, bool) if bar is None else bar
    paper = np.median(zone)
    if abs(ink - paper) < INK:
        return
    inked = (zone - paper) / (ink - paper)
    parts = ndimage.label((inked > 0.45) & ~_grown(bar, 1), np.ones((3, 3)))[0]
    depth, letters = ndimage.distance_transform_edt(parts > 0), [False]
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        own = parts[box] == number
        stroke, size = 2 * depth[box][own].max() - 1, max(own.shape)
        is_thin = stroke <= boldest and (has_dots or size > max(2.5 * stroke, 5))
        letters.append(is_thin and inked[box][own].max() > 0.6)
    written = np.array(letters)[parts]
    free = (parts == 0) | written | _grown(bar, 2)
    zone[_grown(bar | written, 3) & free] = paper
    rippled = _grown(bar | written, RINGING) & free
    zone[rippled] = cv2.medianBlur(np.ascontiguousarray(zone), 5)[rippled]


def _grown(mask: np.ndarray, reach: int) -> np.ndarray:
    return filters.dilate(mask.view(np.uint8), reach).view(bool)


def _erase_sharp(plane: np.ndarray, extreme: np.ndarray, usual: float) -> None:
    """Paint over strokes and boxes of the extreme value whose edges have no optical blur."""
    if not 1 < np.count_nonzero(extreme) < MOST_LETTERING * extreme.size:
        return
    # Only pixels beside a sheer drop can belong, which spares looking at saturated objects.
    ink = float(plane.flat[extreme.argmax()])
    drop = 0.7 * abs(usual - ink)
    plain = (plane < ink - drop) | (plane > ink + drop)
    sheer = extreme & filters.dilate(plain.view(np.uint8), 1).view(bool)
    if np.count_nonzero(sheer) < 2:
        return
    parts = ndimage.label(extreme, np.ones((3,) * plane.ndim))[0]
    boxes = ndimage.find_objects(parts)
    numbers, counts = np.unique(parts[sheer], return_counts=True)
    for number in numbers[counts > 1]:
        tight = boxes[number - 1]
        box = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in tight)
        part = (parts[box] == number).view(np.uint8)
        wider = filters.dilate(part, 1)
        rim = wider > part
        stroke = filters.erode(part, 2).sum() < 0.1 * part.sum()
        if plain[box][rim].mean() > 0.5 and (stroke or extreme[tight].all()):
            plane[box][wider > 0] = np.median(plane[box][rim & plain[box]])
