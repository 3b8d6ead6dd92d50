import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mdem_ref import AutoIPPM, AutoMDEM
from mdem_ref.runtime.threads import _library_pools, one_thread


def pool_sizes(*kinds):
    pools = threadpool_info()
    return {pool["num_threads"] for pool in pools if not kinds or pool["user_api"] in kinds}


@pytest.fixture(autouse=True)
def two_threads():
    _library_pools.cache_clear()  # Other tests may have loaded more libraries since.
    with threadpool_limits(2):
        if pool_sizes() != {2}:
            pytest.skip("these libraries have no threads to limit")
        yield


def test_every_pool_is_limited_and_then_restored():
    with one_thread():
        assert pool_sizes() == {1}
    assert pool_sizes() == {2}


def test_threads_that_overlap_leave_no_limit_behind():
    inside, leave = threading.Event(), threading.Event()

    def hold():
        with one_thread():
            inside.set()
            leave.wait()

    later = threading.Thread(target=hold, daemon=True)
    with one_thread():
        later.start()
        inside.wait()
    leave.set()
    later.join()
    assert pool_sizes() == {2}


@pytest.mark.parametrize(
    ("routine", "work"),
    [
        ("solve", lambda X, y: AutoIPPM().filter(X, y)),
        ("cholesky", lambda X, y: AutoMDEM().fit(X, y).predict(X)),
        ("cholesky", lambda X, y: AutoMDEM().fit(X, y).predict_proba(X)),
        ("cholesky", lambda X, y: AutoMDEM(classes=[False, True]).test_then_train(X, y)),
    ],
)
def test_the_auto_methods_do_their_algebra_on_one_thread(monkeypatch, routine, work):
    real, sizes = getattr(np.linalg, routine), set()

    def watched(*arguments):
        if not sizes:
            sizes.update(pool_sizes("blas"))
        return real(*arguments)

    monkeypatch.setattr(np.linalg, routine, watched)
    X = np.random.default_rng(1).normal(size=(20, 2))
    work(X, X[:, 0] > 0)
    assert (sizes, pool_sizes()) == ({1}, {2})
