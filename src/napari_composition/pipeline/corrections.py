"""The user's corrections as an input of a run, and the views that show them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..formats.archives import read_archive, write_archive
from ..images.corrections import (
    Correction,
    Corrections,
    Outlines,
    corrected_labels,
    corrected_mask,
    matched,
    revised,
)
from ..images.item import Item
from ..images.lazy_pictures import UNCORRECTABLE
from ..images.masks import Masks
from .inputs import IMAGES, LEFT_OUT, Derived, Input, Recorded, Recorder
from .values import Values
from .views import Planes, View, follows_corrections

FILE = "corrections.npz"
Views = Mapping[str, Sequence[View]]


@dataclass(frozen=True, eq=False)
class CorrectionsInput(Input[Corrections]):
    """No stage needs it, since it is laid over their results. Stages learn from `ACCEPTED`."""

    help: str = (
        "A saved run, whose corrections go to the same images here. Or a folder of finished masks "
        "or labels that are named like their images, which count as accepted."
    )

    def coerce(self, given: Any, known: Values) -> Corrections:
        images = known[IMAGES]
        if hasattr(given, "corrections"):  # a result
            return matched(given.corrections, images)
        if isinstance(given, str | PathLike):
            return self._from_path(Path(given).expanduser(), known)
        if given is None:
            return (None,) * len(images)
        if hasattr(given, "shape") and len(images) == 1:
            given = [given]
        if not hasattr(given, "__len__") or len(given) != len(images):
            raise InputError(
                f"corrections needs a result, a saved run, or one entry, None or an array, for "
                f"each of the {len(images)} images."
            )
        return tuple(map(_checked, given, images))

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument(f"--{self.keyword}", type=Path, metavar="PATH", help=self.help)

    def files_read(self, options: Namespace) -> Iterator[Path]:
        return (at / FILE if _is_run(at) else at for at in super().files_read(options))

    def record(self, value: Corrections, run: Recorder) -> None:
        if listed := {str(index): each for index, each in enumerate(value) if each}:
            note = {index: about(each) for index, each in listed.items()}
            write_archive(run.scratch / FILE, note, _Planes(listed))

    def restore(self, run: Recorded, known: Values) -> Corrections:
        listed = _read(run.folder / FILE) if FILE in run.files else {}
        return tuple(listed.get(str(index)) for index in range(len(known[IMAGES])))

    def _from_path(self, path: Path, known: Values) -> Corrections:
        from ..formats.label_files import read_label_files

        if path.suffix == ".npz" or _is_run(path):
            file = path / FILE if path.is_dir() else path
            listed = _read(file) if file.exists() or file == path else {}
            return matched(listed.values(), known[IMAGES])
        unused = {Path(name).stem for name, _ in known[LEFT_OUT] or ()}
        return self.coerce(read_label_files(path, known[IMAGES], unused), known)


class _Planes(dict):
    """Unpacks one correction at a time."""

    def __getitem__(self, name: str) -> NDArray:
        return super().__getitem__(name).planes()


def about(correction: Correction) -> dict[str, Any]:
    """What `Correction.of` needs besides the planes."""
    clicks = [(click.point, click.is_inside) for click in correction.clicks]
    names = {"image": correction.image, "name": correction.name}
    return names | {"clicks": clicks, "is_accepted": correction.is_accepted}


def _is_run(path: Path) -> bool:
    return (path / "settings.json").exists()


def _read(path: Path) -> dict[str, Correction]:
    note, arrays = read_archive(path)
    try:
        return {index: Correction.of(arrays[index], **note[index]) for index in note}
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} holds no corrections, or damaged ones.") from None


def check_correctable(item: Item) -> None:
    if item.is_large:
        raise InputError(UNCORRECTABLE.format(item.name))


def checked_picture(given: Any, item: Item) -> NDArray:
    """A mask or labels that the user gave for an image."""
    check_correctable(item)
    values = np.asarray(given)
    if values.squeeze().shape != tuple(side for side in item.shape if side > 1):
        raise InputError(f"The labels for {item.name} have shape {values.shape}, not {item.shape}.")
    is_whole = values.dtype.kind in "buif" and ((values >= 0) & (values % 1 == 0)).all()
    if not is_whole or values.max() >= 2**24:
        raise InputError(f"The labels for {item.name} must be whole numbers from 0 to 16 million.")
    return values.reshape(item.shape)


def _checked(given: Any, item: Item) -> Correction | None:
    if given is None or (isinstance(given, Correction) and given.shape == item.shape):
        return given
    outlines = outlines_in(checked_picture(given, item))
    return replace(revised(None, item, outlines, True), is_accepted=True)


def outlines_in(picture: NDArray) -> Outlines:
    """In a plain mask, each connected part is an object."""
    from skimage.measure import label

    mask = picture > 0
    is_plain = (picture[mask] == picture.max()).all()
    return Outlines(mask.view(np.uint8), (label(mask) if is_plain else picture).astype(np.int32))


def _accepted(known: Values) -> Corrections:
    return tuple(each if each and each.is_accepted else None for each in known[CORRECTIONS])


CORRECTIONS = CorrectionsInput("corrections")
ACCEPTED = Derived("accepted", derive=_accepted)
# All corrections as they were when the run began, for a stage that must keep to their numbers.
NUMBERED = Derived("numbered", derive=lambda known: known[CORRECTIONS])


def corrected_masks(masks: Sequence[NDArray], corrections: Corrections) -> Masks:
    return Masks(lambda at: corrected_mask(masks[at], corrections[at]) > 0, len(masks))


def correctable(views: Views) -> dict[str, Planes]:
    """The views that the user may paint on, by their role."""
    planes = (view for own in views.values() for view in own if isinstance(view, Planes))
    return {view.role: view for view in planes if view.role}


def corrected_views(views: Views, corrections: Corrections) -> Views:
    """With these corrections in place of any that they show now."""
    computed: dict[str, Callable[[int], NDArray]] = {
        role: view.computed or view.draw for role, view in correctable(views).items()
    }
    shown = corrections if any(corrections) else ()

    def mask(index: int) -> NDArray:
        return corrected_mask(computed["mask"](index), corrections[index])

    def labels(index: int) -> NDArray:
        own, correction = computed["labels"](index), corrections[index]
        if correction and "mask" in computed:
            own = own * (mask(index) > 0)
        return corrected_labels(own, correction)

    def corrected(view: View) -> View:
        if isinstance(view, Planes) and view.role:
            draw = mask if view.role == "mask" else labels
            return replace(view, draw=draw, computed=computed[view.role], corrections=shown)
        return replace(view, corrections=shown) if follows_corrections(view) else view

    return {stage: [corrected(view) for view in own] for stage, own in views.items()}
