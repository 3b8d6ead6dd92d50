import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from mdem_ref.base.errors import has_extra
from tests import commands

os.environ["MDEM_QUIET"] = "1"  # Or a slow machine would add progress to a command's messages.


def pytest_runtest_setup(item):
    if item.get_closest_marker("weka") and not has_extra("weka"):
        pytest.skip("needs the weka extra")


@pytest.fixture(scope="session", autouse=True)
def own_weka_home(tmp_path_factory):
    """Keeps every JVM, here or in a child process, away from the user's ~/wekafiles."""
    os.environ["WEKA_HOME"] = str(tmp_path_factory.mktemp("wekafiles"))


@pytest.fixture(scope="session")
def arff_folder():
    return Path(__file__).parents[1] / "arff"


@pytest.fixture(scope="session")
def public_data():
    """The folder of public datasets that MDEM_TEST_DATA names, or that holds it as data/."""
    if not (name := os.environ.get("MDEM_TEST_DATA")):
        pytest.skip("MDEM_TEST_DATA is not set")
    folder = Path(name).resolve()
    return folder / "data" if (folder / "data").is_dir() else folder


@pytest.fixture(scope="session")
def mdem():
    """Runs a command in this process, and checks its exit code and that it shows no traceback.

    It takes `code=`, `input=`, `cwd=` and `env=`. A call that this process cannot honour gets one
    of its own: one with `env`, `--java` or `--heap`, and `mdem weka`.
    """
    return commands.in_this_process


@pytest.fixture(scope="session")
def mdem_process():
    """The same in a new process, for tests of signals, pipes, imports and how Java starts."""
    return commands.in_new_process


@pytest.fixture
def terminal(monkeypatch):
    """Text tables are fitted to a terminal of 80 columns."""
    monkeypatch.setenv("COLUMNS", "80")
    stdout = SimpleNamespace(isatty=lambda: True)
    system = SimpleNamespace(stdout=stdout, maxsize=sys.maxsize)
    monkeypatch.setattr("mdem_ref.reporting.formats.table.sys", system)
