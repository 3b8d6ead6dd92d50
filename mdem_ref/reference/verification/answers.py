"""Getting another implementation's answer to a case, and comparing its scores with ours."""

import json
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from mdem_ref.base.errors import DataError, listed, option_name, plural, shown
from mdem_ref.base.labels import label_value
from mdem_ref.reference.cases import DECISIONS, Case, asked_rows

MOST_MEGABYTES = 20  # Of a command's output.


class RowAnswer(NamedTuple):
    decision: Any  # A class, or whether to keep the row.
    scores: list[float] | None


def scores_agree(given: Sequence[float] | None, exact: Sequence[float], decimals: int = 6) -> bool:
    """To six digits, as C's %g prints them, or to six decimals, as its %f does."""
    return given is None or all(
        math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-12)
        or (a == round(a, decimals) and abs(a - b) <= 0.501 * 10**-decimals)
        for a, b in zip(given, exact, strict=True)
    )


def rows_of(answer: Any, case: Case) -> list[RowAnswer]:
    """An answer by row. DataError says what is wrong with its form."""
    key, classes, count = DECISIONS[case["algorithm"]], case["classes"], len(asked_rows(case))
    if not isinstance(answer, dict) or key not in answer:
        raise DataError(f'the answer must be an object with "{key}" and "scores".')
    decisions, scores = _list_of(answer[key], count, f'"{key}"', "row"), answer.get("scores")
    allowed = {str(each): each for each in (classes if key == "predicted" else (True, False))}
    respelled = {label_value(text): each for text, each in allowed.items()}  # As 1 is, for true.
    rows = []
    for i, text in enumerate(map(str, decisions)):
        if (decision := allowed.get(text, respelled.get(label_value(text)))) is None:
            raise DataError(f'"{key}" has {shown(text)} in row {i + 1}. Use {listed(allowed)}.')
        rows.append(RowAnswer(decision, None))
    for i, row in enumerate([] if scores is None else _list_of(scores, count, '"scores"', "row")):
        cells = _list_of(row, len(classes), f'row {i + 1} of "scores"', "class")
        try:
            rows[i] = rows[i]._replace(scores=[math.inf if s is None else float(s) for s in cells])
        except (TypeError, ValueError, OverflowError):
            raise DataError(f'row {i + 1} of "scores" must hold numbers, or null.') from None
    return rows


def _list_of(given: Any, count: int, name: str, unit: str) -> list[Any]:
    items = given if isinstance(given, list) else [given]  # R may write a list of one bare.
    if len(items) != count:
        found = plural(len(items), "entry", "entries")
        raise DataError(f"{name} has {found}, not {count:,}: one for each {unit}.")
    return items


def parsed(text: bytes) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        at = shown(error.doc[error.pos : error.pos + 80].strip()) if error.doc else "its start"
        raise DataError(f"the answer is not one JSON value, at {at}: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise DataError("the answer is not JSON in UTF-8.") from None


def run_command(command: str, seconds: float, case: Case) -> Any:
    """What a shell command prints, given the case. Nothing that it starts outlives the call."""
    # Files, unlike pipes, never block a command that reads nothing or writes much.
    with TemporaryFile() as given, TemporaryFile() as printed, TemporaryFile() as log:
        given.write(json.dumps(case).encode() + b"\n")
        given.seek(0)
        process = subprocess.Popen(
            command, shell=True, stdin=given, stdout=printed, stderr=log, start_new_session=True
        )
        try:
            cause = _failure(process, seconds, printed.fileno(), log.fileno())
        finally:
            _kill_with_children(process)
        printed.seek(0)
        if not cause and (text := printed.read().strip()):
            return parsed(text)
        log.seek(max(0, log.seek(0, os.SEEK_END) - 200))
        said = " ".join(log.read(200).decode(errors="replace").split())
    ending = f" Its standard error ends: {said}" if said else ""
    raise DataError(f"the command {cause or 'printed nothing'}.{ending}")


def _failure(process: "subprocess.Popen[bytes]", seconds: float, *outputs: int) -> str | None:
    """Waits for the process, and says what went wrong."""
    deadline = time.monotonic() + seconds
    while process.poll() is None:
        if sum(os.fstat(output).st_size for output in outputs) > MOST_MEGABYTES * 10**6:
            return f"printed over {MOST_MEGABYTES} MB, and was stopped"
        if time.monotonic() > deadline:
            return f"timed out after {seconds:g} s ({option_name('timeout')}), and was stopped"
        time.sleep(0.005)
    if (code := process.returncode) < 0:
        return f"crashed: {signal.strsignal(-code)}"
    return f"exited with code {code}" if code else None


def _kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # None of them is left.
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.wait()
