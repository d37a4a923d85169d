"""Restored files keep the colour profile and the camera's EXIF. No other file gets them."""

import pickle
from io import BytesIO

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational
from skimage import data

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.formats.files import read_pixels
from napari_composition.formats.intake import as_collection
from napari_composition.runs.stacks import write_stacks

PICTURE = data.astronaut()[::10, ::8].copy()  # 52 x 64
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PLACE = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (51.0, 30.0, 12.5)}


def camera(orientation=1):
    exif = Image.Exif()
    exif.update({Base.Make: "Maker", Base.Software: "Firmware 2", Base.Orientation: orientation})
    exif[Base.Copyright] = "© Zoë".encode()
    exif[IFD.GPSInfo] = PLACE
    exif[IFD.Exif] = {
        Base.ExposureTime: IFDRational(1, 250),
        Base.ExposureBiasValue: IFDRational(-2, 3),
        Base.ExifImageWidth: 64,
        Base.ExifImageHeight: 52,
        Base.FocalPlaneXResolution: IFDRational(4000),
        Base.MakerNote: b"a preview",
        IFD.Interop: {1: "R03"},
    }
    return exif


def photograph(path, orientation=1, mode="RGB", profile=PROFILE):
    exif = camera(orientation)
    tags = {"tiffinfo": dict(exif)} if path.suffix == ".tif" else {"exif": exif}
    Image.fromarray(PICTURE).convert(mode).save(path, icc_profile=profile, **tags)
    return path


def check(path, zoom=1, orientation=1):
    with Image.open(path) as image:
        exif = image.getexif()
        shot = exif.get_ifd(IFD.Exif)
        assert image.info["icc_profile"] == PROFILE
        assert (exif[Base.Make], exif[Base.Software]) == ("Maker", "Firmware 2")
        assert exif.get(Base.Orientation, 1) == orientation
        assert exif.get_ifd(IFD.GPSInfo) == PLACE
        assert exif.get_ifd(IFD.Interop) == {1: "R03"}
        assert shot[Base.ExposureTime] == IFDRational(1, 250)
        assert shot[Base.ExposureBiasValue] == IFDRational(-2, 3)
        assert (shot[Base.ExifImageWidth], shot[Base.ExifImageHeight]) == (64 * zoom, 52 * zoom)
        assert (Base.FocalPlaneXResolution in shot) == (zoom == 1)
    assert "© Zoë".encode() in path.read_bytes()
    assert b"a preview" not in path.read_bytes()


@pytest.mark.parametrize(
    ("suffix", "task", "zoom", "orientation"),
    [
        ("jpg", nc.upscale, 2, 6),
        ("png", nc.deblur, 1, 3),
        ("webp", nc.dehaze, 1, 1),
        ("tif", nc.dehaze, 1, 6),
    ],
)
def test_only_the_restored_file_keeps_them(suffix, task, zoom, orientation, tmp_path):
    result = task(photograph(tmp_path / f"a.{suffix}", orientation))
    out = result.save(tmp_path / "out")
    [path] = (out / "restored").iterdir()
    check(path, zoom, orientation)
    assert np.array_equal(read_pixels(path), result.image)
    assert [each for each in out.rglob("*.*") if b"Maker" in each.read_bytes()] == [path]


def test_sixteen_bit_colour_keeps_them(tmp_path):
    blocks = [np.frombuffer(block, np.uint8) for block in (camera().tobytes()[6:], PROFILE)]
    kinds = [cv2.IMAGE_METADATA_EXIF, cv2.IMAGE_METADATA_ICCP]
    deep = PICTURE * np.uint16(257)
    cv2.imwriteWithMetadata(str(tmp_path / "a.png"), deep, kinds, blocks)
    check(path := nc.dehaze(tmp_path / "a.png").save(tmp_path / "one") / "restored/a.png")
    assert read_pixels(path).dtype == np.uint16

    tags = [(Base.Make, "s", 0, "Maker", True)]
    tifffile.imwrite(tmp_path / "a.tif", deep, bigtiff=True, iccprofile=PROFILE, extratags=tags)
    with tifffile.TiffFile(
        nc.dehaze(tmp_path / "a.tif").save(tmp_path / "two") / "restored/a.tif"
    ) as tiff:
        page = tiff.pages.first
        assert (page.dtype, page.iccprofile, page.tags["Make"].value) == ("u2", PROFILE, "Maker")


def test_the_batch_command_keeps_them(tmp_path):
    paths = [str(photograph(tmp_path / name)) for name in ("a.jpg", "b.tif")]
    assert main(["dehaze", *paths, "--out", str(tmp_path / "out")]) == 0
    check(tmp_path / "out/restored/a.png")
    check(tmp_path / "out/restored/b.tif")


def test_a_worker_without_the_file_keeps_them(tmp_path):
    sent = pickle.dumps(as_collection(photograph(tmp_path / "a.jpg")))
    (tmp_path / "a.jpg").unlink()
    nc.dehaze(pickle.loads(sent)).save(tmp_path / "out")
    check(tmp_path / "out/restored/a.png")


@pytest.mark.parametrize("is_restored", [False, True])
def test_a_stack_keeps_them_if_it_is_restored(is_restored, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PICTURE] * 2), iccprofile=PROFILE)
    images = as_collection(tmp_path / "a.tif")
    [path] = write_stacks(tmp_path / "out", images, lambda _: PICTURE, is_restored=is_restored)
    assert (PROFILE in path.read_bytes()) == is_restored


@pytest.mark.parametrize(
    ("mode", "profile"),
    [("CMYK", PROFILE.replace(b"RGB ", b"CMYK", 1)), ("L", PROFILE), ("RGB", b"damaged")],
    ids=["inks", "grey", "damaged"],
)
def test_a_profile_that_does_not_fit_is_left_out(mode, profile, tmp_path):
    out = nc.deblur(photograph(tmp_path / "a.jpg", 1, mode, profile)).save(tmp_path / "out")
    with Image.open(out / "restored/a.png") as image:
        assert "icc_profile" not in image.info
        assert image.getexif()[Base.Make] == "Maker"


def test_the_thumbnail_is_left_out(tmp_path):
    pages, small = BytesIO(), Image.new("L", (8, 8), ord("t"))
    # EXIF is laid out as a TIFF whose second page is the thumbnail.
    small.save(pages, "TIFF", save_all=True, append_images=[small], tiffinfo={Base.Make: "Maker"})
    Image.fromarray(PICTURE).save(tmp_path / "a.jpg", exif=b"Exif\0\0" + pages.getvalue())
    path = nc.deblur(tmp_path / "a.jpg").save(tmp_path / "out") / "restored/a.png"
    with Image.open(path) as image:
        assert dict(image.getexif()) == {Base.Make: "Maker"}
    assert small.tobytes() not in path.read_bytes()


def test_a_tag_of_the_wrong_type_costs_no_other(tmp_path):
    exif = Image.Exif()
    exif.update({Base.Make: "Maker", Base.Model: "a word"})
    block = exif.tobytes().replace(Base.Model.to_bytes(2), Base.XResolution.to_bytes(2), 1)
    Image.fromarray(PICTURE).save(tmp_path / "a.png", exif=block)
    with Image.open(nc.deblur(tmp_path / "a.png").save(tmp_path / "out") / "restored/a.png") as out:
        assert dict(out.getexif()) == {Base.Make: "Maker"}
