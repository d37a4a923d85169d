"""The button that applies a finished run to other images."""

from collections.abc import Callable
from pathlib import Path

from ...common.errors import InputError
from ...pipeline.model import Model
from ...pipeline.values import Values
from ...runs.result import Result
from ..qt.parts import button
from ..running.script import Argument, Arguments
from ..sources.frame import Frame
from ..sources.source import Source
from .picker import Picker

_TEXTS = {False: "Apply this run to other images", True: "Applying an earlier run"}
_TIP = (
    "Compose new images from the last run, with all that you have taught it. Choose them above "
    "first, or else pick a folder. Press again to let the images teach themselves."
)


class ModelPicker(Picker):
    """`model` is that of the run that is being applied, and `folder` where it is saved."""

    def add_controls(self) -> None:
        self.model: Model | None = None
        self.folder: Path | None = None
        self.button = button("", _TIP, self._press, checkable=True)
        self.host.tools.addWidget(self.button)
        for signal in (self.host.session.finished, self.host.session.reopened):
            signal.connect(self._follow)
        self._follow()

    def reader(self) -> Callable[[Frame], Model | None]:
        model = self.model
        return lambda _: model

    def take(self, inputs: Values, source: Source) -> None:
        self.model, self.folder = inputs[self.input], source.saved[0] if source.saved else None
        self._follow()

    def arguments(self, inputs: Values) -> Arguments:
        if inputs[self.input] is None:
            return {}
        folder = str(self.folder or f"{self.host.session.runner.task.name}-run")
        advice = "" if self.folder else "  # export the run into this folder first"
        return {"run": Argument(f"run = nc.load({folder!r}){advice}")}

    def _press(self) -> None:
        host, session = self.host, self.host.session
        if self.model is not None:
            self.model = None
            host.rerun_soon()
        elif host.picker.source != session.source or host.picker.ask_for_folder():
            try:
                run: Result = session.saved or host.result_on_view()
            except InputError as error:
                host.status.complain(error)
            else:
                self.folder = session.saved.folder if session.saved else None
                host.status.say("Gathering what the run has learnt…")
                session.background.submit(run.model, self._apply, host.status.complain)
        self._follow()

    def _apply(self, model: Model) -> None:
        self.model = model
        self._follow()
        self.host.run()

    def _follow(self) -> None:
        session, is_applying = self.host.session, self.model is not None
        self.button.setChecked(is_applying)
        self.button.setText(_TEXTS[is_applying])
        self.button.setVisible(is_applying or bool(session.result or session.saved))
