"""Plugins > Composition > Find irregularities."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from napari.components import ViewerModel
from numpy.typing import NDArray
from qtpy.QtWidgets import QComboBox, QFileDialog, QLabel

from ..core.intake import Collection
from ..core.result import Result
from ..core.stages import Runner
from ..recognise.irregular.result import Irregularities
from ..recognise.irregular.task import FIND_IRREGULAR
from .frame import Frame
from .paintable import PaintableWidget
from .parts import button, ignore_wheel, row, set_tip
from .script import Argument
from .session import ExtraInputs
from .sources import Source, input_layers
from .table import Columns, TablePanel

_TIP = "Images without faults. They may be the images themselves: none is composed from itself."


class IrregularWidget(PaintableWidget):
    task = FIND_IRREGULAR
    opened = ("masks",)
    advice = "Move the threshold, or open Ranking for the worst images."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self._files = Source()
        self._sources = [Source()]
        self._read: tuple[Source, Collection] = Source(), ()
        self.references = QComboBox()
        self.references.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        set_tip(self.references, _TIP)
        ignore_wheel(self.references)
        line = row(QLabel("References"), self.references, button("Folder…", _TIP, self._ask))
        line.setStretch(1, 1)
        self.tools.addLayout(line)
        self.references.activated.connect(lambda _: self.rerun_soon())
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._list_references)
        self._list_references()
        self.ranking = TablePanel(self, "The worst come first. Click a row to see it.", _ranking)
        self.tabs.addTab(self.ranking, "Ranking")

    def choose_references(self, paths: Sequence[Path]) -> None:
        self._files = Source(paths=tuple(path.absolute() for path in paths))
        self._list_references()
        self.references.setCurrentIndex(self._sources.index(self._files))

    def extra_inputs(self) -> ExtraInputs:
        source = self._sources[self.references.currentIndex()]

        def inputs(frame: Frame) -> dict[str, Hashable]:
            # Like the images, they are read again by Run, but not by each move of a slider.
            if source != self._read[0] or frame is not self.session.frame:
                self._read = source, source.read().images if source != Source() else ()
            return {"references": self._read[1]}

        return inputs

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        source = self._read[0]
        if not result.values["references"]:
            return {}
        if not source.layers:
            return {"references": Argument(f"references = {list(map(str, source.paths))!r}")}
        layer = f"napari.current_viewer().layers[{source.layers[0].name!r}]"
        imports = ("import napari", "from napari_composition.viewer.sources import layer_images")
        return {"references": Argument(f"references = layer_images({layer})", imports)}

    def with_masks(self, result: Result, masks: list[NDArray]) -> Result:
        return replace(result, values={**result.values, "painted": masks})

    def adopt(self, runner: Runner, result: Result, paths: Sequence[Path]) -> None:
        if given := result.values.get("reference_paths"):
            self.choose_references(cast(Sequence[Path], given))
        super().adopt(runner, result, paths)

    def _list_references(self) -> None:
        chosen = self._sources[max(self.references.currentIndex(), 0)]
        choices = {Source(): "None: the rest of each image"}
        choices |= {Source((layer,)): layer.name for layer in input_layers(self.viewer)}
        if paths := self._files.paths:
            choices[self._files] = paths[0].name if len(paths) == 1 else f"{len(paths)} files"
        self._sources = list(choices)
        self.references.clear()
        self.references.addItems(list(choices.values()))
        self.references.setCurrentIndex(self._sources.index(chosen) if chosen in choices else 0)

    def _ask(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of references"):
            self.choose_references([Path(folder)])
            self.rerun_soon()


def _ranking(result: Irregularities) -> tuple[Columns, NDArray]:
    order = np.argsort(-result.scores, kind="stable")
    return {name: column[order] for name, column in result.table().items()}, order
