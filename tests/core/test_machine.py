"""Containers: little memory, and nowhere to write."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from napari_composition import InputError
from napari_composition.execution import memory
from napari_composition.execution.spool import SpooledList

GB = 10**9


@pytest.fixture
def cgroups(monkeypatch, tmp_path):
    """Puts this process into the given groups, on a machine with 64 GB."""
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_ALL_GROUPS", tmp_path)

    def join(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return join


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, 64),
        ({"own": "0::/", "memory.max": "max"}, 64),
        ({"own": "0::/", "memory.max": 2 * GB}, 2),
        ({"own": "0::/job/step", "job/memory.max": 3 * GB, "job/step/memory.max": "max"}, 3),
        ({"own": "4:memory:/docker/unseen\n0::/", "memory/memory.limit_in_bytes": 4 * GB}, 4),
        ({"own": "4:cpu,memory:/job", "memory/job/memory.limit_in_bytes": 5 * GB}, 5),
        ({"own": "4:memory:/", "memory/memory.limit_in_bytes": 2**63 - 4096}, 64),
    ],
)
def test_the_memory_is_the_least_that_the_machine_or_a_group_allows(cgroups, files, limit):
    cgroups(files)
    assert memory.memory_limit() == limit * GB


def test_a_small_container_holds_less_at_a_time(cgroups):
    images, value = [SimpleNamespace(shape=(1000, 1000))], np.zeros(10**7, np.uint8)

    def is_in_memory():
        spool = SpooledList(2)
        spool.store(0, value)
        spool.store(1, value)
        return spool[1] is value

    memory.check_room(GB, "This", "")
    assert memory.at_once(images, 100) == 25 and is_in_memory()
    cgroups({"own": "0::/", "memory.max": 7 * GB // 10})
    assert memory.at_once(images, 100) == 2 and not is_in_memory()
    with pytest.raises(InputError, match=r"1\.0 GB.* 0\.7 GB"):
        memory.check_room(GB, "This", "")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not find its cache by HOME")
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "tmp").mkdir()
    (blocked := tmp_path / "__pycache__").touch()  # unlike permissions, a file stops root too
    (tmp_path / "script.py").write_text(
        "from napari_composition.execution.compiling import announcing_compilation\n"
        "from napari_composition.common.threads import kernel\n"
        "with announcing_compilation(print):\n"
        "    assert kernel(lambda x: x + 1)(1) == 2\n"
    )
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    environment = os.environ | folders | {"TMPDIR": str(tmp_path / "tmp")}
    said = subprocess.check_output([sys.executable, tmp_path / "script.py"], env=environment)
    assert b"NUMBA_CACHE_DIR" in said
    assert not list(tmp_path.rglob("*.nb?"))
