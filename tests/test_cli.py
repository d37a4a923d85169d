import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_composition as nc
from napari_composition import samples
from napari_composition.cli import main
from napari_composition.pipeline.fields import stage_fields
from napari_composition.registry import all_settings
from napari_composition.samples.micrographs import nuclei_field


def cosegment(*arguments):
    return main(["cosegment", *map(str, arguments)])


def read(path):
    with Image.open(path) as image:
        return np.array(image)


def test_a_folder_gives_the_masks_of_the_python_call(cup_folder, tmp_path, capsys):
    assert cosegment(cup_folder, "--out", tmp_path / "out") == 0
    assert "100%" in capsys.readouterr().err
    result = nc.cosegment(cup_folder)
    for name, mask in zip(result.names, result.masks, strict=True):
        assert np.array_equal(read(tmp_path / "out" / "masks" / name) > 0, mask)


def test_flags_change_single_values_of_a_settings_file(cup_folder, tmp_path):
    saved = nc.CosegmentSettings.coerce({"seed": 4, "masks": {"threshold": 0.3, "smoothness": 2}})
    (tmp_path / "mine.json").write_text(saved.to_json())
    flags = ["--masks.threshold", 0.6, "--no-regions.mirror", "--descriptors", "hog"]
    flags += ["--masks.colour-models", "per image", "--settings", tmp_path / "mine.json"]
    assert cosegment(*sorted(cup_folder.iterdir())[:2], "--out", tmp_path / "out", *flags) == 0
    assert nc.CosegmentSettings.coerce(tmp_path / "out") == nc.CosegmentSettings.coerce(
        saved, masks={"threshold": 0.6}, regions={"mirror": False}, descriptors={"kind": "hog"}
    )
    assert len(json.loads((tmp_path / "out" / "settings.json").read_text())["images"]) == 2


def test_hints_come_from_a_saved_run(cup_folder, cups, tmp_path, capsys):
    strokes = np.zeros(cups["galaxies"][1].shape, np.uint8)
    strokes[2:8, 2:8] = 1
    saved = nc.cosegment(cup_folder, hints=[strokes, None, None, None]).save(tmp_path / "first")
    assert cosegment(cup_folder, "--hints", saved, "--out", tmp_path / "out") == 0
    assert read(tmp_path / "out" / "masks" / "galaxies.png")[2:8, 2:8].all()
    (saved / "hints" / "galaxies.png").rename(saved / "hints" / "stars.png")
    assert cosegment(cup_folder, "--hints", saved, "--out", tmp_path / "other") == 2
    assert "none is named stars" in capsys.readouterr().err


def test_a_taken_folder_is_refused_before_any_work(cup_folder, tmp_path, capsys):
    (out := tmp_path / "out").mkdir()
    (out / "overview.png").write_text("precious")
    assert cosegment(cup_folder, "--out", out) == 2
    assert capsys.readouterr().err.startswith("error: ")  # no progress bar came first
    assert (out / "overview.png").read_text() == "precious"
    assert cosegment(cup_folder, "--out", out, "--overwrite") == 0
    assert read(out / "overview.png").ndim == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("empty --out out", "No images in"),
        ("missing --out out", "missing"),
        ("broken.png --out out", "broken.png"),
        ("flat.png --out out", "flat.png is constant"),
        ("tiny.png --out out", "too small"),
        ("flat.png", "--out DIR"),
        ("flat.png --out tiny.png/out", "tiny.png is not a folder"),
        ("flat.png --out out --masks.threshold 7", "masks.threshold is 7"),
        ("flat.png --view --export coco", "--export needs --out"),
        ("flat.png --out out --classes cup", "Add --export"),
        ("flat.png --out out --seed many", "seed is 'many'"),
        ("flat.png --out out --descriptors sift", "'dinov2'"),
        ("flat.png --out out --settings broken.png", "Cannot read the settings"),
    ],
)
def test_bad_input_gets_one_message(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.png").write_text("not a picture")
    Image.new("L", (40, 40), 7).save("flat.png")
    Image.new("L", (4, 4)).save("tiny.png")
    assert cosegment(*arguments.split()) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "out").exists()


def test_with_no_display_the_demo_writes_good_masks_each_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert main(["demo"]) == main(["demo"]) == 0
    assert (tmp_path / "composition-demo-2" / "overview.png").exists()
    overlaps = []
    for name, (_, truth) in samples.cup_scenes().items():
        mask = read(tmp_path / "composition-demo" / "masks" / f"{name}.png") > 0
        overlaps.append((mask & truth).sum() / (mask | truth).sum())
    assert min(overlaps) > 0.7
    assert np.mean(overlaps) > 0.9


# Any help imports the settings of all tasks.
@pytest.mark.parametrize("name", ["find_objects", "cosegment", "detect_action"])
def test_help_lists_every_setting_and_imports_nothing_heavy(name):
    arguments = ["-X", "importtime", "-m", "napari_composition", name, "--help"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & {"numba", "qtpy", "napari", "cv2"}
    for stage, own in stage_fields(all_settings()[name]).items():
        for field in own:
            assert f"--{stage}.{field.name}".replace("_", "-") in done.stdout


@pytest.mark.parametrize("form", ["indexed", "stack"])
def test_hints_may_be_indexed_pictures_or_one_stack(form, cups, tmp_path):
    planes = np.array([picture[:150, :200] for picture, _ in cups.values()])
    strokes = np.zeros(planes.shape[:3], np.uint8)
    strokes[1, 5:9, 5:9], strokes[1, 70:80, 150:160] = 1, 2
    tifffile.imwrite(tmp_path / "z.tif", planes, photometric="rgb")
    (hints := tmp_path / "hints").mkdir()
    if form == "stack":
        tifffile.imwrite(hints := hints / "all.tif", strokes, photometric="minisblack")
    else:
        picture = Image.fromarray(strokes[1])
        picture.putpalette([0, 0, 0, 200, 0, 0, 0, 200, 0])
        picture.save(hints / "z_001.png")
    options = ["--hints", str(hints), "--out", str(tmp_path / "out")]
    assert main(["cosegment", str(tmp_path / "z.tif"), *options]) == 0
    assert np.array_equal(nc.load(tmp_path / "out").hints[1], strokes[1])


def test_settings_from_a_corrected_run_point_to_its_corrections(tmp_path, capsys):
    Image.fromarray(nuclei_field(0, 9, (96, 96), 6)[0]).save(well := tmp_path / "well.png")
    result = nc.find_objects(well)
    result.mark_empty(0)
    run = result.save(tmp_path / "run")
    command = ["find-objects", str(well), "--settings", str(run), "--out"]
    assert main([*command, str(tmp_path / "plain")]) == 0
    assert f"add --corrections {run}" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "out"), "--corrections", str(run)]) == 0
    assert "note:" not in capsys.readouterr().err
    assert not nc.load(tmp_path / "out").outlines(0).labels.any()
