import csv
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import napari_composition as nc
from napari_composition import samples
from napari_composition.cli import main
from napari_composition.formats.intake import as_collection
from napari_composition.formats.video_files import write_video
from napari_composition.tasks.cluster import signatures


@pytest.fixture(scope="module")
def assortment():
    collages = samples.assortment()
    return list(collages.values()), [name.split()[0] for name in collages]


def test_a_large_collection_needs_neither_all_pairs_nor_all_landmarks(assortment, monkeypatch):
    monkeypatch.setattr(signatures, "_LANDMARKS", 15)
    monkeypatch.setattr("napari_composition.tasks.cluster.cuts._DENSE_LIMIT", 10)
    images, kinds = assortment
    result = nc.cluster(images, 4, settings={"regions": {"partners": 12}})
    assert adjusted_rand_score(kinds, result.labels) > 0.85


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("count", "clusters"), [(2, 1), (2, 2), (3, 2), (5, 5), (7, 6)])
@pytest.mark.parametrize("identical", [False, True])
def test_as_many_clusters_come_back_as_were_asked_for(assortment, count, clusters, identical):
    images = [assortment[0][0]] * count if identical else assortment[0][:count]
    assert set(nc.cluster(images, clusters).labels) == set(range(clusters))


@pytest.mark.parametrize(
    ("count", "clusters", "cause"),
    [(1, None, "at least two"), (3, 4, "only 3 images"), (3, 0, "at least 1"), (3, 1.5, "count")],
)
def test_impossible_requests_are_refused(assortment, count, clusters, cause):
    with pytest.raises(nc.InputError, match=cause):
        nc.cluster(assortment[0][:count], clusters)


@pytest.fixture(scope="module")
def sorted_run(assortment, tmp_path_factory):
    """The command's input and output for cups and cats, and one of each that it has not seen."""
    source, out, unseen = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("run") / "out", {}
    for number, (image, kind) in enumerate(zip(*assortment, strict=True)):
        if kind in ("cup", "cat") and unseen.setdefault(kind, image) is not image:
            Image.fromarray(image).save(source / f"{kind}{number}.png")
    options = ["--clusters", "2", "--masks.cosegment", "--export.sorted-copies"]
    assert not main(["cluster", str(source), "--out", str(out), *options])
    return source, out, list(unseen.values())


def test_the_command_sorts_a_folder_into_masked_objects(sorted_run):
    source, out, _ = sorted_run
    with (out / "clusters.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 8 and len({(row["image"][:3], row["cluster"]) for row in rows}) == 2
    for row in rows:
        folder = out / f"cluster_{row['cluster']}"
        assert (folder / row["image"]).read_bytes() == (source / row["image"]).read_bytes()
        mask = np.array(Image.open(folder / "masks" / row["image"])) > 0
        assert mask[120, 150] and 0.1 < mask.mean() < 0.4


def test_a_saved_run_sorts_new_images_into_its_clusters_whatever_their_batch(assortment, tmp_path):
    images, kinds = assortment
    new = [kinds.index(kind) for kind in dict.fromkeys(kinds)]
    old = sorted(set(range(len(images))) - set(new))
    run = nc.cluster([images[at] for at in old], 4)
    numbers = {kinds[at]: label for at, label in zip(old, run.labels, strict=True)}
    saved = nc.load(run.save(tmp_path / "old", copy_arrays=False))
    applied = saved.apply([images[at] for at in [*new, new[0]]])
    assert list(applied.labels[:4]) == [numbers[kinds[at]] for at in new]
    assert applied.affinity[0].argmax() == 4
    alone = run.apply(images[new[2]])
    for column in ("cluster", "belonging"):
        assert alone.table()[column][0] == applied.table()[column][2]
    assert nc.load(alone.save(tmp_path / "new")).layer("partners").std() > 10
    with pytest.raises(nc.InputError, match="has no masks"):
        run.apply(images[0], settings=run.settings.coerce(run.settings, masks={"cosegment": True}))


def test_an_applied_run_masks_each_image_as_its_cluster_was_masked(sorted_run):
    _, out, new = sorted_run
    applied = nc.load(out).apply(new)
    assert sorted(applied.labels) == [0, 1]
    for mask in applied.masks:
        assert mask[120, 150] and 0.1 < mask.mean() < 0.4
    assert np.array_equal(nc.load(out).apply(new[1]).masks[0], applied.masks[1])


def test_sorted_copies_of_a_videos_frames_are_those_frames(cups, tmp_path):
    frames = [picture[:144, :192] for picture, _ in cups.values()]
    write_video(tmp_path / "clip.mp4", frames, Fraction(25))
    result = nc.cluster(
        as_collection(tmp_path / "clip.mp4"), 2, settings={"export": {"sorted_copies": True}}
    )
    copies = sorted(path.name for path in result.save(tmp_path / "out").glob("cluster_*/*"))
    assert copies == [f"clip_{number:03d}.tif" for number in range(4)]
