"""Fixtures that force the estimators onto, or off, their compiled kernels."""

import math
from contextlib import contextmanager

import pytest

from mdem_ref.runtime import kernels


@contextmanager
def forced(path):
    if path == "compiled" and not kernels.status().startswith("compiled"):
        pytest.skip(kernels.status())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_STEPS_THAT_PAY", 0 if path == "compiled" else math.inf)
        patch.setattr(kernels, "_steps", 0)
        yield


@pytest.fixture(params=["plain", "compiled"], autouse=True)
def each_path(request):
    """Importing this into a test module runs each of its tests both ways."""
    with forced(request.param):
        yield
