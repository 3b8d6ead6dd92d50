"""The vectors are the reference's answers, our own code gives them, and planted bugs do not."""

import ast
import sys
import types
from pathlib import Path

import numpy as np
import pytest

from mdem_ref import IPPM, MDEM, reference, verify
from mdem_ref.reference.cases import VECTORS, answer, question, vectors
from mdem_ref.reference.verification.run import examine
from tests.kernel_paths import forced
from tests.reference.examples import examples_of

FOLDER = Path(reference.__file__).parent
ALL = vectors()


def test_the_files_hold_what_the_reference_gives():
    assert len(ALL) >= 40
    assert {path.stem for path in VECTORS.iterdir()} == {vector["name"] for vector in ALL}
    assert len({vector["checks"] for vector in ALL}) == len(ALL)
    for vector in ALL:
        assert vector["expected"] == answer(question(vector)), vector["name"]


def test_the_papers_check_value_is_among_them():
    (vector,) = (each for each in ALL if each["name"] == "mdem-check-value")
    assert vector["expected"]["scores"][0][0] == pytest.approx(5 * 58.752 / 6)


def test_the_definitions_import_only_the_standard_library():
    for path in FOLDER.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                assert {each.name.split(".")[0] for each in node.names} <= sys.stdlib_module_names
            elif isinstance(node, ast.ImportFrom) and node.level:
                assert node.module in (None, "values", "mdem", "ippm")
            elif isinstance(node, ast.ImportFrom):
                assert node.module.split(".")[0] in sys.stdlib_module_names


def ours(case):
    train, settings = examples_of(case, "train"), case["parameters"]
    if case["algorithm"] == "ippm":
        verdicts = IPPM(**settings, **train.schema.declared).judge(train.X, train.labels)
        return {"keep": verdicts.keep, "scores": verdicts.scores}
    evolve = settings.pop("evolve")
    model = MDEM(**settings, **train.schema.declared).fit(train.X, train.labels, train.weights)
    codes, scores = model.scored(examples_of(case, "test").X, evolve=evolve)
    return {"predicted": np.array(case["classes"])[codes], "scores": scores}


@pytest.mark.parametrize("path", ["plain", "compiled"])
def test_our_estimators_pass(path):
    with forced(path):
        result = verify(ours)
    assert set(result.table["result"]) == {"passed"}, result


def planted(module, sound, faulty):
    """`answer`, from a copy of the reference in which one piece of text is replaced."""
    package = types.ModuleType("planted")
    package.__path__ = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "planted", package)
        for name in ("values", "mdem", "ippm", "cases"):
            source = (FOLDER / f"{name}.py").read_text("utf-8")
            if name == module:
                assert source.count(sound) == 1
                source = source.replace(sound, faulty)
            copy = types.ModuleType(f"planted.{name}")
            copy.__package__, copy.__file__ = "planted", str(FOLDER / f"{name}.py")
            patch.setitem(sys.modules, copy.__name__, copy)
            exec(source, vars(copy))
    return copy.answer


# The sound text, the faulty text, a vector that catches it, and the slip that is named there.
MDEM_BUGS = [
    ("return self.n * (", "return (self.n + 1) * (", "order-1", "n + 1"),
    ("return self.n * (", "return (", "count", "not multiplied"),
    ("self.r**self.p", "self.r", "range-3", "not raised"),
    ("range(p + 1)) / n", "range(p + 1)) / (n - 1)", "order-2", "a sample's"),
    ("for k in range(p + 1)", "for k in range(1, p + 1)", "check-value", None),
    ("comb(p, k) * (-mean)", "comb(p, k) * mean", "order-3", None),
    ("_square_root(sum(term.value**2", "(sum(term.value**2", "order-4", "square root"),
    ("_square_root(sum(term.value**2", "(sum(abs(term.value)", "distance", "absolute"),
    ("_square_root(sum(term.value**2", "abs(sum(term.value", "distance-order-3", None),
    ("            if evolve:", "            if False:", "evolving-2", "do not join"),
    ("            if evolve:", "            if True:", "frozen", "evolve is false"),
    ("self_labelled=True", "self_labelled=False", "range-evolving", None),
    ("self_labelled=True", "self_labelled=False", "missing-evolving", None),
    ("high - low if self.scaled", "high - low if False", "range-1", "not scaled"),
    ("high - low if self.scaled", "high - low if True", "scale-none", "scale is none"),
    ("r = high - low if", "r = max(high, x) - min(low, x) if", "range-outside", None),
    ("r = high - low if", "r = (high - low or 1) if", "range-zero", None),
    (
        "bounds.get(column, (x, x))\n                self",
        "bounds.get(column, (x, 0))\n                self",
        "negative-values",
        None,
    ),
    ("s + weight * x**k", "s + weight * Fraction(float(x) ** k)", "large-offset-2", None),
    ("label, exact(weight)", "label, exact(1)", "weights", "weights are ignored"),
    ("label, exact(weight)", "label, exact(int(weight))", "weights-fractional", None),
    ("if example.weight and not", "if not", "weights-zero", None),
    ("sizes[c] >= 3 - 1e-9", "sizes[c] > 0", "tiny-class", "under 3"),
    ("sizes[c] >= 3 - 1e-9", "sizes[c] > 3", "tiny-class", None),
    (" or self.pooled.get(column)", "", "missing-in-class", None),
    ("_columns(row).items()", "_columns([v or 0 for v in row]).items()", "missing-in-test", "as 0"),
    ("in scores.items() if", "in reversed(scores.items()) if", "tie", "tie"),
    ("in scores.items() if", "in sorted(scores.items()) if", "tie-header-order", "sorted"),
    ("1 + Fraction(1, 10**9)", "1", "tie-near", "tie"),
    ('if self.scale == "range":', "if True:", "tie-small-units", "tie"),
    ("if score <= limit", "if score == max(scores.values())", "order-1", "highest"),
    ("in model.nominal.items()", "in ()", "nominal", "code is taken"),
]
IPPM_BUGS = [
    ("if u in neighbours[v]}", "if u in neighbours[v] and v <= u}", "pair-orders", "votes once"),
    ("if u in neighbours[v]}", "if u in neighbours[v] and v != u}", "confidence", "with itself"),
    ("{pair: _shares(by_class)", "{pair: by_class", "verdict", "counts are summed"),
    ("len(self._rows) > self.window", "len(self._rows) >= self.window", "window-edge", "too small"),
    ("len(self._rows) > self.window", "len(self._rows) > self.window + 1", "window-edge", "large"),
    ("len(self._rows) > self.window", "False", "window-slides", "ever leaves"),
    ("-= Counter([its_label])", "-= Counter([label])", "window-slides", None),
    ('(keep or self.admit == "all")', "True", "admit-kept", "admit is kept"),
    ('(keep or self.admit == "all")', "keep", "admit-all", "admit is all"),
    (
        "if not is_missing(label) and (",
        "if (not label and self._slide([], None)) or label and (",
        "unlabelled",
        None,
    ),
    ("self._slide(values, label)", "values and self._slide(values, label)", "missing-row", None),
    ("in_window < self.min_class", "in_window <= self.min_class", "min-class", "too large"),
    (" or in_window < self.min_class", "", "min-class", "is ignored"),
    ("or label in best or", "or label == best[0] or", "tie", "ties"),
    ("if other < x", "if other <= x", "bins-equal-values", "<= is used"),
    ("// (len(earlier) + 1)", "// (len(earlier) or 1)", "bins", None),
    ("maxlen=horizon", "maxlen=None", "bins-horizon", "horizon is ignored"),
    ("maxlen=horizon", "maxlen=horizon + 1", "bins-horizon", "too large"),
    ("values.append((j, x))", "values.append((0, x))", "same-labels", None),
    ("= self._sums if self.memory", "= self._counts if self.memory", "global", "is local"),
    ("[pair][c] += confidence", "[pair][c] += by_class[c]", "global-positions", None),
    (
        "self._counts.items():",
        "[(p, self._counts[p]) for p in product(values, values)]:",
        "global-positions",
        None,
    ),
    ("[: self.neighbours]", "", "neighbours-1", "is ignored"),
    ("[: self.neighbours]", "[: self.neighbours + 1]", "neighbours-3", "too large"),
    ("-together[u], u)", "-together[u], -u[0], -u[1])", "neighbours-ties", None),
    (
        "sum(self._counts.get((v, u), {})",
        "sum(self._sums.get((v, u), {})",
        "neighbours-global",
        None,
    ),
]
BUGS = [("mdem", *bug) for bug in MDEM_BUGS] + [("ippm", *bug) for bug in IPPM_BUGS]


@pytest.mark.parametrize(("module", "sound", "faulty", "name", "slip"), BUGS)
def test_a_planted_bug_is_caught(module, sound, faulty, name, slip):
    (vector,) = (each for each in ALL if each["name"] == f"{module}-{name}")
    finding = examine(vector, planted(module, sound, faulty))
    assert finding.result == "differs"
    assert slip in finding.slip if slip else finding.slip is None


def test_a_copy_with_no_bug_passes():
    assert verify(planted(None, "", "")).ok


@pytest.mark.parametrize(
    "reading",
    [
        ("mdem", "sizes[c] >= 3 - 1e-9", "sizes[c] > 0"),
        ("mdem", "high - low if self.scaled", "high - low if False"),
        ("mdem", "in scores.items() if", "in reversed(scores.items()) if"),
        ("mdem", "            if evolve:", "            if True:"),
        ("ippm", '(keep or self.admit == "all")', "keep"),
        ("ippm", "if other < x", "if other <= x"),
    ],
)
def test_another_reading_breaks_no_rule_of_the_paper(reading):
    table = verify(planted(*reading), only=reading[0]).table
    assert set(table[table["result"] != "passed"]["source"]) == {"choice"}
