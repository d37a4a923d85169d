"""The manual's example of a new task, through Python, the command and the widget."""

import re
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from PIL import Image

import napari_composition as nc
from napari_composition import registry, tasks
from napari_composition.cli import main
from napari_composition.pipeline.values import Key

PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
RAMP = np.arange(400).reshape(20, 20).astype(np.uint8)


@pytest.fixture(autouse=True)
def bright(tmp_path, monkeypatch):
    (folder := tmp_path / "tasks" / "bright").mkdir(parents=True)
    (folder / "__init__.py").touch()
    for name, code in re.findall(r'(?s)```python title="(.*?)"\n(.*?)```', PAGE):
        (folder / name).write_text(code)
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(folder.parent)])
    monkeypatch.setattr(registry, "FOLDERS", [*registry.FOLDERS, ".bright"])
    monkeypatch.chdir(tmp_path)
    Image.fromarray(RAMP).save("ramp.png")
    Image.fromarray(RAMP // 2).save("empty.png")
    yield
    for name in [name for name in sys.modules if name.startswith(f"{tasks.__name__}.bright")]:
        del sys.modules[name]


def test_python():
    result = nc.bright("ramp.png", "empty.png", settings=nc.BrightSettings(masks={"margin": 3}))
    assert np.array_equal(result.mask(0), RAMP > 130)


def test_the_command_and_its_saved_run():
    assert main(["bright", "ramp.png", "--background", "empty.png", "--out", "run"]) == 0
    run = nc.load("run")
    assert np.array_equal(run.layer("masks"), RAMP > 147)
    assert np.array_equal(run.rerun().mask(0), RAMP > 147)


def test_the_widget_its_export_and_its_script(qapp):
    from napari.components import ViewerModel
    from qtpy.QtTest import QTest

    def wait(condition):
        for _ in range(6000):
            if condition():
                return
            QTest.qWait(10)
        pytest.fail(widget.status.note.text())

    viewer = ViewerModel()
    widget = resolve_name(re.search(r"python_name: (.*)", PAGE)[1])(viewer)
    try:
        widget.picker.choose_paths([Path("ramp.png")])
        widget.pickers[Key("background")].choose_paths([Path("empty.png")])
        widget.run()
        wait(lambda: widget.session.result and not widget.is_busy)
        assert np.array_equal(np.squeeze(viewer.layers["masks"].data), RAMP > 147)
        widget.exports.copy_script()
        wait(lambda: "clipboard" in widget.status.note.text())
        exec(qapp.clipboard().text(), {})
        assert np.array_equal(nc.load("bright-results").layer("masks"), RAMP > 147)
    finally:
        widget.close()
