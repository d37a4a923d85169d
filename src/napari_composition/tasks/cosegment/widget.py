"""What the Co-segment widget adds: the tabs Explain, Review and Measure."""

import numpy as np
from numpy.typing import NDArray

from ...compose.explanation import SharedRegion
from ...descriptors.stages import COPIES
from ...viewer.panels.explain import Card, ExplainPanel, pair, tile
from ...viewer.panels.quality import Level
from ...viewer.panels.table import Columns
from ...viewer.widgets.page import TaskPage
from .applying import with_exemplars
from .result import Cosegmentation
from .task import COSEGMENT


class CosegmentPage(TaskPage):
    task = COSEGMENT
    opened = ("descriptors", "masks")
    levels = (
        Level("Fast", (), 0.1),
        Level("Better", ("DINOv2",), 0.5),
        Level("Best", ("DINOv2", "SAM 2"), 1.5),
    )
    advice = "Wrong object? Paint hints. To see the evidence, open Explain and click on the image."
    more_notes = "{} more are doubtful or empty: see Review."

    def add_controls(self) -> None:
        self.input_read.connect(self.quality.expect)
        self.explain = ExplainPanel(self, _explain)
        self.tabs.addTab(self.explain, "Explain")
        self.review.columns = _review
        text = "A row for each object. Export saves this as measurements.csv."
        self.add_table("Measure", text, _measurements)


def _review(result: Cosegmentation) -> Columns:
    shares = [100 * result.mask(index).mean() for index in range(len(result.images))]
    return {
        "confidence": result.confidences.round(2),
        "doubtful": np.where(result.doubtful, "yes", ""),
        "% of image": np.round(shares, 1),
    }


def _measurements(result: Cosegmentation) -> tuple[Columns, NDArray]:
    table = result.measurements()
    # Names may repeat, so rows are counted instead.
    counts = [
        np.count_nonzero(np.bincount(result.objects(at).ravel())[1:])
        for at in range(len(result.images))
    ]
    first = {name: table[name] for name in ("image", "label", "area", "unit")}
    return first | table, np.repeat(np.arange(len(counts)), counts)


def _explain(
    result: Cosegmentation, index: int, point: tuple[float, float]
) -> tuple[str, list[Card]]:
    row, column = (round(at) for at in point)
    regions = result.explain(index, (row, column))
    copies, item = with_exemplars(result.values)[COPIES], result.images[index]
    spot = ((row + 0.5) / item.shape[0], (column + 0.5) / item.shape[1])
    rebuilt = pair(tile(copies[index], spot=spot), tile(result.puzzle(index)))
    cards = [(rebuilt, "The image, and its puzzle of matching pieces", index)]
    for region in regions:
        own = tile(copies[index], region.mask, spot)
        theirs = tile(copies[region.partner], region.partner_mask)
        is_here = region.partner < len(result.images)  # else it is of the run that was applied
        name, goal = (
            (result.names[region.partner], region.partner) if is_here else ("earlier run", index)
        )
        cards.append((pair(own, theirs), _caption(region, name), goal))
    verdict = "object" if result.mask(index)[row, column] else "background"
    better = sum(region.affinity > 0 for region in regions)
    text = (
        f"({row}, {column}) in {item.name} is {verdict}. Of its {len(regions)} best shared "
        f"regions, {better} match better than chance. Click a pair to go to the partner."
    )
    return text, cards


def _caption(region: SharedRegion, name: str) -> str:
    name = name if len(name) <= 18 else f"{name[:8]}…{name[-9:]}"
    pose = ", mirrored" * region.mirrored + f", turned {90 * region.turns}°" * bool(region.turns)
    return f"{name}: affinity {region.affinity:.0f}{pose}"
