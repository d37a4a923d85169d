"""Who may use a GPU. Torch's "meta" device stands in for one, with CUDA's rule about forks."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import napari_composition as nc
from napari_composition.cli import main
from napari_composition.common.errors import BadImages
from napari_composition.descriptors import device, dinov2
from napari_composition.execution.job import Job, Watcher
from napari_composition.pipeline.fields import stage_fields
from napari_composition.registry import all_settings

torch = pytest.importorskip("torch")  # in CI, test_dinov2.py fails without it
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
IMAGES = list(np.random.default_rng(0).integers(0, 255, (6, 28, 28, 3), np.uint8))


class Gpu:
    def __init__(self):
        self.process, self.threads = None, set()

    def enter(self, where):
        if str(where) == "meta":
            self.process = self.process or os.getpid()
            if self.process != os.getpid():
                raise RuntimeError("Cannot re-initialize CUDA in forked subprocess.")
            self.threads.add(threading.get_ident())


class Model:
    config = SimpleNamespace(model_type="dinov2", patch_size=14, num_attention_heads=2)

    def __init__(self, gpu):
        self.gpu, self.meeting = gpu, None
        attention = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8))
        last = SimpleNamespace(attention=attention, norm1=torch.nn.Identity())
        self.encoder = SimpleNamespace(layer=[last])

    def to(self, where):
        self.gpu.enter(where)
        self.device = torch.device(where)
        return self

    def eval(self):
        return self

    def __call__(self, batch, output_hidden_states):
        self.gpu.enter(self.device)
        if self.meeting:
            self.meeting.wait(60)
        count = 1 + batch[0, 0].numel() // 14**2
        states = torch.rand(1, count, 8, generator=torch.Generator().manual_seed(0))
        return SimpleNamespace(last_hidden_state=states, hidden_states=[states, states])


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    gpu, zeros = Gpu(), torch.zeros
    gpu.folder = str(tmp_path)
    monkeypatch.setattr("transformers.AutoModel.from_pretrained", lambda *_, **__: Model(gpu))
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: "meta")
    monkeypatch.setattr(torch, "zeros", lambda n, device: gpu.enter(device) or zeros(n).to(device))
    device.resolve.cache_clear()
    yield gpu
    device.resolve.cache_clear()


def describe(folder, wanted="auto", executor=None):
    job = Job(watcher=Watcher(executor=executor))
    with dinov2.Dinov2(folder, wanted).loaded(job) as network:
        return len(job.spread(network, IMAGES, [340] * len(IMAGES)))


def forked():
    return ProcessPoolExecutor(2, multiprocessing.get_context("fork"))


def test_one_thread_loads_and_runs_a_network_on_a_gpu(gpu):
    with ThreadPoolExecutor(3) as executor:
        assert describe(gpu.folder) == describe(gpu.folder, executor=executor) == 6
    assert len(gpu.threads) == 1


def test_on_the_cpu_threads_run_the_network_side_by_side(gpu):
    dinov2._load(gpu.folder, "cpu").meeting = threading.Barrier(2)
    with ThreadPoolExecutor(2) as executor:
        assert describe(gpu.folder, "cpu", executor) == 6
    assert not gpu.threads


@forks
@pytest.mark.parametrize("wanted", ["auto", "meta", "cpu"])
def test_a_process_pool_may_fork_before_or_after_the_network_is_loaded(gpu, wanted):
    with forked() as early, forked() as late:
        early.submit(int).result()
        assert describe(gpu.folder, wanted) == 6
        assert describe(gpu.folder, wanted, early) == describe(gpu.folder, wanted, late) == 6
    assert len(gpu.threads) == (wanted != "cpu")


@forks
def test_a_whole_run_in_a_forked_process_goes_on_without_its_parents_gpu(gpu):
    describe(gpu.folder)
    with forked() as pool:
        assert pool.submit(describe, gpu.folder).result(60) == 6
        with pytest.raises(nc.InputError, match="forked subprocess"):
            pool.submit(describe, gpu.folder, "meta").result(60)


def test_an_absent_device_is_named_and_no_image_is_blamed(cup_folder, tmp_path, capsys):
    options = ["--descriptors", "dinov2", "--descriptors.model", str(tmp_path), "--out"]
    options += [str(tmp_path / "out"), "--descriptors.device", "cuda:99"]
    for task in ("cosegment", "find_irregular"):
        assert main([task, str(cup_folder), *options, "--overwrite"]) == 2
        assert "The device cuda:99 cannot be used" in capsys.readouterr().err


def test_a_cluster_judges_the_device_on_its_workers(gpu, cup_folder):
    settings = {"descriptors": {"model": gpu.folder, "device": "cuda:99"}}
    with ThreadPoolExecutor(1) as cluster:
        with dinov2.Dinov2(gpu.folder, "cuda:99").loaded(Job(watcher=Watcher(executor=cluster))):
            pass
        with pytest.raises(nc.InputError, match="cuda:99") as caught:
            nc.cosegment(cup_folder, "dinov2", settings=settings, executor=cluster)
    assert not isinstance(caught.value, BadImages)


def test_every_task_with_a_network_takes_a_device_and_no_misspelt_one():
    for declared in all_settings().values():
        if "model" in {one.name for one in stage_fields(declared).get("descriptors", ())}:
            assert declared.coerce({"descriptors": {}}).descriptors.device == "auto"
            with pytest.raises(nc.InputError, match="must be auto, cpu"):
                declared.coerce({"descriptors": {"device": "gpu"}})
