"""The choice of input: a layer, several layers, or a folder."""

from collections.abc import Sequence
from pathlib import Path

from napari.components import ViewerModel
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QFileDialog, QLabel, QWidget

from .parts import button, ignore_wheel, row, set_tip
from .sources import Source, input_layers


class SourcePicker(QWidget):
    """Follows the layer list until the user, or a run, settles on an input."""

    changed = Signal()

    def __init__(self, viewer: ViewerModel, task: str) -> None:
        super().__init__()
        self._viewer, self._task = viewer, task
        self._sources: list[Source] = []
        self._files = self._selection = self._settled = self._announced = Source()
        self._known = input_layers(viewer)
        self.box = QComboBox()
        self.box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.box.setPlaceholderText("Open images, or choose a folder")
        set_tip(self.box, "A stack, one image, or several layers. Sizes may differ.")
        ignore_wheel(self.box)
        folder = button("Folder…", "Use all the images in a folder.", self._ask_for_folder)
        row(QLabel("Images"), self.box, folder, parent=self).setStretch(1, 1)
        self.box.activated.connect(self.settle)
        self.box.currentIndexChanged.connect(self._announce)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._refresh)
        viewer.layers.selection.events.changed.connect(self._follow_selection)
        self._follow_selection()
        self._refresh()

    @property
    def source(self) -> Source | None:
        return self._sources[self.box.currentIndex()] if self.box.currentIndex() >= 0 else None

    def settle(self) -> None:
        """Keep the present choice, whichever layer is selected later."""
        self._settled = self.source or Source()

    def choose_paths(self, paths: Sequence[Path]) -> None:
        self._files = self._settled = Source(paths=tuple(path.absolute() for path in paths))
        self._refresh()

    def _ask_for_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of images"):
            self.choose_paths([Path(folder)])

    def _follow_selection(self) -> None:
        selection = self._viewer.layers.selection
        layers = tuple(layer for layer in _own_layers(self._viewer) if layer in selection)
        if len(layers) > 1:
            self._selection = self._settled = Source(layers)
        if layers:
            self._refresh()

    def _refresh(self) -> None:
        layers, own = input_layers(self._viewer), _own_layers(self._viewer)
        if any(layer not in self._known for layer in own):  # new images are what the user wants
            self._settled = Source()
        self._known = layers
        choices = {  # a task cannot read a layer that it writes
            Source((layer,)): layer.name
            for layer in layers
            if layer.metadata.get("task") != self._task
        }
        if len(chosen := self._selection.layers) > 1 and set(chosen) <= set(own):
            choices[self._selection] = f"{len(chosen)} selected layers"
        if len(own) > 1:
            choices[Source(tuple(own))] = f"All {len(own)} image layers"
        if paths := self._files.paths:
            choices[self._files] = paths[0].name if len(paths) == 1 else f"{len(paths)} files"
        wanted = self._settled if self._settled in choices else self._suggestion(own)
        self._sources = list(choices)
        self.box.blockSignals(True)
        self.box.clear()
        self.box.addItems(list(choices.values()))
        self.box.setCurrentIndex(self._sources.index(wanted) if wanted in choices else -1)
        self.box.blockSignals(False)
        self._announce()

    def _suggestion(self, own: list) -> Source:
        """Files that were dropped together are a collection, though napari selects only one."""
        if len(own) > 1 and all(layer.ndim == 2 and layer.source.path for layer in own):
            return Source(tuple(own))
        active = self._viewer.layers.selection.active
        return Source((active if active in own else own[-1],)) if own else self._files

    def _announce(self) -> None:
        if (source := self.source or Source()) != self._announced:
            self._announced = source
            self.changed.emit()


def _own_layers(viewer: ViewerModel) -> list:
    return [layer for layer in input_layers(viewer) if "stage" not in layer.metadata]
