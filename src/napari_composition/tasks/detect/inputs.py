"""The template as an input."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ...pipeline.inputs import AXES, Input, Numbers, Recorded, Recorder
from ...pipeline.values import Values

if TYPE_CHECKING:
    from .template import Template


@dataclass(frozen=True, eq=False)
class TemplateInput(Input["Template"]):
    is_required: ClassVar = True

    def coerce(self, given: Any, known: Values) -> "Template":
        from .template import as_template

        return as_template(given, axes=known[AXES])

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("--template", type=Path, metavar="FILE", required=True, help=self.help)
        text = "Use only this part of the template's file."
        Numbers("box", text, kind=int, parts=("top", "left", "bottom", "right")).declare(parser)

    def from_options(self, options: Namespace) -> "Template":
        from .template import as_template

        return as_template(options.template, options.box, options.axes)

    def record(self, value: "Template", run: Recorder) -> None:
        run.entries[self.name] = {"is_rgb": value.is_rgb}
        run.store_array(self.name, value.pixels)

    def restore(self, run: Recorded, known: Values) -> "Template":
        from .template import template_of

        return template_of(run.array(self.name), run.entries[self.name]["is_rgb"])


TEMPLATE = TemplateInput("template", "The picture or sketch to look for.")
