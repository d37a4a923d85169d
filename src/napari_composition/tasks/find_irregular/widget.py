"""Plugins > Composition > Find irregularities."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from numpy.typing import NDArray
from qtpy.QtWidgets import QFileDialog, QLabel

from ...images.axes import axes_within
from ...images.item import Collection
from ...runs.result import Result
from ...viewer.inputs.layer_reading import origin_paths
from ...viewer.inputs.sources import Source, input_layers
from ...viewer.layers.frame import Frame
from ...viewer.paintable import PaintableWidget
from ...viewer.panels.choices import ChoiceBox, follow_layers
from ...viewer.panels.parts import button, row
from ...viewer.panels.table import Columns, TablePanel
from ...viewer.script import Argument, source_argument
from ...viewer.session import ExtraInputs
from .result import PAINTED, Irregularities
from .settings import REFERENCES
from .task import FIND_IRREGULAR

_TIP = "Images without faults. They may be the images themselves: none is composed from itself."


class IrregularWidget(PaintableWidget):
    task = FIND_IRREGULAR
    opened = ("masks",)
    advice = "Move the threshold, or open Ranking for the worst images."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self._files = Source()
        self._read: tuple[Source, Collection] = Source(), ()
        self.references = ChoiceBox(_TIP)
        line = row(QLabel("References"), self.references, button("Folder…", _TIP, self._ask))
        line.setStretch(1, 1)
        self.tools.addLayout(line)
        self.references.activated.connect(self.rerun_soon)
        follow_layers(self.viewer, self._list_references)
        self.ranking = TablePanel(self, "The worst come first. Click a row to see it.", _ranking)
        self.tabs.addTab(self.ranking, "Ranking")

    def choose_references(self, paths: Sequence[Path]) -> None:
        self._choose(Source(paths=tuple(path.absolute() for path in paths)))

    def _choose(self, source: Source) -> None:
        self._files = source
        self._list_references()
        self.references.choose(self._files)

    def extra_inputs(self) -> ExtraInputs:
        source, images = self.references.choice, self.picker.source
        if images and source != Source():  # read like the images, as far as their shape allows
            layout = source.layout() if images.axes else None
            axes = axes_within(images.axes, layout[0]) if images.axes and layout else None
            source = replace(source, axes=axes, without=images.without)

        def inputs(frame: Frame) -> dict[str, Hashable]:
            # Like the images, they are read again by Run, but not by each move of a slider.
            if source != self._read[0] or frame is not self.session.frame:
                self._read = source, source.read().images if source != Source() else ()
            return {"references": self._read[1]}

        return inputs

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        if not (references := result.values[REFERENCES]):
            return {}
        return {"references": source_argument("references", self._read[0], references)}

    def with_masks(self, result: Result, masks: list[NDArray]) -> Result:
        return replace(result, values=result.values | {PAINTED: masks})

    def take_inputs(self, result: Result, source: Source) -> None:
        if not result.values[REFERENCES]:
            self._choose(Source())
        elif source.saved:
            self._choose(Source(saved=(source.saved[0], "references")))
        else:
            self.choose_references(origin_paths(result.values[REFERENCES]))
        super().take_inputs(result, source)

    def _list_references(self) -> None:
        choices = {Source(): "None: the rest of each image"}
        choices |= {Source((layer,)): layer.name for layer in input_layers(self.viewer)}
        if self._files != Source():
            choices[self._files] = self._files.files_name
        chosen = self.references.choice
        self.references.offer(choices, chosen if chosen in choices else Source())

    def _ask(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of references"):
            self.choose_references([Path(folder)])
            self.rerun_soon()


def _ranking(result: Irregularities) -> tuple[Columns, NDArray]:
    order = np.argsort(-result.scores, kind="stable")
    return {name: column[order] for name, column in result.table().items()}, order
