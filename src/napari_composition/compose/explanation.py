"""Shows the evidence: the shared regions behind a pixel, and an image rebuilt from others."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.pixels import resize
from .affinity import Affinity
from .regions import NearestNeighbourField

_SMALLEST_SHOWN = 4  # cells
_SIZE_BONUS = 0.15  # lets a puzzle prefer a few large pieces to many slightly better small ones


@dataclass(frozen=True)
class SharedRegion:
    """A region of one image and its match. Masks have the size of each image's working copy."""

    image: int
    partner: int
    mask: NDArray[np.bool_]
    partner_mask: NDArray[np.bool_]
    affinity: float  # eq. 4: positive if the match is better than chance
    mirrored: bool
    scale: float  # the partner's side over this side, in the working copies
    turns: int = 0  # quarter turns anticlockwise that take it to its match, after any mirroring


@dataclass(frozen=True)
class Composition:
    """The regions that still images share, drawn on their working copies."""

    copies: Sequence[NDArray[np.uint8]]
    fields: Sequence[list[NearestNeighbourField]]
    affinities: Sequence[Affinity]

    def regions_at(self, index: int, place: tuple[float, float], most: int) -> list[SharedRegion]:
        """The best region over a place (y, x from 0 to 1) for each partner, best first."""
        fields = self.fields[index]
        best: dict[int | bytes, tuple] = {}
        for number, field in enumerate(fields):
            cell = field.cells(np.array([[0, *place]]))[0]
            if (row := field.rows[cell]) < 0:
                continue
            region = field.regions.flat[cell]
            affinity = self.affinities[index].of_regions(fields, number)[region]
            # Within one image, each other place counts as a partner of its own.
            spot = (field.follow(np.array([[0, *place]]))[0] * 5).astype(int).tobytes()
            key = spot if field.partner == index else field.partner
            found = (float(affinity), number, region, cell, row)
            best[key] = max(best.get(key, found), found)
        return [self._shared(index, *found) for found in sorted(best.values(), reverse=True)[:most]]

    def largest_regions(self, index: int) -> NDArray[np.uint16]:
        """Each pixel's largest shared region, as labels."""
        sizes = [np.bincount(field.regions.ravel()) for field in self.fields[index]]
        areas = [np.where(n >= _SMALLEST_SHOWN, n / n.sum(), 0) for n in sizes]
        _, pieces, area = _tiling(self.copies[index].shape, self.fields[index], areas)
        return np.where(area > 0, pieces + 1, 0).astype(np.uint16)

    def affinity_map(self, index: int) -> NDArray[np.float32]:
        """The mean gain over chance of all the matches at each pixel."""
        shape, gains = self.copies[index].shape, self.affinities[index].gains
        return np.mean([resize(gain[0], shape) for gain in gains], 0)

    def puzzle(self, index: int) -> NDArray[np.uint8]:
        return rebuilt(self.copies, index, self.fields[index], self.affinities[index].gains)

    def _shared(
        self, index: int, affinity: float, number: int, region: int, cell: int, row: int
    ) -> SharedRegion:
        field = self.fields[index][number]
        mask = resize(field.regions[0] == region, self.copies[index].shape, nearest=True)
        theirs = np.zeros(self.copies[field.partner].shape[:2], np.uint8)
        theirs[_landing(field, mask, theirs.shape)] = 1
        # A larger partner region has more pixels than were mapped into it.
        theirs = cv2.morphologyEx(theirs, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        their_cell = len(theirs) / field.target.shapes[field.target.places[row, 0], 1]
        scale = float(their_cell / (len(mask) / field.regions.shape[1]))
        turns, mirrored = divmod(int(field.poses[cell]), 2)
        return SharedRegion(
            index, field.partner, mask, theirs > 0, affinity, bool(mirrored), scale, turns
        )


def rebuilt(
    copies: Sequence[NDArray], index: int, fields: list[NearestNeighbourField], gains: list[NDArray]
) -> NDArray[np.uint8]:
    """An image, rebuilt from the regions whose cells have the highest gains."""
    merits = []
    for field, gain in zip(fields, gains, strict=True):
        sizes = np.bincount(field.regions.ravel())
        density = np.bincount(field.regions.ravel(), gain.ravel()) / sizes
        merits.append(density + _SIZE_BONUS * np.log(sizes / sizes.sum()))
    picture = np.zeros_like(copies[index])
    chosen, pieces, _ = _tiling(picture.shape, fields, merits)
    for number, field in enumerate(fields):
        where, partner = chosen == number, copies[field.partner]
        picture[where] = partner[_landing(field, where, partner.shape)]
    seams = np.diff(pieces, axis=0, prepend=pieces[:1]) | np.diff(pieces, prepend=pieces[:, :1])
    picture[seams != 0] = picture[seams != 0] * 0.7
    return picture


def _tiling(
    shape: tuple[int, ...], fields: list[NearestNeighbourField], merits: list[NDArray]
) -> tuple[NDArray, NDArray, NDArray]:
    """At each pixel: the field whose region has most merit, that region, and its merit."""
    regions = np.stack([resize(field.regions[0], shape, nearest=True) for field in fields])
    merit = np.stack([of[region] for of, region in zip(merits, regions, strict=True)])
    chosen = merit.argmax(0)
    region = np.take_along_axis(regions, chosen[None], 0)[0]
    pieces = np.unique(region * len(merits) + chosen, return_inverse=True)[1]
    return chosen, pieces.reshape(chosen.shape), merit.max(0)


def _landing(field: NearestNeighbourField, where: NDArray, shape: tuple[int, ...]) -> tuple:
    """The rows and columns that match the marked pixels, in a partner of that shape."""
    points = (np.argwhere(where[None]) + 0.5) / (1, *where.shape)
    return tuple((np.nan_to_num(field.follow(points))[:, 1:] * shape[:2]).astype(np.intp).T)
