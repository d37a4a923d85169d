"""The buttons at the foot of a widget: export, settings files and the script."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QApplication, QFileDialog, QMenu, QMessageBox, QWidget

from ...common.checksums import checksum
from ...common.errors import InputError, some_of
from ...runs.exporting import check_exportable, export, has_objects
from ...runs.replacing import KEPT, Replacement
from ...runs.saving import FileTaken, staging
from ..qt.parts import button, row
from .export_dialog import ExportDialog
from .form import SettingsForm
from .host import Host

_SETTINGS_FILES = "Settings (*.json)"


def describe(plan: Replacement) -> tuple[str, str]:
    """The question to ask before overwriting, and the full list of files."""
    groups = {
        "Replaced": plan.replaced,
        "Deleted, as the new export has no such files": plan.deleted,
        f'Moved to the folder "{KEPT}", as they may hold your own work': [*plan.kept],
    }
    groups = {fate: names for fate, names in groups.items() if names}
    lines = [f"{fate} ({len(names)}): {some_of(names)}" for fate, names in groups.items()]
    lists = ["\n".join([f"{fate}:", *names]) for fate, names in groups.items()]
    question = ["Exporting here changes these files.", *lines, "All other files stay. Go on?"]
    return "\n\n".join(question), "\n\n".join(lists)


class Exports(QWidget):
    """`script` gives a function for any thread, which writes the last run's script."""

    run_chosen = Signal(object, object)  # its folder, and None or a folder with its images
    settings_chosen = Signal(object)  # a file, which may be for the task's other form

    def __init__(
        self, host: Host, form: SettingsForm, script: Callable[[], Callable[[], str]]
    ) -> None:
        super().__init__()
        self._host, self._status, self._form, self._script = host, host.status, form, script
        self.export_button = button(
            "Export…", "Save the run, or its objects for another tool.", self._ask_where_to_export
        )
        self.script_button = button(
            "Copy script", "Copy Python code that repeats this run.", self.copy_script
        )
        settings, menu = (
            button("Settings", "Save, load or reset the settings, or open a saved run."),
            QMenu(self),
        )
        menu.addAction("Save…", self._ask_where_to_save)
        menu.addAction("Load…", self._ask_what_to_load)
        menu.addAction("Open a saved run…", self._ask_for_run)
        menu.addAction("Find the saved run's images…", self._ask_for_images)
        menu.addAction("Reset to defaults", self._reset)
        settings.setMenu(menu)
        row(self.export_button, self.script_button, settings, parent=self)
        for signal in (host.session.finished, host.session.reopened):
            signal.connect(self._enable)
        self.dialog = ExportDialog(self)
        self.dialog.accepted.connect(self._export_as_asked)
        self._when_run: Callable[[], None] | None = None
        host.session.finished.connect(self._go_on)
        for signal in (host.session.failed, host.session.cancelled, host.session.reopened):
            signal.connect(lambda: setattr(self, "_when_run", None))
        self._enable()

    def export(
        self,
        folder: Path,
        format: str | None = None,
        *,
        classes: Sequence[str] | None = None,
        overwrite: bool = False,
    ) -> None:
        """Without a format, it saves the run itself."""

        def failed(error: Exception) -> None:
            if not isinstance(error, FileTaken):
                self._status.complain(error)
            elif self._may_replace(error.replacement):
                self.export(folder, format, classes=classes, overwrite=True)
            else:
                self._status.say("Nothing was exported.")

        def start() -> None:
            result = self._host.result_on_view()
            write = (
                partial(export, result, format=format, classes=classes) if format else result.save
            )
            self._status.say("Exporting…")
            self._host.session.background.submit(
                lambda: write(folder, overwrite=overwrite),
                lambda saved: self._status.say(f"Exported to {saved}"),
                failed,
            )

        if self._host.session.saved:  # its measurements need the stages
            self._when_run = partial(self._attempt, start)
            self._host.run(reread=False)
        else:
            self._attempt(start)

    def copy_script(self) -> None:
        def copy(script: str) -> None:
            if clipboard := QApplication.clipboard():
                clipboard.setText(script)
                self._status.say("The script is on the clipboard.")

        self._host.session.background.submit(self._script(), copy, self._status.complain)

    def save_settings(self, path: Path) -> None:
        def save() -> None:
            agreed = {path.name: checksum(path)} if path.is_file() else {}  # in the file dialog
            with staging(path.parent, overwrite=True, earlier=agreed) as scratch:
                (scratch / path.name).write_text(self._form.read().to_json())
            self._status.say(f"Saved the settings in {path}")

        self._attempt(save)

    def load_settings(self, path: Path) -> None:
        def load() -> None:
            self._form.write(self._form.kind.coerce(path))
            self._status.say(f"Loaded the settings in {path}")

        self._attempt(load)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self._status.complain(error)

    def _enable(self) -> None:
        session = self._host.session
        self.export_button.setEnabled(bool(session.result or session.saved))
        self.script_button.setEnabled(session.result is not None)

    def _reset(self) -> None:
        self._form.write(self._form.kind())

    def _go_on(self) -> None:
        action, self._when_run = self._when_run, None
        if action:
            self._host.session.background.post(action)  # after the news that the run is done

    def _may_replace(self, plan: Replacement) -> bool:
        yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
        summary, details = describe(plan)
        box = QMessageBox(QMessageBox.Icon.Question, "Export", "", yes | no, self)
        box.setTextFormat(Qt.TextFormat.PlainText)  # a file's name is no markup
        box.setText(summary)
        box.setDetailedText(details)
        box.setDefaultButton(no)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return box.exec() == yes

    def _ask_where_to_export(self) -> None:
        run = self._host.session.result or self._host.session.saved
        if run and has_objects(type(run.settings)):
            from ...runs.exporting.dataset import default_classes

            try:
                check_exportable(run.settings)
                self.dialog.ask(default_classes(run))
            except InputError as error:
                self.dialog.ask((), str(error))
        elif folder := QFileDialog.getExistingDirectory(self, "Choose a folder for the results"):
            self.export(Path(folder))

    def _export_as_asked(self) -> None:
        self.export(self.dialog.folder, self.dialog.format_box.choice, classes=self.dialog.classes)

    def _ask_where_to_save(self) -> None:
        name = f"{self._form.kind.task}-settings.json"
        if path := QFileDialog.getSaveFileName(self, "Save settings", name, _SETTINGS_FILES)[0]:
            self.save_settings(Path(path))

    def _ask_for_run(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose the folder of a saved run"):
            self.run_chosen.emit(Path(folder), None)

    def _ask_for_images(self) -> None:
        if not (run := self._host.session.saved):
            self._status.say("Open a saved run first.")
        elif folder := QFileDialog.getExistingDirectory(self, "Choose a folder to search"):
            self.run_chosen.emit(run.folder, Path(folder))

    def _ask_what_to_load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load settings", "", _SETTINGS_FILES)[0]:
            self.settings_chosen.emit(Path(path))
