"""Turns what the user paints on a run's layers into its corrections."""

import zlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any, cast

import numpy as np
from napari.layers import Labels
from numpy.typing import NDArray
from qtpy.compat import isalive
from qtpy.QtCore import QObject

from ...common.errors import InputError
from ...images.corrections import Correction, matched
from ...pipeline.corrections import check_correctable, correctable
from ...pipeline.values import Values
from ...pipeline.views import Planes
from ...runs.correctable import Correctable
from ..layers.drawing import fitted, has_role
from ..layers.strokes import announce_undoing
from ..qt.parts import single_shot
from .session import Session

_SETTLE_MILLISECONDS = 30


class Editor(QObject):
    """`run` is the result that the layers show, or showed last.

    Corrections belong to images, so those of images that have left the input wait for them.
    """

    def __init__(
        self, session: Session, complain: Callable[[Exception], None], parent: QObject
    ) -> None:
        super().__init__(parent)
        self._session, self._writer, self._complain = session, session.writer, complain
        self.run: Correctable | None = None
        # Corrections carry over only between runs for which this gives the same.
        self.subject: Callable[[Values], Hashable] = lambda _: None
        self._waiting: list[Correction] = []
        # So that Undo takes a correction back, and does not paint over it: for each image, the
        # role of the layer that was last painted on, and the correction of each of its pictures.
        self._earlier: dict[int, tuple[str, dict[int, Correction | None]]] = {}
        self._soon = single_shot(self, self._take_painting_or_complain)
        session.bring_up_to_date = self._carry_over
        for signal in (session.finished, session.reopened, session.viewer.layers.events.inserted):
            signal.connect(self._watch_layers)
        session.finished.connect(self._take_painting_or_complain)
        session.reopened.connect(self._follow_layers)
        session.viewer.layers.events.removing.connect(self._before_removal)
        session.viewer.layers.events.removed.connect(self._after_removal)
        self._watch_layers()

    @property
    def is_busy(self) -> bool:
        return self._soon.isActive()

    def layer(self) -> Labels | None:
        """That of the main result."""
        return next((at for at in self._layers() if self._writer.content(at).view.visible), None)

    def known(self) -> list[Correction]:
        """All corrections, the latest strokes included."""
        self.take_painting()
        return [*filter(None, self.run.corrections if self.run else ()), *self._waiting]

    def adopt(self, corrections: Iterable[Correction | None]) -> None:
        """Those of a run that was made elsewhere, which take precedence."""
        new = list(filter(None, corrections))
        self._waiting = new + _without(self.known(), new)
        self.run = self.run and self.run.with_corrections(matched(self._waiting, self.run.images))
        self._waiting = _without(self._waiting, self.run.corrections if self.run else ())

    def on_view(self, result: Correctable) -> Correctable:
        """The result with all that the layers show."""
        for layer in self._layers():
            written = self._writer.content(layer).data
            if written is not None and layer.data.shape != written.shape:
                raise InputError(f"The layer {layer.name} no longer has the shape of its images.")
        result = result.with_corrections(matched(self.known(), result.images))
        if (own := self.layer()) is None or own.visible:
            return result
        # The user may be showing a layer that was set aside, in place of the run's own.
        content = self._writer.content(own)
        for layer in self._writer.layers(content.view.name):
            if layer.visible and self._writer.content(layer).covered(result.images):
                for index in range(len(result.images)):
                    picture = np.asarray(content.frame.crop(layer.data, index))
                    result.correct(index, **{cast(Planes, content.view).role: picture})
        return result

    def take_painting(self) -> None:
        self._soon.stop()
        self._follow_layers()
        if (run := self.run) is None:
            return
        changed: set[int] = set()
        for layer in self._layers():
            content = self._writer.content(layer)
            for index in content.painted_images(layer.data):
                painted = np.asarray(content.frame.crop(layer.data, index))
                correction = self._correction(run, index, cast(Planes, content.view), painted)
                run = _with(run, index, correction)
                changed.add(index)
        if changed:
            self.run = run
            self._session.revise(run, changed)

    def change(self, index: int, how: Callable[[Correctable], object]) -> None:
        """`how` corrects one image of the run that it is given. napari's Undo takes that back."""
        self.take_painting()
        if (old := self.run) is None:
            raise InputError("There is no result yet.")
        for item in old.images:  # beside a large image, the layer is read-only for all of them
            check_correctable(item)
        how(run := old.with_corrections(old.corrections))
        self.run = run
        if (layer := self.layer()) is not None:
            content = self._writer.content(layer)
            role = cast(Planes, content.view).role
            before, after = (_drawn(each, role, index) for each in (old, run))
            self._pictures(index, role)[_checksum(before)] = old.corrections[index]
            if (pixels := np.nonzero(before != after))[0].size:
                place = (np.full(len(pixels[0]), at) for at in content.frame.place(index))
                layer.data_setitem((*place, *pixels), after[pixels], refresh=False)
        self._session.revise(run, [index])

    def _correction(
        self, run: Correctable, index: int, view: Planes, painted: NDArray
    ) -> Correction | None:
        written = fitted(view.draw(index), view, run.images[index])
        pictures = self._pictures(index, view.role)
        pictures[_checksum(written)] = run.corrections[index]
        if (key := _checksum(painted)) in pictures:
            return pictures[key]
        present = correctable(run.views)[view.role].draw(index)
        return run.repainted(index, view.role, np.where(painted != written, painted, present))

    def _pictures(self, index: int, role: str) -> dict[int, Correction | None]:
        if self._earlier.get(index, ("",))[0] != role:
            self._earlier[index] = role, {}
        return self._earlier[index][1]

    def _carry_over(self, result: Correctable) -> Correctable:
        known, old = self.known(), self.run
        if old and self.subject(old.values) != self.subject(result.values):
            known = []
        corrections = matched(known, result.images)
        if corrections != result.corrections:
            result = result.with_corrections(corrections)
        if old is None or old.images != result.images:
            self._earlier.clear()
        self.run, self._waiting = result, _without(known, corrections)
        return result

    def _follow_layers(self) -> None:
        """A saved run, or one from a script, may have taken the place of the widget's own."""
        shown = next((self._writer.content(at).run for at in self._layers()), None)
        if shown is not None and shown is not self.run:
            left = [*(self.run.corrections if self.run else ()), *self._waiting]
            others = [at for at in left if at and at not in matched([at], shown.images)]
            self.run, self._waiting = shown, others
            self._earlier.clear()

    def _layers(self) -> list[Labels]:
        own = (at for at in self._writer.layers() if "edited" not in at.metadata)
        layers = [at for at in own if has_role(self._writer.content(at).view)]
        return sorted(layers, key=lambda at: not self._writer.content(at).view.visible)

    def _watch_layers(self) -> None:
        for layer in self._layers() if isalive(self) else ():
            announce_undoing(layer)
            for event in (layer.events.paint, layer.events.data):
                event.connect(self._take_painting_soon)

    def _take_painting_soon(self) -> None:
        if isalive(self):
            self._soon.start(_SETTLE_MILLISECONDS)

    def _take_painting_or_complain(self) -> None:
        try:
            self.take_painting()
        except InputError as error:
            self._complain(error)

    def _before_removal(self, event: Any) -> None:
        if isalive(self) and self.is_busy and not self._writer.is_writing:
            self._take_painting_or_complain()

    def _after_removal(self) -> None:
        if not (self._session.viewer.layers or self._writer.is_writing):
            self.run, self._waiting = None, []


def _with(run: Correctable, index: int, correction: Correction | None) -> Correctable:
    old = run.corrections
    return run.with_corrections((*old[:index], correction, *old[index + 1 :]))


def _without(corrections: Iterable[Correction], others: Iterable[Correction | None]) -> list:
    """Those that are for other images than the `others` are."""
    taken = {(each.image, each.name) for each in others if each}
    return [each for each in corrections if (each.image, each.name) not in taken]


def _drawn(run: Correctable, role: str, index: int) -> NDArray:
    view = correctable(run.views)[role]
    return fitted(view.draw(index), view, run.images[index])


def _checksum(picture: NDArray) -> int:
    return zlib.crc32(np.ascontiguousarray(picture, np.uint32).data)
