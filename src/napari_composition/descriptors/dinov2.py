"""Learned descriptors: the patch tokens of a DINOv2 network."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..execution.job import Job, UnfitMachine
from ..execution.memory import READING_BYTES, at_once
from ..images.item import Collection, Item
from ..images.pixels import resize, shape_with_area, to_rgb8
from .networks import Network, as_batch
from .pyramid import Pyramid, Pyramids
from .settings import Family

_PIXELS_PER_TOKEN = 85  # of the working copy: 770 tokens at the default size
_GAIN = 400
_LIKENESS_WIDTH = 0.12  # in cosine distance


@dataclass(frozen=True)
class Dinov2:
    """A `Descriptor` that reads the full-size images. Each worker loads its own network."""

    name: str
    device: str
    family: Family = "learned"

    def describe(self, job: Job, images: Collection, copies: Sequence[NDArray]) -> Pyramids:
        areas, most = [copy[..., 0].size for copy in copies], at_once(images, READING_BYTES)
        with self.loaded(job):
            return Pyramids.spread(job, self._describe_image, images, areas, at_once=most)

    @contextmanager
    def loaded(self, job: Job) -> Iterator[Callable[[NDArray, int], Pyramid]]:
        with Network(_load, self.name, self.device).loaded(job):
            yield self._describe_picture

    def _describe_image(self, item: Item, area: int) -> Pyramid:
        return self._describe_picture(to_rgb8(item.read(), is_rgb=item.is_rgb), area)

    def _describe_picture(self, rgb: NDArray, area: int) -> Pyramid:
        network = Network(_load, self.name, self.device)
        return _pyramid(*network.run(_forward, rgb, area // _PIXELS_PER_TOKEN))


@lru_cache(maxsize=1)
def _load(folder: str, device: str) -> Any:
    from transformers import AutoModel

    try:
        model = AutoModel.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise UnfitMachine(f"Cannot load a model from {folder}: {error}") from None
    if not model.config.model_type.startswith("dinov2"):
        raise UnfitMachine(f"{folder} holds a {model.config.model_type} model, not DINOv2.")
    return model.to(device).eval()


def _forward(model: Any, rgb: NDArray, tokens: int) -> tuple[NDArray, NDArray]:
    """All tokens, and the grid of the class token's attention in the last layer."""
    import torch

    patch = model.config.patch_size
    rgb = resize(rgb, shape_with_area(rgb.shape, tokens * patch**2, patch))
    rows, columns = rgb.shape[0] // patch, rgb.shape[1] // patch
    output = model(as_batch(model, rgb), output_hidden_states=True)
    # Asking the model for its attention would double its time, so this one row is made again.
    layer, heads = model.encoder.layer[-1], model.config.num_attention_heads
    to_query, to_key, *_ = (at for at in layer.attention.modules() if type(at) is torch.nn.Linear)
    states = layer.norm1(output.hidden_states[-2][0])
    query = to_query(states[0]).float().view(heads, -1)
    keys = to_key(states).float().view(len(states), heads, -1)
    attention = ((keys * query).sum(2) / query.shape[1] ** 0.5).softmax(0).mean(1)
    grid = attention[-rows * columns :].view(rows, columns)  # the class token and registers lead
    return output.last_hidden_state[0].float().cpu().numpy(), grid.cpu().numpy()


def _pyramid(states: NDArray, attention: NDArray) -> Pyramid:
    shape, patches = (1, *attention.shape), states[-attention.size :]
    vectors = patches / np.linalg.norm(patches, axis=1, keepdims=True)
    salience = np.log(attention.ravel() / attention.mean() + 0.1)
    # Attention picks out a few spots. Sharing it among like tokens spreads it over the object.
    likeness = np.exp((vectors @ vectors.T - 1) / _LIKENESS_WIDTH)
    salience = (salience + likeness @ salience / likeness.sum(1)) / 2
    pyramid = Pyramid.of([vectors.reshape(*shape, -1) * _GAIN])
    return replace(
        pyramid, family="learned", salience=salience.reshape(shape), summary=states[0].copy()
    )
