"""A widget whose masks the user may correct by painting."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.result import Result
from .frame import Frame
from .task_widget import TaskWidget


class _Masks(Sequence[NDArray]):
    """A layer's masks as they are now, each cut out when it is asked for."""

    def __init__(self, data: Any, frame: Frame) -> None:
        self._data, self._frame = deepcopy(data), frame

    def __len__(self) -> int:
        return len(self._frame.images)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        return self._frame.crop(self._data, range(len(self))[index]) > 0


class PaintableWidget(TaskWidget):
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
        return self.with_masks(result, _Masks(layer.data, frame))

    def with_masks(self, result: Result, masks: Any) -> Result:
        return replace(result, values={**result.values, "masks": masks})
