"""All that a widget shows for one task, built from the task's declaration."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, cast
from weakref import ref

from napari.components import ViewerModel
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QWidget

from ...common.errors import BadImages, InputError, some_of
from ...pipeline import inputs as kinds
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import AXES, IMAGES, LEFT_OUT, Input
from ...pipeline.model import MODEL
from ...pipeline.task import Task
from ...pipeline.values import Key, Values
from ...pipeline.views import View
from ...runs.reopen import SavedRun
from ...runs.result import Result
from ..inputs.corrections import CorrectionsPicker
from ..inputs.hints import HintsPicker
from ..inputs.model import ModelPicker
from ..inputs.numbers import IndexPicker, NumbersPicker
from ..inputs.picker import ImpliedPicker, Picker
from ..inputs.references import ReferencesPicker
from ..inputs.videos import VideoFilePicker, VideoListPicker
from ..panels.caption import Caption
from ..panels.exports import Exports
from ..panels.form import SettingsForm
from ..panels.images import SourcePicker
from ..panels.layer_buttons import LayerButtons
from ..panels.quality import Level, QualityChoice
from ..panels.readiness import Readiness
from ..panels.status import Status
from ..panels.table import TablePanel, Tabulate
from ..qt.parts import column, scrolling, single_shot
from ..running.script import write_script
from ..running.session import Session
from ..sources.frame import Frame
from ..sources.source import Source

_SETTLE_MILLISECONDS = 80  # a slider that is being dragged restarts the run no more often
_KEPT = 'Painting that does not belong to this run is in a hidden layer, "(edited)" or "(saved)".'

Pickers = Mapping[Input | type[Input], type[Picker]]
_STOCK_PICKERS: Pickers = {
    Input: Picker,
    AXES: ImpliedPicker,
    LEFT_OUT: ImpliedPicker,
    kinds.Derived: ImpliedPicker,
    kinds.Images: ImpliedPicker,  # the widget's own `picker` chooses them
    kinds.Frames: VideoFilePicker,
    kinds.Videos: VideoListPicker,
    kinds.References: ReferencesPicker,
    CORRECTIONS: CorrectionsPicker,
    MODEL: ModelPicker,
    kinds.Scribbles: HintsPicker,
    kinds.Numbers: NumbersPicker,
    kinds.ImageIndex: IndexPicker,
}


class TaskPage(QWidget):
    """A subclass in a task's `widget.py` names its task, and adds only what is special to it.

    `picker` chooses the images, and `pickers` has a picker under each declared input. `tools` is
    the layout of their controls, `tabs` holds the stages and `tables`, and `session` runs the task.
    """

    task: ClassVar[Task]
    editor: Any = None  # with `review`, for a task that takes corrections
    own_pickers: ClassVar[Pickers] = {}  # for one input, or for a kind of input
    opened: ClassVar[tuple[str, ...]] = ()  # the stages whose sections start open
    levels: ClassVar[tuple[Level, ...]] = ()  # from fast to best, if the task can use networks
    script_call: ClassVar[str] = ""  # see `write_script`; "{name}" stands for that input
    advice: ClassVar[str] = "Change a setting to see its effect."  # shown after a run
    more_notes: ClassVar[str] = "There are notes on {} more."  # follows the result's first note

    def __init__(self, viewer: ViewerModel, picker: SourcePicker) -> None:
        super().__init__()
        self.viewer, self.picker = viewer, picker
        self.session = Session(self.task, viewer, self)
        self.status = Status(self.run, self.cancel, lambda: self.session.progress)
        self.form = SettingsForm(self.task, self.opened)
        self.layer_buttons = LayerButtons(self.session, self.form.sections)
        self.exports = Exports(self, self.form, self._script_writer)
        self.caption = Caption(self)
        self.tools, self.tabs = column(), QTabWidget()
        self.tabs.addTab(scrolling(self.form), "Stages")
        # The tabs give way first, since they scroll by themselves.
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(150)
        parts = (self.tools, self.status, self.tabs, self.layer_buttons, self.caption, self.exports)
        column(*parts, parent=self).setStretchFactor(self.tabs, 1)

        self._readiness = Readiness(self, str(self.task.settings.__doc__), self._checker, self)
        self.input_read = self._readiness.input_read
        if self.levels:
            self.quality = QualityChoice(self.form, self.levels)
            self.tools.addWidget(self.quality)
        self._rerun = single_shot(self, self._run_again)
        self._edited_layers = self._count_edited()
        self._is_closed = self._is_for_removal = False
        self.form.changed.connect(self.rerun_soon)
        picker.chosen.connect(self.check_anew)
        picker.retry.connect(self._retry)
        self.session.finished.connect(self._finished)
        self.session.failed.connect(self._failed)
        self.session.cancelled.connect(lambda: self.status.end("Cancelled."))
        self.layer_buttons.flipped.connect(self.caption.refresh)
        self.tables: dict[str, TablePanel] = {}
        self.pickers: dict[Key, Any] = {}
        offered: dict[Any, type[Picker]] = {**_STOCK_PICKERS, **self.own_pickers}
        for each in self.task.inputs:
            kind = next(offered[key] for key in (each, *type(each).mro()) if key in offered)
            self.pickers[each] = kind(each, self, self)
        if corrections := self.pickers.get(CORRECTIONS):
            self.editor, self.review = corrections.editor, corrections.review
        self.add_controls()

    def add_controls(self) -> None:
        """For a subclass's own buttons and tabs."""

    def add_table(self, title: str, text: str, tabulate: Tabulate) -> None:
        self.tables[title] = TablePanel(self, text, tabulate)
        self.tabs.addTab(self.tables[title], title)

    def result_on_view(self) -> Result:
        """The last result, with any corrections that the user has made in its layers."""
        if self.session.result is None:
            raise InputError("There is no result yet.")
        return self.editor.on_view(self.session.result) if self.editor else self.session.result

    @property
    def is_busy(self) -> bool:
        is_waiting = self._rerun.isActive() or self._readiness.is_pending
        is_waiting |= bool(self.editor and self.editor.is_busy)
        return is_waiting or self.session.is_running or not self.session.backlog.is_empty

    def run(self, *, reread: bool = True) -> None:
        self._stop_waiting()
        if (source := self.picker.source) is None:
            return
        try:
            settings, prepare = self.form.read(), self._inputs_reader()
        except InputError as error:
            self.session.cancel()
            self._failed(error)
            return
        self.picker.settle()
        self.picker.withdraw_offer()
        self.status.begin()
        self.session.start(source, settings, prepare, reread=reread)

    def rerun_soon(self) -> None:
        """Run again if the input is that of the last run. New input waits for the Run button."""
        if self.picker.source != self.session.latest_source:
            self.check_soon()
        elif not (self._is_closed or self._rerun.isActive()):
            self._rerun.start(_SETTLE_MILLISECONDS if self.session.is_running else 0)

    def rerun_without_marks(self) -> None:
        """The user has deleted a layer of marks, which may be the first of all layers to go."""
        self.rerun_soon()
        self._is_for_removal = self._rerun.isActive()

    def run_on_mark(self) -> None:
        """Run even on new input, since the user has just marked something in it."""
        if not self._is_closed:
            self._rerun.start(0)

    def run_sample(self) -> None:
        """Run on the task's sample, which is open, with the further inputs that go with it."""
        source = cast(Source, self.picker.source)
        given = {IMAGES: source.read().images, **self.task.sample_inputs()}
        self.take_inputs(self.task.prepare(given), source)
        self.run()

    def check_soon(self) -> None:
        """Something has changed that may decide whether a run can start."""
        if not (self._is_closed or self.isHidden()):
            self._readiness.check_soon()

    def check_anew(self) -> None:
        if not self.isHidden():
            self._readiness.start_anew()

    def show_input(self, then: Callable[[Frame], None]) -> None:
        """Bring the chosen images into view, so that the user can mark them before a run."""

        def bring(frame: Frame) -> None:
            if source == self.picker.source and not self._is_closed:  # reading takes a while
                self.session.writer.write_input(frame)
                then(frame)

        if (source := self.picker.source) is None:
            self.status.say("Open some images first.")
        elif self.session.frame and source == self.session.source:
            bring(self.session.frame)
        else:
            self.picker.settle()
            self.session.background.submit(source.read, bring, self.status.complain)

    def cancel(self) -> None:
        self._stop_waiting()
        self.session.cancel()

    def abandon(self) -> None:
        """The window is closing, so no layer may be touched."""
        self._stop_waiting()
        if self.is_busy:
            self.session.abandon()
            self.status.end("Cancelled.")

    def set_closed(self, is_closed: bool) -> None:
        self._is_closed = is_closed
        if is_closed:
            self.cancel()
            self.session.backlog.flush()

    def take_inputs(self, inputs: Values, source: Source) -> None:
        for picker in self.pickers.values():
            picker.take(inputs, source)

    def continue_from(self, run: SavedRun, source: Source) -> None:
        """Its layers are in the viewer. Nothing is computed until the user needs it."""
        self.session.start_from(source, Frame.stacked(run.images), run)
        self.cancel()  # the rerun that new settings ask for
        _recompute_in_background(run, self)
        absent = run.missing + run.lost
        advice = f"Not found: {some_of(absent)}." if absent else "Change a setting to go on."
        advice += " Try Settings > Find the saved run's images." * bool(run.missing)
        self.status.end(f"Opened the run in {run.folder.name}. {advice}")

    def _inputs_reader(self) -> Callable[[Frame], Values]:
        """A function for any thread, which gives all inputs as the controls have them now."""
        source = self.picker.source or Source()
        readers = {picker: picker.reader() for picker in self.pickers.values()}

        def prepare(frame: Frame) -> Values:
            given: dict[Key, Any] = {AXES: source.axes, LEFT_OUT: source.left_out or None}
            for picker, read in readers.items():
                if (value := read(frame)) is not None:
                    given[picker.input] = value
                elif picker.input.is_required:
                    raise InputError(picker.missing.format(picker.input))
            return self.task.prepare(given | {IMAGES: frame.images})

        return prepare

    def _checker(self) -> Callable[[Frame], None]:
        settings, prepare, check = self.form.read(), self._inputs_reader(), self.task.check

        def refuse(frame: Frame) -> None:
            inputs = prepare(frame)
            if check:
                check(inputs, settings)

        return refuse

    def _script_writer(self) -> Callable[[], str]:
        result = self.result_on_view()
        inputs = result.inputs
        extras = {
            k: code for at in self.pickers.values() for k, code in at.arguments(inputs).items()
        }
        call = self.script_call.format_map(inputs.by_name)
        return partial(write_script, result, self.session.source, extras, call)

    def _stop_waiting(self) -> None:
        self._rerun.stop()
        self._readiness.stop()

    def _retry(self) -> None:
        if not self.isHidden():
            self.run()

    def _run_again(self) -> None:
        is_emptied, self._is_for_removal = self._is_for_removal and not self.viewer.layers, False
        if not is_emptied:
            self.run(reread=False)

    def _count_edited(self) -> int:
        return sum("edited" in layer.metadata for layer in self.session.writer.layers())

    def _finished(self) -> None:
        before, self._edited_layers = self._edited_layers, self._count_edited()
        notes = [note for note in cast(Result, self.session.result).notes if note]
        news = [_KEPT] * (self._edited_layers > before) + notes[:1]
        news += [self.more_notes.format(len(notes) - 1)] * (len(notes) > 1)
        self.status.end(f"Done in {self.status.seconds:.1f} s. {' '.join(news) or self.advice}")
        if self.picker.source != self.session.source:
            self.check_soon()

    def _failed(self, error: Exception) -> None:
        self.status.end("")
        self.status.complain(error)
        if isinstance(error, BadImages):
            self.picker.offer_to_leave_out(error)


def _recompute_in_background(run: SavedRun, owner: TaskPage) -> None:
    """To show an inner layer starts the page's run, for as long as its widget is open."""
    alive, at_once = ref(owner), run.recompute

    def recompute() -> Mapping[str, View]:
        if (page := alive()) is None or not page.session.background.is_open:
            return at_once()
        page.session.background.post(lambda: None if page.is_busy else page.rerun_soon())
        return {}

    run.recompute = recompute
