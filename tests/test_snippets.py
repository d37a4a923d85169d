"""Runs every Python and shell block of the manual, on small files of the names that it uses."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

import napari_composition as nc
from napari_composition import samples
from napari_composition.cli import main
from napari_composition.commands import demo
from napari_composition.formats.video_files import write_video
from napari_composition.images.pixels import resize
from napari_composition.samples.actions import ACTIONS, exercise
from napari_composition.samples.hearts import heart_sketch
from napari_composition.samples.micrographs import dividing_nuclei, nuclei_field

ROOT = Path(__file__).parents[1]
SCHEDULER = "tcp://scheduler:8786"
BLOCKS = [
    pytest.param(language, code, text, id=f"{page.stem}-{number}")
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for text in [page.read_text(encoding="utf-8")]
    for number, (language, code) in enumerate(re.findall(r"(?ms)^ *```(.*?)\n(.*?)^ *```", text))
    # The blocks with a title are modules, which test_new_task.py runs.
    if language not in ("json", "text", "yaml") and "title=" not in language
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, cups):
    folder = tmp_path_factory.mktemp("manual")

    def write(name, pixels):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(folder / name)

    def first(sample):
        return samples.load(sample)[0].read()

    small = [resize(picture, (64, 80)) for picture, _ in cups.values()]
    for name in ("photos", "unsorted", "dives", "tiles", "good tiles"):
        for number, picture in enumerate(small + [small[0][::-1]] * (name == "unsorted")):
            write(f"{name}/{number}.png", picture)
    for name in ("query.png", "small.png", "harbour.jpg"):
        write(name, small[1][:, ::-1])
    write("noisy.png", first("noise")[60:140, 140:240])
    write("shaken.png", first("shake")[:128, 160:288])
    for number in range(2):
        write(f"wells/{number}.png", nuclei_field(number, 12, (128, 128))[0])
    tifffile.imwrite(folder / "movie.tif", dividing_nuclei(0, 5, 8, (96, 128))[0])
    write("coins.png", data.coins())
    write("heart.png", resize(heart_sketch().astype(np.uint8) * 255, (32, 32), nearest=True))
    write("one.png", first("hearts"))
    write("scenes/one.png", first("hearts")[120:260, :140])
    planes = np.array([data.camera()[at : at + 400, :400] for at in range(0, 40, 10)])
    tifffile.imwrite(folder / "stack.tif", planes, imagej=True, metadata={"axes": "ZYX"})

    (folder / "clips").mkdir()
    for number, action in enumerate(ACTIONS):
        write_video(folder / "clips" / f"{number}.mp4", exercise(action, 1, 32), 25)
    for number, name in enumerate(["wave", "a", "b", "long", "today", "monday", "tuesday"]):
        shutil.copy(folder / "clips" / f"{number % 4}.mp4", folder / f"{name}.mp4")
    frames = [resize(item.read(), (90, 120)) for item in samples.load("passers_by")[:12]]
    write_video(folder / "clip.mp4", frames, 25)
    return folder


@pytest.fixture(scope="module")
def scheduler():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        yield cluster.scheduler_address


def run_command(words):
    if words[:2] == ["pip", "install"]:  # .ci/run installs for real
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert set(words[2].strip(".[]").split(",")) <= extras["optional-dependencies"].keys()
    elif words != ["pytest"]:
        assert words[0] == "napari-composition" and main(words[1:]) == 0


@pytest.mark.parametrize(("language", "code", "page"), BLOCKS)
def test_a_block_of_the_manual_runs(language, code, page, inputs, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    monkeypatch.setattr(demo, "why_no_window", lambda: "no display")
    if "nc.show(" in code:
        from napari.components import ViewerModel

        monkeypatch.setattr("napari.current_viewer", ViewerModel)
    if 'load("masks")' in code or "--settings masks" in code:
        nc.cosegment("photos").save("masks")
    if SCHEDULER in code:
        code = code.replace(SCHEDULER, request.getfixturevalue("scheduler"))

    if language == "sh":
        for command in re.split(r"&&|\n", re.sub(r" +#.*", "", code).strip()):
            run_command(shlex.split(command))
        return
    assert language == "python"
    scope = {"nc": nc, "cells": np.random.default_rng(0).random((3, 2, 32, 32))}
    try:
        exec(code, scope)
    finally:
        if "client" in scope:
            scope["client"].close()
    if "settings" in scope:
        nc.CosegmentSettings.coerce(scope["settings"])
    for variable, name in re.findall(r"\b(result|found|segment|run)\.([a-z_]+)\(", page):
        assert variable not in scope or hasattr(scope[variable], name)
