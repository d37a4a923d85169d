"""The whole image and ever closer windows round the point, each with a soup of its own."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...descriptors.settings import Descriptors, WorkingCopies
from ...descriptors.stages import COPIES, DESCRIPTORS, read_rgb, working_copy
from ...execution.job import Job
from ...formats.intake import array_items
from ...images.item import Item, is_blank
from ...images.pixels import resize, shape_with_area
from .self_search import SelfComposition, compose
from .settings import SelfSearch, Windows

_NARROWING, _LEAST_SIDE = 3, 40
_WINDOW_COPIES = WorkingCopies(size=160)
_CANVAS_AREA = 1024**2


@dataclass(frozen=True)
class ClickedImage:
    """The clicked image, in full and as its working copy."""

    full: NDArray[np.uint8]
    small: NDArray[np.uint8]

    @classmethod
    def of(cls, job: Job, settings: WorkingCopies, item: Item, _index: int) -> "ClickedImage":
        full = job.call(lambda: read_rgb(item))
        return cls(full, job.call(lambda: working_copy(full, settings), share=1))


@dataclass(frozen=True)
class Window:
    composition: SelfComposition
    corner: NDArray[np.intp]
    sides: NDArray[np.intp]
    place: NDArray  # of the point: (y, x) from 0 to 1

    @property
    def box(self) -> tuple[slice, slice]:
        (top, left), (bottom, right) = self.corner, self.corner + self.sides
        return slice(top, bottom), slice(left, right)

    def pixels(self) -> NDArray:
        """Each superpixel's area in the image."""
        return self.composition.scene.superpixels.areas * self.sides.prod()

    def seen_from(self, other: "Window", chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which superpixels of another window have their centre on a chosen one of this."""
        labels = self.composition.scene.superpixels.labels
        points = other.corner + other.composition.scene.superpixels.centres[:, 1:] * other.sides
        places = (points - self.corner) / self.sides
        rows, columns = (places.clip(0, 0.999) * labels.shape).astype(int).T
        return chosen[labels[rows, columns]] & ((places >= 0) & (places < 1)).all(1)

    def in_image(self, picture: NDArray, shape: tuple[int, int]) -> NDArray:
        """A picture of this window, in its place on a blank one of the whole image."""
        small = shape if np.prod(shape) < _CANVAS_AREA else shape_with_area(shape, _CANVAS_AREA)
        zoom = np.divide(small, shape)
        top, left = (self.corner * zoom).astype(int)
        bottom, right = np.ceil((self.corner + self.sides) * zoom).astype(int)
        canvas = np.zeros(small, picture.dtype)
        part = canvas[top:bottom, left:right]
        part[:] = resize(picture, part.shape, nearest=picture.dtype.kind != "f")
        return canvas


@dataclass(frozen=True)
class BestWindow:
    """The window with the best segments, and values for each of its superpixels."""

    window: Window
    ranking: NDArray  # of the segments over the point, best first
    composition: NDArray
    log_odds: NDArray
    proposed: NDArray | None = None  # with SAM 2: log odds on its grid, for the whole image

    def likelihood(self, shape: tuple[int, int]) -> NDArray[np.float32]:
        if self.proposed is not None:
            return expit(self.proposed)
        superpixels = self.window.composition.scene.superpixels
        picture = superpixels.paint(expit(self.log_odds), superpixels.labels.shape)
        return self.window.in_image(picture, shape)


def look_closer(
    job: Job,
    settings: Windows,
    point: tuple[int, int],
    image: ClickedImage,
    whole: SelfComposition,
    descriptors: Descriptors,
    search: SelfSearch,
) -> list[Window]:
    shape, centre = np.array(image.full.shape[:2]), np.add(point, 0.5)
    crops = []
    for level in range(1, settings.levels + 1):
        sides = np.minimum(shape, round(np.sqrt(shape.prod()) / _NARROWING**level))
        corner = (point - sides // 2).clip(0, shape - sides)
        rgb = image.full[corner[0] :, corner[1] :][: sides[0], : sides[1]]
        if sides.min() < _LEAST_SIDE or is_blank(rgb, is_rgb=True):
            break
        crops.append((rgb, corner, sides))

    def look(level: int) -> Window:
        rgb, corner, sides = crops[level]
        items = tuple(array_items(rgb, "window"))
        copies = COPIES.run(job, _WINDOW_COPIES, items)
        pyramids = DESCRIPTORS.run(job, descriptors, items, copies)
        composition = compose(job, search, copies[0], pyramids)
        return Window(composition, corner, sides, (centre - corner) / sides)

    return [Window(whole, 0 * shape, shape, centre / shape), *job.map(look, len(crops))]
