"""Files as people have them."""

import pickle
import struct
import tracemalloc
import zlib

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image
from skimage import data

from napari_composition import InputError
from napari_composition.formats.intake import as_collection
from napari_composition.formats.tables import naming
from napari_composition.images.hints import as_hints
from napari_composition.images.units import Placement
from napari_composition.runs.stacks import write_stacks

RGB = data.chelsea()[100:164, 150:246]
GREY = np.ascontiguousarray(RGB[..., 1])
OPAQUE = np.full_like(GREY, 255)
PALETTE = Image.fromarray(RGB).quantize()
TZCYX = np.random.default_rng(0).integers(0, 4096, (2, 3, 4, 40, 48), np.uint16)
PLANES = np.moveaxis(TZCYX, 2, -1).reshape(6, 40, 48, 4)
GREEN = np.outer([0, 257, 0], np.arange(256)).astype(np.uint16)


def pixels(source, axes=None):
    return np.array([item.read() for item in as_collection(source, axes)])


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (tiff(GREY * np.uint16(16), byteorder=">"), GREY * np.uint16(16)),
        (tiff(np.float32(GREY), byteorder=">", compression="zlib"), np.float32(GREY)),
        (tiff(255 - GREY, photometric="miniswhite"), GREY),
        (tiff(4095 - np.uint16(GREY), photometric="miniswhite", bitspersample=12), np.uint16(GREY)),
        (tiff(GREY < 99, photometric="miniswhite"), GREY >= 99),
        (tiff(GREY, imagej=True, colormap=GREEN), GREY),
        (tiff(GREY, colormap=GREEN[[1, 1, 1]]), GREY),
        (PALETTE.save, np.array(PALETTE.convert("RGB"))),
        (Image.fromarray(RGB).convert("CMYK").save, RGB),
        (tiff(np.dstack([0 * RGB, 255 - GREY]), photometric="separated"), np.dstack([GREY] * 3)),
        (Image.fromarray(GREY).convert("LA").save, np.dstack([GREY] * 3 + [OPAQUE])),
        (tiff(RGB[None, None], tile=(32, 32), bigtiff=True), RGB),
        (tiff(RGB[..., :2]), RGB[..., :2]),
        (tiff(RGB[..., :2], compression="zlib"), RGB[..., :2]),
        (tiff(GREY[..., None]), GREY),
    ],
)
def test_a_tiff_gives_the_picture_that_it_shows(tmp_path, write, expected):
    write(path := tmp_path / "picture.TIF")
    (read,) = pixels(path)
    assert read.dtype == expected.dtype
    assert np.array_equal(read, expected)


def test_jpeg_in_a_tiff_is_rgb_and_lab_is_named(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, compression="jpeg")
    assert np.abs(pixels(path) - RGB.astype(int)).mean() < 4
    tifffile.imwrite(path, RGB, photometric="cielab")
    with pytest.raises(InputError, match="CIELAB"):
        as_collection(path)


def test_samples_that_are_not_rgb_are_channels(tmp_path):
    path = tmp_path / "four.tif"
    tifffile.imwrite(path, PLANES[0], photometric="minisblack", planarconfig="contig")
    assert not as_collection(path)[0].is_rgb


@pytest.mark.parametrize(
    "suffix", [".png", ".webp", ".jp2", ".j2k", ".ppm", ".bmp", ".tga", ".pcx"]
)
def test_lossless_files_give_their_pixels(tmp_path, suffix):
    Image.fromarray(RGB).save(tmp_path / f"é {suffix.upper()}", lossless=True)
    assert np.array_equal(pixels(tmp_path)[0], RGB)


def test_an_avif_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.avif", exif=exif, quality=95, speed=10)
    assert np.abs(pixels(tmp_path) - RGB.astype(int)).mean() < 4


def test_signed_imagej_values_are_shifted_back(tmp_path):
    signed, about = GREY.astype(np.int16) - 99, {"cf": 0, "c0": -32768.0, "c1": 1.0}
    stored = (signed + np.int32(32768)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=about)
    assert np.array_equal(pixels(tmp_path), [signed])


@pytest.mark.parametrize(
    ("description", "unit", "count", "side"),
    [("ImageJ=\nimages=1\n", "CENTIMETER", 200, 50), ("", "INCH", 50_800, 0.5)],
)
def test_a_pixel_size_may_be_in_the_resolution_tags_alone(tmp_path, description, unit, count, side):
    options = {"resolution": (count, count), "resolutionunit": unit, "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", GREY, description=description, **options)
    placement = as_collection(tmp_path)[0].placement
    assert (placement.scale, placement.unit) == (pytest.approx((side, side)), "micrometer")


def test_a_transparent_picture_is_turned_too(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgba := np.dstack([RGB, GREY]))).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(pixels(tmp_path)[0], rgba)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_hyperstacks_keep_their_axes_and_pixel_size(tmp_path, kind, compression):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    stated = {"imagej": {"unit": "\\u00B5m", "spacing": 2}, "ome": {**sizes, "PhysicalSizeZ": 2}}
    options = {"metadata": {"axes": "TZCYX", **stated[kind]}, "resolution": (2, 4), kind: True}
    tifffile.imwrite(path := tmp_path / "cells.tif", TZCYX, compression=compression, **options)
    assert np.array_equal(pixels(path), PLANES)
    item = as_collection(path)[5]
    assert (item.name, item.is_rgb, item.origin.spacing) == ("cells_005", False, 2)
    assert (item.placement.scale, item.placement.unit) == (pytest.approx((0.25, 0.5)), "micrometer")


def test_a_resolution_for_printing_is_no_pixel_size(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.tif", dpi=(300, 300))
    assert as_collection(tmp_path)[0].placement == Placement()


@pytest.mark.parametrize("options", [{}, {"ome": True}, {"shaped": False}])
def test_every_series_is_read(tmp_path, options):
    pictures = [GREY, GREY[::2, ::2], RGB, GREY[::-1]]
    with tifffile.TiffWriter(path := tmp_path / "series.tif", **options) as writer:
        for picture in pictures:
            writer.write(picture)
    read = [item.read().tobytes() for item in as_collection(path)]
    assert sorted(read) == sorted(picture.tobytes() for picture in pictures)


@pytest.mark.parametrize("options", [{"subifds": 1}, {}])
def test_levels_and_thumbnails_are_not_images(tmp_path, options):
    with tifffile.TiffWriter(path := tmp_path / "slide.tif") as writer:
        writer.write(RGB, **options)
        writer.write(RGB[::2, ::2], subfiletype=1)
    assert np.array_equal(pixels(path), [RGB])


def write_ome_set(folder, companion=False, **options):
    """Two positions of different pixel sizes, with a file for each of their four channels."""
    images = "".join(
        f'<Image><Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="48" SizeY="40" SizeZ="3" '
        f'SizeC="4" SizeT="1" PhysicalSizeX="{p + 2}" PhysicalSizeXUnit="pm">'
        + "".join(
            f'<Channel Name="dye {c}"/><TiffData FirstC="{c}" PlaneCount="3">'
            f'<UUID FileName="p{p}c{c}.ome.tif">u{p}{c}</UUID></TiffData>'
            for c in range(4)
        )
        + "</Pixels></Image>"
        for p in range(2)
    )
    if companion:
        (folder / "all.companion.ome").write_text(f"<OME>{images}</OME>")
        images = '<BinaryOnly MetadataFile="all.companion.ome"/>'
    for p, c in np.ndindex(2, 4):
        xml = f'<?xml version="1.0"?><OME UUID="u{p}{c}">{images}</OME>'
        stated = {"description": xml, "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(folder / f"p{p}c{c}.ome.tif", TZCYX[p, :, c], **stated, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"companion": True}, {"compression": "zlib"}])
def test_a_set_of_ome_files_gives_each_image_once_with_its_own_size(tmp_path, options):
    write_ome_set(tmp_path, **options)
    assert np.array_equal(pixels(tmp_path), PLANES)
    assert np.array_equal(pixels(tmp_path / "p1c2.ome.tif", "CZYX")[1], PLANES[4])
    assert np.array_equal(pixels(tmp_path / "p1c2.ome.tif", "TZYX")[4], TZCYX[1, 1, 1])
    first, second = as_collection(tmp_path, volumes=True)
    assert first.placement == Placement((2, 2, 2), (0, 0, 0), "picometer")
    assert (second.placement.scale[-1], second.channels[3]) == (3, "dye 3")
    assert np.array_equal(pickle.loads(pickle.dumps(second)).read(), PLANES[3:])
    assert as_collection(tmp_path / "p1c3.ome.tif", volumes=True) == (second,)
    with (tmp_path / "p1c3.ome.tif").open("ab") as file:
        file.write(b"changed")
    assert as_collection(second.origin.path, volumes=True) != (second,)


def test_the_rest_of_an_incomplete_ome_set_is_read_file_by_file(tmp_path):
    write_ome_set(tmp_path)
    (tmp_path / "p1c0.ome.tif").unlink()
    images = as_collection(tmp_path)
    assert len(images) == 3 + 9
    assert np.array_equal(images[3].read(), TZCYX[1, 0, 1])
    assert images[3].placement.scale == (3, 3)


@pytest.mark.parametrize("axes", ["PZYX", "RTYX", "TMYX"])
def test_stage_positions_are_exported_as_positions(tmp_path, axes):
    stated = {"metadata": {"axes": axes}, "resolution": (2e4, 4e4), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(tmp_path / "a.tif", TZCYX[:, :, 0], photometric="minisblack", **stated)
    images = as_collection(tmp_path)
    (path,) = write_stacks(tmp_path / "out", images, lambda at: images[at].read())
    back = as_collection(path)[0]
    assert back.origin.axes == axes.replace("R", "P").replace("M", "P")
    assert back.placement.scale == pytest.approx((0.25, 0.5))


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_every_frame_of_an_animation_is_read_in_any_order(tmp_path, suffix):
    first, *rest = (Image.fromarray(np.roll(GREY, shift, 1)) for shift in range(20))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=rest, lossless=True)
    frames = as_collection(path)
    for shift in np.random.default_rng(0).permutation(20):
        assert np.array_equal(frames[shift].read()[..., 1], np.roll(GREY, shift, 1))


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}, {"metadata": None}])
def test_a_stack_that_is_cut_short_is_named(tmp_path, options, compression):
    stack = TZCYX.reshape(24, 40, 48)
    tifffile.imwrite(path := tmp_path / "cut.tif", stack, compression=compression, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match=r"cut\.tif"):
        pixels(path)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_is_read_one_plane_at_a_time(tmp_path, compression):
    stack = np.tile(data.camera(), (40, 1, 1))
    tifffile.imwrite(path := tmp_path / "long.tif", stack, compression=compression)
    assert peak_bytes(lambda: as_collection(path)[30].read()) < stack.nbytes / 5


def test_a_dask_array_is_read_only_where_it_is_needed():
    asked = []

    def note(block, block_id):
        asked.append(block_id[0])
        return block

    stack = da.from_array(PLANES, (1, -1, -1, -1)).map_blocks(note, meta=PLANES[:0])
    images = as_collection(stack)
    assert np.array_equal(images[4].read(), PLANES[4])
    assert (asked, images == as_collection(stack), images == as_collection(stack + 1)) == (
        [4],
        1,
        0,
    )


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_folders_and_arrays(tmp_path, version):
    group = zarr.open_group(path := tmp_path / "cells.zarr", mode="w", zarr_format=version)
    array = group.create_array("0", data=TZCYX.swapaxes(1, 2).copy())
    axes = [{"name": name, "unit": "micrometer"} for name in "tczyx"]
    level = {"path": "0", "coordinateTransformations": [{"scale": [1, 1, 2, 0.25, 0.5]}]}
    stated = {"multiscales": [{"axes": axes, "datasets": [level]}]}
    group.attrs.update(stated if version == 2 else {"ome": stated})
    for source, given in ((path, None), (tmp_path, None), (path / "0", "TCZYX"), (array, "TCZYX")):
        assert np.array_equal(pixels(source, given), PLANES)
    assert as_collection(path)[0].placement == Placement((0.25, 0.5), unit="micrometer")
    before = as_collection(array, "TCZYX")
    assert before == as_collection(array, "TCZYX")
    array[0] = 1
    assert before != as_collection(array, "TCZYX")


def test_the_images_below_a_zarr_group_are_named_and_placed(tmp_path):
    root = zarr.open_group(tmp_path / "plate.zarr", mode="w", zarr_format=2)
    level = {"path": "0", "coordinateTransformations": [{"scale": [1, 2]}, {"translation": [4, 6]}]}
    image = {
        "axes": [{"name": name, "unit": "micrometer"} for name in "yx"],
        "datasets": [level],
        "coordinateTransformations": [{"scale": [0.5, 0.5]}],
    }
    for field in ("A/10/0", "A/2/0", "A/2/0/labels/cells"):
        root.require_group(field).create_array("0", data=GREY)
        root[field].attrs["multiscales"] = [image]
    images = as_collection(tmp_path)
    assert [item.name for item in images] == ["plate_A_2_0", "plate_A_10_0"]
    assert images[0].placement == Placement((0.5, 1), (2, 3), "micrometer")


def write_multiscale(group, array, axes, scale):
    group.create_array("0", data=array)
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
    group.attrs["ome"] = {"multiscales": [{"axes": axes, "datasets": [level]}]}


@pytest.mark.parametrize("unit", ["nanometer", None])
def test_the_axes_of_an_ome_zarr_go_by_their_type(tmp_path, unit):
    axes = [{"name": "age", "type": "time", "unit": "minute"}, {"name": "z", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": unit} for name in ("slice", "row", "column")]
    group = zarr.open_group(tmp_path / "a.zarr", mode="w")
    write_multiscale(group, TZCYX.swapaxes(1, 2).copy(), axes, [5, 1, 9, 4, 3])
    item = as_collection(tmp_path, volumes=True)[1]
    assert (item.origin.axes, item.origin.interval) == ("TCZYX", 300)
    assert item.placement == Placement((9, 4, 3), (0, 0, 0), unit or "pixel")


def test_the_fields_of_a_plate_know_their_wells(tmp_path):
    root = zarr.open_group(tmp_path / "screen", mode="w")
    for well, field in (("A/2", "0"), ("A/2", "1"), ("B/1", "0")):
        write_multiscale(root.require_group(f"{well}/{field}"), GREY, ["y", "x"], [1, 1])
        root[well].attrs["ome"] = {"well": {}}
    images = as_collection(tmp_path / "screen")
    assert [item.name for item in images] == ["screen_A_2_0", "screen_A_2_1", "screen_B_1_0"]
    assert dict(images[1].about) == {"well": "A/2", "field": "1"}
    assert naming((*images, *as_collection(GREY)))["well"].tolist() == ["A/2", "A/2", "B/1", ""]


def png_that_claims(path, side):
    Image.fromarray(GREY).save(path)
    raw = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + raw[24:29]
    path.write_bytes(raw[:12] + header + struct.pack(">I", zlib.crc32(header)) + raw[33:])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 100_000])
def test_a_png_bomb_is_refused_from_its_header(tmp_path, side):
    png_that_claims(tmp_path / "bomb.png", side)
    with pytest.raises(InputError, match=r"bomb\.png.* over the limit of 150 megapixels"):
        as_collection(tmp_path)


@pytest.mark.filterwarnings("error")
def test_a_hundred_megapixels_are_no_bomb(tmp_path):
    png_that_claims(tmp_path / "large.png", 10_000)
    assert as_collection(tmp_path)[0].shape == (10_000, 10_000)


@pytest.mark.parametrize("tags", [("ImageWidth", "ImageLength"), ("TileWidth", "TileLength")])
def test_a_tiff_bomb_is_refused_from_its_header(tmp_path, tags):
    path = tmp_path / "bomb.tif"
    tifffile.imwrite(path, GREY, tile=(64, 96), compression="zlib", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in tags:
            file.pages[0].tags[tag].overwrite(64_000)
    with pytest.raises(InputError, match=r"bomb\.tif.* over the limit"):
        as_collection(path)


def test_hints_may_have_the_shape_of_their_stack():
    images, hints = as_collection(TZCYX, "TZCYX"), np.zeros(TZCYX.shape, np.uint8)
    hints[1, 0, 2, 5, 6] = 1
    flat = hints.max(2)
    planes = flat.reshape(6, 40, 48)
    expected = as_hints([None, None, None, planes[3], None, None], images)
    assert expected[3].labels[5, 6] == 1
    for given in (
        hints,
        flat,
        flat[:, :, None],
        planes,
        [flat],
        [*planes[..., None]],
        da.array(flat),
    ):
        assert as_hints(given, images) == expected
    assert as_hints([None, flat], as_collection([TZCYX] * 2, "TZCYX"))[6:] == expected
    for wrong in (flat.swapaxes(0, 1), flat.swapaxes(2, 3), planes[0], planes[:5]):
        with pytest.raises(InputError, match=r"have shape .*, not \(2, 3, 40, 48\)"):
            as_hints(wrong, images)
