"""Puts the shipped Weka package into a Weka home, offline, and takes it out again."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mdem_ref.core.errors import SetupError
from mdem_ref.data.bundled import examples_folder
from weka_bridge.jvm import run_weka, weka_home
from weka_bridge.plugin import AUDIT_CLASS, MDEM_CLASS, NAME, STREAM_CLASS, ZIP

_FILTERED = "weka.classifiers.meta.FilteredClassifier"


def installed_folder() -> Path:
    return weka_home() / "packages" / NAME


def is_current() -> bool:
    """Whether the installed files are those of the shipped zip."""
    folder = installed_folder()
    with zipfile.ZipFile(ZIP) as archive:
        return all(
            (folder / name).is_file() and (folder / name).read_bytes() == archive.read(name)
            for name in archive.namelist()
        )


def install() -> bool:
    """Installs or updates the package, and checks that Weka loads it. False if it was there."""
    needed = not is_current()
    if needed:
        uninstall()
        said = _manage("-install-package", str(ZIP))
        if not is_current():  # The package manager exits with 0 whatever happens.
            raise SetupError(
                f"Weka did not install the package in {installed_folder()}. Check that the folder "
                f"can be written, or set WEKA_HOME to another. Weka said: {without_frames(said)}"
            )
    # One run that takes every scheme: LabelAudit holds AutoMDEM, and the stream learner IPPM.
    schemes = _FILTERED, "-F", AUDIT_CLASS, "-W", STREAM_CLASS
    iris = str(examples_folder() / "iris.arff")
    said = run_weka("weka.Run", "-no-scan", *schemes, "-t", iris, "-no-cv", "--", "-W", MDEM_CLASS)
    if "MDEM of order" not in said:
        raise SetupError(
            f"the package is in {installed_folder()}, but Weka does not run it. If it is "
            f"switched off, use Toggle load in Weka's package manager. "
            f"Weka said: {without_frames(said)}"
        )
    return needed


def uninstall() -> bool:
    """Removes the package. False if it was not there."""
    folder = installed_folder()
    if not folder.exists():
        return False
    said = _manage("-uninstall-package", NAME)
    if folder.exists():
        raise SetupError(
            f"Weka did not remove {folder}. Close Weka and try again, or delete that folder. "
            f"Weka said: {without_frames(said)}"
        )
    return True


@contextmanager
def private_home() -> Iterator[None]:
    """A JVM that starts inside this block sees the shipped package, and none of the user's."""
    usual = os.environ.get("WEKA_HOME")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["WEKA_HOME"] = scratch
        try:
            with zipfile.ZipFile(ZIP) as archive:
                archive.extractall(installed_folder())
            yield
        finally:
            del os.environ["WEKA_HOME"]
            if usual is not None:
                os.environ["WEKA_HOME"] = usual


def _manage(*arguments: str) -> str:
    return run_weka("weka.core.WekaPackageManager", "-offline", *arguments)


def without_frames(output: str) -> str:
    """Java's output without its stack frames."""
    lines = [line for line in output.splitlines() if line and not line[0].isspace()]
    return " ".join(lines[:3]) or "nothing."
