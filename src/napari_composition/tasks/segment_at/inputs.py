"""The point that the user clicks on."""

from argparse import Action, ArgumentParser, Namespace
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
        row, column = images[index].pixel_at((row, column))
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


class _AddClick(Action):
    """Both options fill one list, since the order of clicks matters."""

    def __call__(self, _: Any, options: Namespace, point: Any, option: str | None = None) -> None:
        setattr(options, self.dest, [*(getattr(options, self.dest) or ()), (point, self.const)])


@dataclass(frozen=True, eq=False)
class FurtherClicks(Input[tuple[tuple[tuple[int, int], bool], ...] | None]):
    """On the point's image, in their order: each a (row, column), and whether that is inside."""

    def coerce(self, given: Any, known: Values) -> Any:
        clicks = []
        try:
            for point, is_inside in () if given is None else given:
                row, column = point
                clicks.append(((row, column), bool(is_inside)))
        except (TypeError, ValueError):
            raise InputError(
                f"Each of the clicks must be ((row, column), is inside), unlike in {given!r}."
            ) from None
        index = known[INDEX]
        return tuple((CLICK.coerce((index, *at), known)[1:], side) for at, side in clicks) or None

    def declare(self, parser: ArgumentParser) -> None:
        for option, is_inside, text in (
            ("--inside", True, "A further click, on something to add to the mask."),
            ("--outside", False, "A further click, on something to take away."),
        ):
            parser.add_argument(
                option, action=_AddClick, const=is_inside, dest=self.keyword, type=int, nargs=2,
                metavar=("ROW", "COLUMN"), help=f"{text} It may be repeated.",
            )  # fmt: skip


CLICK = Click(
    "click", "ROW COLUMN of the point. Among several images, IMAGE ROW COLUMN, all from 0.", "point"
)
# Its parts, so that the stages which need only the image survive another click.
INDEX = Derived("index", derive=lambda known: known[CLICK][0])
IMAGE = Derived("image", derive=lambda known: known[IMAGES][known[INDEX]])
POINT = Derived("point", derive=lambda known: known[CLICK][1:])
FURTHER = FurtherClicks("clicks")
