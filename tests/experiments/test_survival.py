"""Real kills, and learners that throw, hang and crash."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from tests.experiments.helpers import (
    fits,
    is_alive,
    odd,
    query,
    started,
    stored,
    wait_until,
    write_job,
)

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def test_serial_parallel_and_killed_runs_agree(mdem, plugin, tmp_path):
    learners = [odd("logged", tmp_path), "mdem2"]
    job = write_job(
        tmp_path,
        ["iris", "labor"],
        learners=learners,
        filters=["none", "local"],
        noise=0.2,
        folds=3,
    )
    mdem("run", job, "-o", tmp_path / "serial", "-j", 1, env=plugin)
    serial, per_run = stored(tmp_path / "serial"), len(fits(tmp_path))
    assert (len(serial), per_run) == (30, 12)

    out = tmp_path / "killed"
    (tmp_path / "limit").write_text(str(per_run + 5))
    with started("mdem_ref", "run", job, "-o", out, "-j", 2, env=plugin) as run:
        wait_until(lambda: len(fits(tmp_path)) == per_run + 7)  # Both workers are held.
        refusal = mdem("run", job, "-o", out, env=plugin, code=2).stderr
        assert "another run is using this folder" in refusal
        partial = json.loads(mdem("report", out, "--format", "json").stdout)
        family = run.children(recursive=True)
        run.kill()
        wait_until(lambda: not any(map(is_alive, family)))
    assert {row["status"] for row in partial} == {"done", "partial", "missing"}
    assert all((row["accuracy"] is None) == (row["status"] != "done") for row in partial)

    kept = len(stored(out))
    (tmp_path / "limit").unlink()
    resumed = mdem("run", job, "-o", out, "-j", 2, env=plugin)
    assert f"Ran {30 - kept} tasks" in resumed.stderr
    assert len(fits(tmp_path)) == 2 * per_run + 2  # Only the two that were held are fitted twice.
    assert stored(out) == serial


def test_a_killed_workers_task_is_run_again(mdem, plugin, tmp_path):
    job = write_job(tmp_path, learners=[odd("logged", tmp_path)], folds=2)
    (tmp_path / "limit").write_text("1")
    with started("mdem_ref", "run", job, "-o", tmp_path, "-j", 1, env=plugin) as run:
        wait_until(lambda: len(fits(tmp_path)) == 2)
        psutil.Process(fits(tmp_path)[-1]).kill()
        (tmp_path / "limit").unlink()
        assert run.wait(120) == 0
    assert len(fits(tmp_path)) == 3
    assert query(tmp_path, "SELECT count(figures) FROM results") == [(4,)]


@pytest.mark.parametrize("ending", ["kill", pytest.param("interrupt", marks=posix)])
def test_a_stuck_worker_does_not_outlive_the_run(plugin, tmp_path, ending):
    job = write_job(tmp_path, learners=[odd("hangs", tmp_path)])
    arguments = ("run", job, "-o", tmp_path, "-j", 1)
    with started("mdem_ref", *arguments, env=plugin, stderr=subprocess.PIPE) as run:
        wait_until(lambda: fits(tmp_path))
        family = run.children(recursive=True)
        assert fits(tmp_path)[0] in [process.pid for process in family]
        run.kill() if ending == "kill" else run.send_signal(signal.SIGTERM)
        assert b"Traceback" not in run.communicate(timeout=60)[1]
        try:
            wait_until(lambda: not any(map(is_alive, family)), 30)
        finally:
            for process in filter(is_alive, family):
                process.kill()
    assert query(tmp_path, "SELECT count(error) FROM results") == [(0,)]


def test_failures_are_recorded_and_the_rest_go_on(mdem, plugin, tmp_path):
    learners = [odd(name, tmp_path) for name in ("throws", "hangs", "dies", "prints")]
    job = write_job(tmp_path, learners=learners, folds=3, time_limit=1.5)
    first = mdem("run", job, "-o", tmp_path, "-j", 1, env=plugin, code=1)
    assert "--retry-failed" in first.stderr
    assert first.stdout == ""
    rows = json.loads(mdem("report", tmp_path, "--format", "json", code=1).stdout)
    assert [row["error"] for row in rows] == [
        None,
        "no good",
        "it passed the time limit of 1.5 s.",
        "its process died twice (exit code 7: last words).",
        None,
    ]
    assert [row["accuracy"] is None for row in rows] == [False, True, True, True, False]
    assert len(fits(tmp_path)) == 1 + 1 + 2 + 3  # A failure ends its cell.

    (tmp_path / "mended").touch()
    job = write_job(tmp_path, learners=learners[:1], folds=3)
    assert "Ran 0 tasks" in mdem("run", job, "-o", tmp_path, env=plugin, code=1).stderr
    assert "Ran 3 tasks" in mdem("run", job, "-o", tmp_path, "--retry-failed", env=plugin).stderr


def test_compiling_does_not_use_up_the_time_limit(mdem, plugin, tmp_path):
    job = write_job(tmp_path, learners=[odd("compiles", tmp_path)], folds=2, time_limit=3)
    mdem("run", job, "-o", tmp_path, "-j", 2, env=plugin)
    assert query(tmp_path, "SELECT count(figures), count(error) FROM results") == [(4, 0)]


@pytest.mark.weka
def test_weka_that_throws_hangs_or_runs_out_of_memory(mdem, tmp_path):
    learners = ["M5P", "MLP -N 2000000000", "Bagging -I 1000000000", "J48"]
    job = write_job(tmp_path, learners=learners, folds=2, time_limit=4)
    mdem("run", job, "-o", tmp_path, "-j", 1, "--heap", "128m", code=1)
    rows = json.loads(mdem("report", tmp_path, "--format", "json", code=1).stdout)
    _, throws, hangs, fills, fine = rows
    assert "nominal class" in throws["error"]
    assert "time limit" in hangs["error"]
    assert "out of memory" in fills["error"]
    assert fine["accuracy"] > 90


def test_a_higher_time_limit_retries_what_passed_the_lower(mdem, plugin, tmp_path):
    job = write_job(tmp_path, learners=[odd("logged", tmp_path)], folds=2, time_limit=1)
    (limit := tmp_path / "limit").write_text("0")
    call = ("run", job, "-o", tmp_path, "-j", 1)
    mdem(*call, env=plugin, code=1)
    limit.unlink()
    assert mdem(*call, "--dry-run", env=plugin).stdout.startswith("0 tasks to run")
    assert "4 of 4 are done" in mdem(*call, "--time-limit", 60, env=plugin).stderr
