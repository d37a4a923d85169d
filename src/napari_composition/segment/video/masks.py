"""The masks stage: graph cuts on the consensus and on the colours of nearby frames."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ...core.intake import Collection
from ...core.job import Job
from ...core.spool import Spool
from ..colour_model import colour_bins, count_colours, log_ratio
from ..masks import as_labels, finished, outline
from ..strokes import Hints
from .ballots import beliefs_of
from .footage import Footage
from .settings import VideoMasks
from .voting import Rounds

_COLOUR_FRAMES = 2  # on each side


class MaskSequence(Sequence[NDArray[np.bool_]]):
    """One (H, W) mask a frame, unpacked when it is asked for. `np.asarray` stacks them all."""

    def __init__(self, count: int, shape: tuple[int, int]) -> None:
        self.shape = (count, *shape)
        self._bits: Spool[NDArray[np.uint8]] = Spool(count)

    def store(self, index: int, mask: NDArray[np.bool_]) -> None:
        self._bits.store(index, np.packbits(mask, axis=1))

    @overload
    def __getitem__(self, index: int) -> NDArray[np.bool_]: ...
    @overload
    def __getitem__(self, index: slice) -> list[NDArray[np.bool_]]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        return np.unpackbits(self._bits[index], axis=1, count=self.shape[2]).view(bool)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.fromiter(self, np.dtype((dtype or bool, self.shape[1:])), len(self))


def cut(
    job: Job,
    settings: VideoMasks,
    images: Collection,
    footage: Footage,
    rounds: Rounds,
    hints: Hints,
) -> MaskSequence:
    count, shift = len(footage), -np.float32(logit(settings.threshold))

    def colours(index: int) -> NDArray:
        inside = beliefs_of(rounds.final[index] + shift).take(footage.patches[index].labels)
        return count_colours(colour_bins(footage.copies[index]), inside, 1 - inside)

    is_joint = settings.colour_models == "joint"
    counts = Spool.of(job, colours, count if is_joint else 0, share=0.1)
    masks = MaskSequence(count, images[0].shape)

    def work(index: int) -> None:
        by_patch, strokes = rounds.final[index] + shift, hints[index]
        if by_patch.max() <= 0:  # colours may complete an object, but not conjure one
            mask = finished(np.zeros(images[0].shape, bool), images[0].shape, strokes)
        else:
            near = range(max(index - _COLOUR_FRAMES, 0), min(index + _COLOUR_FRAMES + 1, count))
            joint = log_ratio(np.sum([counts[at] for at in near], 0)) if is_joint else None
            patches, small, full = (
                footage.patches[index],
                footage.copies[index],
                footage.read(index),
            )
            mask = outline(job, settings, patches, by_patch, small, full, strokes, joint)
        masks.store(index, mask)

    focus = job.watcher.focus
    job.map(work, count, share=0.9, preview=("masks", lambda _: as_labels(masks[focus])))
    return masks
