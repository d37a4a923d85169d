"""The buttons at the foot of a widget: export, settings files and the script."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QFileDialog, QMenu, QMessageBox, QWidget

from ...common.checksums import checksum
from ...common.errors import InputError, some_of
from ...runs.replacing import KEPT, Replacement
from ...runs.saving import FileTaken, staging
from ..script import write_script
from .parts import button, row

if TYPE_CHECKING:
    from ..task_widget import TaskWidget

_SETTINGS_FILES = "Settings (*.json)"


def describe(plan: Replacement) -> tuple[str, str]:
    """The question to ask before overwriting, and the full list of files."""
    groups = {
        "Replaced": plan.replaced,
        "Deleted, as the new run has no such files": plan.deleted,
        f'Moved to the folder "{KEPT}", as they may hold your own work': [*plan.kept],
    }
    groups = {fate: names for fate, names in groups.items() if names}
    lines = [f"{fate} ({len(names)}): {some_of(names)}" for fate, names in groups.items()]
    lists = ["\n".join([f"{fate}:", *names]) for fate, names in groups.items()]
    question = ["Exporting here changes these files.", *lines, "All other files stay. Go on?"]
    return "\n\n".join(question), "\n\n".join(lists)


class Exports(QWidget):
    def __init__(self, owner: "TaskWidget") -> None:
        super().__init__()
        self._owner, self._status = owner, owner.status
        self.export_button = button(
            "Export…", "Save the results under the images' names.", self._ask_where_to_export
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
        for signal in (owner.session.finished, owner.session.reopened):
            signal.connect(self._enable)
        self._when_run: Callable[[], None] | None = None
        owner.session.finished.connect(self._go_on)
        for signal in (owner.session.failed, owner.session.cancelled, owner.session.reopened):
            signal.connect(lambda: setattr(self, "_when_run", None))
        self._enable()

    def export(self, folder: Path, *, overwrite: bool = False) -> None:
        def failed(error: Exception) -> None:
            if not isinstance(error, FileTaken):
                self._status.complain(error)
            elif self._may_replace(error.replacement):
                self.export(folder, overwrite=True)
            else:
                self._status.say("Nothing was exported.")

        def start() -> None:
            result = self._owner.result_on_view()
            self._status.say("Exporting…")
            self._owner.background.submit(
                lambda: result.save(folder, overwrite=overwrite),
                lambda saved: self._status.say(f"Exported to {saved}"),
                failed,
            )

        if self._owner.session.saved:  # its measurements need the stages
            self._when_run = partial(self._attempt, start)
            self._owner.run(reread=False)
        else:
            self._attempt(start)

    def copy_script(self) -> None:
        def copy(script: str) -> None:
            if clipboard := QApplication.clipboard():
                clipboard.setText(script)
                self._status.say("The script is on the clipboard.")

        if result := self._owner.session.result:
            source, extras = self._owner.session.source, self._owner.script_arguments(result)
            self._owner.background.submit(
                lambda: write_script(result, source, extras, self._owner.script_call),
                copy,
                self._status.complain,
            )

    def save_settings(self, path: Path) -> None:
        def save() -> None:
            agreed = {path.name: checksum(path)} if path.is_file() else {}  # in the file dialog
            with staging(path.parent, overwrite=True, earlier=agreed) as scratch:
                (scratch / path.name).write_text(self._owner.form.read().to_json())
            self._status.say(f"Saved the settings in {path}")

        self._attempt(save)

    def load_settings(self, path: Path) -> None:
        def load() -> None:
            self._owner.form.write(self._owner.task.settings.coerce(path))
            self._status.say(f"Loaded the settings in {path}")

        self._attempt(load)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self._status.complain(error)

    def _enable(self) -> None:
        session = self._owner.session
        self.export_button.setEnabled(bool(session.result or session.saved))
        self.script_button.setEnabled(session.result is not None)

    def _reset(self) -> None:
        self._owner.form.write(self._owner.task.settings())

    def _go_on(self) -> None:
        action, self._when_run = self._when_run, None
        if action:
            self._owner.background.post(action)  # after the widget has said that the run is done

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
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder for the results"):
            self.export(Path(folder))

    def _ask_where_to_save(self) -> None:
        name = f"{self._owner.task.name}-settings.json"
        if path := QFileDialog.getSaveFileName(self, "Save settings", name, _SETTINGS_FILES)[0]:
            self.save_settings(Path(path))

    def _ask_for_run(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose the folder of a saved run"):
            self._owner.saved_runs.open(Path(folder))

    def _ask_for_images(self) -> None:
        if not (run := self._owner.session.saved):
            self._status.say("Open a saved run first.")
        elif folder := QFileDialog.getExistingDirectory(self, "Choose a folder to search"):
            self._owner.saved_runs.open(run.folder, Path(folder))

    def _ask_what_to_load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load settings", "", _SETTINGS_FILES)[0]:
            self.load_settings(Path(path))
