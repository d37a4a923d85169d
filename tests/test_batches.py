"""Commands go on past bad images, and resume after a kill."""

import csv
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.commands import batch
from napari_composition.compose import collaboration
from napari_composition.execution.journal import Journal
from napari_composition.tasks.cosegment import masks

KILLED_AT_CALL = """
import os, pkgutil, sys
from napari_composition.cli import main
module, name, last, *arguments = sys.argv[1:]
module, calls = pkgutil.resolve_name(module), []
real = getattr(module, name)
def mortal(*given, **named):
    calls.append(1)
    if len(calls) == int(last):
        os.kill(os.getpid(), 9)
    return real(*given, **named)
setattr(module, name, mortal)
main(arguments)
"""


def kill(module, name, call, arguments):
    script = [sys.executable, "-c", KILLED_AT_CALL, module.__name__, name, str(call)]
    assert subprocess.run([*script, *arguments], capture_output=True).returncode != 0


def counted(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


def pictures(folder):
    found = (path for path in folder.rglob("*") if path.suffix in (".png", ".tif", ".csv"))
    return {path.relative_to(folder): path.read_bytes() for path in found}


def test_a_killed_batch_goes_on_with_the_images_that_are_left(cup_folder, tmp_path, monkeypatch):
    out = tmp_path / "out"
    arguments = ["dehaze", str(cup_folder), "--out", str(out)]
    kill(batch, "_publish", 3, arguments)
    early = {path: path.stat().st_mtime_ns for path in (out / "restored").iterdir()}
    assert len(early) == 2 and not (out / "settings.json").exists()
    assert main([*arguments, "--result.strength", "0.5"]) == 2  # another run must not mix in

    calls = counted(monkeypatch, batch, "_process")
    assert main(arguments) == 0
    assert len(calls) == 2 and early == {path: path.stat().st_mtime_ns for path in early}
    whole = nc.dehaze(cup_folder)
    assert pictures(out) == pictures(whole.save(tmp_path / "whole"))
    assert not list(out.glob(".*"))
    assert np.array_equal(nc.load(out).layer("dehazed", 3), whole.restored[3])


@pytest.mark.parametrize("task", ["cosegment", "cluster"])
def test_a_killed_collection_goes_on_from_its_stage(task, cup_folder, tmp_path, monkeypatch):
    arguments = [task, str(cup_folder), *["--masks.cosegment"] * (task == "cluster"), "--out"]
    assert main([*arguments, str(tmp_path / "whole")]) == 0
    kill(masks, "_cut_one", 4, [*arguments, str(tmp_path / "out")])
    searches = counted(monkeypatch, collaboration, "find_field")
    assert main([*arguments, str(tmp_path / "out")]) == 0
    assert not searches
    assert pictures(tmp_path / "out") == pictures(tmp_path / "whole")
    assert not list((tmp_path / "out").glob(".*"))


@pytest.mark.parametrize(
    "task", ["cosegment", "cluster", "similarity", "find-irregular", "detect", "dehaze", "deblur"]
)
def test_bad_images_are_named_and_the_rest_are_done(task, cup_folder, cups, tmp_path, capsys):
    Image.fromarray(cups["lawn"][0][60:120, 120:200]).save(tmp_path / "cup.png")
    arguments = [task, str(cup_folder), "--out"]
    arguments[2:2] = ["--template", str(tmp_path / "cup.png")] * (task == "detect")
    assert main([*arguments, str(tmp_path / "clean")]) == 0

    whole = (cup_folder / "lawn.png").read_bytes()
    (cup_folder / "x cut.png").write_bytes(whole[: len(whole) // 2])
    (cup_folder / "=text.jpg").write_text("no picture")
    Image.new("L", (200, 200)).save(cup_folder / "y flat.png")
    capsys.readouterr()
    assert main([*arguments, str(tmp_path / "out")]) == 3
    said = capsys.readouterr().err
    assert all(name in said for name in ("x cut.png", "=text.jpg", "y flat.png"))
    with (tmp_path / "out" / "left_out.csv").open(encoding="utf-8-sig") as file:
        names = [row["image"] for row in csv.DictReader(file)]
    assert names == ["'=text.jpg", "x cut.png", "y flat.png"]
    (tmp_path / "out" / "left_out.csv").unlink()
    assert pictures(tmp_path / "out") == pictures(tmp_path / "clean")


def test_python_names_every_bad_image(cup_folder):
    for name in ("a", "b"):
        Image.new("L", (200, 200)).save(cup_folder / f"{name}.png")
    with pytest.raises(nc.InputError, match=r"(?s)a\.png.*b\.png"):
        nc.deblur(cup_folder)


def test_where_images_are_counted_none_is_left_out(cup_folder, tmp_path):
    (cup_folder / "a.png").write_text("no picture")
    out = tmp_path / "new" / "out"
    assert main(["segment-at", str(cup_folder), "--point", "1", "9", "9", "--out", str(out)]) == 2
    assert not out.parent.exists()


def test_a_batch_of_planes_is_saved_as_a_stack_too(cups, tmp_path):
    planes = np.array([picture[:64, :64, :2] for picture, _ in cups.values()]) * np.uint16(16)
    about = {"axes": "ZCYX"}
    tifffile.imwrite(tmp_path / "z.tif", np.moveaxis(planes, 3, 1), imagej=True, metadata=about)
    assert main(["upscale", str(tmp_path / "z.tif"), "--out", str(tmp_path / "out")]) == 0
    stack = tifffile.imread(tmp_path / "out" / "stacks" / "restored" / "z.tif")
    assert np.array_equal(np.moveaxis(stack, 1, 3), nc.upscale(tmp_path / "z.tif").image)


def test_a_journal_keeps_the_latest_value_of_each_key(tmp_path):
    path = tmp_path / "50% of a? #run" / "file"
    for key, value in enumerate(["a", b"b", "a"]):
        journal = Journal(path)
        journal[value] = key
        journal.close()
    journal = Journal(path)
    assert (len(journal), journal["a"], journal[b"b"], "b" in journal) == (2, 2, 1, False)
    journal.close()
    path.write_text("not a journal" * 20)
    with pytest.raises(nc.InputError, match="Cannot resume"):
        Journal(path)


def test_a_journal_runs_no_code(tmp_path):
    journal = Journal(tmp_path / "file")
    journal["key"] = os.getcwd
    with pytest.raises(nc.InputError, match="no data"):
        journal["key"]
    journal.close()
