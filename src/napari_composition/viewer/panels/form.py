"""A task's settings as one section a stage."""

import json
from collections.abc import Collection
from typing import Any

from magicgui import widgets
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QFormLayout, QLabel, QWidget

from ...pipeline.fields import Field, fields, stage_fields
from ...pipeline.settings import TaskSettings
from ...pipeline.task import Task
from ..qt.parts import Fold, column, ignore_wheel, set_tip


class SettingsForm(QWidget):
    """`controls` holds a magicgui widget for each setting, under names like "masks.threshold"."""

    changed = Signal()

    def __init__(self, task: Task, opened: Collection[str]) -> None:
        super().__init__()
        self.kind = task.settings
        self._fields: dict[str, Field] = {}
        self._written: dict[str, tuple[Any, Any]] = {}  # as its control rounds it, and exactly
        self.controls: dict[str, Any] = {}
        self.labels: dict[str, QLabel] = {}
        self._blank: set[str] = set()  # typed settings that show their default as no text
        self._layouts: dict[str, QFormLayout] = {}  # of each stage's plain settings
        own = stage_fields(task.settings)
        titles = {stage.name: stage.title for stage in task.stages}
        titles |= {name: name.capitalize() for name in own if name not in titles}
        self.sections = {
            name: Fold(title, self._section(f"{name}.", own.get(name, [])), is_open=name in opened)
            for name, title in titles.items()
        }
        general = Fold("Random seed", self._section("", fields(task.settings)))
        layout = column(*self.sections.values(), general, parent=self)
        layout.setContentsMargins(2, 4, 6, 4)
        layout.setSpacing(3)
        layout.addStretch()
        for name in self.sections.keys() - own.keys():
            self.sections[name].hide()  # without settings, until it has a layer

    def read(self) -> TaskSettings:
        """Raises `InputError` for typed text that is no valid value."""
        values: dict[str, Any] = {}
        for key, control in self.controls.items():
            stage, _, name = key.rpartition(".")
            is_typed = isinstance(control, widgets.LineEdit)
            field, value = self._fields[key], control.value
            if is_typed:
                value = field.default if key in self._blank and not value else field.parse(value)
            if key in self._written and self._written[key][0] == control.value:
                value = self._written[key][1]
            (values.setdefault(stage, {}) if stage else values)[name] = value
        return self.kind.coerce(values)

    def write(self, settings: TaskSettings) -> None:
        values = settings.model_dump(mode="json")
        for key, control in self.controls.items():
            stage, _, name = key.rpartition(".")
            value = (values[stage] if stage else values)[name]
            control.value = _as_text(value) if isinstance(control, widgets.LineEdit) else value
            if key in self._blank and value == self._fields[key].default:
                control.value = ""
            self._written[key] = control.value, value
        self.changed.emit()

    def set(self, key: str, text: str) -> None:
        """Change one typed setting, as the user would."""
        self.controls[key].value = text
        self.changed.emit()

    def show_default_as(self, key: str, placeholder: str) -> None:
        """For a typed setting whose default stands for no value."""
        self._blank.add(key)
        self.controls[key].value = ""
        self.controls[key].native.setPlaceholderText(placeholder)

    def add_row(self, stage: str, text: str, control: QWidget) -> None:
        self._layouts[f"{stage}."].addRow(text, control)

    def stand_in(self, key: str, text: str, control: QWidget) -> None:
        """Show a handier control in place of a typed setting's. It calls `set`."""
        stage, dot, _ = key.rpartition(".")
        self._layouts[stage + dot].replaceWidget(self.controls[key].native, control)
        self.controls[key].native.hide()
        self.labels[key].setText(text)

    def _announce(self) -> None:
        self.changed.emit()

    def _section(self, prefix: str, own: list[Field]) -> QWidget:
        section = QWidget()
        layout = column(self._rows(prefix, [f for f in own if not f.advanced]), parent=section)
        layout.setContentsMargins(16, 0, 0, 6)
        if advanced := [field for field in own if field.advanced]:
            more = Fold("advanced", self._rows(prefix, advanced))
            more.toggle.setObjectName("minor")
            layout.addWidget(more)
        return section

    def _rows(self, prefix: str, own: list[Field]) -> QWidget:
        rows = QWidget()
        layout = QFormLayout(rows)
        self._layouts.setdefault(prefix, layout)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for field in own:
            control, label = _control(field), QLabel(field.name.replace("_", " "))
            self.controls[prefix + field.name], self._fields[prefix + field.name] = control, field
            if isinstance(control, widgets.LineEdit):  # half a word is no setting yet
                control.native.editingFinished.connect(self.changed)
            else:
                control.changed.connect(self._announce)
            self.labels[prefix + field.name] = label
            label.setMinimumWidth(90)
            layout.addRow(label, control.native)
            ignore_wheel(control.native)
            for part in (label, control.native):
                set_tip(part, f"{field.help} ({prefix}{field.name}; default: {field.default})")
        return rows


def _control(field: Field) -> Any:
    limits: dict[str, Any] = {"min": field.low, "max": field.high}
    is_bounded = None not in limits.values()
    if field.kind is bool:
        return widgets.CheckBox(value=field.default, text="")
    if field.choices:
        box = widgets.ComboBox(value=field.default, choices=field.choices)
        box.native.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        return box
    if field.kind is int and is_bounded and (field.high or 0) < 2**31:
        spin = widgets.SpinBox(value=field.default, **limits)
        spin.native.setKeyboardTracking(False)
        return spin
    if field.kind is float and is_bounded:
        return widgets.FloatSlider(value=field.default, step=0.01, **limits)
    return widgets.LineEdit(value=_as_text(field.default))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
