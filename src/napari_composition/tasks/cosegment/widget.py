"""Plugins > Composition > Co-segment."""

from dataclasses import replace
from typing import cast

import numpy as np
from napari.components import ViewerModel
from numpy.typing import NDArray

from ...runs.result import Result
from ...viewer.mask_widget import MaskWidget
from ...viewer.panels.explain import explain_regions
from ...viewer.panels.table import Columns, TablePanel
from .result import Cosegmentation
from .stages import MASKS, OBJECTS
from .task import COSEGMENT


class CosegmentWidget(MaskWidget):
    task = COSEGMENT
    opened = ("descriptors", "masks")
    advice = "Wrong object? Paint hints. To see the evidence, open Explain and click on the image."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, explain_regions)
        self.review = TablePanel(
            self, "The most doubtful masks come first. Click a row to see its image.", _review
        )
        self.measurements = TablePanel(
            self, "A row for each object. Export saves this as measurements.csv.", _measurements
        )
        self.tabs.addTab(self.review, "Review")
        self.tabs.addTab(self.measurements, "Measure")
        self.session.finished.connect(self._report)

    def with_masks(self, result: Result, masks: list[NDArray]) -> Result:
        objects = replace(result.values[OBJECTS], masks=masks)
        return replace(result, values=result.values | {MASKS: masks, OBJECTS: objects})

    def _report(self) -> None:
        if notes := [note for note in cast(Cosegmentation, self.session.result).notes if note]:
            others = (
                f" {len(notes) - 1} more are doubtful or empty: see Review."
                if len(notes) > 1
                else ""
            )
            self.status.say(f"{self.status.note.text()} {notes[0]}{others}")


def _review(result: Cosegmentation) -> tuple[Columns, NDArray]:
    order = np.lexsort((result.confidences, ~result.doubtful))
    columns: Columns = {
        "image": np.array(result.names, object),
        "confidence": result.confidences.round(2),
        "doubtful": np.where(result.doubtful, "yes", ""),
        "% of image": np.round([100 * mask.mean() for mask in result.masks], 1),
    }
    return {name: values[order] for name, values in columns.items()}, order


def _measurements(result: Cosegmentation) -> tuple[Columns, NDArray]:
    table = result.measurements()
    # Names may repeat, so rows are counted instead.
    counts = [result.values[OBJECTS](index).max() for index in range(len(result.images))]
    first = {name: table[name] for name in ("image", "label", "area", "unit")}
    return first | table, np.repeat(np.arange(len(counts)), counts)
