"""The two ways in which tests run `mdem`. conftest.py offers them as fixtures."""

import os
import subprocess
import sys
import tempfile
import threading
import warnings
from contextlib import ExitStack, chdir, contextmanager, suppress

HIDDEN_BY_PYTHON = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


def in_new_process(*arguments, code=0, env=None, **options):
    done = subprocess.run(
        [sys.executable, "-m", "mdem_ref", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        timeout=600,
        **options,
    )
    return _checked(done, code)


def in_this_process(*arguments, code=0, env=None, input=None, cwd=None):
    from mdem_ref.cli import run_command

    words = list(map(str, arguments))
    if env or _sets_up_java(words):  # Python and Java read their settings once, as they start.
        return in_new_process(*words, code=code, env=env, input=input, cwd=cwd)
    with ExitStack() as files:
        outputs = [
            files.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(2)
        ]
        with (
            _pipe_of(input or "") as pipe,
            _redirected("stdin", 0, pipe, "r"),
            _redirected("stdout", 1, outputs[0].fileno(), "w"),
            _redirected("stderr", 2, outputs[1].fileno(), "w", errors="backslashreplace"),
            chdir(cwd or os.curdir),
            warnings.catch_warnings(),
        ):
            for category in HIDDEN_BY_PYTHON:  # pytest shows them.
                warnings.simplefilter("ignore", category)
            returned = run_command(words)
        for output in outputs:
            output.seek(0)
        done = subprocess.CompletedProcess(words, returned, *(file.read() for file in outputs))
    return _checked(done, code)


def _sets_up_java(words):
    return words[:1] == ["weka"] or any(word.startswith(("--java", "--heap")) for word in words)


def _checked(done, code):
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    # Such an error has a refusal's exit code. Tests that cause one say so in its text.
    assert "an unforeseen" not in done.stderr or "on purpose" in done.stderr, done.stderr
    return done


@contextmanager
def _pipe_of(text):
    """A real pipe, which cannot be read twice."""
    reader, writer = os.pipe()

    def feed():
        with suppress(OSError), os.fdopen(writer, "wb") as pipe:
            pipe.write(text.encode())

    threading.Thread(target=feed, daemon=True).start()
    try:
        yield reader
    finally:
        os.close(reader)


@contextmanager
def _redirected(name, descriptor, target, mode, errors=None):
    """Moves the descriptor too, to catch what Java and child processes write."""
    usual_stream, usual_target = getattr(sys, name), os.dup(descriptor)
    os.dup2(target, descriptor)
    stream = os.fdopen(descriptor, mode, encoding="utf-8", errors=errors, closefd=False)
    setattr(sys, name, stream)
    try:
        yield
    finally:
        stream.flush()  # It stays open, as a library may have kept it for its log.
        setattr(sys, name, usual_stream)
        os.dup2(usual_target, descriptor)
        os.close(usual_target)
