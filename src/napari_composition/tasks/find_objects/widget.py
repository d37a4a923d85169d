"""What the Find objects widget adds: examples, the count, the tables and the reasons."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...images.item import Item
from ...images.units import symbol
from ...runs.reopen import SavedRun
from ...runs.result import Result
from ...viewer.inputs.channel_files import ChannelFilesPicker
from ...viewer.panels.census import Census, Tally
from ...viewer.panels.census_tabs import CountsPanel, HistogramPanel, ObjectTable
from ...viewer.panels.explain import ExplainPanel
from ...viewer.qt.checklist import Checklist
from ...viewer.qt.histogram import EVERYTHING
from ...viewer.running import spotlight
from ...viewer.sources.frame import Frame
from ...viewer.widgets.page import TaskPage
from .cards import CARD_SIDE, explain
from .filtering import range_in, with_range
from .inputs import CHANNEL_FILES, EXAMPLES, REGION, SPACING, LabelImages
from .pickers import MarksPicker, SpacingPicker
from .region_picker import RegionPicker
from .result import ObjectsFound, count_of, named_rows
from .sizes import chosen_channels
from .table import measure_objects, values_of
from .task import FIND_OBJECTS

_INVITATION = "Click on an object to see its likes, and the outlines that it beat."


class FindObjectsPage(TaskPage):
    task = FIND_OBJECTS
    own_pickers: ClassVar = {
        LabelImages: MarksPicker,
        CHANNEL_FILES: ChannelFilesPicker,
        SPACING: SpacingPicker,
        REGION: RegionPicker,
    }
    opened = ("channels", "size", "objects")

    @property
    def advice(self) -> str:  # type: ignore[override]
        if (result := self.session.result) and result.values[REGION]:
            return "Tune it here, then press Everything."
        return "Wrong objects? Show a few examples."

    def add_controls(self) -> None:
        self.marks = self.pickers[EXAMPLES].marks
        self.tools.addLayout(self.marks.row)
        self._add_settings()
        for signal in (self.session.finished, self.session.reopened):
            signal.connect(self._follow_run)  # before the census, which adds to its news
        self.session.revised.connect(self._drop_news)
        self.review.columns = lambda result: {"count": np.array(result.counts)}
        self.census = Census(self, self._tally_taker, self)
        self.table = ObjectTable(self, self.census, self.editor.layer)
        self.histogram = HistogramPanel(self, self.census, self._kept_range)
        self.counts = CountsPanel(self, self.census)
        self.explain = ExplainPanel(self, explain, _INVITATION, (CARD_SIDE, CARD_SIDE))
        for title in ("Table", "Histogram", "Counts", "Explain"):
            self.tabs.addTab(getattr(self, title.lower()), title)

        self._features: Any = None  # the rows that the layer has now
        self._news = ""  # what the status line said when the run ended
        self.caption.detail = self._count_in
        self.histogram.limited.connect(self._keep_range)
        self.histogram.released.connect(partial(self.form.set, "objects.keep", ""))
        self.census.changed.connect(self._show_count)
        self.census.measured.connect(self._show_features)
        self.viewer.dims.events.point.connect(self._show_features)

    @property
    def is_busy(self) -> bool:
        return super().is_busy or self.census.is_busy or self.pickers[REGION].timer.isActive()

    def _add_settings(self) -> None:
        form = self.form
        self._item: Item | None = None  # the first of the chosen images
        tip = "The channels to find objects in. Every channel is measured."
        self.channels = Checklist("Automatic", tip)
        self.channels.ticked.connect(self._choose_channels)
        form.stand_in("channels.use", "find in", self.channels)
        form.add_row("channels", "channel files", self.pickers[CHANNEL_FILES].field)
        form.add_row("size", "pixel size", self.pickers[SPACING].field)
        form.show_default_as("size.diameter", "found from the images")
        form.show_default_as("objects.keep", "such as: area > 50, border = 0")
        form.changed.connect(self._list_channels)
        self.input_read.connect(self._describe_input)
        self._list_channels()

    def _describe_input(self, held: Frame | Result) -> None:
        self._item = item = held.images[0]
        has_region = isinstance(held, Result) and held.values[REGION]
        self.pickers[REGION].panel.setVisible(
            bool(has_region) or any(i.is_tiled for i in held.images)
        )
        unit = item.placement.stated_unit
        unit = symbol(unit) or ("pixels" if unit else "units")
        self.form.labels["size.diameter"].setText(f"diameter ({unit})")
        scale = ", ".join(f"{abs(side):.4g}" for side in item.placement.scale)
        if not self.pickers[SPACING].field.text():
            self.pickers[SPACING].field.setPlaceholderText(f"{scale}, as the image states")
        self._list_channels()

    def _list_channels(self) -> None:
        item, text = self._item, self.form.controls["channels.use"].value
        chosen: list[int] = []
        with suppress(InputError):  # a run will report it
            chosen = chosen_channels(text, item) if item and text else []
        self.channels.offer(item.channels if item else (), chosen)
        if text and not chosen:
            self.channels.setText(text)

    def _choose_channels(self, indices: list[int]) -> None:
        self.form.set("channels.use", ", ".join(_word_for(self._item, at) for at in indices))

    def _kept_range(self, column: str) -> tuple[float, float]:
        with suppress(InputError):
            return range_in(self.form.controls["objects.keep"].value, column)
        return EVERYTHING

    def _keep_range(self, column: str, low: float, high: float) -> None:
        try:
            keep = with_range(self.form.controls["objects.keep"].value, column, low, high)
        except InputError as error:
            self.status.complain(error)
        else:
            self.form.set("objects.keep", keep)

    def _tally_taker(self) -> Callable[[], Tally]:
        if saved := self.session.saved:
            return partial(_saved_tally, saved)
        return partial(_tally, self.result_on_view())

    def _follow_run(self) -> None:
        spotlight.turn_off(self.session)
        if run := self.session.result or self.session.saved:
            self._describe_input(run)
        self.session.background.post(self._note_news)  # by then the page has said it

    def _note_news(self) -> None:
        self._news = self.status.note.text()

    def _drop_news(self) -> None:
        if not self.session.is_running:
            self._news = ""
            self.status.say("")

    def _count_in(self, index: int) -> str:
        if not (tally := self.census.tally):
            return ""
        return _objects(tally.counts["count"][index])

    def _show_count(self) -> None:
        tally = self.census.tally
        if tally and self.status.note.text() == self._news and not self.session.is_running:
            self.status.say(f"{tally.summary}\n{self._news}".strip())
        self.caption.refresh()
        self._show_features()

    def _show_features(self) -> None:
        """Labels start at 1 in each image, so the layer has the rows of the image on view."""
        frame, tally, layer = self.session.frame, self.census.tally, self.editor.layer()
        if frame is None or layer is None:
            return
        rows = tally.measured.get(frame.on_view(self.viewer)) if tally else None
        if rows is not self._features:
            self._features = rows
            features = {"index": rows[0]["label"], **rows[0]} if rows else {}
            for each in self.session.writer.layers("objects"):
                each.features = features if each is layer else {}


def _tally(result: Any) -> Tally:
    found: ObjectsFound = result
    counts = {name: np.asarray(own) for name, own in found.table().items()}
    painted = " This includes your corrections." * any(found.corrections)
    return Tally(
        found.summary + painted,
        counts | {"diameter": counts["diameter"].round(2)},
        lambda index: (found.measurements_of(index), found.filtered_out(index)),
    )


def _saved_tally(run: SavedRun) -> Tally:
    """From its labels or its table, since its stages are not computed until they are needed."""
    labels = partial(run.layer, "objects")

    def rows(index: int) -> tuple[dict[str, NDArray], dict[str, NDArray]]:
        if (item := run.images[index]).is_large:
            return saved_rows(index), {}
        return named_rows(measure_objects(labels(index), values_of(item), item), item), {}

    @lru_cache(1)
    def saved_rows(index: int) -> dict[str, NDArray]:
        import pandas as pd  # slow to import

        try:
            table = pd.read_csv(
                run.folder / "measurements.csv", converters={"image": str, "unit": str}
            )
            table = table[table["image"].str.lstrip("'") == run.names[index].lstrip("'")]
        except (OSError, ValueError, KeyError):
            raise InputError("The run's measurements.csv is missing or damaged.") from None
        return {name: table[name].to_numpy() for name in table}

    def count(index: int) -> int:
        is_large = run.images[index].is_large
        return len(saved_rows(index)["image"]) if is_large else count_of(labels(index))

    counts = np.array([*map(count, range(len(run.images)))])
    return Tally(
        f"{_objects(counts.sum())}.", {"image": np.array(run.names), "count": counts}, rows
    )


def _objects(count: int) -> str:
    return f"{count:,} object{'s' * int(count != 1)}"


def _word_for(item: Item | None, index: int) -> str:
    """Its name, unless that would be read as something else."""
    with suppress(InputError):
        if item and chosen_channels(item.channels[index], item) == [index]:
            return item.channels[index]
    return f"#{index}"
