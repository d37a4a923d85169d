"""The colour profile and the camera's EXIF, which a restored picture takes over from its source."""

from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, BinaryIO

import tifffile
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base

Tags = dict[int, Any]

# Of the main directory. Its other tags describe how the source stored its pixels.
TEXTS = (Base.Make, Base.Model, Base.Software, Base.DateTime, Base.Artist, Base.Copyright)
# Not of TIFFs, whose description and resolution hold the axes and the pixel size.
_OF_PHOTOS = (
    *(Base.ImageDescription, Base.XResolution, Base.YResolution, Base.ResolutionUnit),
    *(Base.WhitePoint, Base.PrimaryChromaticities, Base.Rating, Base.RatingPercent),
    *(Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject),
)
_IN_PIXELS = (
    *(Base.SubjectLocation, 0x9214),  # SubjectArea
    *(Base.FocalPlaneXResolution, Base.FocalPlaneYResolution, Base.FocalPlaneResolutionUnit),
)


@dataclass(frozen=True)
class Metadata:
    """An ICC profile, and EXIF tags with their directories nested in them."""

    profile: bytes = b""
    tags: Tags = field(default_factory=dict)

    def text(self, tag: int) -> bytes:
        value = self.tags.get(tag, b"")
        return value if isinstance(value, bytes) else str(value).encode()

    def fitted(self, shape: tuple[int, ...], *, is_rgb: bool, is_resized: bool) -> "Metadata":
        """What is true of stored pixels of this shape."""
        space = "GRAY" if shape[2:] in ((), (1,)) else "RGB " if is_rgb else None
        profile = self.profile if space and _colour_space(self.profile) == space else b""
        if IFD.Exif not in self.tags:
            return Metadata(profile, self.tags)
        stale = _IN_PIXELS if is_resized else ()
        shot = {tag: value for tag, value in self.tags[IFD.Exif].items() if tag not in stale}
        shot |= {Base.ExifImageHeight: shape[0], Base.ExifImageWidth: shape[1]}
        return Metadata(profile, self.tags | {IFD.Exif: shot})


NO_METADATA = Metadata()


def photo_metadata(file: BinaryIO) -> Metadata:
    with Image.open(file) as image:
        profile, tags = image.info.get("icc_profile") or b"", {}
        with suppress(Exception):  # damaged EXIF must not cost the colours
            tags = _kept(image.getexif(), TEXTS + _OF_PHOTOS)
    return Metadata(profile, tags)


def tiff_metadata(file: BinaryIO) -> Metadata:
    """That of the first page. Pillow reads the tags even of a TIFF whose pixels it cannot."""
    with tifffile.TiffFile(file) as tiff:
        page, exif, tags = tiff.pages.first, Image.Exif(), {}
        exif.endian, exif.bigtiff = tiff.byteorder, tiff.is_bigtiff
        with suppress(Exception):
            exif.load_from_fp(file, page.offset)
            tags = _kept(exif, TEXTS)
        return Metadata(page.iccprofile or b"", tags)


def exif_block(tags: Tags) -> bytes:
    """The tags as a little-endian TIFF without pixels, which is how other formats embed them."""
    exif = Image.Exif()
    exif.endian = "<"
    exif.update(tags)
    return exif.tobytes().removeprefix(b"Exif\0\0")


def _kept(exif: Image.Exif, main: tuple[int, ...]) -> Tags:
    """Without the thumbnail, and without the maker's note, which holds previews and offsets."""
    shot = dict(exif.get_ifd(IFD.Exif))
    shot.pop(Base.MakerNote, None)
    if IFD.Interop in shot:
        shot[IFD.Interop] = _writable(exif.get_ifd(IFD.Interop), IFD.Interop)
    nested = {
        IFD.Exif: _writable(shot, IFD.Exif),
        IFD.GPSInfo: _writable(exif.get_ifd(IFD.GPSInfo), IFD.GPSInfo),
    }
    tags = _writable({tag: exif[tag] for tag in main if tag in exif})
    return tags | {tag: directory for tag, directory in nested.items() if directory}


def _writable(tags: Tags | None, directory: int | None = None) -> Tags:
    """Cameras give some tags another type than the standard's, and Pillow cannot write those."""
    kept = {}
    for tag, read in (tags or {}).items():
        # Pillow reads text as Latin-1, but would write a question mark for all that is not ASCII.
        value = read.encode("latin-1") if isinstance(read, str) and not read.isascii() else read
        with suppress(Exception):
            exif_block({directory: {tag: value}} if directory else {tag: value})
            kept[tag] = value
    return kept


def _colour_space(profile: bytes) -> str | None:
    try:
        return ImageCms.ImageCmsProfile(BytesIO(profile)).profile.xcolor_space
    except OSError:
        return None
