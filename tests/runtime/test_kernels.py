import os
import subprocess
import sys
import threading
import time

import pytest

from mdem_ref.base.errors import DataNote, has_extra
from mdem_ref.runtime import kernels
from mdem_ref.runtime.threads import in_threads, single_threaded

needs_numba = pytest.mark.skipif(not has_extra("fast"), reason="needs the fast extra")

PRELUDE = """
import sys
import numpy as np
from mdem_ref import IPPM, MDEM
from mdem_ref.runtime.kernels import *
X, y = np.random.default_rng(0).normal(size=(300, 8)), np.arange(300) % 2

@kernel()
def double(x):
    return 2 * x

def is_compiled(steps=1):
    run = double.choose(steps)
    assert run(2) == 4
    return hasattr(run, "signatures")
"""


@pytest.fixture
def script(tmp_path):
    def run(source, **env):
        (tmp_path / "job.py").write_text(PRELUDE + source)
        env = os.environ | {"MDEM_NO_NUMBA": "0"} | env
        done = subprocess.run([sys.executable, tmp_path / "job.py"], capture_output=True, env=env)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    return run


def test_a_small_job_imports_nothing_heavy(script):
    job = """
expect_work(768 * 8 * 40)
MDEM(4).fit(X, y).predict_evolving(X), IPPM().filter(X, y)
print({"numba", "pandas", "scipy", "jpype"} & set(sys.modules))"""
    assert script(job) == "set()"


@needs_numba
@pytest.mark.parametrize(
    "work", ["expect_work(45312 * 8 * 10)", "for _ in range(10_000): double.choose(1)"]
)
def test_announced_or_accumulated_work_switches_to_numba(script, work):
    job = f"""
print(is_compiled(), setup_seconds() > 0)
{work}
print(is_compiled(), setup_seconds() > 0)
before = setup_seconds()
double.choose(1)(0.5)
print(setup_seconds() > before)"""
    assert script(job).split() == ["False", "False", "True", "True", "True"]


def test_numba_can_be_turned_off(script):
    job = "print(is_compiled(10**9), 'numba' in sys.modules, status())"
    assert script(job, MDEM_NO_NUMBA="1") == "False False not compiled: MDEM_NO_NUMBA is set"


@needs_numba
def test_with_nowhere_to_cache_it_still_compiles(script, tmp_path):
    (blocked := tmp_path / "__pycache__").touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert script("print(is_compiled(10**9))", **folders) == "True"


def test_threads_keep_the_order_and_can_be_forbidden(monkeypatch):
    monkeypatch.setattr("mdem_ref.runtime.threads.usable_cores", lambda: 3)

    def work(piece):
        time.sleep(0.005)
        return piece, threading.get_ident()

    pieces, threads = zip(*in_threads(work, range(20)), strict=True)
    assert pieces == tuple(range(20))
    assert len(set(threads)) > 1
    with single_threaded():
        assert {who for _, who in in_threads(work, range(8))} == {threading.get_ident()}
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda piece: 1 / piece, range(-9, 9))


def test_a_long_job_without_numba_says_once_what_compiling_would_save(monkeypatch):
    ticks = iter(range(0, 1000, 4))
    monkeypatch.setattr(kernels.time, "perf_counter", lambda: next(ticks))
    monkeypatch.setattr(kernels, "_obstacle", lambda: "numba is not installed")
    monkeypatch.setattr(kernels, "_interpreted_seconds", 0.0)
    run = kernels.kernel(scalar=True)(abs).choose(10**9)
    with pytest.warns(DataNote, match="100 times as fast.*numba is not installed") as caught:
        assert [run(-n) for n in range(9)] == list(range(9))
    assert len(caught) == 1


@needs_numba
def test_a_last_job_compiles_only_if_that_pays_within_it(script):
    job = """
X, y = np.tile(X, (2000, 1)), np.tile(y, 2000)
with last_job():
    MDEM().fit(X, y).predict(X)
print("numba" in sys.modules)
MDEM().fit(X, y)
print("numba" in sys.modules)"""
    assert script(job).split() == ["False", "True"]


@needs_numba
def test_a_damaged_cache_is_mended_and_a_full_disk_does_no_harm(script, tmp_path):
    job = """
import os, pathlib
from mdem_ref.runtime.kernels import Kernel

def is_loaded():
    run = Kernel(double._source, None, False).choose(10**9)
    assert run(2) == 4
    return bool(run.stats.cache_hits)

print(is_loaded(), is_loaded())
for pattern, damage in [("*.nbi", b""), ("*.nbc", b""), ("*.nbi", b"\\x80\\x05 nonsense")]:
    (file,) = pathlib.Path(os.environ["NUMBA_CACHE_DIR"]).rglob(pattern)
    file.write_bytes(damage)
    print(is_loaded(), is_loaded())

def full(*_):
    raise OSError(28, "No space left on device")

file.unlink()
os.replace = full
print(is_loaded(), is_loaded())"""
    said = script(job, NUMBA_CACHE_DIR=str(tmp_path / "cache")).splitlines()
    assert said == [*["False True"] * 4, "False False"]
