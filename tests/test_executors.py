"""Work that is spread over other processes gives what local work gives."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import dask
import numpy as np
import pytest

import napari_composition as nc
from napari_composition import samples
from napari_composition.cli import main
from napari_composition.execution import spool
from napari_composition.execution.dask_workers import ClusterFailed
from napari_composition.execution.job import Job, Watcher
from napari_composition.execution.journal import Journal
from napari_composition.pipeline.runner import Runner, run_once


class Counting(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(2)
        self.sizes = []

    def submit(self, function, *arguments):
        self.sizes.append(sum(len(one) for one in arguments if isinstance(one, np.ndarray)))
        return super().submit(function, *arguments)


@pytest.fixture(scope="session")  # pytest leaves this module after each task
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


def saved(result, folder):
    return contents(result.save(folder))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.suffix in (".png", ".tif", ".csv", ".npy"))
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_every_task_gives_the_same_in_other_processes(sample_run, processes, tmp_path, monkeypatch):
    task, result = sample_run
    here = saved(result, tmp_path / "here")

    sent, submit = [], processes.submit
    monkeypatch.setattr(processes, "submit", lambda *call: sent.append(1) or submit(*call))
    monkeypatch.setattr(spool, "BYTES_IN_MEMORY", 0)  # nor does it matter what goes to disk
    there = saved(
        run_once(task, result.inputs, result.settings, None, processes), tmp_path / "there"
    )
    assert here and here == there
    assert len(sent) >= 2


def test_every_task_can_be_replayed_from_its_journal(sample_run, tmp_path):
    task, result = sample_run
    for _ in range(2):
        journal = Journal(tmp_path / "journal")
        with Counting() as executor:
            watcher = Watcher(executor=executor, journal=journal)
            again = Runner(task).run(result.inputs, result.settings, watcher)
        journal.close()
    assert not executor.sizes
    assert saved(again, tmp_path / "again") == saved(result, tmp_path / "plain")


def test_what_is_sent_grows_with_the_images_and_not_with_their_square():
    rng = np.random.default_rng(0)
    settings = {"copies": {"size": 96}, "regions": {"partners": 3}}
    sent = []
    for count in (16, 64):
        with Counting() as executor:
            images = rng.integers(0, 255, (count, 32, 32), np.uint8)
            nc.cosegment(images, settings=settings, executor=executor)
        sent.append(sum(executor.sizes))
    assert 3 * sent[0] < sent[1] < 4.4 * sent[0]


def test_a_workers_complaint_names_the_image(cup_folder, processes):
    whole = (cup_folder / "lawn.png").read_bytes()
    (cup_folder / "lawn.png").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(nc.InputError, match=r"lawn\.png"):
        nc.cosegment(cup_folder, executor=processes)


def test_something_that_is_no_executor_is_refused(cup_folder):
    with pytest.raises(nc.InputError, match="get_executor"):
        nc.cosegment(cup_folder, executor=4)


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_command_takes_a_scheduler(client, cup_folder, tmp_path):
    for task in ("cosegment", "dehaze"):
        arguments = [task, str(cup_folder), "--out", str(tmp_path / task)]
        before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert main([*arguments, "--scheduler", client.scheduler.address]) == 0
        after = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert after >= before + 4
        assert contents(tmp_path / task) == saved(getattr(nc, task)(cup_folder), tmp_path / task[0])
    done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2 and min(done.values()) > 3


def test_a_run_on_a_dask_cluster_survives_a_kill(client):
    images = samples.load("cups")
    expected = nc.cosegment(images).masks
    victims = list(client.run(os.getpid).values())

    steps = 0

    def kill_one(progress):
        nonlocal steps
        if progress.stage == "Soup of segments" and (steps := steps + 1) > 2 and len(victims) == 2:
            os.kill(victims.pop(), 9)

    masks = nc.cosegment(images, executor=client.get_executor(), progress=kill_one).masks
    assert len(victims) == 1
    assert all(map(np.array_equal, masks, expected))


@pytest.fixture
def unstaffed(monkeypatch):
    """A cluster in this process that has no workers yet."""
    from distributed import Client, LocalCluster

    monkeypatch.setattr("napari_composition.execution.dask_workers._ASKING_SECONDS", 0.1)
    options = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=0, protocol="tcp", **options) as cluster, Client(cluster) as client:
        yield client


def test_a_run_says_that_it_waits_for_workers_and_goes_on_when_one_comes(unstaffed):
    said = []

    def start_one(progress):
        if not said:
            unstaffed.cluster.scale(1)
        said.append(progress.stage)

    job = Job(watcher=Watcher(start_one, executor=unstaffed.get_executor()), title="Sizes")
    assert job.spread(abs, [-1, -2]) == [1, 2]
    assert "no workers" in said[0] and said[-1] == "Sizes"

    with dask.config.set({"distributed.scheduler.no-workers-timeout": "10 ms"}):
        job.spread(time.sleep, [0.4])  # a slow worker is no missing one
        unstaffed.cluster.scale(0)
        while unstaffed.nthreads():
            time.sleep(0.01)
        with pytest.raises(ClusterFailed, match="no workers"):
            job.spread(abs, [-3])


def test_the_command_gives_up_on_a_cluster_without_workers(unstaffed, cup_folder, tmp_path, capsys):
    arguments = ["cosegment", str(cup_folder), "--out", str(tmp_path / "out"), "--scheduler"]
    with dask.config.set({"distributed.scheduler.no-workers-timeout": "1 s"}):
        assert main([*arguments, unstaffed.scheduler.address]) == 1
    said = capsys.readouterr().err
    assert "Waiting for one" in said and "no workers for 1 s" in said and "resumes" in said
