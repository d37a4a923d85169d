"""Each format, read back as its own tool reads it, gives the result's objects pixel for pixel."""

import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
import tifffile
import yaml
from PIL import Image
from pycocotools.coco import COCO
from roifile import roiread
from scipy import ndimage
from skimage.draw import disk
from skimage.measure import label, points_in_poly

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.runs.exporting import FORMATS
from napari_composition.runs.exporting.cutouts import cut_out
from napari_composition.runs.exporting.dataset import regions

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # in pycocotools
SHAPE = (48, 64)


def spots(seed=0):
    picture = np.random.default_rng(seed).normal(30, 3, SHAPE)
    for centre in [(12, 12), (12, 40), (34, 22), (34, 52)]:
        picture[disk(centre, 7)] += 150
    return picture.astype(np.uint8)


def awkward(seed=0):
    """Holes, islands in holes, parts, single pixels, touching corners, and gaps in the numbers."""
    labels = np.zeros(SHAPE, np.int32)
    labels[:20, :24] = 3 * (np.random.default_rng(seed).random((20, 24)) < 0.7)
    labels[24:, 40:], labels[27:45, 43:61], labels[30:40, 46:56], labels[33:36, 49:52] = 7, 0, 7, 9
    labels[0, 63], labels[30, 2:30] = 12, 300
    labels[2:18, 28:50] = 5
    labels[4:6, 30:33] = labels[6:9, 33:35] = labels[12:14, 31:40] = 0
    return labels


def with_labels(images, labels, **options):
    result = nc.find_objects(images, diameter=14, polarity="bright", **options)
    for index, own in enumerate(labels):
        result.correct(index, labels=own)
    return result


@pytest.fixture(scope="module")
def found():
    labels = [awkward(), np.zeros(SHAPE, int), label(spots() > 99)]
    return with_labels([spots(at) for at in range(3)], labels)


def inside(rings, shape=SHAPE):
    """By the pixels' centres, and the even-odd rule."""
    centres = np.indices(shape)[::-1].reshape(2, -1).T + np.array([0.5001, 0.5002])
    return np.logical_xor.reduce([points_in_poly(centres, at) for at in rings]).reshape(shape)


def from_coco(folder):
    coco, planes = COCO(folder / "annotations.json"), []
    for number, about in coco.imgs.items():
        with Image.open(folder / about["file_name"]) as picture:
            assert picture.size == (about["width"], about["height"])
        planes.append(np.zeros(picture.size[::-1], int))
        for each in coco.imgToAnns[number]:
            mask = coco.annToMask(each)
            assert (each["area"], each["bbox"]) == (mask.sum(), list(cv2.boundingRect(mask)))
            planes[-1] += mask.astype(int) * each["label"]
    return planes


def yolo_outlines(path, shape=SHAPE):
    lines = [np.array(line.split(), np.float32) for line in path.read_text().splitlines()]
    return [(int(line[0]), line[1:].reshape(-1, 2) * shape[::-1]) for line in lines]


def from_rois(rois, shape=SHAPE):
    return sum(
        inside(at.coordinates(multi=True), shape) * int(at.name.split("_")[1]) for at in rois
    )


def features_in(path):
    return json.loads(path.read_text())["features"]


def from_features(features, shape=SHAPE):
    labels, (y, x) = np.zeros(shape, int), np.indices(shape) + 0.5
    for each in features:
        outline = shapely.from_geojson(json.dumps(each))
        assert outline.is_valid and outline.geom_type in ("Polygon", "MultiPolygon")
        mask = shapely.contains_xy(outline, x, y)
        assert mask.sum() == outline.area
        labels += mask * int(each["properties"]["name"])
    return labels


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*")}


def test_coco_holds_the_same_pixels_and_the_empty_image(found, tmp_path):
    found.export(tmp_path, "coco", classes="nucleus")
    assert np.array_equal(from_coco(tmp_path), found.labels)
    assert [at["name"] for at in COCO(tmp_path / "annotations.json").cats.values()] == ["nucleus"]


def test_yolo_is_exact_by_centres_and_as_ultralytics_fills_it(found, tmp_path):
    name = "no: 'a' #é\n- b"
    found.export(tmp_path, "yolo", classes=name)
    about = yaml.safe_load((tmp_path / "data.yaml").read_text())
    assert about["names"] == {0: name}
    pictures = sorted((tmp_path / about["train"]).iterdir())
    for picture, labels in zip(pictures, found.labels, strict=True):
        outlines = yolo_outlines(tmp_path / "labels" / f"{picture.stem}.txt")
        for number, (_, points) in zip(np.unique(labels)[1:], outlines, strict=True):
            mask = labels == number
            assert np.array_equal(inside([points]), mask)
            filled = cv2.fillPoly(np.zeros(SHAPE, np.uint8), [points.astype(np.int32)], 1)
            assert np.array_equal(filled, mask) or label(mask).max() > 1


def test_rois_and_features_hold_the_same_pixels_and_the_table(found, tmp_path):
    found.export(tmp_path / "ij", "imagej")
    first, last = sorted((tmp_path / "ij").glob("*.zip"))
    assert np.array_equal(from_rois(roiread(first)), found.labels[0])
    assert np.array_equal(from_rois(roiread(last)), found.labels[2])
    for number, result in enumerate([found, nc.load(found.save(tmp_path / "run"))]):
        paths = sorted(result.export(tmp_path / str(number), "geojson").glob("*.geojson"))
        assert np.array_equal([from_features(features_in(at)) for at in paths], found.labels)
        rows = [each["properties"]["measurements"] for at in paths for each in features_in(at)]
        for column in ("label", "area", "mean_intensity"):
            assert np.allclose([row[column] for row in rows], found.measurements()[column])


def test_a_saved_table_is_not_given_for_what_was_corrected_since(found, tmp_path):
    run = nc.load(found.save(tmp_path / "run"))
    run.correct(0, labels=awkward(1))
    first, _, last = map(features_in, sorted(run.export(tmp_path, "geojson").glob("*.geojson")))
    assert np.array_equal(from_features(first), awkward(1))
    assert ["area" in at[0]["properties"]["measurements"] for at in (first, last)] == [False, True]


def test_cutouts_go_back_to_their_places(found, tmp_path):
    found.export(tmp_path, "cutouts", classes="../a/b")
    labels = np.zeros((3, *SHAPE), int)
    with (tmp_path / "cutouts.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            assert (tmp_path / row["file"]).resolve().parent.parent == tmp_path.resolve()
            ys, xs = np.nonzero(np.array(Image.open(tmp_path / row["file"]))[..., 3] > 127)
            place = found.names.index(row["image"]), ys + int(row["top"]), xs + int(row["left"])
            labels[place] += int(row["label"])
    assert np.array_equal(labels, found.labels)


@pytest.mark.parametrize("radius", [14, 15, 16])
def test_a_cutout_has_a_soft_edge_and_no_fringe_though_its_mask_is_a_pixel_off(radius):
    truth, labels = np.zeros(SHAPE), np.zeros(SHAPE, int)
    truth[disk((24, 30), 15)], labels[disk((24, 30), radius)] = 1, 1
    share = ndimage.gaussian_filter(truth, 0.6)[..., None]
    picture = (share * (220, 30, 30) + (1 - share) * (20, 230, 20)).astype(np.uint8)
    cutout = cut_out(picture, next(regions(labels)))[2].astype(int)
    alpha = cutout[..., 3]
    assert len(np.unique(alpha)) > 10 and alpha.max() == 255
    assert (abs(cutout[..., :3] - (220, 30, 30)).max(2) * alpha / 255).max() < 25


def test_a_turned_photograph_is_upright_for_training_and_as_stored_for_imagej(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(spots())).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(spots()).save(tmp_path / "plain.jpg")
    Image.fromarray(spots().astype(np.uint16) * 9).save(tmp_path / "deep.png")
    result = with_labels(tmp_path, [awkward()] * 3)
    out = result.export(tmp_path / "coco", "coco")
    assert np.array_equal(from_coco(out), result.labels)
    assert (out / "images/plain.jpg").read_bytes() == (tmp_path / "plain.jpg").read_bytes()
    assert np.array_equal(cv2.imread(out / "images/turned.png", 0), spots())
    assert np.corrcoef(cv2.imread(out / "images/deep.png", 0).ravel(), spots().ravel())[0, 1] > 0.99
    assert np.ptp(cv2.imread(out / "images/deep.png")) == 255
    rois = roiread(result.export(tmp_path / "ij", "imagej") / "turned.zip")
    assert np.array_equal(from_rois(rois, SHAPE[::-1]), np.rot90(awkward()))


def test_the_planes_of_a_time_lapse_of_volumes_keep_their_places(tmp_path):
    volumes = np.broadcast_to(spots(), (2, 8, 2, *SHAPE))
    tifffile.imwrite(tmp_path / "cells.tif", volumes, imagej=True, metadata={"axes": "TZCYX"})
    labels = np.zeros((2, 8, *SHAPE), int)
    labels[0, 1], labels[1, 2:4] = awkward(), awkward(1)
    result = with_labels(tmp_path / "cells.tif", labels)
    rois = roiread(result.export(tmp_path / "ij", "imagej") / "cells.zip")
    features = features_in(result.export(tmp_path / "qupath", "geojson") / "cells.geojson")
    assert len({roi.name for roi in rois}) == len(rois) == len(features) == 18
    for t, z in [(0, 1), (1, 2), (1, 3)]:
        own = [roi for roi in rois if (roi.t_position, roi.z_position) == (t + 1, z + 1)]
        assert np.array_equal(from_rois(own), labels[t, z])
        own = [at for at in features if at["geometry"]["plane"] == {"c": -1, "z": z, "t": t}]
        assert np.array_equal(from_features(own), labels[t, z])
    planes = from_coco(result.export(tmp_path / "coco", "coco"))
    assert np.array_equal(planes, labels.reshape(-1, *SHAPE))


IN_PARTS = ("segment_video", "find_irregular")  # each connected part of a mask is an object


def test_every_task_with_objects_exports_the_same_when_it_is_reopened(sample_run, tmp_path):
    task, result = sample_run
    if not hasattr(result, "export") or task.name == "cluster":
        with pytest.raises(nc.InputError, match="masks"):
            nc.load(result.save(tmp_path / "run")).export(tmp_path / "out", "coco")
        return
    planes = from_coco(result.export(tmp_path / "new", "coco"))
    indices = [result.values.by_name["index"]] if task.name == "segment_at" else range(len(planes))
    for index, plane in zip(indices, planes, strict=True):
        labels = result.outlines(index).labels
        assert np.array_equal(plane, label(labels) if task.name in IN_PARTS else labels)
    saved = nc.load(result.save(tmp_path / "run")).export(tmp_path / "old", "coco")
    assert (saved / ".exported").read_text() == (tmp_path / "new" / ".exported").read_text()


def test_clusters_become_classes_in_the_command_and_from_its_saved_run(cups, tmp_path, capsys):
    for name, (picture, _) in cups.items():
        Image.fromarray(picture[::2, ::2]).save(tmp_path / f"={name}.png")
    run = tmp_path / "run"
    command = ["cluster", str(tmp_path), "--clusters.count", "2", "--out", str(run)]
    command += ["--export", "yolo", "coco", "--classes", "mug", "cup"]
    assert main(command) == 2 and not run.exists()
    assert "masks.cosegment" in capsys.readouterr().err
    assert main([*command, "tub", "--masks.cosegment"]) == 2
    assert main([*command, "--masks.cosegment"]) == 0  # it resumes with the right names
    with (run / "clusters.csv").open(encoding="utf-8-sig") as file:
        clusters = [int(row["cluster"]) for row in csv.DictReader(file)]

    def classes(folder):
        coco = COCO(folder / "annotations.json")
        listed = (coco.imgToAnns[number] for number in coco.imgs)
        return [{coco.cats[each["category_id"]]["name"] for each in own} for own in listed]

    assert classes(run / "coco") == [{["mug", "cup"][at]} for at in clusters]
    assert main(["export", str(run), "coco"]) == 2
    assert main(["export", str(run), "coco", "--overwrite"]) == 0
    assert classes(run / "coco") == [{f"cluster_{at}"} for at in clusters]
    saved, mask = nc.load(run), np.zeros(nc.load(run).images[0].shape, bool)
    mask[:4, :4] = mask[9:12, 9:12] = True
    saved.correct(0, mask=mask)
    saved.export(tmp_path / "one", "coco", classes={0: "cluster_1"})
    assert classes(tmp_path / "one") == [{"cluster_1"}] * 4
    assert np.array_equal(from_coco(tmp_path / "one")[0], label(mask))


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_replaces_only_an_earlier_one_and_only_when_asked(format, found, tmp_path):
    out = found.export(tmp_path / "out", "cutouts", classes="old")
    (out / "notes.txt").write_text("mine")
    before = files(out)
    with pytest.raises(FileExistsError):
        found.export(out, format)
    assert files(out) == before
    found.export(out, format, overwrite=True)
    assert files(out) == files(found.export(tmp_path / "fresh", format)) | {"notes.txt"}


def test_an_export_spares_changed_files_and_inputs(found, tmp_path):
    edited = min((found.export(tmp_path, "yolo") / "labels").iterdir())
    edited.write_text("mine")
    found.export(tmp_path, "yolo", overwrite=True)
    assert (tmp_path / "kept" / "labels" / edited.name).read_text() == "mine"
    again = replace(found, protected=tuple((tmp_path / "images").iterdir()))
    with pytest.raises(nc.InputError, match="is an input"):
        again.export(tmp_path, "geojson", overwrite=True)


@pytest.mark.parametrize(
    ("format", "classes", "cause"),
    [("voc", None, "coco, yolo"), ("coco", ["a", "b"], "Give 1"), ("coco", " ", "needs a name")],
)
def test_a_wrong_request_writes_nothing(format, classes, cause, found, tmp_path):
    with pytest.raises(nc.InputError, match=cause):
        found.export(tmp_path / "out", format, classes=classes)
    assert not list(tmp_path.iterdir())
