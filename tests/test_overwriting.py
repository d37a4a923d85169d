"""Saving over a folder loses neither an input nor anything that the user made."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.runs.saving import FileTaken

FORMAT_1 = Path(__file__).parent / "saved_runs" / "format-1"


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def correct(path):
    with Image.open(path) as mask:
        size = mask.size
    Image.new("RGB", size, "lime").save(path)
    return path.read_bytes()


@pytest.fixture
def run(cup_folder, tmp_path):
    return nc.cosegment(cup_folder).save(tmp_path / "run")


@pytest.fixture
def smaller(cup_folder):
    return nc.cosegment([cup_folder / "lawn.png", cup_folder / "wall.png"], seed=1)


def test_an_untouched_run_goes_as_a_whole(run, smaller, tmp_path):
    smaller.save(run, overwrite=True)
    assert contents(run) == contents(smaller.save(tmp_path / "fresh"))


def test_what_the_user_changed_or_made_is_never_deleted(run, smaller, caplog):
    in_the_way, apart = correct(run / "masks/lawn.png"), correct(run / "masks/galaxies.png")
    (run / "notes.txt").write_text("mine")
    settings = json.loads((run / "settings.json").read_text())
    settings["settings"]["seed"] = 7
    (run / "settings.json").write_text(json.dumps(settings))

    with pytest.raises(FileTaken) as refusal:
        smaller.save(run)
    plan, before = refusal.value.replacement, contents(run)
    assert plan.deleted == [
        "instances/galaxies.tif",
        "instances/launch pad.tif",
        "masks/launch pad.png",
    ]
    smaller.save(run, overwrite=True)
    after = contents(run)
    assert before.keys() - after.keys() == set(plan.deleted)
    assert {name for name in before if before[name] != after.get(name)} <= set(plan.names)
    assert after.keys() - before.keys() == {"kept/masks/lawn.png", "kept/settings.json"}
    assert (after["kept/masks/lawn.png"], after["masks/galaxies.png"]) == (in_the_way, apart)
    assert "masks/lawn.png" in caplog.text

    correct(run / "masks/lawn.png")
    nc.cosegment(nc.load(FORMAT_1).images).save(run, overwrite=True)
    after = contents(run)
    assert after["kept/masks/galaxies.png"] == apart and "kept/masks/lawn (2).png" in after


def test_a_run_without_checksums_is_kept_since_it_may_have_been_corrected(smaller, tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    smaller.save(run, overwrite=True)
    assert contents(run / "kept") == contents(FORMAT_1)
    assert sorted(contents(run / "masks")) == ["lawn.png", "wall.png"]


def test_hints_and_painted_masks_count_as_the_users_work(cup_folder, cups, smaller, tmp_path):
    strokes = np.zeros(cups["galaxies"][1].shape, np.uint8)
    strokes[5:9, 5:9] = 1
    result = nc.cosegment(cup_folder, hints=[strokes, None, None, None])
    result.accept(0)
    before = contents(run := result.save(tmp_path / "run"))
    after = contents(smaller.save(run, overwrite=True))
    for name in ("hints/galaxies.png", "masks/galaxies.png", "corrections.npz"):
        assert after[f"kept/{name}"] == before[name]


def test_so_do_painted_objects(smaller, tmp_path):
    result = nc.find_objects(np.zeros((32, 32)))
    result.labels[0][4:9, 4:9] = 1
    painted = contents(run := result.save(tmp_path / "run"))["labels/image.tif"]
    assert contents(smaller.save(run, overwrite=True))["kept/labels/image.tif"] == painted


def test_a_batch_keeps_a_retouched_picture(cup_folder, tmp_path):
    command = ["dehaze", str(cup_folder), "--out", str(run := tmp_path / "run"), "--overwrite"]
    assert main(command) == 0
    retouched = correct(run / "restored/wall.png")
    assert main([*command, "--airlight", "0.9", "0.9", "0.9"]) == 0
    assert contents(run / "kept") == {"restored/wall.png": retouched}


@pytest.mark.parametrize("second", ["picture", "damaged", "linked"])
def test_a_batch_never_replaces_another_of_its_inputs(second, cups, tmp_path):
    (inputs := tmp_path / "q" / "restored").mkdir(parents=True)
    for name in ("0.jpg", "a.jpg", "a.png"):
        Image.fromarray(cups["lawn"][0]).save(inputs / name)
    if second == "damaged":
        (inputs / "a.png").write_text("left out, but an input all the same")
    if second == "linked":
        (tmp_path / "link").symlink_to(inputs)
        inputs = tmp_path / "link"
    before = contents(tmp_path / "q")
    assert main(["dehaze", str(inputs), "--out", str(tmp_path / "q"), "--overwrite"]) == 2
    assert contents(tmp_path / "q") == before


@pytest.mark.parametrize(
    "command",
    [
        "cosegment run/masks",
        "cosegment photos --settings run",
        "cosegment photos --hints run",
        "cosegment photos --hints run/hints",
        "detect photos --template run/overview.png",
        "similarity photos --query run/overview.png",
        "find-irregular photos --references run/masks",
    ],
)
def test_no_command_replaces_any_of_its_inputs(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    before = contents(shutil.copytree(FORMAT_1, tmp_path / "run"))
    shutil.copytree(FORMAT_1 / "masks", "photos")
    assert main([*command.split(), "--out", "run", "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err and contents(tmp_path / "run") == before


def test_nor_does_python(run, cup_folder):
    before = contents(run)
    for result in (
        nc.cosegment(run / "masks"),
        nc.detect(run / "masks/lawn.png", cup_folder / "lawn.png"),
    ):
        with pytest.raises(nc.InputError, match="is an input"):
            result.save(run, overwrite=True)
    assert contents(run) == before
