"""A page whose masks the user may correct by painting."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from ...common.errors import InputError
from ...common.lazy import Lazy
from ...pipeline.values import Key
from ...runs.result import Result
from .page import TaskPage


class PaintablePage(TaskPage):
    def result_on_view(self) -> Result:
        """With the masks of the topmost visible masks layer, if the user has painted on it."""
        result, writer = super().result_on_view(), self.session.writer
        layers = [
            layer for layer in writer.layers("masks") if writer.content(layer).covers(result.images)
        ]
        layer = next((each for each in reversed(layers) if each.visible), writer.find("masks"))
        if layer is None or layer not in layers or not writer.is_painted(layer):
            return result
        frame = replace(writer.content(layer).frame, images=result.images)
        if layer.data.shape != (*frame.lead, *frame.size):
            raise InputError(f"The layer {layer.name} no longer has the shape of its images.")
        painted = deepcopy(layer.data)  # the user may paint on while this is saved
        masks = Lazy(lambda index: frame.crop(painted, index) > 0, len(frame.images))
        return self.with_masks(replace(result, is_painted=True), masks)

    def with_masks(self, result: Result, masks: Any) -> Result:
        return replace(result, values=result.values | {Key("masks"): masks})
