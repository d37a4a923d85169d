"""Named channels, volumes, windows and levels."""

import pickle
import shutil

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from napari.layers import Image as ImageLayer
from PIL import Image

import napari_composition as nc
from napari_composition import InputError
from napari_composition.formats.files import read_labels, write_image
from napari_composition.formats.intake import as_collection
from napari_composition.images.channels import merge_channels
from napari_composition.images.units import Placement
from napari_composition.runs.finding import ImageFinder
from napari_composition.runs.record import collection_record
from napari_composition.runs.record_schema import ImageRecord
from napari_composition.runs.replacing import input_files
from napari_composition.runs.stacks import write_stacks

TZCYX = np.random.default_rng(0).integers(0, 4096, (2, 3, 2, 67, 80), np.uint16)
VOLUMES = np.moveaxis(TZCYX, 2, -1)
PLANE = TZCYX[0, 0, 0]
PYRAMID = [TZCYX[0, 0], TZCYX[1, 1, :, :34, :40]]  # unrelated, to tell which level is read
VOXELS = Placement((2, 0.25, 0.5), (0, 0, 0), "micrometer")
NAMES = ("DAPI", "GFP")


def hyperstack(path, kind="imagej", **options):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2}
    stated = {
        "imagej": {"unit": "um", "spacing": 2, "Labels": [*NAMES] * 6},
        "ome": {**sizes, "Channel": {"Name": [*NAMES]}},
    }
    about = {"axes": "TZCYX", **stated[kind]}
    tifffile.imwrite(path, TZCYX, metadata=about, resolution=(2, 4), **{kind: True}, **options)
    return path


def ome_zarr(path, axes, levels, scale, **chunks):
    group = zarr.open_group(path, mode="w")
    for number, level in enumerate(levels):
        group.create_array(str(number), data=level.copy(), **chunks)
    steps = [{"scale": scale}]
    image = {
        "axes": [{"name": name, "unit": "micrometer"} for name in axes],
        "datasets": [{"path": str(k), "coordinateTransformations": steps} for k in range(2)],
    }
    omero = {"channels": [{"label": name} for name in NAMES]}
    group.attrs["ome"] = {"multiscales": [image], "omero": omero}
    return path


def pyramidal_tiff(path):
    options = {"tile": (16, 16), "compression": "zlib", "metadata": {"axes": "CYX"}}
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(PYRAMID[0], subifds=1, **options)
        writer.write(PYRAMID[1], subfiletype=1, **options)
    return path


def sent(item):
    return pickle.loads(pickle.dumps(item))


@pytest.mark.parametrize(
    "write",
    [
        lambda at: hyperstack(at / "a.tif"),
        lambda at: hyperstack(at / "a.tif", compression="zlib"),
        lambda at: hyperstack(at / "a.tif", "ome", compression="zlib", tile=(32, 32)),
        lambda at: ome_zarr(at / "a.zarr", "tczyx", [TZCYX.swapaxes(1, 2)], [1, 1, 2, 0.25, 0.5]),
    ],
)
def test_each_time_is_a_volume_with_its_spacing_and_channel_names(tmp_path, write):
    first, item = as_collection(path := write(tmp_path), volumes=True)
    assert (item.shape, item.placement, item.channels) == ((3, 67, 80), VOXELS, NAMES)
    assert first != item != as_collection(path)[1]
    assert len(pickle.dumps(item)) < VOLUMES[1].nbytes + 2000
    for each in (item, sent(item)):
        assert np.array_equal(each.read(), VOLUMES[1])
        assert np.array_equal(each.read(window=np.s_[1:, 5:40, -9:]), VOLUMES[1, 1:, 5:40, -9:])


def test_only_a_z_of_several_planes_makes_a_volume():
    def shapes(array, axes):
        return [item.shape for item in as_collection(array, axes, volumes=True)]

    assert shapes(TZCYX[0, :, 0], "ZYX") == shapes([TZCYX[0]], "ZCYX") == [(3, 67, 80)]
    assert shapes(TZCYX[:, :1], "TZCYX") == shapes(TZCYX[:, 0, 0], None) == [(67, 80)] * 2
    with pytest.raises(InputError, match="is a volume"):
        as_collection(as_collection(TZCYX[0], "ZCYX", volumes=True))
    with pytest.raises(InputError, match="21000 x 1000 x 1000 pixels: over the limit"):
        shapes(np.broadcast_to(np.uint8(0), (21000, 1000, 1000)), "ZYX")


def test_a_volume_is_constant_only_if_all_its_planes_are_alike():
    steps = np.arange(3)[:, None, None] * np.ones((3, 20, 20))
    assert as_collection(steps, "ZYX", volumes=True)[0].read().any()
    with pytest.raises(InputError, match="constant"):
        as_collection(0 * steps, "ZYX", volumes=True)[0].read()


def test_channels_without_names_are_colours_or_numbers(tmp_path):
    rgba = np.dstack([PLANE >> 4] * 4).astype(np.uint8)
    Image.fromarray(rgba).save(tmp_path / "1.png")
    Image.fromarray(rgba[..., :3] ^ np.uint8([0, 9, 99])).quantize().save(tmp_path / "2.tif")
    Image.fromarray(rgba[..., 0]).save(tmp_path / "3.png", transparency=0)
    about = {"axes": "ZCYX", "Labels": [*"abcdef"]}  # of pages, not of channels
    tifffile.imwrite(tmp_path / "4.tif", TZCYX[0], imagej=True, metadata=about)
    items = as_collection(tmp_path)[:4]
    rgb = ("red", "green", "blue")
    assert [item.channels for item in items] == [rgb, rgb, rgb, ("0", "1")]
    assert [np.atleast_3d(x.without_alpha(x.read())).shape[2] for x in items] == [3, 3, 3, 2]


@pytest.mark.parametrize(
    "source",
    [
        lambda at: pyramidal_tiff(at / "a.tif"),
        lambda at: ome_zarr(at / "a.zarr", "cyx", PYRAMID, [1, 1, 1]),
        lambda at: ImageLayer([*map(da.from_array, PYRAMID)], multiscale=True).data,
    ],
)
def test_stored_levels_are_read_and_others_are_reduced(tmp_path, source):
    (item,) = as_collection(source(tmp_path), "CYX")
    assert item.levels == ((67, 80), (34, 40), (17, 20))
    expected = [np.moveaxis(level, 0, -1) for level in PYRAMID]
    expected.append(np.rint(expected[1].reshape(17, 2, 20, 2, 2).mean((1, 3))))
    for each in (item, sent(item)):
        for level, pixels in enumerate(expected):
            assert np.array_equal(each.read(level=level), pixels)
            assert np.array_equal(
                each.read(window=np.s_[3:99, 7:18], level=level), pixels[3:, 7:18]
            )


def test_levels_that_lack_planes_serve_volumes_only():
    data = ImageLayer([TZCYX[0, :, 0], TZCYX[1, :2, 0, :34, :40]], multiscale=True).data
    assert as_collection(data, "ZYX", volumes=True)[0].levels[1:] == ((2, 34, 40), (2, 17, 20))
    half = as_collection(data, "ZYX")[2].read(level=1)
    assert half[-1, 0] == np.rint(TZCYX[0, 2, 0, -1, :2].mean())  # of the odd last row alone


def test_a_window_reads_only_its_own_tiles(tmp_path):
    with tifffile.TiffFile(path := pyramidal_tiff(tmp_path / "a.tif")) as tiff:
        last = tiff.pages[0].dataoffsets[-1]
    with path.open("r+b") as file:
        file.seek(last)
        file.write(b"damaged")
    folder = ome_zarr(tmp_path / "a.zarr", "cyx", PYRAMID, [1, 1, 1], chunks=(2, 16, 16))
    (folder / "0/c/0/4/4").write_bytes(b"damaged")
    for item in as_collection([path, folder]):
        assert np.array_equal(item.read(window=np.s_[:40, 9:30])[..., 0], PLANE[:40, 9:30])
        with pytest.raises(InputError, match="Cannot read"):
            item.read()


def test_a_window_is_upright_and_may_be_flat_but_not_empty(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PLANE)).save(tmp_path / "a.png", exif=exif)
    (item,) = as_collection(tmp_path)
    for window in (np.s_[5:9, 70:], np.s_[3:4, 3:4]):
        assert np.array_equal(item.read(window=window), PLANE[window])
    for window in (np.s_[70:, :], np.s_[::2, :], np.s_[:, :, :]):
        with pytest.raises(InputError, match="no window"):
            item.read(window=window)


@pytest.mark.parametrize("most", [300, 70_000])
@pytest.mark.parametrize("unit", ["micrometer", "pixel"])
def test_the_labels_of_a_volume_are_one_tiff_with_its_spacing(tmp_path, most, unit):
    about = {"axes": "ZYX", "unit": unit, "spacing": 2}
    tifffile.imwrite(
        tmp_path / "a.tif", VOLUMES[0, ..., 0], imagej=True, resolution=(2, 4), metadata=about
    )
    (item,), labels = as_collection(tmp_path, volumes=True), np.zeros((3, 67, 80), np.int64)
    labels[2, 4:9, 7] = most
    write_image(path := tmp_path / "labels.tif", labels, item, is_labels=True)
    assert np.array_equal(read_labels(path), labels)
    assert as_collection(path, volumes=True)[0].placement == Placement(VOXELS.scale, (0,) * 3, unit)


def test_the_labels_of_all_times_lie_over_their_hyperstack(tmp_path):
    images = as_collection(hyperstack(tmp_path / "a.tif"), volumes=True)
    (path,) = write_stacks(tmp_path / "out", images, VOLUMES[..., 0].__getitem__, is_labels=True)
    assert np.array_equal(tifffile.imread(path), TZCYX[:, :, [0, 0]])
    assert as_collection(path, volumes=True)[0].placement == VOXELS


@pytest.fixture
def well(tmp_path):
    (folder := tmp_path / "well").mkdir()
    tifffile.imwrite(folder / "A01_dapi_s1.tif", PLANE)
    Image.new("L", (80, 67), 5).save(folder / "A01_gfp_s1.png")
    return folder


def test_one_file_a_channel_is_one_image(well):
    item = merge_channels(as_collection(well))
    assert (item.name, item.channels, item.is_rgb) == ("A01_s1", ("dapi", "gfp"), False)
    assert sorted(input_files(item)) == sorted(well.iterdir())
    back = sent(item)
    shutil.rmtree(well)
    assert back == item != merge_channels(item.parts, NAMES)
    assert np.array_equal(back.read(), np.dstack([PLANE, np.full_like(PLANE, 5)]))
    assert back.read(window=np.s_[:5, :6], level=1).shape == (5, 6, 2)


@pytest.mark.parametrize(
    ("other", "names", "cause"),
    [(PLANE[1:], None, "one size"), (VOLUMES[0, 0], None, "2 channels"), (PLANE, "aa", "names")],
)
def test_what_cannot_be_merged_is_named(other, names, cause):
    with pytest.raises(InputError, match=cause):
        merge_channels(as_collection([PLANE, other]), names)


def test_volumes_and_merged_files_are_found_again(well, tmp_path):
    volume = as_collection(hyperstack(tmp_path / "a.tif"), volumes=True)[1]
    images = (merge_channels(as_collection(well), NAMES), volume)
    records = [ImageRecord(**each) for each in collection_record(images, tmp_path / "run")]
    assert tuple(ImageFinder(tmp_path / "run").find(records)) == images
    (well / "A01_gfp_s1.png").unlink()
    assert ImageFinder(tmp_path / "run").find(records) == [None, volume]


def test_a_run_keeps_channels_that_were_merged_from_a_file_and_an_array(well, tmp_path):
    item = merge_channels(as_collection([well / "A01_dapi_s1.tif", TZCYX[0, 0, 1]]), NAMES)
    (again,) = nc.load(nc.cosegment(item).save(tmp_path / "run")).images
    assert again.channels == NAMES
    assert np.array_equal(again.read(window=np.s_[2:, 3:]), VOLUMES[0, 0, 2:, 3:])
