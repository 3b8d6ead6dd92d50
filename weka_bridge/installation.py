"""Puts the shipped package into a Weka home, offline, and opens Weka's windows with it."""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mdem_ref.base.errors import DataError, SetupError
from mdem_ref.base.schema import Examples
from mdem_ref.data.selection import load_examples
from mdem_ref.io.formats import without_gz
from mdem_ref.io.lines import examples_folder, locate
from mdem_ref.io.options import ReadOptions
from weka_bridge.jvm import java_class, java_command, run_weka, weka_home
from weka_bridge.learners.instances import to_instances
from weka_bridge.plugin import AUDIT_CLASS, MDEM_CLASS, NAME, STREAM_CLASS, ZIP

_FILTERED = "weka.classifiers.meta.FilteredClassifier"
_WINDOWS = {
    "Explorer": "weka.gui.explorer.Explorer",
    "Experimenter": "weka.gui.experiment.Experimenter",
}

_NO_DISPLAY = (
    "the {} needs a graphical display, and {}. Run it on a desktop or through ssh -X, "
    "or use mdem compare."
)
# What Java says when it cannot draw, and what that means.
_SYMPTOMS = {
    "Can't connect to X11": "the one that DISPLAY names does not answer",
    "HeadlessException": "this Java has no support for one (name another with --java)",
    "UnsatisfiedLinkError": "Java lacks a system library for it, such as libXtst or libXi",
}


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
    inner = "-F", "-L 1", "-W", MDEM_CLASS  # iris is sorted by class, which IPPM would refuse.
    said = run_weka("weka.Run", "-no-scan", *schemes, "-t", iris, "-no-cv", "--", *inner)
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


def require_display(window: str) -> None:
    if sys.platform not in ("win32", "darwin") and not os.environ.get("DISPLAY"):
        raise SetupError(_NO_DISPLAY.format(window, "there is none (DISPLAY is not set)"))


def data_to_open(path: str, options: ReadOptions) -> Path | Examples:
    """An ARFF file as it is; anything else, or with options, as `mdem compare` would see it."""
    if without_gz(path).suffix != ".arff" or options != ReadOptions():
        return load_examples(path, options)
    if not (file := locate(path)).is_file():
        raise DataError("there is no such file.", path)
    return file


def open_window(window: str, data: Path | Examples | None = None) -> None:
    """Runs the Explorer or the Experimenter until it is closed. Weka logs to WEKA_HOME."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if isinstance(data, Examples):
            file = Path(scratch) / "data.bsi"  # Serialised instances: no digit is lost.
            java_class("weka.core.SerializationHelper").write(str(file), to_instances(data))
            data = file
        done = subprocess.run(
            [*java_command(), _WINDOWS[window], *([data.resolve()] if data else [])],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    if done.returncode or f"{window}.main(" in done.stderr:  # It prints what it catches there.
        for symptom, cause in _SYMPTOMS.items():
            if symptom in done.stderr:
                raise SetupError(_NO_DISPLAY.format(window, cause))
        said = without_frames(done.stderr)
        raise SetupError(f"the {window} ended with code {done.returncode}. Java said: {said}")
