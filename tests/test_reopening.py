import json
import os
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from napari.components import ViewerModel
from PIL import Image, ImageDraw

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.formats.intake import as_collection
from napari_composition.pipeline.views import Figure
from napari_composition.runs import places, saving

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


@pytest.mark.parametrize(
    ("task", "inputs"),
    [
        ("cluster", {}),
        ("similarity", {"query": 0}),
        ("detect", {}),
        ("find_irregular", {}),
        ("segment_at", {"index": 1, "point": (20, 30)}),
        ("segment_video", {}),
        ("describe_video", {"lengths": (26,)}),
        ("cluster_videos", {"lengths": (26, 26, 26)}),
        ("compare_videos", {"lengths": (26, 26, 26)}),
        ("detect_action", {"lengths": (26, 26)}),
        ("irregular_behaviour", {"examined": 2}),
        ("dehaze", {"given_airlight": (0.8, 0.8, 0.9)}),
        ("deblur", {"region": (0, 0, 90, 90), "reference": 0, "given_axes": "YX"}),
        ("upscale", {}),
    ],
)
def test_format_1_opens_whole_for_every_other_task(task, inputs, tmp_path):
    shutil.unpack_archive(SAVED / "format-1-other-tasks.tar.xz", tmp_path, filter="data")
    saved, written = nc.load(tmp_path / task), tmp_path / task / "run.json"
    assert not saved.missing + saved.lost and inputs.items() <= saved.inputs.by_name.items()
    layers = {layer["name"] for layer in json.loads(written.read_text())["layers"]}
    views = [view for own in saved.views.values() for view in own]
    assert {view.name for view in views} == layers
    assert all(first_of(view) is not None for view in views)
    assert layers <= {view.name for own in saved.rerun().views.values() for view in own}
    if task == "segment_video":
        assert saved.hints[2].sum() == 16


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


@pytest.mark.parametrize(
    ("mode", "ground", "paint"),
    [
        ("RGB", "black", "white"),
        ("RGB", "black", "lime"),
        ("RGB", "black", "navy"),
        ("RGBA", "black", "lime"),
        ("RGBA", (255, 255, 255, 0), "red"),
        ("LA", (255, 0), (255, 255)),
        ("P", "black", "lime"),
        ("I;16", 0, 1),
        ("1", 0, 1),
    ],
)
def test_a_mask_that_was_corrected_elsewhere_opens_as_corrected(tmp_path, mode, ground, paint):
    run = shutil.copytree(SAVED / "format-1", tmp_path / "run")
    mask = Image.new(mode, (85, 56), ground)
    ImageDraw.Draw(mask).rectangle((0, 0, 9, 4), paint)
    mask.save(run / "masks" / "lawn.png")
    opened = nc.load(run).layer("masks", 1)
    assert opened[:5, :10].all() and opened.sum() == 50


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("run.json", "{", "damaged: run.json"),
        ("run.json", "[]", "damaged: run.json"),
        ("run.json", None, "damaged: run.json"),
        ("run.npz", "", "damaged: run.npz"),
        ("run.npz", "PK\x03\x04", "damaged: run.npz"),
        ("settings.json", json.dumps({"format": 2, "task": "", "settings": {}}), "format 2"),
    ],
)
def test_a_damaged_or_newer_run_is_named(tmp_path, file, content, message):
    run = shutil.copytree(SAVED / "format-1", tmp_path / "run")
    (run / file).unlink() if content is None else (run / file).write_text(content)
    with pytest.raises(nc.InputError, match=message):
        nc.load(run)


def places_in(value, start=()):
    """The keys that lead to each part of a record. Of a list, its first and last entry will do."""
    keys = value if isinstance(value, dict) else (0, -1) if isinstance(value, list) else ()
    for key in keys if value else ():
        yield (*start, key)
        yield from places_in(value[key], (*start, key))


def first_of(view):
    return view.draw() if isinstance(view, Figure) else view.draw(0)


def test_whatever_part_of_a_record_is_missing_the_run_opens_or_is_named(cups, tmp_path):
    picture = cups["lawn"][0][:64, :64]
    run = nc.detect(picture[20:44, 20:44], picture).save(tmp_path / "run")
    outcomes = []
    for file in ("run.json", "settings.json"):
        whole = (run / file).read_text()
        for *way, last in places_in(json.loads(whole)):
            for damage in (lambda part, key: part.pop(key), lambda p, k: p.__setitem__(k, None)):
                damage(reduce(getitem, way, record := json.loads(whole)), last)
                (run / file).write_text(json.dumps(record))
                try:
                    saved = nc.load(run)
                    shown = [view for own in saved.views.values() for view in own if view.visible]
                    outcomes.append(all(first_of(view) is not None for view in shown))
                except nc.InputError:
                    outcomes.append(False)
        (run / file).write_text(whole)
    assert any(outcomes) and not all(outcomes)


def test_another_picture_is_not_taken_for_an_input(cups, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for name, (picture, _) in cups.items():
        tifffile.imwrite(photos / f"{name}.tif", picture[:99, :99])
    first = nc.cosegment(photos)
    run, stamp = first.save(tmp_path / "run"), (photos / "lawn.tif").stat()
    tifffile.imwrite(photos / "lawn.tif", cups["lawn"][0][-99:, -99:])
    os.utime(photos / "lawn.tif", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert (photos / "lawn.tif").stat().st_size == stamp.st_size
    assert nc.load(run).missing == ["lawn.tif"]
    is_same = [a == b for a, b in zip(first.images, as_collection(photos), strict=True)]
    assert is_same == [True, True, False, True]  # which is what the cache and the journal go by


def test_a_zarr_is_known_by_its_chunks(cups, tmp_path):
    array = zarr.create_array(tmp_path / "a.zarr", data=cups["lawn"][0], compressors=None)
    before = as_collection([tmp_path / "a.zarr", array])
    assert as_collection([tmp_path / "a.zarr", array]) == before
    stamps = {path: path.stat() for path in tmp_path.rglob("*")}
    array[0, 0] = 255 - array[0, 0]
    for path, stamp in stamps.items():
        os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert not set(before) & set(as_collection([tmp_path / "a.zarr", array]))


def test_a_run_holds_no_absolute_path(cup_folder, tmp_path):
    (cup_folder / "text.png").write_text("no picture")
    (cup_folder / "text.tif").write_text("no picture")
    (cup_folder / "link.png").symlink_to(tmp_path / "gone.png")
    command = ["find-irregular", str(cup_folder), "--references", str(cup_folder / "lawn.png")]
    assert main([*command, "--out", str(tmp_path / "run")]) == 3
    copy = nc.load(tmp_path / "run").save(tmp_path / "deeper" / "copy")
    for path in (*(tmp_path / "run").rglob("*.*"), *copy.rglob("*.*")):
        assert tmp_path.name.encode() not in path.read_bytes()
    assert "Cannot read text.png" in (copy / "left_out.csv").read_text("utf-8-sig")
    shutil.rmtree(places.notes_folder())
    assert not nc.load(copy).missing


@pytest.mark.skipif(os.name == "nt", reason="These paths have no drive.")
@pytest.mark.parametrize(
    ("image", "run", "stored"),
    [
        ("/h/ann/study/photos/a.png", "/h/ann/study/run", "../photos/a.png"),
        ("/h/ann/secret/a.png", "/h/shared/run", "a.png"),
        ("/data/secret/a.png", "/scratch/run", "a.png"),
    ],
)
def test_no_stored_path_spells_out_the_root_or_the_home(image, run, stored, monkeypatch):
    monkeypatch.setenv("HOME", "/h/ann")
    assert places.shareable_path(Path(image), Path(run)) == stored


def test_moved_and_renamed_images_are_found_by_their_content(cup_folder, tmp_path):
    run = nc.cosegment(cup_folder).save(tmp_path / "run")
    (far := tmp_path / "far").mkdir()
    moved = Path(shutil.move(cup_folder, far))
    (moved / "lawn.png").rename(far / "other name.png")
    assert len(nc.load(run).missing) == 4
    assert nc.load(run, images=far).images[2].path == far / "other name.png"
    assert not nc.load(run).missing


def test_a_run_whose_paths_were_deleted_opens(cup_folder, tmp_path):
    result = nc.cosegment(cup_folder)
    record = json.loads((result.save(run := tmp_path / "run") / "run.json").read_text())
    for image in record["collections"]["images"]:
        del image["paths"], image["bytes"]
    (run / "run.json").write_text(json.dumps(record))
    saved = nc.load(run)
    assert saved.missing == result.names
    assert np.array_equal(saved.layer("masks", 1), result.masks[1])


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
