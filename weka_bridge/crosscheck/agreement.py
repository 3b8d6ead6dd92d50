"""The outcome of one check, and the table of them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any, Self

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.reporting.document import Document, Table

TOLERANCE = 1e-6  # For probabilities, which the two languages round differently.


@dataclass(frozen=True)
class Agreement:
    """What one check found, at one setting and on one file."""

    dataset: str
    check: str
    setting: str
    between: str
    rows: int
    answers: int = 0
    differing: int = 0
    problem: str | None = None  # The first difference, or why there are no answers.

    def of(self, answers: Mapping[str, Any], file_rows: Ints, words: Sequence[str] = ()) -> Self:
        """With the number of rows on which the sides differ, and the first of them.

        Each side gives each row a code, which `words` spells, or else some figures.
        """
        sides = np.atleast_3d(list(answers.values()))
        differ = ~np.isclose(sides, sides[0], rtol=0, atol=TOLERANCE, equal_nan=True).all(axis=0)
        counted = replace(self, answers=len(file_rows), differing=int(differ.any(axis=1).sum()))
        if not counted.differing:
            return counted
        row, column = np.argwhere(differ)[0]
        values = (words[int(each)] if words else f"{each:.8g}" for each in sides[:, row, column])
        said = ", ".join(map("{} says {}".format, answers, values))
        return replace(counted, problem=f"row {file_rows[row] + 1} is the first to differ: {said}")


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
