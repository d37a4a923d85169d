"""Names for the files that are saved for each image."""

import re

from ..images.item import Collection

_MAX_STEM_BYTES = 200


def file_stems(images: Collection) -> list[str]:
    """A file name without suffix for each image: its own, made safe and distinct."""
    stems: list[str] = []
    taken = set()
    for item in images:
        candidates = (_safe(item.stem), _safe(item.name), f"{_safe(item.stem)}_{len(stems)}")
        stem = next((name for name in candidates if name.casefold() not in taken), candidates[-1])
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


def _safe(name: str) -> str:
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).lstrip(".") or "image"
    return name.encode(errors="replace")[:_MAX_STEM_BYTES].decode(errors="ignore")
