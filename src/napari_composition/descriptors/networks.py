"""Fetching, loading and running a pretrained network."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..common.threads import SharedLimit
from ..execution.job import Job, UnfitMachine
from .device import on_owner, precision, resolve

Value = TypeVar("Value")
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
_FOLDERS: dict[str, str] = {}  # where each model was last found


@dataclass(frozen=True)
class Network:
    """It can be pickled: each worker loads its own copy."""

    load: Callable[[str, str], Any]  # from a folder onto a device; it keeps what it has loaded
    name: str
    device: str

    @contextmanager
    def loaded(self, job: Job) -> Iterator[None]:
        job.advance(0, "Loading the model")
        folder = job.call(lambda: _find(job, self.name))
        # A cluster's workers have their own devices, so this machine only checks the model. The
        # forked processes of a pool cannot use this machine's GPU, so then the work stays here.
        is_local = isinstance(job.watcher.executor, ProcessPoolExecutor | None)
        job.call(lambda: import_module("torch"))  # on the pool, so that cancelling need not wait
        device = self.device if is_local else "cpu"
        with _one_thread():
            model = job.call(lambda: on_owner(self._load_for, folder, device))
            with nullcontext() if model.device.type == "cpu" else job.staying():
                yield

    def run(self, work: Callable[..., Value], *arguments: Any) -> Value:
        """`work(model, *arguments)`, which must let no tensor leave."""
        folder = on_owner(lambda: _FOLDERS.get(self.name) or _find(Job(), self.name))
        with _one_thread():
            model = on_owner(self._load_for, folder, self.device)

            def infer() -> Value:
                import torch

                with torch.inference_mode(), precision(model.device.type):
                    return work(model, *arguments)

            return infer() if model.device.type == "cpu" else on_owner(infer)

    def _load_for(self, folder: str, wanted: str) -> Any:
        return self.load(folder, resolve(wanted))


def as_batch(model: Any, rgb: NDArray[np.uint8]) -> Any:
    """A picture as the networks were trained to see it, on the model's device."""
    import torch

    pixels = (rgb / np.float32(255) - _MEAN) / _SPREAD
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].to(model.device)


def _limit_threads() -> Callable[[], None]:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # one image a core is quicker than all cores on one image
    return lambda: torch.set_num_threads(threads)


_one_thread = SharedLimit(_limit_threads)


def _find(job: Job, name: str) -> str:
    if not (find_spec("torch") and find_spec("transformers")):
        raise UnfitMachine(
            "DINOv2 and SAM 2 need torch and transformers. Install them with "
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
