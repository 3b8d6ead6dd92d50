"""Lets a kernel that runs without numba hand its longest loops to NumPy."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from mdem_ref.core.kernels import Kernel, kernel


def kernel_with(**stand_ins: Callable[..., None]) -> Callable[[Any], Kernel]:
    """Make a scalar kernel that, when interpreted, calls these in place of the helpers so named.

    A stand-in gets memoryviews for arrays. It must round exactly as its helper does.
    """

    def decorate(source: Any) -> Kernel:
        def plain(*arguments: Any) -> None:
            function = FunctionType(source.__code__, source.__globals__ | stand_ins)
            with np.errstate(over="ignore", under="ignore"):  # As silent as Python's floats.
                function(*(a.data if isinstance(a, np.ndarray) else a for a in arguments))

        return kernel(plain=plain, scalar=True)(source)

    return decorate
