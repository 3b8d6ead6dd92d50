"""Runs another implementation on cases, and finds the first row in which each differs."""

import copy
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mdem_ref.base.errors import DataError, did_you_mean
from mdem_ref.base.options import as_list
from mdem_ref.reference.cases import Case, outcome, question, vectors, working
from mdem_ref.reference.verification.answers import RowAnswer, rows_of, scores_agree
from mdem_ref.reference.verification.report import (
    Finding,
    Verification,
    answer_text,
    working_tables,
)
from mdem_ref.reference.verification.slips import slips


def verify(function: Callable[[Case], Any], *, only: str | Sequence[str] = ()) -> Verification:
    """Run an implementation of MDEM or IPPM on the test vectors.

    `function` takes a case and returns its answer, both as dicts. `only` chooses vectors by their
    name, or a part of it. The result has `ok` and `table`, and prints as a report.

    >>> verify(lambda case: {"unsupported": True}, only="mdem-order-1").table["result"].tolist()
    ['unsupported']
    """
    if not callable(function):
        raise DataError(f"verify takes a function from a case to its answer, not {function!r:.60}.")
    ask = partial(_call, function)
    return Verification([examine(vector, ask) for vector in chosen_vectors(only)])


def _call(function: Callable[[Case], Any], case: Case) -> Any:
    def plain(value: Any) -> Any:  # Arrays and Fractions are welcome in an answer.
        return value.tolist() if hasattr(value, "tolist") else float(value)

    try:
        return json.loads(json.dumps(function(copy.deepcopy(case)), default=plain))
    except (Exception, SystemExit) as error:
        raise DataError(f"{type(error).__name__}: {error}") from error


def chosen_vectors(only: str | Sequence[str]) -> list[Case]:
    named = {vector["name"]: vector for vector in vectors()}
    chosen = set()
    for part in as_list(only) or [""]:
        if not (names := [part] if part in named else [name for name in named if part in name]):
            raise DataError(f"no vector has {part!r} in its name.{did_you_mean(part, named)}")
        chosen.update(names)
    return [vector for name, vector in named.items() if name in chosen]


def examine(case: Case, ask: Callable[[Case], Any]) -> Finding:
    """Asks for the answer to a case, and checks it. A DataError from `ask` fails the case."""
    try:
        answer = ask(question(case))
        if isinstance(answer, dict) and answer.get("unsupported") in (True, [True]):
            return _finding(case, "unsupported")
        given = rows_of(answer, case)
        if given[0].scores is None:
            raise DataError('the answer has no "scores", and most bugs show only in those.')
    except DataError as error:
        return _finding(case, "failed", cause=str(error))
    return check(case, given)


def check(
    case: Case,
    given: Sequence[RowAnswer],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Finding:
    for i, (theirs, row) in enumerate(zip(given, working(case), strict=True)):
        decision, scores = outcome(case, row)
        if theirs.decision != decision or not scores_agree(theirs.scores, scores):
            ours = RowAnswer(decision, scores)
            return _finding(
                case,
                "differs",
                row=i + 1,
                cause=f"expected {answer_text(ours)}, got {answer_text(theirs)}",
                slip="; or ".join(slips(case, given, i, row)) or None,
                working=working_tables(case, i, row),
            )
        progress(i + 1, len(given))
    return _finding(case, "passed")


def _finding(case: Case, result: str, **details: Any) -> Finding:
    return Finding(
        case["name"], case["algorithm"], case["source"], case["checks"], result, **details
    )
