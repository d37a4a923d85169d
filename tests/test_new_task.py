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
