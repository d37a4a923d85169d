"""What `segment_video` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.errors import InputError
from ...execution.job import Job
from ...formats.files import write_image, write_stack
from ...formats.tables import write_table
from ...formats.video_files import USUAL_RATE, frame_times, pixel_aspect, write_video
from ...images.masks import as_bytes, write_mask
from ...pipeline.contact_sheet import outlined
from ...runs.result import Result
from ...runs.saving import file_stems


@dataclass(frozen=True)
class Voter:
    """A superpixel of another frame that voted for a spot."""

    frame: int
    mask: NDArray[np.bool_]  # on that frame's working copy
    centre: tuple[float, float]  # (row, column), from 0 to 1
    weight: float  # its share of the spot's matches
    likelihood: float  # its own, after consensus


class VideoSegmentation(Result):
    """The moving objects in each frame."""

    layer_files: ClassVar = {"masks": "masks"}
    noun = "frame"

    @property
    def masks(self) -> Sequence[NDArray[np.bool_]]:
        """One (H, W) mask a frame. `np.asarray(result.masks)` gives them as one array."""
        return self.values["masks"]

    def likelihood(self, index: int) -> NDArray[np.float32]:
        """For one frame, from 0 to 1: after consensus and before the graph cut."""
        patches = self.values["superpixels"].patches[index]
        return expit(patches.paint(self.values["consensus"].final[index], self.images[0].shape))

    def explain(self, index: int, point: tuple[float, float]) -> list[Voter]:
        """The matches that voted for a (row, column) of one frame, the weightiest first."""
        footage, shape = self.values["superpixels"], self.images[0].shape
        place = (np.add(point, 0.5) / shape).tolist()
        if not all(0 <= at < 1 for at in place):
            raise InputError(f"The point {point} lies outside frames of {shape[0]} x {shape[1]}.")
        labels = footage.patches[index].labels
        own = labels[int(place[0] * labels.shape[0]), int(place[1] * labels.shape[1])]
        row = self.values["matches"][index][[own]]
        voters = []
        for weight, number in sorted(zip(row.data, row.indices, strict=True), reverse=True):
            frame, patch = footage.locate(number)
            belief = float(expit(self.values["consensus"].final[frame][patch]))
            theirs = footage.patches[frame]
            y, x = theirs.centres[patch, 1:].tolist()
            voters.append(Voter(frame, theirs.labels == patch, (y, x), float(weight), belief))
        return voters

    def write(self, folder: Path) -> None:
        stems, masks, count = file_stems(self.images), self.masks, len(self.images)
        frames = self.values["superpixels"].frames

        def work(index: int) -> int:
            write_mask(folder, stems[index], mask := masks[index], self.images[index])
            if strokes := self.values["hints"][index]:
                write_image(
                    folder / "hints" / f"{stems[index]}.png", strokes.labels, self.images[index]
                )
            return int(np.count_nonzero(mask))

        areas = Job().map(work, count)
        first, times = self.images[0], frame_times(self.images)
        table: dict[str, Sequence] = {"frame": range(count), "name": stems, "pixels": areas}
        if times:
            table["seconds"] = [float(time) for time in times[:-1]]
        write_table(folder / "frames.csv", table)
        write_stack(folder / "masks.tif", lambda at: as_bytes(masks[at]), count, first)
        overlay = (outlined(frames[index], masks[index]) for index in range(count))
        rate = first.rate or USUAL_RATE
        write_video(folder / "overlay.mp4", overlay, rate, times, pixel_aspect(first))
