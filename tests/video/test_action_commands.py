import csv

import tifffile
from PIL import Image

from napari_composition.cli import main
from napari_composition.samples.actions import exercise


def test_stacks_and_folders_of_frames_are_told_apart_and_sorted(tmp_path):
    paths = []
    for take in (1, 2):
        paths += [tmp_path / f"jump{take}.tif", tmp_path / f"bow{take}"]
        tifffile.imwrite(paths[-2], exercise("jump", take), photometric="rgb")
        paths[-1].mkdir()
        for time, frame in enumerate(exercise("bow", take)):
            Image.fromarray(frame).save(paths[-1] / f"{time}.png")
    options = ["--clusters.count", "2", "--out", str(tmp_path / "out")]
    assert not main(["cluster-videos", *map(str, paths), *options])
    with (tmp_path / "out" / "clusters.csv").open(encoding="utf-8-sig") as file:
        clusters = {row["video"]: row["cluster"] for row in csv.DictReader(file)}
    assert clusters["jump1"] == clusters["jump2"] != clusters["bow1"] == clusters["bow2"]


def test_detection_asks_for_two_videos(tmp_path, capsys):
    tifffile.imwrite(tmp_path / "jump.tif", exercise("jump", 0), photometric="rgb")
    assert main(["detect-action", str(tmp_path / "jump.tif"), "--out", str(tmp_path / "out")]) == 2
    assert "the template and then the target" in capsys.readouterr().err
