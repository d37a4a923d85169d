"""The dehaze, deblur and upscale subcommands."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Hashable
from typing import TYPE_CHECKING

from ..optics.settings import DeblurSettings, DehazeSettings, UpscaleSettings
from .command import Command

if TYPE_CHECKING:
    from ..formats.intake import Collection


class RestoringCommand(Command):
    def is_batch(self, options: Namespace, images: "Collection") -> bool:
        return len(images) > 1 and not options.view and self.may_leave_out(options)


class DehazeCommand(RestoringCommand):
    def __init__(self) -> None:
        super().__init__(
            DehazeSettings, "napari_composition.tasks.dehaze.task:DEHAZE", sample="fog"
        )

    def add_options(self, parser: ArgumentParser) -> None:
        text = "The colour of the haze, from 0 to 1 in each channel, in place of the estimate."
        parser.add_argument("--airlight", type=float, nargs="+", metavar="VALUE", help=text)

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        return {"given_airlight": tuple(getattr(options, "airlight", None) or ()) or None}


class DeblurCommand(RestoringCommand):
    def __init__(self) -> None:
        super().__init__(
            DeblurSettings, "napari_composition.tasks.deblur.task:DEBLUR", sample="shake"
        )

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--region",
            type=int,
            nargs=4,
            metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
            help="Estimate the kernel inside this rectangle.",
        )
        text = "Estimate one kernel, on the image of this index (from 0), and use it for all."
        parser.add_argument("--reference", type=int, metavar="INDEX", help=text)

    def may_leave_out(self, options: Namespace) -> bool:
        return options.reference is None  # which counts the images

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        region = tuple(getattr(options, "region", None) or ()) or None
        return {"region": region, "reference": getattr(options, "reference", None)}


class UpscaleCommand(RestoringCommand):
    def __init__(self) -> None:
        task = "napari_composition.tasks.upscale.task:UPSCALE"
        super().__init__(UpscaleSettings, task, sample="thumbnail")

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--factor",
            dest="result.factor",
            type=int,
            default=SUPPRESS,
            metavar="{2,3,4}",
            help="Short for --result.factor.",
        )
