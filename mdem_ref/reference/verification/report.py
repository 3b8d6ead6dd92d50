"""What `verify` found, and a row's working, as tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mdem_ref.base.errors import option, plural
from mdem_ref.reference import ippm, mdem
from mdem_ref.reference.cases import Case, Working, asked_rows, outcome
from mdem_ref.reference.verification.answers import RowAnswer
from mdem_ref.reporting.document import Document, Table, grouped
from mdem_ref.reporting.formats import render

if TYPE_CHECKING:
    import pandas as pd

_RESULTS = ("passed", "differs", "failed", "unsupported")
_SOURCES = {"paper": "the paper's rules", "choice": "our choices", "data": "your data"}
_ADVICE = {
    "paper": "A difference here is a bug. Mend these first, as they spoil other cases too.",
    "choice": "The paper leaves these open. If you read it another way, that is no bug: "
    'answer {"unsupported": true}.',
}


@dataclass(frozen=True)
class Finding:
    """How one case went. Its `cause` has both answers to the `row`, or why there is no answer."""

    name: str
    algorithm: str
    source: str
    checks: str
    result: str
    row: int | None = None  # The first that differs, from 1.
    cause: str | None = None
    slip: str | None = None
    working: Sequence[Table] = field(default=(), repr=False)


@dataclass(frozen=True, repr=False)
class Verification:
    """What `verify` found. Print it for the report."""

    findings: Sequence[Finding]

    @property
    def ok(self) -> bool:
        """Whether some case is supported, and all that are supported are right."""
        return {each.result for each in self.findings} - {"unsupported"} == {"passed"}

    def __bool__(self) -> bool:
        return self.ok

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each case."""
        import pandas as pd

        return pd.DataFrame(self._records()).astype({"row": "Int64"})

    def __repr__(self) -> str:
        return render(self.document(), "table")

    def _records(self) -> list[dict[str, Any]]:
        return [{k: v for k, v in vars(each).items() if k != "working"} for each in self.findings]

    def document(self) -> Document:
        groups: dict[tuple[str, str], list[Finding]] = {}
        for each in self.findings:
            groups.setdefault((each.algorithm.upper(), each.source), []).append(each)
        tables, totals = [], []
        for (method, source), found in groups.items():
            title, counts = f"{method}, {_SOURCES[source]}", Counter(f.result for f in found)
            totals.append([title, *(str(counts[result]) for result in _RESULTS)])
            if differing := [each for each in found if each.row]:
                rows = [[f.name, str(f.row), f.cause or "", f.slip or ""] for f in differing]
                first, header = differing[0], ("Case", "Row", "Answers", "Likely slip")
                notes = [_ADVICE[source], f"{first.name}: {first.checks}"] if first.checks else []
                tables += [Table(title, header, rows, notes, (0, 2, 3)), *first.working]
        results = ("Cases", *map(str.capitalize, _RESULTS))
        tables.append(Table("Verification", results, totals, self._conclusion()))
        return Document("Verification", tables, self._records())

    def _conclusion(self) -> list[str]:
        counts = Counter(each.result for each in self.findings)
        failed = grouped((f.cause, f.name) for f in self.findings if f.result == "failed")
        lines = [
            f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)} failed: {cause}"
            for cause, names in failed.items()
        ]
        if counts["differs"] > 1:
            lines.append(f"For another case's rule and working, add {option('only', 'NAME')}.")
        if supported := len(self.findings) - counts["unsupported"]:
            lines.append(f"Right in {counts['passed']} of {plural(supported, 'supported case')}.")
            return lines
        return ["No case is supported, so nothing was checked."]


def _figure(number: Any, digits: int = 7) -> str:
    return f"{float(number):.{digits}g}"


def _value(x: Any) -> str:
    return "?" if x is None else x if isinstance(x, str) else f"{x:.15g}"


def answer_text(answer: RowAnswer) -> str:
    decision = answer.decision
    word = decision if isinstance(decision, str) else "keep" if decision else "purge"
    return f"{word} [{', '.join(map(_figure, answer.scores))}]" if answer.scores else word


def working_tables(case: Case, index: int, row: Working) -> list[Table]:
    """The working of the row at `index`, for a reader to follow by hand."""
    given = asked_rows(case)[index]
    title = f"{case['name']}, row {index + 1} ({', '.join(map(_value, given))})"
    result = answer_text(RowAnswer(*outcome(case, row)))
    ending = f"The reference answers {result}, for the classes {', '.join(case['classes'])}."
    if isinstance(row, mdem.Working):
        return [_moments(case, row, title, ending)]
    return _bins_and_pairs(case, row, given, title, ending)


def _moments(case: Case, row: mdem.Working, title: str, ending: str) -> Table:
    lines = []
    for c, terms in row.terms.items():
        for t in sorted(terms, key=lambda term: term.column):
            attribute, code = case["attributes"][t.column[0]], t.column[1]
            name = attribute["name"] + ("" if code is None else f"={attribute['labels'][code]}")
            moved = t.after - t.before
            shared = len(str(abs(t.before) // abs(moved))) if moved else 15  # Leading digits.
            moments = (_figure(m, min(15, max(7, shared + 4))) for m in (t.before, t.after))
            figures = map(_figure, (moved, t.r, t.value))
            lines.append([c, name, _value(float(t.x)), _figure(t.n), *moments, *figures])
    header = ("Class", "Column", "x", "Count", "Moment", "With x", "Displacement", "Range", "Term")
    notes = [
        f"Term = count * displacement / range^{case['parameters']['order']}. A class's score is "
        "the root of the sum of its squared terms, and the lowest wins.",
        *(f"{c} has too few rows to be predicted." for c in case["classes"] if c not in row.terms),
    ]
    return Table(title, header, lines, [*notes, ending], (0, 1))


def _bins_and_pairs(
    case: Case, row: ippm.Working, given: Sequence[Any], title: str, ending: str
) -> list[Table]:
    attributes, classes, settings = case["attributes"], case["classes"], case["parameters"]
    names, bins, pairs = {}, [], []
    for j, code in row.values:
        name = attributes[j]["name"]
        names[j] = f"{name}=bin {code}" if j in row.ranks else f"{name}={given[j]}"
        if j in row.ranks:
            bins.append([name, *map(_value, (given[j], *row.ranks[j], code))])
    for (v, u), counts in row.counts.items():
        parts: Iterable[dict[Any, Any]] = (counts, row.confidences[v, u])
        figures = (_figure(part.get(c, 0)) for part in parts for c in classes)
        pairs.append([f"{names[v[0]]}, {names[u[0]]}", *figures])
    amount = "Count" if settings["memory"] == "local" else "Sum"
    header = ["Pair", *(f"{kind} {c}" for kind in (amount, "Confidence") for c in classes)]
    least = plural(settings["min_class"], "row")
    few = f", or fewer than {least} in the window. It has {row.in_window}"
    rule = (
        "A class's score is the sum of its confidences. The row is kept if its label, "
        f"{row.label}, has the best score{few if settings['min_class'] else ''}."
    )
    notes = ["A row with no label is kept." if row.label is None else rule, ending]
    formula = f"Bin = floor({settings['bins']} * below / (earlier + 1))."
    binned = Table(f"{title}: bins", ("Attribute", "x", "Below", "Earlier", "Bin"), bins, [formula])
    return [binned] * bool(bins) + [Table(f"{title}: pairs", header, pairs, notes)]
