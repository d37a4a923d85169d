"""What `similarity` returns."""

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...formats.files import write_image
from ...images.pixels import resize
from ...runs.result import Result
from .inputs import QUERY
from .stages import SAVINGS, puzzle_of


class Ranked(Result):
    """What the results for images and for videos have in common."""

    @property
    def bits(self) -> float:
        """The bits saved by composing the query from all the references: the sum of `map`."""
        return float(self.values[SAVINGS].best.sum())

    @property
    def scores(self) -> NDArray[np.float64]:
        """The bits that each reference saves by itself."""
        return self.values[SAVINGS].scores

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The references' numbers, the most similar first."""
        return self.values[SAVINGS].ranking

    def table(self) -> dict[str, NDArray]:
        """A row for each reference, the most similar first."""
        names = np.array(self.names, object)[self.values[SAVINGS].indices(self.ranking)]
        return {self.noun: names, "bits": self.scores[self.ranking].round()}

    def _with_all_bits(self, stretched: NDArray[np.float32]) -> NDArray[np.float32]:
        stretched *= self.bits / max(stretched.sum(dtype=np.float64), 1e-9)
        return stretched


class Similarity(Ranked):
    """`images` holds the query and the references. Other lists count the references alone."""

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """The bits saved at each pixel of the query, by the best piece of any reference."""
        shape = self.images[self.values[QUERY]].shape
        return self._with_all_bits(resize(self.values[SAVINGS].best[0], shape))

    @property
    def ranked_images(self) -> NDArray[np.intp]:
        """`ranking`, as indices into `images`."""
        return self.values[SAVINGS].indices(self.ranking)

    def puzzle(self) -> NDArray[np.uint8]:
        """The query, rebuilt from pieces of the most similar references, in RGB."""
        return resize(puzzle_of(self.values), self.images[self.values[QUERY]].shape)

    def _write_map(self, path: Path) -> None:
        write_image(path, self.map, self.images[self.values[QUERY]])
