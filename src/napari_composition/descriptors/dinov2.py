"""Learned descriptors: the patch tokens of a DINOv2 network."""

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..common.threads import SharedLimit
from ..execution.job import Job, UnfitMachine
from ..execution.memory import READING_BYTES, at_once
from ..images.item import Collection, Item
from ..images.pixels import resize, shape_with_area, to_rgb8
from .device import on_owner, resolve
from .pyramid import Pyramid, Pyramids
from .settings import Family

_PIXELS_PER_TOKEN = 85  # of the working copy: 770 tokens at the default size
_GAIN = 400
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
_LIKENESS_WIDTH = 0.12  # in cosine distance
_FOLDERS: dict[str, str] = {}  # where each model was last found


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
        job.advance(0, "Loading the model")
        folder = job.call(lambda: _find(job, self.name))
        # A cluster's workers have their own devices, so this machine only checks the model. The
        # forked processes of a pool cannot use this machine's GPU, so then the work stays here.
        is_local = isinstance(job.watcher.executor, ProcessPoolExecutor | None)
        job.call(lambda: import_module("torch"))  # on the pool, so that cancelling need not wait
        device = self.device if is_local else "cpu"
        with _one_thread():
            model = job.call(lambda: on_owner(_load_for, folder, device))
            with nullcontext() if model.device.type == "cpu" else job.staying():
                yield self._describe_picture

    def _describe_image(self, item: Item, area: int) -> Pyramid:
        return self._describe_picture(to_rgb8(item.read(), is_rgb=item.is_rgb), area)

    def _describe_picture(self, rgb: NDArray, area: int) -> Pyramid:
        folder = on_owner(lambda: _FOLDERS.get(self.name) or _find(Job(), self.name))
        with _one_thread():
            model = on_owner(_load_for, folder, self.device)
            return _describe(model, rgb, area // _PIXELS_PER_TOKEN)


def _limit_threads() -> Callable[[], None]:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # one image a core is quicker than all cores on one image
    return lambda: torch.set_num_threads(threads)


_one_thread = SharedLimit(_limit_threads)


def _find(job: Job, name: str) -> str:
    if not (find_spec("torch") and find_spec("transformers")):
        raise UnfitMachine(
            "The dinov2 descriptors need torch and transformers. Install them with "
            'pip install ".[dinov2]" in the plugin\'s folder, or pip install torch transformers.'
        )
    _FOLDERS[name] = _fetch(job, name)
    return _FOLDERS[name]


def _fetch(job: Job, name: str) -> str:
    from huggingface_hub import snapshot_download

    class Bar(tqdm):
        monitor_interval = 0  # a second monitor thread would race with tqdm's own

        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B" and self.total:
                job.advance(
                    0, f"Downloading the model: {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB"
                )

    folder = Path(name).expanduser()
    if folder.is_dir():
        return str(folder)
    try:
        return snapshot_download(
            name, allow_patterns=["config.json", "*.safetensors"], tqdm_class=Bar
        )
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise UnfitMachine(
            f"The model {name} is no folder and cannot be downloaded: {reason}"
        ) from None


def _load_for(folder: str, wanted: str) -> Any:
    return _load(folder, resolve(wanted))


@lru_cache(maxsize=1)
def _load(folder: str, device: str) -> Any:
    from transformers import AutoModel

    try:  # only eager attention hands out its weights
        model = AutoModel.from_pretrained(folder, attn_implementation="eager")
    except (OSError, ValueError) as error:
        raise UnfitMachine(f"Cannot load a model from {folder}: {error}") from None
    if not model.config.model_type.startswith("dinov2"):
        raise UnfitMachine(f"{folder} holds a {model.config.model_type} model, not DINOv2.")
    return model.to(device).eval()


def _describe(model: Any, rgb: NDArray, tokens: int) -> Pyramid:
    patch = model.config.patch_size
    rgb = resize(rgb, shape_with_area(rgb.shape, tokens * patch**2, patch))
    shape = (1, rgb.shape[0] // patch, rgb.shape[1] // patch)
    count = shape[1] * shape[2]  # the class token and any registers come first
    pixels = (rgb / np.float32(255) - _MEAN) / _SPREAD
    forward = partial(_forward, model, pixels, count)
    states, attention = forward() if model.device.type == "cpu" else on_owner(forward)
    vectors = states[-count:] / np.linalg.norm(states[-count:], axis=1, keepdims=True)
    salience = np.log(attention / attention.mean() + 0.1)
    # Attention picks out a few spots. Sharing it among like tokens spreads it over the object.
    likeness = np.exp((vectors @ vectors.T - 1) / _LIKENESS_WIDTH)
    salience = (salience + likeness @ salience / likeness.sum(1)) / 2
    pyramid = Pyramid.of([vectors.reshape(*shape, -1) * _GAIN])
    return replace(
        pyramid, family="learned", salience=salience.reshape(shape), summary=states[0].copy()
    )


def _forward(model: Any, pixels: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """All tokens, and the class token's attention to the last `count`. No tensor leaves here."""
    import torch

    batch = torch.from_numpy(pixels).permute(2, 0, 1)[None]
    with torch.inference_mode():
        output = model(batch.to(model.device), output_attentions=True)
    attention = output.attentions[-1][0, :, 0, -count:].mean(0)
    return output.last_hidden_state[0].float().cpu().numpy(), attention.float().cpu().numpy()
