"""Fixtures that force the estimators onto, or off, their compiled kernels."""

import math
from contextlib import contextmanager

import pytest

from mdem_ref.core import compiled


@contextmanager
def forced(path):
    if path == "compiled" and not compiled.status().startswith("compiled"):
        pytest.skip(compiled.status())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "_STEPS_THAT_PAY", 0 if path == "compiled" else math.inf)
        patch.setattr(compiled, "_steps", 0)
        yield


@pytest.fixture(params=["plain", "compiled"], autouse=True)
def each_path(request):
    """Importing this into a test module runs each of its tests both ways."""
    with forced(request.param):
        yield
