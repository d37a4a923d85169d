"""What `segment_video` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...formats.files import write_stack
from ...formats.names import file_stems
from ...formats.tables import Columns
from ...formats.video_files import USUAL_RATE, frame_times, pixel_aspect, write_video
from ...images.masks import as_bytes
from ...pipeline.contact_sheet import outlined
from ...pipeline.corrections import corrected_masks
from ...segmentation.result import Segmentation
from .settings import SegmentVideoSettings
from .stages import AGREEMENT, CONSENSUS, MASKS, MATCHES, SALIENCY, SUPERPIXELS

_STILL = "Nothing moves against the background, so any masks show what stands out in colour."


@dataclass(frozen=True)
class Voter:
    """A superpixel of another frame that voted for a spot."""

    frame: int
    mask: NDArray[np.bool_]  # on that frame's working copy
    centre: tuple[float, float]  # (row, column), from 0 to 1
    weight: float  # its share of the spot's matches
    likelihood: float  # its own, after consensus


class VideoSegmentation(Segmentation):
    """The moving objects in each frame."""

    settings: SegmentVideoSettings
    noun = "frame"

    @property
    def masks(self) -> Sequence[NDArray[np.bool_]]:
        """One (H, W) mask a frame. `np.asarray(result.masks)` gives them as one array."""
        return corrected_masks(self.values[MASKS], self.corrections)

    @property
    def notes(self) -> list[str]:
        """One note, on the first frame, speaks for the whole video."""
        is_still = (self.settings.saliency.cue, self.values[SALIENCY].cue) == ("auto", "appearance")
        return [_STILL * is_still] + [""] * (len(self.images) - 1)

    def likelihood(self, index: int) -> NDArray[np.float32]:
        """For one frame, from 0 to 1: after consensus and before the graph cut."""
        superpixels = self.values[SUPERPIXELS].superpixels[index]
        return expit(superpixels.paint(self.values[CONSENSUS][-1][index], self.images[0].shape))

    def explain(self, index: int, point: tuple[float, float]) -> list[Voter]:
        """The matches that voted for a (row, column) of one frame, the weightiest first."""
        video, item = self.values[SUPERPIXELS], self.images[index]
        place = np.add(item.pixel_at(point), 0.5) / item.shape
        row = self.values[MATCHES][index][[video.superpixels[index].at(place)]]
        voters = []
        for weight, number in sorted(zip(row.data, row.indices, strict=True), reverse=True):
            frame, superpixel = video.locate(number)
            likelihood = float(expit(self.values[CONSENSUS][-1][frame][superpixel]))
            theirs = video.superpixels[frame]
            y, x = theirs.centres[superpixel, 1:].tolist()
            voters.append(
                Voter(frame, theirs.labels == superpixel, (y, x), float(weight), likelihood)
            )
        return voters

    def _sureness(self) -> NDArray:
        return self.values[AGREEMENT]

    def _frames(self) -> Columns:
        areas = [np.count_nonzero(mask) for mask in self.masks]
        table: dict[str, Sequence] = {
            "frame": range(len(areas)),
            "name": file_stems(self.images),
            "pixels": areas,
        }
        if times := frame_times(self.images):
            table["seconds"] = [float(time) for time in times[:-1]]
        return table

    def _write_stack(self, path: Path) -> None:
        write_stack(path, lambda at: as_bytes(self.masks[at]), len(self.images), self.images[0])

    def _write_overlay(self, path: Path) -> None:
        first, overlay = self.images[0], map(outlined, self.values[SUPERPIXELS].frames, self.masks)
        rate, times = first.rate or USUAL_RATE, frame_times(self.images)
        write_video(path, overlay, rate, times, pixel_aspect(first))
