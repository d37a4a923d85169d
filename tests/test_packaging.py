import ast
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name

from npe2 import PluginManifest

import napari_composition
from napari_composition import samples
from napari_composition.commands import COMMANDS

MANIFEST = Path(__file__).parents[1] / "napari.yaml"


def test_the_installed_manifest_is_the_one_in_the_repository():
    installed = files("napari_composition_manifest") / "napari.yaml"
    assert installed.read_text() == MANIFEST.read_text(), "install again after editing napari.yaml"


def test_every_command_has_its_widget_and_its_sample():
    found = PluginManifest.from_distribution("napari-composition").contributions
    assert {sample.key for sample in found.sample_data} == set(samples.SAMPLES)
    assert "napari-composition.cosegment" in {
        entry.command for entry in found.menus["napari/layers/segment"]
    }
    for command in COMMANDS:
        assert resolve_name(command.task).title in {each.display_name for each in found.widgets}
        assert command.sample in samples.SAMPLES


def test_only_the_viewer_imports_napari_and_only_through_qtpy():
    package = Path(napari_composition.__file__).parent
    for path in package.rglob("*.py"):
        barred = {"PyQt5", "PyQt6", "PySide6"}
        if not path.is_relative_to(package / "viewer"):
            barred |= {"napari", "magicgui", "qtpy"}
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                assert not barred & {name.partition(".")[0] for name in names}, path
