"""Asks where to export, in which format, and under which class names."""

from collections.abc import Sequence
from pathlib import Path

from qtpy.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from ...runs.exporting import FORMATS
from ..qt.choices import ChoiceBox
from ..qt.parts import Note, button, column, row, scrolling, set_tip

_RUN = "The run, which opens here again"
_MOST_ROWS = 8  # of class names. More are scrolled to


class ExportDialog(QDialog):
    """It keeps its entries from one export to the next."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setMinimumWidth(440)
        self.folder_field = QLineEdit()
        self.format_box = ChoiceBox("The run with all its files, or its objects for another tool.")
        self.class_fields: list[QLineEdit] = []
        self._classes, self._note = scrolling(QWidget()), Note()
        set_tip(self._classes, "The name of each class. Clusters of one name become one class.")
        browse = button("Choose…", "Choose a folder.", self._browse)
        browse.setAutoDefault(False)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Cancel)
        self.export_button = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._form = QFormLayout()
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.addRow("Folder", row(self.folder_field, browse))
        self._form.addRow("Format", self.format_box)
        self._form.addRow("Classes", self._classes)
        layout = column(parent=self)
        layout.setContentsMargins(12, 12, 12, 12)
        layout.addLayout(self._form)
        layout.addWidget(self._note)
        layout.addStretch()
        layout.addWidget(buttons)
        self.folder_field.textChanged.connect(self._enable)
        self.format_box.currentIndexChanged.connect(self._enable)

    @property
    def folder(self) -> Path:
        return Path(self.folder_field.text().strip()).expanduser().absolute()

    @property
    def classes(self) -> list[str]:
        return [field.text().strip() or field.placeholderText() for field in self.class_fields]

    def ask(self, classes: Sequence[str], why_only_run: str = "") -> None:
        """`classes` are the default names."""
        formats = {} if why_only_run else FORMATS
        chosen = self.format_box.choice if formats else None
        self.format_box.offer({None: _RUN, **formats}, chosen)
        self._note.setText(why_only_run)
        self._note.setVisible(bool(why_only_run))
        if list(classes) != [field.placeholderText() for field in self.class_fields]:
            self._list_classes(classes)
        self._enable()
        self.open()

    def _list_classes(self, names: Sequence[str]) -> None:
        form = QFormLayout(content := QWidget())
        form.setContentsMargins(0, 0, 0, 0)
        form.setFieldGrowthPolicy(self._form.fieldGrowthPolicy())
        self.class_fields = [QLineEdit(content) for _ in names]
        for number, (field, name) in enumerate(zip(self.class_fields, names, strict=True)):
            field.setPlaceholderText(name)
            form.addRow(str(number), field) if len(names) > 1 else form.addRow(field)
        self._classes.setWidget(content)
        share = min(_MOST_ROWS / max(len(names), 1), 1)
        self._classes.ensurePolished()  # napari's style pads it
        rim = 2 * self._classes.frameWidth()
        self._classes.setFixedHeight(round(content.sizeHint().height() * share) + rim)

    def _enable(self) -> None:
        self._classes.setEnabled(self.format_box.choice is not None)
        if self.export_button:
            self.export_button.setEnabled(bool(self.folder_field.text().strip()))

    def _browse(self) -> None:
        text = "Choose a folder for the results"
        if folder := QFileDialog.getExistingDirectory(self, text, self.folder_field.text()):
            self.folder_field.setText(folder)
