"""Nothing that is fitted, and no noise, may see a test row."""

from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import IPPM
from mdem_ref.evaluation.crossval import fold as cross_validation
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.run import compare
from mdem_ref.evaluation.results import Part
from mdem_ref.evaluation.splits import Folds, ScikitSplit
from mdem_ref.learners.baselines import Majority
from mdem_ref.learners.filters import FilterSpec
from tests.examples import make_examples

ROWS = 240


def fold_of(data, design, number, spec):
    return design.trials(data)(Part(1, number), spec).__self__


@pytest.fixture
def data():
    """The first attribute is the row's number."""
    generator = np.random.default_rng(3)
    y = generator.integers(0, 3, ROWS)
    X = np.column_stack([np.arange(ROWS), generator.normal(y[:, None], 1, (ROWS, 2))])
    X[::17, 1], X[::40, 2] = np.nan, 50
    return make_examples(X, y)


class Alternating:
    def split(self, X, y, groups):
        rows = np.arange(len(X))
        return [(rows[rows % 4 != fold], rows[rows % 4 == fold]) for fold in range(4)]


SPLITS = {
    "folds": {"folds": 4},
    "share": {"split": 0.75},
    "test set": {"split": "test"},
    "groups": {"split": "groups", "folds": 4},
    "ordered": {"split": "ordered", "folds": 4},
    "splitter": {"split": ScikitSplit(Alternating())},
}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("filter_name", ["none", "local", "global", "auto", "audit"])
def test_changing_the_test_rows_changes_no_training_row(data, filter_name, split):
    data = replace(data, groups=np.arange(ROWS) % 8)
    steps = ("outliers", "impute", "scale")
    design = CrossValidation(**SPLITS[split], stratify=False, noise=0.3, preprocess=steps)
    spec = FilterSpec.parse(filter_name)
    for number in {1, design.check(data, [])}:
        fold = fold_of(data, design, number, spec)
        X, y = data.X.copy(), data.y.copy()
        changed = slice(fold.test_rows.min(), None) if split == "ordered" else fold.test_rows
        X[changed], y[changed] = -1000, 0
        other = fold_of(replace(data, matrix=X, y=y), design, number, spec)
        assert np.array_equal(fold.train.X, other.train.X)
        assert np.array_equal(fold.train.y, other.train.y)
        assert np.array_equal(fold.test.y, data.y[fold.test_rows])
        assert len(fold.test) == {"test set": 30, "ordered": 48}.get(split, 60)
        if split == "groups":
            assert not set(fold.train.groups) & set(fold.test.groups)


def test_each_stage_is_shown_the_training_rows_in_wekas_order(data, monkeypatch):
    shown = []

    def watch(owner, name, rows_of):
        real = getattr(owner, name)

        def watched(*arguments):
            shown.append(rows_of(arguments)[:, 0].tolist())
            return real(*arguments)

        monkeypatch.setattr(owner, name, watched)

    watch(cross_validation, "preprocess", lambda arguments: arguments[0].X)
    watch(IPPM, "filter", lambda arguments: arguments[1])
    design = CrossValidation(folds=4, noise=0.3, preprocess=("impute",))
    for number, (train, _) in enumerate(Folds(data.y, 4), 1):
        shown.clear()
        fold_of(data, design, number, FilterSpec.parse("local"))
        assert shown == [train.tolist()] * 2


def test_all_learners_and_folds_of_a_repeat_get_the_same_flips(data):
    class Watcher(Majority):
        def __init__(self):
            self.seen = []

        def fit(self, train):
            self.seen.append(dict(zip(train.X[:, 0].astype(int), train.y, strict=True)))
            return super().fit(train)

    first, second = Watcher(), Watcher()
    compare(data, {"a": first, "b": second}, folds=4, repeats=2, noise=0.3, jobs=1)
    assert first.seen == second.seen
    repeats = [{pair for fold in first.seen[r : r + 4] for pair in fold.items()} for r in (0, 4)]
    assert [len(labels) for labels in repeats] == [ROWS, ROWS]
    assert repeats[0] != repeats[1]
    assert 0.2 < np.mean([label != data.y[row] for row, label in repeats[0]]) < 0.4
