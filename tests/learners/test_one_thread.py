import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mdem_ref.learners import one_thread


def pool_sizes():
    return {pool["num_threads"] for pool in threadpool_info()}


def test_every_pool_is_limited_and_then_restored():
    one_thread._pools.cache_clear()  # Other tests may have loaded more libraries since.
    with threadpool_limits(2):
        if pool_sizes() != {2}:
            pytest.skip("these libraries have no threads to limit")
        with one_thread.one_thread():
            assert pool_sizes() == {1}
        assert pool_sizes() == {2}
