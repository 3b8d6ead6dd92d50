"""Keeps BLAS and OpenMP on the calling thread, whose CPU time is all that a learner is timed by."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from mdem_ref.learners.timing import untimed

_lock = threading.Lock()
_blas_limits = ExitStack()
_users = 0


@cache
def _pools(with_sklearn: bool) -> Any:
    """Finding them is slow. Importing scikit-learn loads more, so then they are found again."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """OpenMP's limit is this thread's. BLAS's is the process's, so the last to leave lifts it."""
    global _users
    with untimed(), _lock:
        pools = _pools("sklearn" in sys.modules)
        blas = pools.select(user_api="blas")
        if any(library.num_threads != 1 for library in blas.lib_controllers):
            _blas_limits.enter_context(blas.limit(limits=1))
        _users += 1
    try:
        with pools.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _blas_limits.close()
