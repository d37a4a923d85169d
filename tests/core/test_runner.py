import threading
import time
from typing import ClassVar

import pytest

from napari_composition import InputError
from napari_composition.common.errors import Cancelled
from napari_composition.execution.job import Job, Watcher
from napari_composition.pipeline.runner import Runner
from napari_composition.pipeline.settings import Settings, TaskSettings, setting
from napari_composition.pipeline.stages import Stage
from napari_composition.pipeline.task import Task
from napari_composition.pipeline.values import Key, Values
from napari_composition.runs.result import Result


class Step(Settings):
    amount: int = setting(1, "What is added.", ge=0, le=9)


class Sums(TaskSettings):
    task: ClassVar[str] = "sums"
    first: Step = Step()
    second: Step = Step()
    third: Step = Step()


@pytest.fixture
def ran():
    return []


@pytest.fixture
def runner(ran):
    def stage(name, source, **options):
        def run(job, settings, value):
            ran.append(name)
            return job.call(lambda: value + settings.amount)

        return Stage(name, name.title(), run, (Key(source),), lambda _: [], **options)

    stages = (
        stage("first", "start", seeded=False),
        stage("second", "first"),
        stage("third", "second"),
    )
    return Runner(Task("Sums", Sums, stages, Result))


@pytest.mark.parametrize(
    ("start", "change", "again", "total"),
    [
        (0, {}, [], 3),
        (0, {"third": {"amount": 5}}, ["third"], 7),
        (0, {"second": {"amount": 5}}, ["second", "third"], 7),
        (0, {"seed": 1}, ["second", "third"], 3),
        (10, {}, ["first", "second", "third"], 13),
    ],
)
def test_a_change_reruns_its_own_stage_and_the_later_ones(runner, ran, start, change, again, total):
    runner.run(Values({Key("start"): 0}), Sums())
    ran.clear()
    assert (
        runner.run(Values({Key("start"): start}), Sums.coerce(change)).values.by_name["third"]
        == total
    )
    assert ran == again


def test_progress_rises_to_one(runner):
    seen = []
    runner.run(Values({Key("start"): 0}), Sums(), Watcher(on_progress=seen.append))
    fractions = [state.fraction for state in seen]
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1)
    assert {state.stage for state in seen} == {"First", "Second", "Third"}


def test_a_cancelled_run_keeps_its_finished_stages(runner, ran):
    watcher = Watcher(on_stage=lambda *_: watcher.cancel.set())
    with pytest.raises(Cancelled):
        runner.run(Values({Key("start"): 0}), Sums(), watcher)
    runner.run(Values({Key("start"): 0}), Sums())
    assert ran == ["first", "second", "third"]


def test_cancelling_does_not_wait_for_work_in_hand():
    job, release = Job(), threading.Event()

    def stuck(_):
        job.watcher.cancel.set()
        release.wait(60)

    with pytest.raises(Cancelled):
        job.map(stuck, 50)
    release.set()


def test_the_image_on_view_is_previewed_first():
    seen = []
    watcher = Watcher(
        on_preview=lambda *shown: seen.append(shown), on_progress=seen.append, focus=3
    )
    assert Job(watcher=watcher).map(lambda i: i * i, 5, preview=("view", str)) == [0, 1, 4, 9, 16]
    assert seen[0] == ("view", 3, "9")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_survive_their_file(tmp_path, encoding):
    chosen = Sums.coerce({"second": {"amount": 4}}, seed=7)
    (tmp_path / "settings.json").write_text(chosen.to_json(), encoding, newline="\r\n")
    assert Sums.coerce(tmp_path) == Sums.coerce(tmp_path / "settings.json") == chosen


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Cannot read"),
        ("[]", "no settings file"),
        ('{"format": 2, "task": "sums", "settings": {}}', "format 2"),
        ('{"format": 1, "task": "other", "settings": {}}', "for other"),
        (
            '{"format": 1, "task": "sums", "settings": {"first": {"amount": 10}}}',
            "first.amount is 10",
        ),
        ('{"format": 1, "task": "sums", "settings": {"frist": {}}}', "no setting frist"),
    ],
)
def test_a_bad_settings_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        Sums.coerce(tmp_path)


def test_blas_keeps_to_one_thread_until_the_last_of_two_runs_ends():
    from threadpoolctl import threadpool_info

    from napari_composition.common.threads import one_blas_thread

    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    usual, first, second = threads(), one_blas_thread(), one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert threads() == {1}
    ending = threading.Thread(target=second.__exit__, args=(None, None, None))
    ending.start()
    ending.join()
    assert threads() == usual


def test_pieces_may_spread_work_of_their_own():
    job, shown = Job(watcher=Watcher(on_progress=lambda state: shown.append(state.fraction))), []
    sums = job.map(lambda outer: sum(job.map(lambda inner: outer * inner, 5)), 40)
    assert sums == [10 * outer for outer in range(40)]
    assert shown == sorted(shown) and shown[-1] == pytest.approx(1)


def test_a_failure_comes_only_once_no_piece_is_at_work():
    begun, ended = [], []

    def work(index):
        begun.append(index)
        time.sleep(0.2 if index else 0.05)
        ended.append(index)
        assert index

    with pytest.raises(AssertionError):
        Job().map(work, 9)
    assert sorted(begun) == sorted(ended)
