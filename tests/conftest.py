import os
import subprocess
import sys
from pathlib import Path

import pytest

from mdem_ref.core.errors import has_extra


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
    """Runs the real command, and checks its exit code and that it shows no traceback."""

    def run(*arguments, code=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "mdem_ref", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            timeout=600,
            **options,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
