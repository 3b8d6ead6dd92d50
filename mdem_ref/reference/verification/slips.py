"""Known slips. One is named only if the reference, with that slip made, gives the wrong answer.

A slip either answers another case than the one that was asked, or adds up the working wrongly.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import count, product
from math import hypot, inf
from typing import Any

from mdem_ref.reference import ippm, mdem
from mdem_ref.reference.cases import Case, Working, outcome, working
from mdem_ref.reference.verification.answers import RowAnswer, scores_agree

_FURTHER_ROWS = 50  # A slip must also explain so many rows after the first that differs.


def _length(term: Callable[[mdem.Term], Any]) -> Callable[[list[mdem.Term]], float]:
    return lambda terms: hypot(*map(term, terms))


def _of_sample(t: mdem.Term) -> mdem.Term:
    return t._replace(before=t.before * t.n / (t.n - 1 or 1), after=t.after * (t.n + 1) / t.n)


def _judged_late(row: ippm.Working, c: Any) -> Any:
    counts = (row.counts.get(pair, {}) for pair in product(row.values, row.values))
    return sum((n.get(c, 0) + (c == row.label)) / (sum(n.values()) + 1) for n in counts)


def _votes(times: Callable[[Any, Any], int]) -> Callable[[ippm.Working, Any], Any]:
    return lambda row, c: sum(times(*pair) * s.get(c, 0) for pair, s in row.confidences.items())


_MDEM_SCORES: dict[str, Callable[[list[mdem.Term]], Any]] = {
    "n + 1 is used for n, the count before x is added": _length(
        lambda t: t.value / t.n * (t.n + 1)
    ),
    "the displacement is not multiplied by the count n": _length(lambda t: t.value / t.n),
    "the range is not raised to the power p": _length(lambda t: t.value * t.r ** (t.p - 1)),
    "moments are a sample's, divided by n - 1": _length(lambda t: _of_sample(t).value),
    "the square root is left out": lambda terms: sum(t.value**2 for t in terms),
    "absolute values are summed, not squares": lambda terms: sum(abs(t.value) for t in terms),
}
_IPPM_SCORES: dict[str, Callable[[ippm.Working, Any], Any]] = {
    "a pair votes once, not in both orders": _votes(lambda v, u: v <= u),
    "a value is not paired with itself": _votes(lambda v, u: v != u),
    "a value's pair with itself votes twice": _votes(lambda v, u: 1 + (v == u)),
    "counts are summed, not confidences": lambda w, c: sum(n.get(c, 0) for n in w.counts.values()),
    "the row enters the window before it is judged": _judged_late,
}
_SETTINGS: dict[str, dict[str, Any]] = {
    "test rows join their classes, though evolve is false": {"evolve": True},
    "test rows do not join their classes, though evolve is true": {"evolve": False},
    "attributes are not scaled by their ranges": {"scale": "none"},
    "attributes are scaled, though scale is none": {"scale": "range"},
    "the memory is local, not global": {"memory": "local"},
    "the memory is global, not local": {"memory": "global"},
    "purged rows enter the window, though admit is kept": {"admit": "all"},
    "purged rows do not enter the window, though admit is all": {"admit": "kept"},
    "neighbours is ignored": {"neighbours": None},
    "min_class is ignored": {"min_class": 0},
    "no row ever leaves the window": {"window": 10**9},
    "horizon is ignored": {"horizon": 10**9},
}


def slips(case: Case, given: Sequence[RowAnswer], first: int, row: Working) -> list[str]:
    """What explains an answer that first differs in row `first`, whose working is `row`."""
    given = given[: first + _FURTHER_ROWS]
    scores, exact = given[first].scores, outcome(case, row)[1]
    found = [slip for slip, other in _other_cases(case) if _answers(other, given)]
    if scores is None:
        return found
    if scores_agree(scores, exact):
        return found or _of_decision(given[first], row)
    if any(scores_agree(scores, exact, decimals) for decimals in (2, 3, 4, 5)):
        return ["the scores are rounded too much: print six digits or more"]
    if any(ours == inf != theirs for ours, theirs in zip(exact, scores, strict=True)):
        found.append("a class of weight under 3 gets a score")
    return found + _wrong_sums(case, given)


def _answers(case: Case, given: Sequence[RowAnswer]) -> bool:
    rows = (outcome(case, row) for row in working(case))
    return all(
        theirs.decision == decision and scores_agree(theirs.scores, scores)
        for theirs, (decision, scores) in zip(given, rows, strict=False)
    )


def _other_cases(case: Case) -> Iterator[tuple[str, Case]]:
    settings, changes = case["parameters"], dict(_SETTINGS)
    for name in ("order", "window", "horizon", "bins", "neighbours", "min_class"):
        for step, word in (1, "large"), (-1, "small"):
            if settings.get(name) is not None and settings[name] + step > 0:
                changes[f"{name} is too {word} by one"] = {name: settings[name] + step}
    for slip, change in changes.items():
        if change.keys() <= settings.keys() and settings | change != settings:
            yield slip, case | {"parameters": settings | change}
    yield (
        "the classes are sorted, not in their given order",
        case | {"classes": sorted(case["classes"])},
    )
    yield "weights are ignored", case | {"train": case["train"] | {"weights": None}}

    def with_values(change: Callable[[Any, list[str] | None], Any]) -> Case:
        labels = [attribute.get("labels") for attribute in case["attributes"]]
        return case | {
            part: case[part] | {"X": [list(map(change, row, labels)) for row in case[part]["X"]]}
            for part in case.keys() & {"train", "test"}
        }

    yield "a missing number counts as 0", with_values(lambda x, labels: x if labels else x or 0)
    if "bins" in settings:  # Each number is put just above the earlier ones that it equals.
        lifts = (Fraction(n, 10**400) for n in count())
        lifted = with_values(
            lambda x, labels: x if labels or x is None else Fraction(x) + next(lifts)
        )
        yield "a bin counts equal values as below: <= is used for <", lifted
    coded = with_values(lambda x, labels: labels.index(x) if labels and x is not None else x)
    numeric = [{"type": "numeric"}] * len(case["attributes"])
    yield "a label's code is taken for a number", coded | {"attributes": numeric}


def _wrong_sums(case: Case, given: Sequence[RowAnswer]) -> list[str]:
    def score(slip: str, row: Working, c: Any) -> float:
        if isinstance(row, ippm.Working):
            return float(_IPPM_SCORES[slip](row, c))
        return float(_MDEM_SCORES[slip](row.terms[c])) if c in row.terms else inf

    left = list(_MDEM_SCORES if case["algorithm"] == "mdem" else _IPPM_SCORES)
    for theirs, row in zip(given, working(case), strict=False):
        tried = {slip: [score(slip, row, c) for c in case["classes"]] for slip in left}
        left = [slip for slip in left if scores_agree(theirs.scores, tried[slip])]
        if not left or theirs.decision != outcome(case, row)[0]:  # Later rows may rest on it.
            break
    return left


def _of_decision(given: RowAnswer, row: Working) -> list[str]:
    """Where the scores are right, and what was made of them is not."""
    if isinstance(row, ippm.Working):
        is_tied = row.keep and row.scores.get(row.label) == max(row.scores.values())
        return ["a label that ties for the best score is purged"] * is_tied
    if given.decision not in row.scores:
        return ["a class of weight under 3 is predicted"]
    if scores_agree([float(row.scores[given.decision])], [float(row.scores[row.predicted])]):
        return ["a tie, or near tie, is settled by another rule"]
    is_highest = row.scores[given.decision] == max(row.scores.values())
    return ["the highest score wins, not the lowest"] * is_highest
