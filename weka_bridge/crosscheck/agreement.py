"""The outcome of one check, and the table of them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.reporting.document import Document, Table

TOLERANCE = 1e-6  # For probabilities, which the two languages round differently.


@dataclass(frozen=True)
class Agreement:
    dataset: str
    check: str
    setting: str
    between: str
    rows: int
    answers: int = 0
    differing: int = 0
    problem: str | None = None  # The first difference, or why there are no answers.


def first_difference(
    answers: Mapping[str, Ints], file_rows: Ints, words: Sequence[str]
) -> tuple[int, str | None]:
    """How many of the sides' answers differ, and the first. `words` spells an answer's code."""
    codes = np.array(list(answers.values()))
    differing = np.flatnonzero((codes != codes[0]).any(axis=0))
    if not len(differing):
        return 0, None
    first = differing[0]
    said = ", ".join(f"{side} says {words[each[first]]}" for side, each in answers.items())
    return len(differing), f"row {file_rows[first] + 1} is the first to differ: {said}"


def first_gap(ours: Floats, theirs: Floats, file_rows: Ints) -> tuple[int, str | None]:
    """How many rows of figures are further apart than TOLERANCE, and the first."""
    close = np.isclose(ours, theirs, rtol=0, atol=TOLERANCE, equal_nan=True)
    if close.all():
        return 0, None
    row, column = np.argwhere(~close)[0]
    said = f"Python says {ours[row, column]:.8g}, Java says {theirs[row, column]:.8g}"
    differing = int((~close).any(axis=1).sum())
    return differing, f"row {file_rows[row] + 1} is the first to differ: {said}"


def file_result(agreements: Sequence[Agreement]) -> str:
    """One file's agreements in a line."""
    name, problems = agreements[0].dataset, [each for each in agreements if each.problem]
    if not problems:
        return f"{name}: all {sum(each.answers for each in agreements):,} answers agree."
    count, first = f"{len(problems)} of {len(agreements)}", problems[0]
    return f"{name}: {count} checks failed. With {first.setting}, {first.problem}."


def crosscheck_document(agreements: Sequence[Agreement], method: Sequence[str]) -> Document:
    rows = []
    for key, group in groupby(agreements, lambda a: (a.dataset, a.check, a.between)):
        parts = list(group)
        differing = sum(part.differing for part in parts)
        failed = not differing and any(part.problem for part in parts)
        counts = (parts[0].rows, sum(part.answers for part in parts))
        rows.append([*key, *(f"{n:,}" for n in counts), "failed" if failed else f"{differing:,}"])
    problems = [f"{a.dataset}, {a.setting}: {a.problem}." for a in agreements if a.problem]
    verdict = problems or [f"All {sum(a.answers for a in agreements):,} answers agree."]
    header = ("Dataset", "Check", "Between", "Rows", "Answers", "Differ")
    table = Table("Crosscheck", header, rows, [*method, *verdict], text_columns=(0, 1, 2))
    return Document(table.title, [table], [asdict(each) for each in agreements])
