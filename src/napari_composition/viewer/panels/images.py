"""The choice of input: a layer, several layers or a folder, its axes, and what is left out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QFileDialog, QWidget

from ...common.errors import BadImages, some_of
from ...formats.intake import Address, address_of
from ...images.axes import MAX_GUESSED_CHANNELS
from ...images.item import Item
from ..qt.choices import ChoiceBox, follow_layers
from ..qt.parts import Note, button, column, labelled, row, set_tip
from ..sources.layer_reading import are_channels, could_be_channels
from ..sources.source import Source, input_layers
from .axes_choice import AxesChoice


class SourcePicker(QWidget):
    """Follows the layer list until the user, or a run, settles on an input."""

    changed = Signal()
    chosen = Signal()  # by the user, perhaps again, after mending its files or pixels
    retry = Signal()  # the user has left out the images that stopped a run

    def __init__(self, viewer: ViewerModel, tasks: Collection[str], volumes: bool = False) -> None:
        super().__init__()
        self._viewer, self._tasks, self._volumes = viewer, tasks, volumes
        self._files = self._selection = self._settled = self._announced = Source()
        self._adjusted: dict[Source, Source] = {}  # choices with the user's axes and omissions
        self._at_fault: tuple[Address, ...] = ()
        self._known = input_layers(viewer)
        self.box = ChoiceBox(
            "A stack, one image, or several layers. Sizes may differ.",
            "Open images, or choose a folder",
        )
        folder = button("Folder…", "Use all the images in a folder.", self.ask_for_folder)
        files = button("Files…", "Use one or more image files.", self._ask_for_files)
        self.axes = AxesChoice()
        self.merge_switch = QCheckBox("These layers are the channels of one image")
        set_tip(self.merge_switch, "Off, each layer holds images of its own.")
        self.merge_switch.clicked.connect(self._take_merging)
        self.omissions = Note()
        self.restore_button = button("Use all", "Take these images back in.", self._restore)
        self.leave_out_button = button("", "Run again without them.", self._leave_out)
        left_out = row(self.omissions, self.restore_button)
        left_out.setStretch(0, 1)
        offer = row(self.leave_out_button)
        offer.addStretch()
        choice = labelled("Images", self.box, files, folder)
        column(choice, self.merge_switch, self.axes, left_out, offer, parent=self)
        self._describe(Source())
        self.box.activated.connect(self.settle)
        self.box.activated.connect(self.chosen)
        self.box.currentIndexChanged.connect(self._announce)
        self.axes.box.currentIndexChanged.connect(self._take_axes)
        viewer.layers.selection.events.changed.connect(self._follow_selection)
        self._follow_selection()
        follow_layers(viewer, self._refresh)

    @property
    def source(self) -> Source | None:
        source = self._adjusted.get(self.box.choice, self.box.choice)
        return source and replace(source, volumes=self._volumes)

    def adjust(self, **changes: Any) -> None:
        """Read the chosen input in another way. The keywords are those of a `Source`."""
        if source := self.source:
            self._adjust(replace(source, **changes))

    def settle(self) -> None:
        """Keep the present choice, whichever layer is selected later."""
        self._settled = self.box.choice or Source()

    def choose_paths(self, paths: Sequence[Path]) -> None:
        self.choose(Source(paths=tuple(path.absolute() for path in paths)))
        self.chosen.emit()

    def choose(self, source: Source) -> None:
        """Files or a saved run, with any axes and omissions."""
        self._files = self._settled = replace(source, axes=None, without=())
        self._adjusted[self._files] = source
        self._known = input_layers(self._viewer)
        self._refresh()

    def offer_to_leave_out(self, error: BadImages) -> None:
        """Show a button that takes these images out of the input, and then emits `retry`."""
        faults = (fault for fault in error.faults if isinstance(fault, Item | Path))
        self._at_fault = tuple(map(address_of, faults))
        count = len(self._at_fault)
        these = "this image" if count == 1 else f"these {count} images"
        self.leave_out_button.setText(f"Leave out {these}")
        self.leave_out_button.setVisible(count > 0 and self.source is not None)

    def withdraw_offer(self) -> None:
        self.leave_out_button.hide()

    def _leave_out(self) -> None:
        if source := self.source:
            self._adjust(replace(source, without=(*source.without, *self._at_fault)))
            self.retry.emit()

    def _restore(self) -> None:
        self._adjust(replace(self.source or Source(), without=()))

    def _take_merging(self, merges: bool) -> None:
        self.adjust(merges=merges, without=())

    def _take_axes(self) -> None:
        source = self.source or Source()
        files = tuple(each for each in source.without if isinstance(each, str))
        # Other axes number the planes in another way.
        self._adjust(replace(source, axes=self.axes.box.choice, without=files))

    def _adjust(self, source: Source) -> None:
        self._adjusted[self.box.choice] = source
        self.settle()
        self._announce()

    def ask_for_folder(self) -> bool:
        """Whether the user has chosen one."""
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of images"):
            self.choose_paths([Path(folder)])
        return bool(folder)

    def _ask_for_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Choose images")[0]:
            self.choose_paths([Path(name) for name in names])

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
            if layer.metadata.get("task") not in self._tasks
        }
        if len(chosen := self._selection.layers) > 1 and set(chosen) <= set(own):
            choices[self._selection] = f"{len(chosen)} selected {_noun(chosen, 'layers')}"
        else:  # so that deleted layers are let go
            self._selection = Source()
        if len(own) > 1:
            choices[Source(tuple(own))] = f"All {len(own)} {_noun(own, 'image layers')}"
        if self._files != Source():
            choices[self._files] = self._files.files_name
        self._settled = self._settled if self._settled in choices else Source()
        self._adjusted = {key: value for key, value in self._adjusted.items() if key in choices}
        self.box.offer(
            choices, self._settled if self._settled in choices else self._suggestion(own)
        )
        self._announce()

    def _suggestion(self, own: list) -> Source:
        """Files that were dropped together are a collection, though napari selects only one."""
        are_files = len(own) > 1 and all(layer.ndim == 2 and layer.source.path for layer in own)
        if are_files or are_channels(own):
            return Source(tuple(own))
        active = self._viewer.layers.selection.active
        return Source((active if active in own else own[-1],)) if own else self._files

    def _announce(self) -> None:
        if (source := self.source or Source()) != self._announced:
            self._announced = source
            self._describe(source)
            self.changed.emit()

    def _describe(self, source: Source) -> None:
        self.axes.offer(source)
        is_few = len(source.layers) <= MAX_GUESSED_CHANNELS
        self.merge_switch.setChecked(source.is_merged)
        self.merge_switch.setVisible(
            could_be_channels(source.layers) and (is_few or are_channels(source.layers))
        )
        names = [name for name, _ in source.left_out]
        self.omissions.setText(f"Left out: {some_of(names)}")
        self.omissions.setVisible(bool(names))
        self.restore_button.setVisible(bool(names))
        self.withdraw_offer()


def _noun(layers: Sequence, usual: str) -> str:
    return "channels" if are_channels(layers) else usual


def _own_layers(viewer: ViewerModel) -> list:
    return [layer for layer in input_layers(viewer) if "stage" not in layer.metadata]
