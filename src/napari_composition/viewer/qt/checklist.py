"""A drop-down list in which several names can be ticked."""

from collections.abc import Collection, Sequence
from functools import partial

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QMenu, QPushButton, QSizePolicy

from .parts import set_tip


class Checklist(QPushButton):
    """`nothing` is the entry that stands for no tick at all."""

    ticked = Signal(list)  # the indices, after a click

    def __init__(self, nothing: str, tip: str) -> None:
        super().__init__(nothing)
        self._nothing, self.list = nothing, QMenu(self)
        self.setMenu(self.list)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        set_tip(self, tip)

    def offer(self, names: Sequence[str], chosen: Collection[int]) -> None:
        names = [name.replace("&", "&&") for name in names]
        for old in self.list.actions():  # one of which may be emitting now
            self.list.removeAction(old)
            old.deleteLater()
        entries = [(self._nothing, not chosen, set[int]())]
        entries += [(name, at in chosen, {*chosen} ^ {at}) for at, name in enumerate(names)]
        for name, is_ticked, after in entries:
            if action := self.list.addAction(name):
                action.setCheckable(True)
                action.setChecked(is_ticked)
                action.triggered.connect(partial(self._announce, sorted(after)))
        self.setText(", ".join(names[at] for at in sorted(chosen)) or self._nothing)

    def _announce(self, indices: list[int], *_: object) -> None:
        self.ticked.emit(indices)
