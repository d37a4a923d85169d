"""Images that go through tiles. The limits are lowered, so that small ones count as large."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
import zarr
from skimage.measure import regionprops_table

import napari_composition as nc
from napari_composition import cli
from napari_composition.common.errors import InputError
from napari_composition.formats.intake import as_collection
from napari_composition.images import limits
from napari_composition.images.lazy_pictures import READ_AT_ONCE
from napari_composition.images.sparse_labels import SparseLabels, pieces_in
from napari_composition.images.units import Placement
from napari_composition.samples.micrographs import dividing_nuclei, nuclei_field
from napari_composition.tasks.find_objects import tiles
from napari_composition.tasks.find_objects.engine.regions import of_labels, overlaps
from napari_composition.tasks.find_objects.inputs import EXAMPLES, NEGATIVES, REGION
from napari_composition.tasks.find_objects.table import Ruler, measure_objects

IMAGE, TRUTH = nuclei_field(0, 70, (280, 330), 8)
QUICK = {"consensus": {"vote": False}, "tiles": {"megapixels": 0.025}}


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(limits, "TILED_PIXELS", 40_000)
    monkeypatch.setattr(limits, "LARGE_PIXELS", 40_000)
    monkeypatch.setattr("napari_composition.images.lazy_pictures._COARSEST_SIDE", 100)


def ome_zarr(path, *levels):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    datasets = [
        {
            "path": str(at),
            "coordinateTransformations": [{"type": "scale", "scale": [2**at / 4] * 2}],
        }
        for at in range(len(levels))
    ]
    stated = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": datasets}]}
    group = zarr.create_group(path, zarr_format=2, attributes=stated)
    for at, level in enumerate(levels):
        group.create_array(str(at), data=level)
    return path


def twins(one, other):
    return np.count_nonzero(overlaps(of_labels(one), other)[1] > 0.5)


def assert_table_is_of_the_labels(result, values):
    table, labels = result.measurements(), np.asarray(result.labels[0])
    for name, column in measure_objects(labels, values[..., None], result.images[0]).items():
        np.testing.assert_allclose(table[name], column, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("shape", [(40, 50), (12, 20, 24)])
def test_measurements_are_those_of_scikit_image(shape):
    labels, ndim = dividing_nuclei(0, 1, 6, shape, radius=4)[1][0] * 3, len(shape)
    values, scale = np.random.default_rng(0).random(shape), (2, 0.5, 0.7)[-ndim:]
    ruler = Ruler(shape, shape, Placement(scale, (0,) * ndim), ("0",))
    table = ruler.measure(labels, values[..., None], np.zeros(ndim, int))
    names = {
        "label": "label", "area" if ndim == 2 else "volume": "area",
        "equivalent_diameter": "equivalent_diameter_area", "axis_major_length": "axis_major_length",
        "axis_minor_length": "axis_minor_length", "centroid_column": f"centroid-{ndim - 1}",
        "start_row": f"bbox-{ndim - 2}", "stop_column": f"bbox-{2 * ndim - 1}",
        **{f"{at}_intensity": f"intensity_{at}" for at in ("mean", "max", "std")},
        **({"eccentricity": "eccentricity"} if ndim == 2 else {}),
    }  # fmt: skip
    wanted = [name.partition("-")[0] for name in names.values()]
    expected = regionprops_table(labels, values, wanted, spacing=scale)
    for ours, theirs in names.items():
        np.testing.assert_allclose(table[ours], expected[theirs], atol=1e-6, err_msg=ours)


def test_sparse_labels_are_indexed_like_their_array(monkeypatch):
    monkeypatch.setitem(READ_AT_ONCE, 2, (100, 90))  # which cuts some objects
    labels = SparseLabels.of(TRUTH.shape, pieces_in(TRUTH))
    assert labels.count == labels.max() == 70
    keys = [..., -1, (5, 40), np.s_[20:90:3, ::-2], np.s_[..., 7], np.s_[9:9], TRUTH > 60]
    for key in [*keys, ([200, 30, 30], [9, 70, 300]), np.s_[[4, 2], 10:50]]:
        np.testing.assert_array_equal(labels[key], TRUTH[key], strict=True)
    np.testing.assert_array_equal(labels.level(2), TRUTH[::4, ::4])
    np.testing.assert_array_equal(labels > 3, TRUTH > 3)


def test_tiles_give_the_objects_of_the_whole():
    image = IMAGE.copy()
    image[150:, 170:] = np.random.default_rng(0).poisson(35, (130, 160)) * 4 + 100  # a blank tile
    whole = nc.find_objects(image).labels[0]
    tiled = nc.find_objects(image, settings={"tiles": QUICK["tiles"]})
    assert twins(whole, tiled.labels[0]) == whole.max() == tiled.counts[0] > 45
    assert_table_is_of_the_labels(tiled, image)


def test_a_slide_is_read_at_a_coarser_level_saved_as_ome_zarr_and_opened(large, tmp_path):
    full = IMAGE.repeat(4, 0).repeat(4, 1)
    slide = ome_zarr(tmp_path / "slide.ome.zarr", full, full[::2, ::2], IMAGE)
    result = nc.find_objects(slide, diameter=16, settings=QUICK)
    [labels] = result.labels
    assert labels.shape == full.shape and labels.held == (560, 660)
    assert twins(TRUTH, labels[::4, ::4]) >= 0.9 * max(70, result.counts[0])
    assert_table_is_of_the_labels(result, full)
    box = labels.box(30)
    reasons = result.explain(0, [(side.start + side.stop) // 2 for side in box])
    assert reasons.label == 31 and reasons.likes
    assert (labels[reasons.rivals[0].box][reasons.rivals[0].mask] == 31).mean() > 0.8

    for overwrite in (False, True):
        result.save(tmp_path / "run", overwrite=overwrite)
    store = tmp_path / "run" / "labels" / "slide.ome.zarr"
    [item] = as_collection(store)
    assert item.placement == result.images[0].placement and len(item.stored_levels) == 4
    np.testing.assert_array_equal(item.read(level=2), labels[::4, ::4])
    saved = nc.load(tmp_path / "run")
    np.testing.assert_array_equal(saved.layer("objects")[300:700], labels[300:700])
    features = json.loads(
        (saved.export(tmp_path / "q", "geojson") / "slide.ome.geojson").read_text()
    )
    assert len(features["features"]) == result.counts[0]


def test_marks_steer_a_large_image_and_corrections_are_refused(large, tmp_path, caplog):
    false = np.zeros_like(TRUTH)
    false[*np.argwhere(TRUTH == 9).mean(0).astype(int)] = 1
    shown = np.where(TRUTH == 5, 7, 0)
    shown[:3, :9] = 2  # nothing is there
    result = nc.find_objects(IMAGE, shown, negatives=false, settings=QUICK)
    labels = np.asarray(result.labels[0])
    assert not labels[false > 0].any() and labels[0, 0]
    np.testing.assert_array_equal(labels == labels[TRUTH == 5][0], TRUTH == 5)
    saved = nc.load(result.save(tmp_path / "run"))
    assert saved.inputs[EXAMPLES] == result.inputs[EXAMPLES]
    assert saved.inputs[NEGATIVES] == result.inputs[NEGATIVES]

    for attempt in (
        lambda: result.click(0, (5, 5)),
        lambda: saved.accept(0),
        lambda: result.correct(0, labels=TRUTH),
        lambda: result.labels[0].__setitem__((0, 0), 1),
        lambda: nc.find_objects(IMAGE, corrections=TRUTH),
    ):
        with pytest.raises(InputError, match="too large to paint on"):
            attempt()
    zarr.open_array(tmp_path / "run" / "labels" / "image.zarr" / "0")[:5] = 3
    assert nc.load(tmp_path / "run").layer("objects")[0, 20] == 3
    assert "changed by another program" in caplog.text


def test_a_region_previews_an_image_that_can_still_be_corrected(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "TILED_PIXELS", 40_000)
    result = nc.find_objects(IMAGE, region=np.s_[:140, 100:], settings=QUICK)
    table = result.measurements()
    assert "in the region [0:140, 100:330]" in result.summary
    assert table["centroid_row"].max() < 146 and table["centroid_column"].min() > 94
    result.click(0, (table["centroid_row"][3], table["centroid_column"][3]), inside=False)
    assert list(result.measurements()["label"]) == [at for at in table["label"] if at != 4]
    with pytest.raises(InputError, match="Only a region"):
        result.accept(0)
    saved = nc.load(result.save(tmp_path / "run"))
    assert "[0:140, 100:330]" in (saved.folder / "images.csv").read_text()
    assert saved.inputs[REGION] == (0, 140, 100, 330) and saved.corrections[0]


def test_large_volumes_are_tracked(monkeypatch):
    monkeypatch.setattr(limits, "TILED_PIXELS", 20_000)
    monkeypatch.setattr(limits, "LARGE_PIXELS", 20_000)
    frames, truth, _ = dividing_nuclei(1, 2, 4, (20, 40, 64), step=1, radius=6)
    settings = QUICK | {"tiles": {"megapixels": 0.03}}
    result = nc.find_objects(frames, axes="TZYX", diameter=12, settings=settings)
    before, after = (overlaps(of_labels(truth[at]), result.labels[at][...]) for at in (0, 1))
    assert list(before[0]) == list(after[0]) and min(after[1]) > 0.5
    assert list(result.tracks()["frames"]) == [2] * 4


def test_a_killed_command_resumes_from_its_tiles_and_workers_agree(large, tmp_path, monkeypatch):
    tifffile.imwrite(path := tmp_path / "scan.tif", IMAGE, tile=(64, 64), compression="zlib")
    words = f"find-objects {path} --out {tmp_path}/run --tiles.megapixels 0.025".split()
    words.append("--no-consensus.vote")
    search, begun, fatal = tiles.search_tile, [], 3

    def counted(*arguments, **options):
        begun.append(arguments[1])
        if len(begun) == fatal:
            raise KeyboardInterrupt
        return search(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(tiles, "search_tile", counted)
        patch.setattr(tiles, "fitting", lambda _: 1)
        patch.setattr("napari_composition.execution.work_queue._TURN_SECONDS", 1e-4)
        assert cli.main(words) == 130
        assert cli.main(words) == 0
    assert len(begun) == 5 and begun[3] == begun[2]
    with ThreadPoolExecutor(2) as executor:
        result = nc.find_objects(path, settings=QUICK, executor=executor)
    np.testing.assert_array_equal(nc.load(tmp_path / "run").layer("objects"), result.labels[0])


def test_only_find_objects_takes_a_slide(tmp_path):
    slide, huge = (tmp_path / name for name in ("slide.zarr", "huge.zarr"))
    for path, side in ((slide, 30_000), (huge, 150_000)):
        zarr.create_array(path, shape=(side, side), chunks=(1024, 1024), dtype="u2")
    [item] = nc.read_images(slide, volumes=True)
    assert item.is_large
    for images in (slide, item):
        with pytest.raises(InputError, match=r"150 megapixels\. Only Find objects"):
            nc.cosegment([images, images])
    with pytest.raises(InputError, match="over the limit of 20 gigapixels"):
        nc.find_objects(huge)
