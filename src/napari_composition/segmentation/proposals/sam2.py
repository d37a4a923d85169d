"""SAM 2 as a source of segments: one embedding an image, and then masks for any prompts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...descriptors.networks import Network, as_batch
from ...execution.job import UnfitMachine
from ...images.pixels import resize
from .decoder import Decoder

SIDE = 512  # half of what it was trained on, which takes a fifth of the time
GRID = (SIDE // 4, SIDE // 4)  # of its masks, whatever the image's shape
OUTSIDE, INSIDE, _FIRST_CORNER, _LAST_CORNER = range(4)  # its labels for points
STEPS = 8  # of a stored mask, in one unit of log odds
_SAME, _SPECK = 0.95, 4  # a Jaccard index, and an area on the grid
_ANSWERS, _AT_ONCE = 4, 4  # to a prompt; and prompts, since more would fall out of the cache


class Point(NamedTuple):
    """Its place runs from 0 to 1 across the image."""

    y: float
    x: float
    label: int = INSIDE


class Sketch(NamedTuple):
    """Points together with a rough mask, as log odds on the `GRID`."""

    points: Sequence[Point]
    log_odds: NDArray[np.float32]


Prompt = Sequence[Point] | Sketch


@dataclass(frozen=True)
class Embedding:
    levels: list[NDArray[np.float16]]


@dataclass(frozen=True)
class Candidates:
    """Distinct masks on the `GRID`, the best by SAM's own estimate first."""

    stored: NDArray[np.int8]  # (masks, rows, columns)
    qualities: NDArray[np.float32]  # the Jaccard index that SAM expects of each
    repeats: NDArray[np.float32]  # (masks, 2): how often it was the one answer, and one of three

    def __len__(self) -> int:
        return len(self.stored)

    def only(self, kept: Sequence[bool]) -> "Candidates":
        which = np.flatnonzero(kept)
        return Candidates(self.stored[which], self.qualities[which], self.repeats[which])

    def log_odds(self) -> NDArray[np.float32]:
        return self.stored * np.float32(1 / STEPS)

    def labels(self) -> NDArray[np.uint16]:
        """A picture of the better half, in which smaller masks lie over larger ones."""
        masks, labels = self.stored[: (len(self) + 1) // 2] > 0, np.zeros(GRID, np.uint16)
        for number in np.argsort(-masks.sum((1, 2))):
            labels[masks[number]] = number + 1
        return labels


def network(name: str, device: str) -> Network:
    return Network(_load, name, device)


def embed(sam: Network, rgb: NDArray[np.uint8]) -> Embedding:
    return sam.run(_encode, resize(rgb, (SIDE, SIDE)))


def propose(sam: Network, embedding: Embedding, prompts: Sequence[Prompt]) -> Candidates:
    """The distinct ones among the answers."""
    stored, qualities = answers(sam, embedding, prompts)
    stored, qualities = stored.reshape(-1, *GRID), qualities.ravel()
    masks = (stored > 0).reshape(len(stored), -1).astype(np.float32)
    shared, areas = masks @ masks.T, masks.sum(1)
    same = shared > _SAME * (areas + areas[:, None] - shared)
    kept: list[int] = []
    for number in np.argsort(-qualities, kind="stable").tolist():
        if areas[number] >= _SPECK and not same[number, kept].any():
            kept.append(number)
    by_answer = same[kept].reshape(len(kept), len(prompts), _ANSWERS).sum(1, dtype=np.float32)
    repeats = np.column_stack([by_answer[:, 0], by_answer[:, 1:].sum(1)])
    return Candidates(stored[kept], qualities[kept], repeats)


def answers(
    sam: Network, embedding: Embedding, prompts: Sequence[Prompt]
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """(prompts, 4, *GRID) masks, positive inside, and their (prompts, 4) qualities.

    The first is for a prompt that can mean only one thing, and the others for one that is vague.
    """
    return sam.run(_decode, embedding, prompts)


def box_round(mask: NDArray[np.bool_]) -> list[Point]:
    """The prompt for the box round a mask of any size, which must not be empty."""
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    height, width = mask.shape
    return [
        Point(rows[0] / height, columns[0] / width, _FIRST_CORNER),
        Point((rows[-1] + 1) / height, (columns[-1] + 1) / width, _LAST_CORNER),
    ]


def point_at(pixel: Sequence[int], shape: Sequence[int], label: int = INSIDE) -> Point:
    return Point((pixel[0] + 0.5) / shape[0], (pixel[1] + 0.5) / shape[1], label)


@lru_cache(maxsize=1)
def _load(folder: str, device: str) -> Any:
    from transformers import Sam2Config, Sam2Model

    try:
        stated = json.loads((Path(folder) / "config.json").read_bytes())
        if not (kind := str(stated.pop("model_type", "nameless"))).startswith("sam2"):
            raise ValueError(f"it holds a {kind} model, not SAM 2.")
        config: Any = Sam2Config.from_dict(stated)  # without the parts that follow a video
        config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // step] * 2 for step in (4, 8, 16)]
        model: Any = Sam2Model.from_pretrained(folder, config=config)
    except (OSError, ValueError) as error:
        raise UnfitMachine(f"Cannot load a model from {folder}: {error}") from None
    return model.to(device).eval()


def _encode(model: Any, rgb: NDArray[np.uint8]) -> Embedding:
    levels = model.get_image_embeddings(as_batch(model, rgb))
    return Embedding([level.half().contiguous().cpu().numpy() for level in levels])


def _decode(model: Any, embedding: Embedding, prompts: Sequence[Prompt]) -> tuple[NDArray, NDArray]:
    import torch

    stored = np.zeros((len(prompts), _ANSWERS, *GRID), np.int8)
    qualities = np.zeros((len(prompts), _ANSWERS), np.float32)
    decode = Decoder(model, embedding.levels)

    def ask(chosen: list[int], asked: Sequence[Sequence[Point]], sketch: Any = None) -> None:
        points = torch.tensor(np.array([asked], np.float32))
        places, labels = points[..., :2].flip(-1) * SIDE - 0.5, points[..., 2].int()
        masks, expected = decode(places, labels, sketch)
        steps = (masks.float() * STEPS).round().clamp(-127, 127)
        stored[chosen], qualities[chosen] = steps.cpu().numpy(), expected.float().cpu()

    by_length: dict[int, dict[int, Sequence[Point]]] = {}
    for number, prompt in enumerate(prompts):
        if isinstance(prompt, Sketch):
            ask([number], [prompt.points], torch.tensor(prompt.log_odds, dtype=torch.float32))
        else:
            by_length.setdefault(len(prompt), {})[number] = prompt
    for alike in by_length.values():
        for start in range(0, len(alike), _AT_ONCE):
            chosen = list(alike)[start : start + _AT_ONCE]
            ask(chosen, [alike[at] for at in chosen])
    return stored, qualities
