import json

from napari_composition.samples.micrographs import nuclei_field


def test_a_few_classes_need_no_scrolling_in_naparis_style(qapp):
    from napari.qt import get_stylesheet
    from qtpy.QtWidgets import QScrollArea, QWidget

    from napari_composition.viewer.panels.export_dialog import ExportDialog

    parent = QWidget()
    parent.setStyleSheet(get_stylesheet("dark"))
    dialog = ExportDialog(parent)
    dialog.ask(["object"])
    qapp.processEvents()
    hidden = dialog.findChild(QScrollArea).verticalScrollBar().maximum()
    dialog.reject()
    assert hidden == 0


def test_the_dialog_exports_what_is_painted_under_the_given_name(
    open_widget, model, settle, tmp_path
):
    widget = open_widget("find_objects")
    widget.layer_buttons.setChecked(True)  # hidden layers take long
    model.add_image(nuclei_field(0, 9, (96, 112), 6)[0], name="well")
    widget.run()
    assert settle(widget), widget.status.note.text()
    model.layers["objects"].paint((4, 4), 500)

    dialog = widget.exports.dialog
    for format in ("coco", None):
        widget.exports.export_button.click()
        dialog.folder_field.clear()
        assert dialog.isVisible() and not dialog.export_button.isEnabled()
        dialog.folder_field.setText(str(tmp_path / str(format)))
        dialog.format_box.choose(format)
        dialog.class_fields[0].setText("nucleus")
        dialog.export_button.click()
        settle(widget)
    coco = json.loads((tmp_path / "coco" / "annotations.json").read_text())
    assert coco["categories"][0]["name"] == "nucleus"
    assert coco["annotations"][-1]["label"] == 500
    assert (tmp_path / "None" / "settings.json").exists()
