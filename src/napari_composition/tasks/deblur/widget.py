"""What the Deblur widget adds: a rectangle in which the kernel is estimated."""

from collections.abc import Callable
from typing import ClassVar, cast

import numpy as np
from numpy.typing import NDArray
from qtpy.QtWidgets import QCheckBox

from ...pipeline.values import Values
from ...viewer.inputs.marker import Mark, MarkPicker
from ...viewer.inputs.picker import Picker
from ...viewer.qt.parts import set_tip
from ...viewer.sources.frame import Frame
from ...viewer.sources.source import Source
from ...viewer.widgets.restoring import RestoringPage
from .settings import REFERENCE, REGION, DeblurSettings
from .task import DEBLUR


class RegionPicker(MarkPicker):
    text, layer_name, is_box = "Draw a rectangle", "kernel region", True
    tip = "Drag round a part with strong edges. Its blur is removed from the whole image."

    def value_of(self, mark: Mark, frame: Frame) -> NDArray:
        return np.concatenate([mark.corners.min(0), mark.corners.max(0) + 1])


class SharedKernelPicker(Picker):
    def add_controls(self) -> None:
        self.box = QCheckBox("One kernel for all images")
        set_tip(self.box, "Taken from the image with the rectangle, or else from the first.")
        self.box.toggled.connect(self.host.rerun_soon)
        self.host.tools.addWidget(self.box)

    def reader(self) -> Callable[[Frame], int | None]:
        if not self.box.isChecked():
            return lambda _: None
        marked, taken = self.host.pickers[REGION].mark_reader(), super().reader()
        return lambda frame: mark.image if (mark := marked(frame)) else taken(frame) or 0

    def take(self, inputs: Values, source: Source) -> None:
        super().take(inputs, source)
        self.box.setChecked(inputs[REFERENCE] is not None)


class DeblurPage(RestoringPage):
    task = DEBLUR
    own_pickers: ClassVar = {REGION: RegionPicker, REFERENCE: SharedKernelPicker}

    def preview_settings(self) -> DeblurSettings:
        """With a quick kernel, unless a run has found the thorough one."""
        settings, result = cast(DeblurSettings, self.form.read()), self.session.result
        if result is not None and cast(DeblurSettings, result.settings).kernel == settings.kernel:
            return settings
        return DeblurSettings.coerce(settings, kernel={"quick": True})
