"""A page whose masks the user may correct by painting."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar

from napari.layers import Layer
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.lazy import Lazy
from ...pipeline.values import Key
from ...runs.result import Result
from .page import TaskPage


class PaintablePage(TaskPage):
    painted_view: ClassVar[str] = "masks"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.exports.remark = self._left_out

    def result_on_view(self) -> Result:
        """With the pictures of `layer_on_view`, if the user has painted on it."""
        result = super().result_on_view()
        if (pictures := self.painting_on(result)) is None:
            return result
        return self.with_painting(replace(result, is_painted=True), pictures)

    def layer_on_view(self) -> Layer | None:
        """The topmost visible one of the result's layer and its edited forerunners."""
        layers, own = self._layers(), self.session.writer.find(self.painted_view)
        return next((at for at in reversed(layers) if at.visible), own if own in layers else None)

    def painting_on(self, result: Result) -> Sequence[NDArray] | None:
        layer, writer = self.layer_on_view(), self.session.writer
        if layer is None or not writer.is_painted(layer):
            return None
        frame = replace(writer.content(layer).frame, images=result.images)
        if layer.data.shape != (*frame.lead, *frame.size):
            raise InputError(f"The layer {layer.name} no longer has the shape of its images.")
        painted = deepcopy(layer.data)  # the user may paint on while this is saved
        return Lazy(lambda index: frame.crop(painted, index), len(frame.images))

    def with_painting(self, result: Result, pictures: Sequence[NDArray]) -> Result:
        return self.with_masks(result, Lazy(lambda index: pictures[index] > 0, len(pictures)))

    def with_masks(self, result: Result, masks: Any) -> Result:
        return replace(result, values=result.values | {Key("masks"): masks})

    def _layers(self) -> list[Layer]:
        frame, writer = self.session.frame, self.session.writer
        layers = writer.layers(self.painted_view)
        return [layer for layer in layers if frame and writer.content(layer).covers(frame.images)]

    def _left_out(self) -> str:
        shown = self.layer_on_view()
        names = [at.name for at in self._layers() if "edited" in at.metadata and at is not shown]
        if not names:
            return ""
        return (
            f"\nThis leaves out {names[-1]}. To export that, show it and hide {self.painted_view}."
        )
