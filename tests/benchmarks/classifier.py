"""MDEM against scikit-learn's simplest classifiers, on rows in memory."""

import copy
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from threadpoolctl import threadpool_limits

from mdem_ref import MDEM
from mdem_ref.runtime.threads import single_threaded
from tests.benchmarks.harness import Figure, best_times, duration, race

CENTROID = "NearestCentroid"


def gaussian_rows(rows, attributes=8, classes=2):
    random = np.random.default_rng(1)
    y = random.integers(classes, size=rows)
    X = random.normal(size=(rows, attributes))
    X += random.normal(size=(classes, attributes))[y]
    return X, y


def fit_and_predict(X, y, note, fit_target=None, predict_target=None):
    ours, theirs = MDEM().fit(X, y), NearestCentroid().fit(X, y)
    jobs = lambda: ours.fit(X, y), lambda: theirs.fit(X, y)
    yield race(f"MDEM order 1 fit, {note}", f"{CENTROID} fit", *jobs, fit_target)
    jobs = lambda: ours.predict(X), lambda: theirs.predict(X)
    yield race(f"predict, {note}", f"{CENTROID} predict", *jobs, predict_target)


def without_numba():
    """Runs in a process of its own."""
    os.environ["MDEM_NO_NUMBA"] = "1"
    return list(fit_and_predict(*gaussian_rows(1_000_000), "without numba", 1, 1))


def bandwidth(X, y):
    model = MDEM().fit(X, y)
    with single_threaded():
        plain, fit, predict = best_times(X.sum, lambda: model.fit(X, y), lambda: model.predict(X))
    return Figure(
        f"Share of the speed of `X.sum()` ({X.nbytes / plain / 1e9:.1f} GB/s), on one thread",
        f"fit {plain / fit:.0%}, predict {plain / predict:.0%}",
    )


def time_per_row(sizes=(100_000, 1_000_000, 10_000_000)):
    X, y = gaussian_rows(max(sizes))
    model = MDEM().fit(X, y)
    jobs = {"fit": lambda n: model.fit(X[:n], y[:n]), "predict": lambda n: model.predict(X[:n])}
    for name, job in jobs.items():
        with single_threaded():
            times = best_times(*(lambda n=n, job=job: job(n) for n in sizes))
        yield Figure(
            f"MDEM {name}, per row on one thread, at {'; '.join(f'{n:,}' for n in sizes)} rows",
            "; ".join(duration(seconds / n) for seconds, n in zip(times, sizes, strict=True)),
        )


def measure():
    X, y = gaussian_rows(1_000_000)
    yield from fit_and_predict(X, y, "1,000,000 × 8", 25, 5)
    jobs = lambda: MDEM(4).fit(X, y), lambda: GaussianNB().fit(X, y)
    yield race("MDEM order 4 fit", "GaussianNB fit", *jobs, 4)
    ours, theirs, row = MDEM().fit(X, y), NearestCentroid().fit(X, y), X[:1]
    jobs = lambda: copy.deepcopy(ours).predict_evolving(X), lambda: theirs.predict(X)
    yield race("predict_evolving", f"{CENTROID} predict", *jobs, 1)
    jobs = lambda: ours.predict(row), lambda: theirs.predict(row)
    with threadpool_limits(1):  # Threads only slow the peer down on one row.
        yield race("predict, one row per call", f"{CENTROID} predict", *jobs, 30, calls=200)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield from pool.submit(without_numba).result()
    yield from fit_and_predict(
        *gaussian_rows(100_000, 100, 26), "100,000 × 100, 26 classes", None, 2
    )
    yield bandwidth(X, y)
    yield from time_per_row()
