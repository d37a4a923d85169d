"""Further images, from a layer or a folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from qtpy.QtWidgets import QFileDialog

from ...images.axes import axes_within
from ...images.item import Collection
from ...pipeline.values import Values
from ..qt.choices import ChoiceBox, follow_layers
from ..qt.parts import button, labelled
from ..running.script import Arguments, source_argument
from ..sources.frame import Frame
from ..sources.layer_reading import origin_paths
from ..sources.source import Source, input_layers
from .picker import Picker


class ReferencesPicker(Picker):
    def add_controls(self) -> None:
        self._files = self._used = Source()
        self._read: tuple[Source, Collection] = Source(), ()
        self.box = ChoiceBox(self.input.help)
        folder = button("Folder…", self.input.help, self._ask)
        self.host.tools.addLayout(labelled(self.input.keyword.capitalize(), self.box, folder))
        self.box.currentIndexChanged.connect(self.host.rerun_soon)
        self.host.session.finished.connect(self._note_use)
        follow_layers(self.host.viewer, self._list)

    def choose_paths(self, paths: Sequence[Path]) -> None:
        self._choose(Source(paths=tuple(path.absolute() for path in paths)))
        self.host.rerun_soon()

    def reader(self) -> Callable[[Frame], Collection | None]:
        source, images = self.box.choice, self.host.picker.source
        if images and source != Source():  # read like the images, as far as their shape allows
            layout = source.layout() if images.axes else None
            axes = axes_within(images.axes, layout[0]) if images.axes and layout else None
            source = replace(source, axes=axes, without=images.without)

        def read(frame: Frame) -> Collection | None:
            # Like the images, they are read again by Run, but not by each move of a slider.
            last = self._read
            if source != last[0] or frame is not self.host.session.frame:
                self._read = last = source, source.read().images if source != Source() else ()
            return last[1] or None

        return read

    def take(self, inputs: Values, source: Source) -> None:
        if (images := inputs[self.input]) and source.saved:
            self._choose(Source(saved=(source.saved[0], self.input.name)))
        elif images and not origin_paths(images):  # a sample's arrays
            self._choose(Source(given=images))
        else:
            self._choose(Source(paths=tuple(origin_paths(images))))

    def arguments(self, inputs: Values) -> Arguments:
        name, images = self.input.keyword, inputs[self.input]
        return {name: source_argument(name, self._used, images)} if images else {}

    def _note_use(self) -> None:
        self._used = self._read[0]

    def _choose(self, source: Source) -> None:
        self._files = source
        self._list()
        self.box.choose(source)

    def _list(self) -> None:
        choices = {Source(): "None"}
        choices |= {Source((layer,)): layer.name for layer in input_layers(self.host.viewer)}
        if self._files not in choices:
            choices[self._files] = self._files.files_name
        chosen = self.box.choice
        self.box.offer(choices, chosen if chosen in choices else Source())

    def _ask(self) -> None:
        title = f"Choose the folder of the {self.input.keyword}"
        if folder := QFileDialog.getExistingDirectory(self.box, title):
            self.choose_paths([Path(folder)])
