"""Keeps BLAS and OpenMP on the calling thread, whose CPU time is all that a learner is timed by."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from mdem_ref.learners.timing import untimed


@cache
def _pools(with_sklearn: bool) -> Any:
    """Finding them is slow. Importing scikit-learn loads more, so then they are found again."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """OpenMP's limit is each thread's own, but BLAS's is the process's.

    So a thread that starts others must hold this too, or the first of them to finish would lift it.
    """
    with untimed():
        pools = _pools("sklearn" in sys.modules)
    with pools.limit(limits=1):
        yield
