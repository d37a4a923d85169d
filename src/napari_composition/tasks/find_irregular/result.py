"""What `find_irregular` returns."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import listed
from ...formats.tables import naming
from ...pipeline.contact_sheet import contact_sheet, outlined
from ...segmentation.result import Segmentation
from .learnt import MOST_REFERENCES, Reference, as_arrays
from .settings import IrregularSettings
from .stages import COPIES, IRREGULARITY, MASKS, REGIONS

_GUESS = "One reference shows no normal variation, so good images may fail. Give more."


class Irregularities(Segmentation):
    """Lists have one entry an image, at that image's size."""

    settings: IrregularSettings

    @cached_property
    def maps(self) -> list[NDArray[np.float32]]:
        """0 is an ordinary place, and 1 about the worst place of a regular image."""
        return listed(Lazy(self.map_of, len(self.images)), self.images, 4, "map_of")

    @cached_property
    def masks(self) -> list[NDArray[np.bool_]]:
        return listed(Lazy(self.mask, len(self.images)), self.images, 1, "mask")

    @property
    def scores(self) -> NDArray[np.float64]:
        """The peak of each image's map."""
        return np.array([grid.max() for grid in self.values[IRREGULARITY].grids], float)

    @property
    def threshold(self) -> float:
        """The score over which an image fails: `masks.threshold`, or else that for the rate."""
        return self.values[MASKS].threshold

    @property
    def passed(self) -> NDArray[np.bool_]:
        """Which images have nothing in their mask, with its corrections."""
        return self._flagged_pixels == 0

    @property
    def summary(self) -> str:
        failed, count = np.count_nonzero(~self.passed), len(self.images)
        return f"{failed} of {count} failed, at a threshold of {self.threshold:.2f}."

    @property
    def notes(self) -> list[str]:
        """One note, on the first image, speaks for all."""
        is_guess = len(self.values[IRREGULARITY].regular) == 1 and not self.settings.masks.threshold
        return [_GUESS * is_guess] + [""] * (len(self.images) - 1)

    def table(self) -> dict[str, NDArray]:
        """A row for each image, as columns that `pandas.DataFrame` takes."""
        return {
            **naming(self.images),
            "score": self.scores.round(3),
            "flagged_pixels": self._flagged_pixels,
            "verdict": np.where(self.passed, "pass", "fail").astype(object),
            "threshold": np.full(len(self.images), round(self.threshold, 3)),
        }

    @cached_property
    def _flagged_pixels(self) -> NDArray[np.intp]:
        return np.array(Job().map(lambda at: np.count_nonzero(self.mask(at)), len(self.images)))

    def _learn(self) -> dict[str, NDArray]:
        costs, copies = self.values[REGIONS], self.values[COPIES]
        roster = costs[0].composer.roster
        ranked = roster.ranked
        places = np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_REFERENCES))

        def reference(index: int) -> Reference:
            return Reference(
                copies[roster.sources[index]],
                roster.digests[index],
                roster.standings[index - roster.count],
                [each.composer.cue.pyramids[index] for each in costs],
                [each.least[index] for each in costs],
                [each.grids[index] for each in costs],
            )

        tables = [each.composer.cue.whitening for each in costs]
        kept = [reference(index) for index in ranked[np.rint(places).astype(int)]]
        return as_arrays(kept, [table for table in tables if table is not None])

    def _overview(self) -> NDArray[np.uint8]:
        return contact_sheet(
            lambda index: outlined(self.values[COPIES][index], self.mask(index)),
            [item.shape for item in self.images],
            [f"{score:.2f} {name}" for score, name in zip(self.scores, self.names, strict=True)],
        )

    def map_of(self, index: int) -> NDArray[np.float32]:
        """One of `maps`, without the memory that all of them take."""
        return self.values[MASKS].map(index)

    def mask(self, index: int) -> NDArray[np.bool_]:
        """One of `masks`."""
        return self._picture("mask", index) > 0

    def _click_likelihood(self, index: int) -> NDArray:
        return expit(4 * (self.map_of(index) - self.threshold))

    def _sureness(self) -> NDArray:
        """A verdict is doubtful where the score is near the threshold."""
        return abs(np.log((self.scores + 1e-3) / self.threshold))
