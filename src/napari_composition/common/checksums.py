"""Knows files by their content. Sizes and times can stay the same while the pixels change."""

import hashlib
from pathlib import Path

_ADDED_TO_ZARR = ("labels", "tables", ".DS_Store")  # by other programs, beside the image


def checksum(source: Path | bytes) -> str:
    """The SHA-256 of some bytes, of a file, or of the files of a Zarr folder."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if source.is_dir():
        parts = sorted(part for part in source.iterdir() if part.name not in _ADDED_TO_ZARR)
        return checksum(ascii([(part.name, checksum(part)) for part in parts]).encode())
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
