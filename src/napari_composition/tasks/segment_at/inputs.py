"""The point that the user clicks on."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...common.errors import InputError
from ...pipeline.inputs import IMAGES, Derived, Input, Recorded, Recorder, finite_numbers
from ...pipeline.values import Values


@dataclass(frozen=True, eq=False)
class Click(Input[tuple[int, int, int]]):
    """An image's index, a row and a column."""

    is_required: ClassVar = True

    def coerce(self, given: Any, known: Values) -> tuple[int, int, int]:
        images, numbers = known[IMAGES], finite_numbers(given)
        if len(numbers) not in (2, 3) or np.ndim(given) != 1:
            raise InputError(
                f"The point must be (row, column) or (image, row, column), not {given!r}."
            )
        if len(numbers) == 2 and len(images) > 1:
            raise InputError(
                f"There are {len(images)} images: give the point as (image, row, column)."
            )
        index, row, column = (round(number) for number in (0, *numbers)[-3:])
        if not 0 <= index < len(images):
            raise InputError(f"There is no image {index}: they run from 0 to {len(images) - 1}.")
        item = images[index]
        if not (0 <= row < item.shape[0] and 0 <= column < item.shape[1]):
            size = "{} x {}".format(*item.shape)
            raise InputError(
                f"The point ({row}, {column}) lies outside {item.name}, which is {size}."
            )
        return index, row, column

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--point", type=int, nargs="+", metavar="N", required=True, help=self.help
        )

    def needs_every_image(self, options: Namespace) -> bool:
        return True  # the point counts them

    def record(self, value: tuple[int, int, int], run: Recorder) -> None:
        run.entries |= {"index": value[0], "point": value[1:]}

    def restore(self, run: Recorded, known: Values) -> tuple[int, int, int]:
        return self.coerce((run.entries["index"], *run.entries["point"]), known)


CLICK = Click(
    "click", "ROW COLUMN of the point. Among several images, IMAGE ROW COLUMN, all from 0.", "point"
)
# Its parts, so that the stages which need only the image survive another click.
INDEX = Derived("index", derive=lambda known: known[CLICK][0])
IMAGE = Derived("image", derive=lambda known: known[IMAGES][known[INDEX]])
POINT = Derived("point", derive=lambda known: known[CLICK][1:])
