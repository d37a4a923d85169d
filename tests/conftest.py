"""Shared fixtures. Tests that need Qt or a display skip where it is missing, but not in CI."""

import os
from functools import cache

import pytest
from PIL import Image

from napari_composition import samples
from napari_composition.images.pixels import resize
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.runner import run_once
from napari_composition.registry import all_settings, task_named
from napari_composition.runs import places
from napari_composition.viewer.display import why_no_window

_why_no_window = cache(why_no_window)


def _unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def private_notes(tmp_path_factory, monkeypatch):
    """Saving notes where the images are. That must reach neither the user nor the next test."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setattr(places, "notes_folder", lambda: folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))  # for commands in processes of their own


@pytest.fixture(scope="session")
def qapp():
    """Widgets over a `ViewerModel` need Qt, but no display."""
    if _why_no_window():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    try:
        from qtpy import QtWidgets  # noqa: F401
    except ImportError as error:
        _unavailable(f"Qt cannot load: {error}")
    from napari.qt import get_qapp

    return get_qapp()


@pytest.fixture(scope="session")
def display(qapp):
    if reason := _why_no_window():
        _unavailable(f"napari cannot open: {reason}")


@pytest.fixture(scope="session")
def cups():
    """Four small collages of different sizes, as {name: (picture, true mask)}."""
    scenes = {}
    for name, (picture, mask) in list(samples.cup_scenes().items())[:4]:
        shape = (picture.shape[0] // 2, picture.shape[1] // 2)
        scenes[name] = resize(picture, shape), resize(mask, shape, nearest=True)
    return scenes


@pytest.fixture
def cup_folder(cups, tmp_path):
    folder = tmp_path / "my cups"
    folder.mkdir()
    for name, (picture, _) in cups.items():
        Image.fromarray(picture).save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="session", params=all_settings())
def sample_run(request):
    """Each task in turn, and its result on its sample, or on a part of one that is slow."""
    task = task_named(request.param)
    images = samples.load(task.sample)
    if task.name in ("denoise", "deblur", "upscale", "find_objects"):
        images = [item.read()[40:200, 140:300] for item in images[:2]]
    elif task.name in ("cosegment", "segment_video"):
        images = images[:4]
    inputs = task.prepare({IMAGES: images, **task.sample_inputs()})
    return task, run_once(task, inputs, task.settings(seed=2))
