"""Opens Weka's Explorer in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mdem_ref.core.errors import DataError, SetupError
from mdem_ref.data.bundled import locate
from mdem_ref.data.examples import Examples
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.reading import without_gz
from mdem_ref.data.selection import load_examples
from weka_bridge.installation import without_frames
from weka_bridge.jvm import java_class, java_command
from weka_bridge.learners.instances import to_instances

_NO_DISPLAY = (
    "the Explorer needs a graphical display, and {}. Run it on a desktop or through ssh -X, "
    "or use mdem compare."
)
# What Java says when it cannot draw, and what that means.
_SYMPTOMS = {
    "Can't connect to X11": "the one that DISPLAY names does not answer",
    "HeadlessException": "this Java has no support for one (name another with --java)",
    "UnsatisfiedLinkError": "Java lacks a system library for it, such as libXtst or libXi",
}


def require_display() -> None:
    if sys.platform not in ("win32", "darwin") and not os.environ.get("DISPLAY"):
        raise SetupError(_NO_DISPLAY.format("there is none (DISPLAY is not set)"))


def data_to_open(path: str, options: ReadOptions) -> Path | Examples:
    """An ARFF file as it is; anything else, or with options, as `mdem compare` would see it."""
    if without_gz(path).suffix != ".arff" or options != ReadOptions():
        return load_examples(path, options)
    if not (file := locate(path)).is_file():
        raise DataError("there is no such file.", path)
    return file


def open_explorer(data: Path | Examples | None) -> None:
    """Returns when the user closes it. Weka keeps its own log, in WEKA_HOME."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if isinstance(data, Examples):
            file = Path(scratch) / "data.bsi"  # Serialised instances: no digit is lost.
            java_class("weka.core.SerializationHelper").write(str(file), to_instances(data))
            data = file
        done = subprocess.run(
            [*java_command(), "weka.gui.explorer.Explorer", *([data.resolve()] if data else [])],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    if done.returncode or "Explorer.main(" in done.stderr:  # It prints what it catches there.
        for symptom, cause in _SYMPTOMS.items():
            if symptom in done.stderr:
                raise SetupError(_NO_DISPLAY.format(cause))
        said = without_frames(done.stderr)
        raise SetupError(f"the Explorer ended with code {done.returncode}. Java said: {said}")
