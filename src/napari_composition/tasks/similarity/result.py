"""What `similarity` returns for images."""

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...formats.files import write_image
from ...images.pixels import resize
from ...runs.result import Result
from .inputs import QUERY
from .stages import SAVINGS, puzzle_of, ranked_images_of, ranking_of, scores_of


class Similarity(Result):
    """`images` holds the query and the references. Other lists count the references alone."""

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """The bits saved at each pixel of the query, by the best piece of any reference."""
        shape = self.images[self.values[QUERY]].shape
        cells = np.max(self.values[SAVINGS].maps, 0)[0]
        stretched = resize(cells, shape)
        return stretched * np.float32(cells.sum() / max(stretched.sum(), 1e-9))

    @property
    def bits(self) -> float:
        """The bits saved by composing the query from all the references: the sum of `map`."""
        return float(np.max(self.values[SAVINGS].maps, 0).sum())

    @property
    def scores(self) -> NDArray[np.float64]:
        """The bits that each reference saves by itself."""
        return scores_of(self.values)

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The references' numbers, the most similar first."""
        return ranking_of(self.values)

    @property
    def ranked_images(self) -> NDArray[np.intp]:
        """`ranking`, as indices into `images`."""
        return ranked_images_of(self.values)

    def puzzle(self) -> NDArray[np.uint8]:
        """The query, rebuilt from pieces of the most similar references, in RGB."""
        return resize(puzzle_of(self.values), self.images[self.values[QUERY]].shape)

    def table(self) -> dict[str, NDArray]:
        names = np.array(self.names, object)[self.ranked_images]
        return {"image": names, "bits": self.scores[self.ranking].round()}

    def _write_map(self, path: Path) -> None:
        write_image(path, self.map, self.images[self.values[QUERY]])
