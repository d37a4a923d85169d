"""The files of the formats extra. No free library writes CZI, LIF or ND2, so these tests do."""

import base64
import csv
import pickle
import struct
import sys
from pathlib import Path

import imagecodecs
import mrcfile
import numpy as np
import psutil
import pydicom
import pytest
from scipy import ndimage

import napari_composition as nc
from napari_composition import InputError
from napari_composition.cli import main
from napari_composition.formats.intake import as_collection

TCZYX = np.random.default_rng(0).integers(0, 4096, (2, 2, 3, 20, 24), np.uint16)
VOLUMES = np.moveaxis(TCZYX, 1, -1)
ZYX = TCZYX[0, 0]
RGB = (np.moveaxis(ZYX, 0, -1) >> 4).astype(np.uint8)
# Black, 64 x 96, with (200, 40, 90) in its first 32 rows and columns. It is stored on its side.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAABxQABAAAAAAAAAGQAAgAAAAACKQABAAAAAAAAACQAAAA4aWluZgAAAAAA"
    "AgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADA"
    "aXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAr"
    "QgEBA3AAAAMAkAAAAwAAAwAeoCCBhZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAAB"
    "AA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAYAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEF"
    "gQIDBIUAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAJBtZGF0AAAAYCgBrwngIYU0pf//xRFSzroWTKeaXH+tu5/8"
    "vLQ/uNp283OF8OdogK+qQ/zVnM5xI4920uWVgo3lUuVAeML1EupnyfWQp9vH/50bR14YJdHzLj+/iAapECwRF0/k15pv"
    "zAAAAAZFeGlmAABNTQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
)


def volumes(source, axes=None):
    return as_collection(source, axes, volumes=True)


def assert_placed(item, scale, unit="micrometer"):
    assert (item.placement.scale, item.placement.unit) == (pytest.approx(scale), unit)


def write_czi(path, tiles, dimensions="", zstd=False):
    """Each tile is its pixels and where it starts, such as {"X": 5, "Y": 0, "Z": 2}."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    sides = (f'<Distance Id="{k}"><Value>{v}e-7</Value></Distance>' for k, v in ("X5", "Y4", "Z9"))
    xml = (
        f"<ImageDocument><Metadata><Scaling><Items>{''.join(sides)}</Items></Scaling><Information>"
        f"<Image><Dimensions>{dimensions}</Dimensions></Image></Information></Metadata>"
        "</ImageDocument>"
    ).encode()
    body, entries = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml), []
    for pixels, start in tiles:
        sizes, is_rgb = {"Y": len(pixels), "X": pixels.shape[1]}, pixels.ndim == 3
        data = (pixels[..., ::-1] if is_rgb else pixels).tobytes()
        data = imagecodecs.zstd_encode(data) if zstd else data
        start = {"X": 0, "Y": 0, **start}
        stated = (3 if is_rgb else 1, 544 + len(body), 0, 5 * zstd, len(start))
        entry = struct.pack("<2siqii6xi", b"DV", *stated)
        for axis, at in start.items():
            size = sizes.get(axis, 1)
            entry += struct.pack("<4siifi", axis.encode(), at, size, 0, size)
        entries.append(entry)
        body += segment(b"ZISRAWSUBBLOCK", struct.pack("<8xq240s", len(data), entry) + data)
    header = struct.pack("<i48xqq444x", 1, 544 + len(body), 544)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    path.write_bytes(segment(b"ZISRAWFILE", header) + body + directory)
    return path


def write_lif(path, series):
    """Each series is an array with the axes TCZYX, under its name."""
    elements, blocks = "", b""
    for number, (name, array) in enumerate(series.items()):
        steps = zip("TCZYX", array.shape, array.strides, (30, 0, 9e-7, 4e-7, 5e-7), strict=True)
        dimensions = "".join(
            f'<DimensionDescription DimID="{" XYZT".index(axis)}" NumberOfElements="{count}" '
            f'Origin="0" Length="{step * (count - 1)}" Unit="" BytesInc="{stride}" BitInc="0"/>'
            for axis, count, stride, step in steps
            if step and count > 1
        )
        channels = "".join(
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="12" Min="0" Max="4095" '
            'NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{at * array.strides[1]}"><ChannelProperty><Key>DyeName</Key>'
            f"<Value>{dye}</Value></ChannelProperty></ChannelDescription>"
            for at, dye in enumerate(("DAPI", "GFP")[: array.shape[1]])
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{array.nbytes}" MemoryBlockID="{number}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 0x70, 16, 0x2A, array.nbytes, 0x2A, 1)
        blocks += str(number).encode("utf-16-le") + array.tobytes()
    xml = (
        f'<LMSDataContainerHeader Version="2"><Element Name="all"><Children>{elements}'
        "</Children></Element></LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
    path.write_bytes(header + xml.encode("utf-16-le") + blocks)
    return path


def write_nd2(path, is_calibrated):
    """TCZYX, in version 2 of the format."""

    def xml(name, value):
        if isinstance(value, dict):
            return f"<{name}>{''.join(xml(*pair) for pair in value.items())}</{name}>"
        kind = {int: "lx_int32", float: "double", str: "CLxStringW"}[type(value)]
        return f'<{name} runtype="{kind}" value="{value}"/>'

    def chunk(name, data, length=4072):
        return struct.pack(f"<IIQ{length}s", 0x0ABECEDA, length, len(data), name) + data

    depths = {"eType": 4, "uLoopPars": {"uiCount": 3, "dZStep": 0.9}}
    times = {"uiCount": 2, "dStart": 0.0, "dPeriod": 30_000.0, "dDuration": 0.0}
    probe = {"pFluorescentProbe": {"m_sName": "any"}}
    dyes = {"a0": {"sDescription": "DAPI", **probe}, "a1": {"sDescription": "GFP", **probe}}
    stated = {
        b"ImageAttributes!": {"uiWidth": 24, "uiWidthBytes": 96, "uiHeight": 20, "uiComp": 2}
        | {"uiBpcInMemory": 16, "uiBpcSignificant": 12, "uiSequenceCount": 6},
        b"ImageMetadata!": {"eType": 1, "uLoopPars": times, "ppNextLevelEx": {"z": depths}},
        b"ImageMetadataSeq|0!": {"bCalibrated": int(is_calibrated), "dCalibration": 0.5}
        | {"sPicturePlanes": {"uiCount": 2, "sPlane": dyes}},
    }
    chunks = {name: xml("variant", value).encode() for name, value in stated.items()}
    for number, frame in enumerate(VOLUMES.reshape(6, -1)):
        chunks[b"ImageDataSeq|%d!" % number] = bytes(8) + frame.tobytes()
    body, places = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver2.0".ljust(64, b"\0"), 32), b""
    for name, data in chunks.items():
        places += name + struct.pack("<QQ", len(body), len(data))
        body += chunk(name, data)
    places += struct.pack("<32sQ", b"ND2 CHUNK MAP SIGNATURE 0000001!", len(body))
    path.write_bytes(body + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", places))
    return path


def write_mrc(path, array):
    with mrcfile.new(path, array) as file:
        file.voxel_size = (5, 4, 9)
    return path


def dataset(**tags):
    made = pydicom.Dataset()
    made.update(tags)
    return made


def write_dicom(path, array, colours="MONOCHROME2", **tags):
    made = dataset(SOPClassUID=pydicom.uid.CTImageStorage, **tags)
    made.set_pixel_data(array, colours, 8 * array.itemsize)
    made.save_as(path, enforce_file_format=True)
    return path


def write_slice(path, plane, depth, series="1.2"):
    place = {"ImagePositionPatient": [0, depth, 0], "ImageOrientationPatient": [1, 0, 0, 0, 0, -1]}
    return write_dicom(path, plane, SeriesInstanceUID=series, PixelSpacing=[0.4, 0.5], **place)


def stack_tiles(array, **more):
    places = np.ndindex(array.shape[:3])
    return [(array[at], dict(zip("TCZ", at, strict=True)) | more) for at in places]


def test_each_scene_of_a_czi_has_its_axes_names_and_sizes(tmp_path):
    stated = (
        '<Channels><Channel Name="DAPI"/><Channel Name="GFP"/></Channels>'
        "<T><Positions><Interval><Increment>30</Increment></Interval></Positions></T>"
        '<S><Scenes><Scene Index="0" Name="B2"/><Scene Index="1" Name="B3"/></Scenes></S>'
    )
    tiles = stack_tiles(TCZYX, S=0) + stack_tiles(TCZYX[..., :16] + 1, S=1, X=90_000)
    images = volumes(write_czi(tmp_path / "a.CZI", tiles, stated))
    for item, expected in zip(images, [*VOLUMES, *VOLUMES[..., :16, :] + 1], strict=True):
        assert np.array_equal(item.read(), expected)
    assert_placed(item, (0.9, 0.4, 0.5))
    assert (item.channels, item.origin.interval) == (("DAPI", "GFP"), 30)
    assert item.about == (("series", "B3"),)


def test_the_tiles_of_a_czi_are_joined_and_read_by_windows(tmp_path):
    tiles = [(RGB[:, :16], {"X": -7, "M": 0}), (RGB[:16, 8:], {"X": 1, "M": 1})]
    (item,) = as_collection(write_czi(tmp_path / "a.czi", tiles))
    expected = RGB.copy()
    expected[16:, 16:] = 0
    for window in (np.s_[:, :], np.s_[3:18, 5:20], np.s_[17:, 18:]):
        assert np.array_equal(item.read(window=window), expected[window])


def test_zstandard_in_a_czi_is_read_or_explained(tmp_path):
    path = write_czi(tmp_path / "a.czi", [(ZYX[0], {})], zstd=True)
    if sys.version_info < (3, 12):
        with pytest.raises(InputError, match=r"Python 3\.12"):
            as_collection(path)
    else:
        assert np.array_equal(as_collection(path)[0].read(), ZYX[0])


def test_each_series_of_a_lif_has_its_axes_name_and_sizes(tmp_path):
    series = {"stack": TCZYX, "line": TCZYX[:, :1, :1, :1].copy(), "one": TCZYX[:1, :1, :1].copy()}
    *stack, one = volumes(write_lif(tmp_path / "a.lif", series))
    assert np.array_equal([item.read() for item in stack], VOLUMES)
    assert_placed(stack[1], (0.9, 0.4, 0.5))
    assert stack[1].origin.interval == pytest.approx(30)
    assert stack[1].channels == (("DAPI", "GFP") if sys.version_info >= (3, 12) else ("0", "1"))
    assert np.array_equal(one.read(), ZYX[0])
    assert one.about == (("series", "one"),)


def test_an_nd2_has_its_axes_names_and_sizes(tmp_path):
    images = volumes(write_nd2(tmp_path / "a.nd2", is_calibrated=True))
    assert np.array_equal([item.read() for item in images], VOLUMES)
    assert_placed(images[1], (0.9, 0.5, 0.5))
    assert (images[1].channels, images[1].origin.interval) == (("DAPI", "GFP"), 30)
    assert_placed(
        volumes(write_nd2(tmp_path / "b.nd2", is_calibrated=False))[0], (1, 1, 1), "pixel"
    )


def test_an_mrc_is_a_volume_unless_it_says_that_it_is_not(tmp_path):
    (item,) = volumes(path := write_mrc(tmp_path / "a.mrc", ZYX))
    assert np.array_equal(item.read(), ZYX)
    assert_placed(item, (9, 4, 5), "angstrom")
    with mrcfile.open(path, "r+") as file:
        file.set_image_stack()
    assert [len(volumes(path, axes)) for axes in (None, "ZYX")] == [3, 1]


def test_dicom_values_are_rescaled_and_colours_kept(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", ZYX[0], RescaleSlope=2, RescaleIntercept=-1024)
    assert np.array_equal(as_collection(path)[0].read(), 2.0 * ZYX[0] - 1024)
    frames = volumes(write_dicom(path, np.stack([RGB, ~RGB]), "RGB", FrameTime=40))
    assert np.array_equal([item.read() for item in frames], [RGB, ~RGB])
    assert (frames[0].origin.axes, frames[0].origin.interval) == ("TYXS", 0.04)


def test_an_enhanced_dicom_states_its_sizes_for_each_frame(tmp_path):
    shared = dataset(
        PixelMeasuresSequence=[dataset(PixelSpacing=[0.4, 0.5])],
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )
    own = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=[0, 0, -2 * at])],
            PixelValueTransformationSequence=[dataset(RescaleSlope=1, RescaleIntercept=at)],
        )
        for at in range(3)
    ]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    (item,) = volumes(write_dicom(tmp_path / "a.dcm", ZYX, **groups))
    assert np.array_equal(item.read(), ZYX + np.arange(3)[:, None, None])
    assert_placed(item, (2, 0.4, 0.5), "millimeter")


def test_evenly_spaced_dicom_slices_are_one_volume(tmp_path):
    for name, at in zip("cab", range(3), strict=True):
        write_slice(tmp_path / f"{name}.dcm", ZYX[at], 2.5 * at)
        write_slice(tmp_path / f"uneven_{name}.dcm", ZYX[at], at**2, "1.3")
    item, *uneven = volumes(tmp_path)
    assert np.array_equal(pickle.loads(pickle.dumps(item)).read(), ZYX)
    assert_placed(item, (2.5, 0.4, 0.5), "millimeter")
    assert [len(uneven), len(as_collection(tmp_path))] == [3, 6]
    assert volumes(tmp_path / "b.dcm") == volumes(item.origin.path) == (item,)
    write_slice(tmp_path / "b.dcm", ZYX[0], 5)
    assert volumes(item.origin.path) != (item,)


def test_a_heic_is_read_upright(tmp_path):
    (tmp_path / "a.HEIC").write_bytes(HEIC)
    pixels = pickle.loads(pickle.dumps(as_collection(tmp_path)[0])).read()
    assert pixels.shape == (64, 96, 3)
    assert pixels[[9, 9, 55], [9, 85, 9]].ravel().tolist() == pytest.approx(
        [200, 40, 90] + [0] * 6, abs=6
    )


@pytest.fixture
def folder(tmp_path):
    write_czi(tmp_path / "a.czi", stack_tiles(ZYX[None, None]))
    write_lif(tmp_path / "b.lif", {"one": ZYX[None, None].copy()})
    write_mrc(tmp_path / "c.mrc", ZYX)
    write_dicom(tmp_path / "d.dcm", ZYX, SpacingBetweenSlices=2)
    return tmp_path


def test_no_file_stays_open_and_a_pickled_image_needs_none(folder):
    images = volumes(folder)
    sent = [*map(pickle.dumps, images)]
    assert [item.name for item in images] == ["a.czi", "b.lif", "c.mrc", "d.dcm"]
    assert not [at for at in psutil.Process().open_files() if Path(at.path).parent == folder]
    for path in folder.iterdir():
        path.unlink()
    assert np.array_equal([pickle.loads(each).read() for each in sent], [ZYX] * 4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kept", [0, 0.7])
def test_a_cut_off_file_is_named(folder, kept):
    (folder / "e.heic").write_bytes(HEIC)
    write_nd2(folder / "f.nd2", is_calibrated=True)
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        with pytest.raises(InputError, match=f"Cannot read .*{path.name}"):
            [item.read() for item in volumes(path)]


@pytest.mark.parametrize(
    ("suffix", "library"),
    [
        ("czi", "czifile"),
        ("nd2", "nd2"),
        ("lif", "liffile"),
        ("dcm", "pydicom"),
        ("mrc", "mrcfile"),
        ("heic", "pi_heif"),
    ],
)
def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch, suffix, library):
    monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / f"a.{suffix}").write_bytes(b"any")
    with pytest.raises(InputError, match=rf'need {library}.*pip install ".\[formats\]"'):
        as_collection(tmp_path)


def test_the_command_measures_a_folder_of_volumes_in_their_own_units(tmp_path):
    z, y, x = np.ogrid[:16, :48, :96]
    balls = sum(np.hypot(np.hypot(9 * (z - 8), 4 * (y - 24)), 5 * (x - at)) < 45 for at in (24, 70))
    light = ndimage.gaussian_filter(900.0 * balls, 0.5)
    volume = np.random.default_rng(0).normal(light + 200, 9).astype(np.uint16)
    (folder := tmp_path / "in").mkdir()
    write_czi(folder / "a.czi", stack_tiles(volume[None, None]))
    write_lif(folder / "b.lif", {"one": volume[None, None].copy()})
    assert not main(["find-objects", str(folder), "--out", str(tmp_path / "out")])
    with (tmp_path / "out" / "measurements.csv").open(encoding="utf-8-sig") as table:
        sizes = [float(row["volume"]) for row in csv.DictReader(table)]
    assert sizes == pytest.approx([4 / 3 * np.pi * 4.5**3] * 4, rel=0.25)
    assert np.array_equal(nc.load(tmp_path / "out").images[1].read(), volume)
