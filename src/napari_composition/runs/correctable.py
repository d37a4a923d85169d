"""A result whose masks or objects the user can correct, accept and export."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images import repainting
from ..images.corrections import Click, Correction, Corrections, Outlines, revised, with_acceptance
from ..pipeline.corrections import (
    ACCEPTED,
    CORRECTIONS,
    NUMBERED,
    check_correctable,
    checked_picture,
    correctable,
    corrected_views,
)
from ..pipeline.model import Model
from ..pipeline.values import Values
from .result import Result


@dataclass(repr=False, eq=False)
class Correctable(Result):
    """Corrections are laid over whatever is computed, so they outlast reruns and saving."""

    # Its cached lists of pictures, with their roles. Users may change those in place.
    listed_as: ClassVar[dict[str, str]] = {}

    def __post_init__(self) -> None:
        self.views = corrected_views(self.views, self.corrections)

    @property
    def corrections(self) -> Corrections:
        """For each image, None or what the user has done to it."""
        return self.values.get(CORRECTIONS) or (None,) * len(self.images)

    @property
    def accepted(self) -> NDArray[np.bool_]:
        """Which images are accepted, or marked as having no object."""
        return np.array([bool(each and each.is_accepted) for each in self.corrections])

    @property
    def inputs(self) -> Values:
        derived = (each for each in (ACCEPTED, NUMBERED) if each in self.task.inputs)
        return super().inputs | {each: each.derive(self.values) for each in derived}

    def review_order(self) -> list[int]:
        """The images that are not accepted yet, the most doubtful first."""
        order = np.argsort(self._sureness(), kind="stable")
        return order[~self.accepted[order]].tolist()

    def outlines(self, index: int) -> Outlines:
        """One image's `mask` and `labels`, with its corrections."""
        edit = self._edit_in_place(index)
        return edit.outlines() if edit else self._drawn(index)

    def correct(self, index: int, *, mask: Any = None, labels: Any = None) -> None:
        """Replace one image's mask or its labels. What differs from the present one is kept.

        In a mask, each value above 1 marks a separate object.
        """
        if (mask is None) == (labels is None):
            raise InputError("Give either mask= or labels=.")
        self._take_edits_in_place()
        role, picture = ("labels", labels) if mask is None else ("mask", mask)
        self._set(index, self.repainted(index, role, checked_picture(picture, self.images[index])))

    def click(self, index: int, point: Sequence[float], inside: bool = True) -> None:
        """Correct one image by a ([depth,] row, column) that is inside the object, or outside."""
        self._take_edits_in_place()
        self._set(index, self.clicked(index, point, inside))

    def accept(self, index: int, accepted: bool = True) -> None:
        """Lock one image as it is, or unlock it. After `rerun`, it has taught the others."""
        self._take_edits_in_place()
        own = revised(self.corrections[index], self.images[index], self._drawn(index))
        self._set(index, with_acceptance(own, accepted))

    def mark_empty(self, index: int) -> None:
        """Accept one image as having no object."""
        self.correct(index, labels=np.zeros(self.images[index].shape, np.int32))
        self.accept(index)

    def discard_corrections(self, index: int) -> None:
        """Give one image its computed result back."""
        self._take_edits_in_place()
        self._set(index, None)

    def with_corrections(self, corrections: Corrections) -> Self:
        """A copy that has these in place of its own."""
        other = replace(self)
        other._lay_over(corrections)
        return other

    def repainted(self, index: int, role: str, picture: NDArray) -> Correction | None:
        """The correction that gives one image this picture as its "mask" or its "labels"."""
        before, old = self._drawn(index), self.corrections[index]
        outlines, changed = self._repaint(before, role, picture)
        return revised(old, self.images[index], outlines, changed) if changed.any() else old

    def clicked(self, index: int, point: Sequence[float], inside: bool) -> Correction:
        """The correction that `click` makes."""
        item = self.images[index]
        click, before = Click(item.pixel_at(point), inside), self._drawn(index)
        outlines, changed = self._repaint(before, *self._after_click(index, before, click))
        old, holds_all = self.corrections[index], self._click_holds_all
        return revised(old, item, outlines, changed, click, holds_all=holds_all)

    def export(self, folder: str | PathLike[str], format: str, **options: Any) -> Path:
        """Write the objects in another tool's format."""
        from .exporting import export

        return export(self, Path(folder).expanduser(), format, **options)

    def rerun(self, **options: Any) -> Self:
        self._take_edits_in_place()
        return super().rerun(**options)

    def model(self) -> Model:
        self._take_edits_in_place()
        is_taught = self.values.get(ACCEPTED) == self.inputs.get(ACCEPTED)
        return super().model() if is_taught or not self.task.learn else self.rerun().model()

    # What a task's result may say otherwise.

    def _after_click(self, index: int, before: Outlines, click: Click) -> tuple[str, NDArray]:
        """The role and the picture that a click leads to."""
        raise InputError(f"This run of {self.task.title} takes no clicks until it is run again.")

    @property
    def _click_holds_all(self) -> bool:
        """Whether reruns leave the whole of a clicked image as it is."""
        return False

    def _sureness(self) -> NDArray:
        return np.zeros(len(self.images))

    @property
    def _objects_may_touch(self) -> bool:
        return True

    def _picture(self, role: str, index: int) -> NDArray:
        """One image's mask or labels, without drawing the other if that can be spared."""
        if (edit := self._edit_in_place(index)) or role not in (views := correctable(self.views)):
            return getattr(edit.outlines() if edit else self._drawn(index), role)
        return views[role].draw(index).copy()  # a stage's own may be used again

    def _drawn(self, index: int) -> Outlines:
        if not (views := correctable(self.views)):
            raise InputError(f"This run of {self.task.title} has no masks or objects.")
        check_correctable(self.images[index := range(len(self.images))[index]])
        pictures = {role: view.draw(index) for role, view in views.items()}
        mask = pictures["mask"] if "mask" in views else (pictures["labels"] > 0).view(np.uint8)
        return Outlines(mask, pictures.get("labels", mask).astype(np.int32))

    def _repaint(self, before: Outlines, role: str, picture: NDArray) -> repainting.Repainted:
        roles = correctable(self.views)
        if role == "labels" and role in roles:
            return repainting.with_labels(before, picture)
        if picture.max() > 255:
            raise InputError("A mask holds values up to 255.")
        mask = picture.astype(np.uint8)
        if picture.dtype == bool or np.isin(mask, (0, 255)).all():  # it tells no objects apart
            mask = np.where(mask, np.maximum(before.mask, 1), 0).astype(np.uint8)
        if "labels" not in roles:
            return Outlines(mask, mask.astype(np.int32)), mask != before.mask
        outlines, changed = repainting.with_mask(before, mask, may_touch=self._objects_may_touch)
        return (
            (outlines, changed) if "mask" in roles else self._repaint(before, "labels", outlines[1])
        )

    def _edit_in_place(self, index: int) -> Correction | None:
        views = correctable(self.views)
        for name in self.listed_as.keys() & vars(self).keys():
            if (pictures := vars(self)[name]) is not None:
                role = self.listed_as[name]
                own = views[role].draw(index)
                if not np.array_equal(pictures[index], own > 0 if role == "mask" else own):
                    return self.repainted(index, role, pictures[index])
        return None

    def _take_edits_in_place(self) -> None:
        if self.listed_as.keys() & vars(self).keys():
            edits = [self._edit_in_place(index) for index in range(len(self.images))]
            if any(edits):
                pairs = zip(edits, self.corrections, strict=True)
                self._lay_over(tuple(edit or old for edit, old in pairs))

    def _set(self, index: int, correction: Correction | None) -> None:
        corrections = list(self.corrections)
        corrections[index] = correction
        self._lay_over(tuple(corrections))

    def _lay_over(self, corrections: Corrections) -> None:
        self.values |= {CORRECTIONS: corrections}
        self.views = corrected_views(self._own_views(), corrections)
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    def _own_views(self) -> Any:
        return {stage.name: stage.show(self.values) for stage in self.task.stages}

    def _write_run(self, scratch: Path, folder: Path, *, copy_arrays: bool) -> None:
        self._take_edits_in_place()
        super()._write_run(scratch, folder, copy_arrays=copy_arrays)
