import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from PIL import Image

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.core import saving

SAVED = Path(__file__).parent / "saved_runs"
SUMS, AREAS = [1003988, 1163887, 533590], [681, 177, 844]  # of their images and masks


def test_every_task_opens_again_with_the_same_layers(sample_run, tmp_path):
    _, result = sample_run
    saved = nc.load(result.save(tmp_path / "run"))
    assert saved.settings == result.settings
    before, after = nc.show(result, ViewerModel()), nc.show(saved, ViewerModel())
    assert [layer.name for layer in after] == [layer.name for layer in before]
    for one, other in zip(before, after, strict=True):
        assert (one.metadata["stage"], one.visible) == (other.metadata["stage"], other.visible)
        assert one.data.shape == other.data.shape
        is_stack = one.ndim > 2 and not isinstance(one.data, np.ndarray)
        first, second = (at.data[-1, ...] if is_stack else at.data for at in (one, other))
        if one.name == "consensus":  # its first axis counts rounds
            first, second = first[0], second[0]
        tolerance = 0.1 if one.name in ("transmission", "likelihood") else 1e-5  # saved in full
        assert np.abs(np.asarray(first, float) - np.asarray(second, float)).mean() <= tolerance


def test_a_run_of_format_1_opens_whole():
    saved = nc.load(SAVED / "format-1")
    assert (saved.settings.seed, saved.settings.masks.threshold) == (3, 0.4)
    assert saved.names == ["launch pad", "lawn", "galaxies"]
    assert [int(item.read().sum()) for item in saved.images] == SUMS
    assert [int(saved.layer("masks", index).sum()) for index in range(3)] == AREAS
    assert [hint is not None and int(hint.sum()) for hint in saved.hints] == [False, 204, False]
    stages = {layer.metadata["stage"] for layer in nc.show(saved, ViewerModel())}
    assert stages >= {"images", "descriptors", "regions", "affinities", "consensus", "masks"}
    assert saved.layer("consensus", 1).max() > 0.9


def test_a_run_without_a_record_opens_with_what_it_has():
    saved = nc.load(SAVED / "format-1-without-record" / "settings.json")
    lawn = saved.names.index("lawn")
    assert saved.settings.masks.threshold == 0.4
    assert (saved.layer("masks", lawn).sum(), saved.hints[lawn].sum()) == (AREAS[1], 204)
    names = [layer.name for layer in nc.show(saved, ViewerModel())]
    assert names == ["images", "masks", "instances", "hints"]


def test_images_are_found_where_they_stayed_or_where_they_went(cup_folder, tmp_path):
    result = nc.cosegment(cup_folder)
    result.save(tmp_path / "run")
    assert (tmp_path / "run" / "run.npz").stat().st_size < 1000  # files are not copied
    (tmp_path / "moved").mkdir()
    run = Path(shutil.move(tmp_path / "run", tmp_path / "moved"))
    assert not nc.load(run).missing
    shutil.move(cup_folder, tmp_path / "moved")
    assert all(map(np.array_equal, nc.load(run).rerun().masks, result.masks))

    (tmp_path / "moved" / cup_folder.name / "lawn.png").unlink()
    saved = nc.load(run)
    assert saved.missing == ["lawn.png"]
    assert np.array_equal(saved.layer("masks", 2), result.masks[2])
    with pytest.raises(nc.InputError, match=r"without lawn\.png"):
        saved.rerun()


def test_a_stack_keeps_its_axes_and_pixel_size(cups, tmp_path):
    planes = np.array([picture[:150, :200, 0] for picture, _ in cups.values()])
    about = {"axes": "CYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "z.tif", planes, imagej=True, resolution=(2, 2), metadata=about)
    result = nc.cosegment(tmp_path / "z.tif", axes="ZYX")
    saved = nc.load(result.save(tmp_path / "run"))
    assert saved.images == result.images and saved.images[0].placement.scale == (0.5, 0.5)
    with tifffile.TiffFile(tmp_path / "run" / "stacks" / "masks" / "z.tif") as tiff:
        assert (tiff.series[0].axes, tiff.pages[0].resolution) == ("ZYX", (2, 2))
        assert np.array_equal(tiff.asarray() > 0, result.masks)


def test_a_mask_that_was_corrected_elsewhere_opens_as_corrected(tmp_path):
    run = shutil.copytree(SAVED / "format-1", tmp_path / "run")
    with Image.open(run / "masks" / "lawn.png") as mask:
        Image.new("RGB", mask.size, "white").save(run / "masks" / "lawn.png")
    assert nc.load(run).layer("masks", 1).all()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("run.json", "{", "damaged"),
        ("run.npz", "PK\x03\x04", "damaged"),
        ("settings.json", json.dumps({"format": 2, "task": "", "settings": {}}), "format 2"),
    ],
)
def test_a_damaged_or_newer_run_is_named(tmp_path, file, content, message):
    run = shutil.copytree(SAVED / "format-1", tmp_path / "run")
    (run / file).write_text(content)
    with pytest.raises(nc.InputError, match=message):
        nc.load(run)


@pytest.mark.parametrize("failing", [1, 5, 17, 25])
def test_a_save_that_fails_midway_leaves_the_earlier_run(tmp_path, monkeypatch, failing):
    def contents():
        return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}

    run = shutil.copytree(SAVED / "format-1", tmp_path / "run")
    before, moves, move = contents(), [], Path.replace
    result = nc.cosegment(nc.load(run).images)

    def unreliable(source, target):
        moves.append(source)
        if len(moves) == failing:
            raise OSError(28, "No space left on device")
        return move(source, target)

    monkeypatch.setattr(saving.Path, "replace", unreliable)
    with pytest.raises(nc.InputError, match="No space"):
        result.save(run, overwrite=True)
    assert contents() == before


def test_a_copied_project_reads_its_own_images(cup_folder, tmp_path):
    (tmp_path / "first").mkdir()
    photos = Path(shutil.move(cup_folder, tmp_path / "first"))
    nc.cosegment(photos).save(tmp_path / "first" / "run")
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    (tmp_path / "copy" / "run" / "masks" / "lawn.png").unlink()
    saved = nc.load(tmp_path / "copy" / "run")
    assert saved.images[0].path.parent == tmp_path / "copy" / photos.name
    assert (
        saved.lost == ["masks/lawn.png"] and saved.layer("masks", 2).shape == saved.images[2].shape
    )


def test_a_run_never_replaces_its_own_images(cup_folder, tmp_path):
    run = nc.dehaze(cup_folder).save(tmp_path / "run")
    before = {path: path.read_bytes() for path in run.rglob("*.png")}
    with pytest.raises(nc.InputError, match="is an input"):
        nc.cosegment(run / "restored").save(run, overwrite=True)
    assert main(["dehaze", str(run / "restored"), "--out", str(run), "--overwrite"]) == 2
    assert before == {path: path.read_bytes() for path in run.rglob("*.png")}


def test_settings_from_a_run_say_what_else_it_had(cups, tmp_path, capsys):
    planes = np.array([picture[:99, :99, :2] for picture, _ in cups.values()]).transpose(0, 3, 1, 2)
    strokes = np.zeros_like(planes)
    strokes[1, 1, 5:9, 5:9] = 1
    for name, stack in (("z", planes), ("hints", strokes)):
        tifffile.imwrite(tmp_path / f"{name}.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    command = ["cosegment", str(tmp_path / "z.tif"), "--out"]
    options = ["--axes", "ZCYX", "--hints", str(tmp_path / "hints.tif")]
    assert main([*command, str(tmp_path / "a"), *options]) == 0
    assert nc.load(tmp_path / "a").hints[1].sum() == 16
    assert main([*command, str(tmp_path / "b"), "--settings", str(tmp_path / "a")]) == 0
    said = capsys.readouterr().err
    assert "--axes ZCYX" in said and "add --hints" in said
