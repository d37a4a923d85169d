"""Masks and labels in a saved run that another program has changed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..common.checksums import checksum
from ..images.corrections import Corrections, Outlines, revised
from ..images.repainting import with_mask
from ..pipeline.corrections import correctable
from ..pipeline.outputs import ImageFiles
from .correctable import Correctable
from .summary import by_stem


def with_outside_edits(
    run: Correctable, folder: Path, stems: Sequence[str], checksums: Mapping[str, str]
) -> Corrections:
    """The run's corrections. A file that differs from its checksum is the user's as a whole."""
    changed: dict[int, list[str]] = {}
    for output in run.task.outputs:
        if isinstance(output, ImageFiles) and output.role:
            files = by_stem(checksums, output.name)
            for index, name in enumerate(map(files.get, stems)):
                if name and checksums[name] != checksum(folder / name):
                    changed.setdefault(index, []).append(output.role)
    corrections, views = list(run.corrections), correctable(run.views)
    for index, roles in changed.items():
        pictures = {role: (view.computed or view.draw)(index) for role, view in views.items()}
        outlines = _outlines(pictures, roles)
        corrections[index] = revised(corrections[index], run.images[index], outlines, True)
    return tuple(corrections)


def _outlines(pictures: Mapping[str, NDArray], changed: list[str]) -> Outlines:
    """Of an image's mask and labels, the file that was not changed follows the other."""
    if "labels" in changed:
        labels = pictures["labels"].astype(np.int32)
        return Outlines((labels > 0).view(np.uint8), labels)
    mask = pictures["mask"].astype(np.uint8)
    if "labels" not in pictures:
        return Outlines(mask, mask.astype(np.int32))
    before = Outlines((pictures["labels"] > 0).view(np.uint8), pictures["labels"].astype(np.int32))
    return with_mask(before, mask, may_touch=True)[0]
