"""A widget whose masks the user may correct by painting."""

from dataclasses import replace

from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.result import Result
from .task_widget import TaskWidget


class PaintableWidget(TaskWidget):
    def result_on_view(self) -> Result:
        """With the masks of the topmost visible masks layer, if the user has painted on it."""
        result, writer = super().result_on_view(), self.session.writer
        layers = [
            layer
            for layer in writer.layers("masks")
            if writer.content(layer).frame.images == result.images
        ]
        layer = next((each for each in reversed(layers) if each.visible), writer.find("masks"))
        if layer is None or layer not in layers or not writer.is_painted(layer):
            return result
        frame = writer.content(layer).frame
        if layer.data.shape != (*frame.lead, *frame.size):
            raise InputError(f"The layer {layer.name} no longer has the shape of its images.")
        masks = [frame.crop(layer.data, index) > 0 for index in range(len(frame.images))]
        return self.with_masks(result, masks)

    def with_masks(self, result: Result, masks: list[NDArray]) -> Result:
        return replace(result, values={**result.values, "masks": masks})
