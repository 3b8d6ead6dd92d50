import json
import os
import shlex
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

ARFF = Path(__file__).parents[2] / "arff"
TIMES = ("seconds", "train_seconds", "test_seconds", "filter_seconds", "gain_ratio")


def write_job(folder, datasets=("iris",), **keys):
    """A bare name among `datasets` is one of the examples."""
    paths = [d if "." in d else str(ARFF / f"{d}.arff") for d in datasets]
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"datasets": paths, **keys}.items()]
    (path := folder / "job.toml").write_text("\n".join(lines), encoding="utf-8")
    return path


def odd(name, folder):
    return shlex.join([name, str(folder)])


def fits(folder):
    """The process id of each fit that the odd learners began."""
    log = folder / "fits"
    return [int(pid) for pid in log.read_text().split()] if log.exists() else []


def query(folder, sql):
    with closing(sqlite3.connect(folder / "results.sqlite", timeout=60)) as store, store:
        return store.execute(sql).fetchall()


def stored(folder):
    """Every result, but for its times."""
    rows = query(folder, "SELECT recipe, seed, fold, figures, error FROM results")
    return {tuple(key): error or untimed(json.loads(figures)) for *key, figures, error in rows}


def untimed(record):
    return {name: value for name, value in record.items() if name not in TIMES}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def started(module, *arguments, env, **options):
    """A process that is ended, with all that it started, when the block is left."""
    process = psutil.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        env=os.environ | env,
        **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options,
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()
