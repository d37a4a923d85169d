import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from importlib.resources import files
from pathlib import Path

from npe2 import PluginManifest

import napari_composition
from napari_composition import samples
from napari_composition.registry import all_settings, forms_of, task_named

MANIFEST = Path(__file__).parents[1] / "napari.yaml"
PACKAGE = Path(napari_composition.__file__).parent


def test_the_installed_manifest_is_the_one_in_the_repository():
    installed = files("napari_composition_manifest") / "napari.yaml"
    assert installed.read_text() == MANIFEST.read_text(), "install again after editing napari.yaml"


def test_every_command_has_its_widget_and_its_sample():
    found = PluginManifest.from_distribution("napari-composition").contributions
    assert {sample.key for sample in found.sample_data} == set(samples.SAMPLES)
    assert "napari-composition.cosegment" in {
        entry.command for entry in found.menus["napari/layers/segment"]
    }
    for task in map(task_named, all_settings()):
        assert forms_of(task.name)[0].title in {each.display_name for each in found.widgets}
        assert task.sample in samples.SAMPLES


def imports(path):
    """The packages that a file imports, besides its own."""
    found = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            found |= {getattr(node, "module", None) or alias.name for alias in node.names}
    return {name.partition(".")[0] for name in found} - {"napari_composition"}


def test_all_that_is_imported_is_declared_with_a_lower_bound():
    project = tomllib.loads(MANIFEST.with_name("pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    named = [one for own in (project["dependencies"], *extras.values()) for one in own]
    assert all(">=" in one or one.startswith(project["name"]) for one in named)
    for_users = project["dependencies"] + extras["dinov2"] + extras["dask"] + extras["formats"]
    declared = {re.match(r"[\w-]+", one)[0].replace("_", "-") for one in for_users}
    homes = packages_distributions()
    for path in PACKAGE.rglob("*.py"):
        for name in imports(path) - sys.stdlib_module_names:
            found = {home.lower().replace("_", "-") for home in homes.get(name, [name])}
            assert declared & found, f"{path} imports {name}"


def test_only_the_viewer_imports_napari_and_only_through_qtpy():
    for path in PACKAGE.rglob("*.py"):
        barred = {"PyQt5", "PyQt6", "PySide6"}
        is_widget = path.stem.endswith(("widget", "picker", "panel"))
        if not (path.is_relative_to(PACKAGE / "viewer") or is_widget):
            barred |= {"napari", "magicgui", "qtpy"}
        assert not barred & imports(path), path
