"""A real Dask cluster on loopback, started as the docs say."""

import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import pytest

from mdem_ref import MDEM, DataError, read_dataset
from mdem_ref.methods.mdem.partitions import fit_on_cluster
from tests.experiments.helpers import (
    ARFF,
    fits,
    is_alive,
    odd,
    started,
    stored,
    wait_until,
    write_job,
)

distributed = pytest.importorskip("distributed")
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def dask_worker(plugin, tmp_path_factory):
    @contextmanager
    def start(address):
        folder = tmp_path_factory.mktemp("worker")
        options = ("--nthreads", 1, "--no-nanny", "--local-directory", folder)
        with started(
            "dask", "worker", address, *LOOPBACK, *options, env=plugin, cwd=folder
        ) as each:
            yield each

    return start


@contextmanager
def dask_scheduler(folder, env):
    """Its process and its address."""
    card = folder / "scheduler.json"
    with started(
        "dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", card, env=env
    ) as it:
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        yield it, json.loads(card.read_text())["address"]


@pytest.fixture(scope="module")
def cluster(plugin, dask_worker, tmp_path_factory):
    """A client of a scheduler with one worker, and that worker's process."""
    with ExitStack() as stack:
        _, address = stack.enter_context(dask_scheduler(tmp_path_factory.mktemp("dask"), plugin))
        worker = stack.enter_context(dask_worker(address))
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(1, timeout=120)
        yield client, worker


def test_a_cluster_that_loses_a_worker_agrees_with_a_local_run(
    mdem, plugin, cluster, dask_worker, tmp_path
):
    client, survivor = cluster
    (tmp_path / "data.arff").write_bytes((ARFF / "labor.arff").read_bytes())
    learners = [odd("logged", tmp_path), "mdem2"]
    job = write_job(
        tmp_path, ["iris", "data.arff"], learners=learners, filters=["none", "local"], folds=3
    )
    mdem("run", job, "-o", tmp_path / "local", "-j", 1, env=plugin)
    before = len(fits(tmp_path))
    (tmp_path / "limit").write_text(str(before + 2))
    arguments = ("run", job, "-o", tmp_path / "dask", "--scheduler", client.scheduler.address)
    with dask_worker(client.scheduler.address) as victim:
        client.wait_for_workers(2, timeout=120)
        with started("mdem_ref", *arguments, env=plugin) as run:
            wait_until(lambda: len(fits(tmp_path)) == before + 4)  # Both workers are held.
            (tmp_path / "data.arff").unlink()  # No worker may need the file.
            orphans = victim.children()
            assert {process.pid for process in orphans} & set(fits(tmp_path))
            victim.kill()
            wait_until(lambda: not any(map(is_alive, orphans)))
            (tmp_path / "limit").unlink()
            assert run.wait(120) == 0
    assert stored(tmp_path / "dask") == stored(tmp_path / "local")
    assert not any(map(is_alive, survivor.children()))


def test_the_time_limit_holds(mdem, plugin, cluster, tmp_path):
    job = write_job(tmp_path, learners=[odd("hangs", tmp_path), "mdem1"], folds=2, time_limit=1)
    address = cluster[0].scheduler.address
    done = mdem("run", job, "-o", tmp_path, "--scheduler", address, env=plugin, code=1)
    assert "it passed the time limit of 1 s" in done.stderr
    assert "4 of 6 are done" in done.stderr


def test_a_killed_run_frees_the_cluster(plugin, cluster, tmp_path):
    job = write_job(tmp_path, learners=[odd("hangs", tmp_path)])
    arguments = ("run", job, "-o", tmp_path, "--scheduler", cluster[0].scheduler.address)
    with started("mdem_ref", *arguments, env=plugin) as run:
        wait_until(lambda: fits(tmp_path))
        stuck = psutil.Process(fits(tmp_path)[0])
        run.kill()
        wait_until(lambda: not is_alive(stuck), 60)


def test_workers_with_other_versions_are_refused(mdem, plugin, cluster, tmp_path):
    job = write_job(tmp_path, learners=[odd("logged", tmp_path)])
    arguments = ("run", job, "-o", tmp_path, "--scheduler", cluster[0].scheduler.address)
    done = mdem(*arguments, env=plugin | {"ODD_VERSION": "2"}, code=2)
    assert "Install the same versions" in done.stderr
    assert not fits(tmp_path)


def test_a_scheduler_that_has_no_workers_and_then_dies(tmp_path):
    job = write_job(tmp_path, learners=["mdem1"])
    with dask_scheduler(tmp_path, {}) as (scheduler, address):
        arguments = ("run", job, "-o", tmp_path, "--scheduler", address)
        with started("mdem_ref", *arguments, env=IMPATIENT, stderr=subprocess.PIPE) as run:
            assert b"no workers" in run.stderr.readline()
            scheduler.kill()
            (message,) = run.communicate(timeout=120)[1].splitlines()
    assert b"the connection to the scheduler was lost" in message
    assert run.returncode == 2


def test_a_scheduler_that_does_not_answer(mdem, tmp_path):
    job = write_job(tmp_path, learners=["mdem1"])
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        done = mdem("run", job, "-o", tmp_path, "--scheduler", address, env=IMPATIENT, code=2)
    assert f"no Dask scheduler answers at '{address}'" in done.stderr


def test_mdem_over_partitions_equals_mdem_on_all_rows(cluster):
    client = cluster[0]
    frame = read_dataset(ARFF / "labor.arff").frame.sort_values("class")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    partitions = [(X[rows], y[rows]) for rows in (slice(5), slice(5, 30), slice(30, None))]
    partitions[1] = client.submit(tuple, partitions[1])
    template = MDEM(order=3)
    merged = fit_on_cluster(template, partitions, client)
    np.testing.assert_allclose(merged.displacement(X), MDEM(order=3).fit(X, y).displacement(X))
    assert not len(template.classes_)
    with pytest.raises(DataError, match="no partition"):
        fit_on_cluster(template, [], client)
