"""Keeps BLAS and OpenMP on the calling thread.

A learner is timed by that thread's CPU time alone. And on the auto methods' small matrices, more
threads only wait for each other, which on a busy machine takes several times as long as the work.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from mdem_ref.core.compiled import setting_up

_blas_owner = threading.Lock()


@cache
def _pools(with_sklearn: bool) -> Any:
    """Finding them is slow. Importing scikit-learn loads more, so then they are found again."""
    with setting_up():
        return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """OpenMP's limit is each thread's own. BLAS's is the process's, so only the first in sets it.

    A thread that starts others must hold this too, or the first of them to finish would lift it.
    """
    pools = _pools("sklearn" in sys.modules)
    is_first = _blas_owner.acquire(blocking=False)
    try:
        with (pools if is_first else pools.select(user_api="openmp")).limit(limits=1):
            yield
    finally:
        if is_first:
            _blas_owner.release()
