"""Screening in groups, against the measuring of every column."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, AutoMDEM, explain
from mdem_ref.base.errors import has_extra
from mdem_ref.batch.reasons import evidence
from mdem_ref.batch.saved import SavedModel
from mdem_ref.learners.protocol import likeliest
from tests.benchmarks.explain import wide_table

FIGURES = ["reliance", "reliance_sd", "changed", "accuracy_change"]


class Formula:
    """A model with known log odds, which counts the rows that it is asked about."""

    classes_ = (0, 1)

    def __init__(self, width, log_odds):
        self.n_features_in_, self.log_odds, self.asked = width, log_odds, 0

    def predict_proba(self, X):
        self.asked += len(X)
        chance = 1 / (1 + np.exp(-self.log_odds(np.nan_to_num(X))))
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return (self.log_odds(X) > 0).astype(int)

    def predict_rows(self, rows):
        return likeliest(self.predict_proba(rows.X))


def normal(rows, width):
    return np.random.default_rng(0).normal(size=(rows, width))


@pytest.mark.parametrize(("learner", "width", "seed"), [(MDEM, 150, 0), (AutoMDEM, 50, 1)])
def test_the_planted_columns_have_the_figures_of_measuring_all(learner, width, seed):
    frame, causes = wide_table(600, width, seed)
    model = learner().fit(frame.iloc[:, :-1], frame.result)
    found, whole = (explain(model, frame, repeats=2, shortlist=n) for n in (8, width))
    assert (whole.cutoff, whole.others, whole.table.notna().all(axis=None)) == (None, None, True)
    table, every = found.table.set_index("column"), whole.table.set_index("column")
    measured = table.dropna(subset="reliance")
    assert set(causes) <= set(measured.index)
    assert (len(measured), sorted(table.index)) == (8, sorted(every.index))
    pd.testing.assert_frame_equal(measured[FIGURES], every.loc[measured.index, FIGURES], rtol=0)
    assert table["rank"].dropna().to_dict() == every["rank"][: table["rank"].count()].to_dict()
    assert table["rank"].count() >= 3
    assert table.drop(measured.index).isna().all(axis=None)
    assert every.reliance.drop(measured.index).max() <= found.cutoff


def test_a_table_of_100_columns_is_not_screened():
    for width in 100, 101:
        found = explain(Formula(width, lambda X: X.sum(axis=1)), normal(20, width), repeats=1)
        assert found.table.reliance.count() == (100 if width == 100 else 25)


def test_ten_times_the_columns_take_few_more_predictions():
    models = [Formula(width, lambda X: X.sum(axis=1) / 10) for width in (120, 1200)]
    for model in models:
        explain(model, normal(50, model.n_features_in_))
    assert models[1].asked < 2 * models[0].asked


def test_twins_that_cancel_a_product_and_a_rare_flag_are_found():
    X = normal(2000, 40)
    X[:, 1], X[:, 4] = X[:, 0], np.arange(2000) == 7
    model = Formula(40, lambda X: 2 * (X[:, 0] - X[:, 1]) + X[:, 2] * X[:, 3] + 9 * X[:, 4])
    for seed in range(3):
        found = explain(model, X, shortlist=5, repeats=1, seed=seed)
        assert set(found.table.column[found.table.reliance > 0]) == {"x1", "x2", "x3", "x4", "x5"}
        assert found.cutoff == found.others == 0


def test_the_columns_of_a_group_do_not_cancel():
    """In a table of equal columns, any even number of them cancel if they move as one."""
    X = normal(100, 1).repeat(16, axis=1)
    model = Formula(16, lambda X: np.ptp(X, axis=1) - 1)
    found = explain(model, X, shortlist=1)
    assert found.others > found.table.reliance[0] > 0


def test_where_all_columns_matter_a_little_none_is_ranked():
    found = explain(Formula(400, lambda X: X.sum(axis=1) / 10), normal(200, 400), repeats=1)
    assert found.table["rank"].isna().all()
    assert found.others > 10 * found.table.reliance.max()


@pytest.mark.parametrize("signal", [0, 1])
def test_every_format_leaves_out_what_was_not_measured(run, tmp_path, signal):
    X = pd.DataFrame(normal(60, 30).round(2)).add_prefix("c")
    MDEM().fit(X, X.c7 > 0).save(tmp_path / "m")
    call = "explain", "m", X * signal, "--shortlist", 3
    for form in "table", "csv":
        said = run(*call, "--format", form).stderr
        assert f"{30 - 3 * signal} of the 30 columns were screened out" in said
        assert "--shortlist 30 measures every" in said
    assert "n/a" not in run(*call).stdout
    records = json.loads(run(*call, "--format", "json").stdout)
    assert [each["rank"] for each in records[::29]] == [signal or None, None]
    assert [each["reliance"] is None for each in records] == [not signal] * 3 + [True] * 27
    assert re.fullmatch(r",c\d+,,,,", run(*call, "--format", "csv").stdout.splitlines()[-1])
    if has_extra("report"):
        page = run(*call, "--format", "html").stdout
        assert ("relies most on c7" if signal else "No shuffle of one column changes") in page


def test_a_text_is_screened_with_the_numbers(run):
    frame = pd.DataFrame(normal(120, 20).round(2)).add_prefix("c")
    liked = np.arange(120) % 2 == 0
    frame = frame.assign(title="a b", review=np.where(liked, "is great", "it broke"), liked=liked)
    run("train", frame, "--words", "title", "--words", "review", "-o", "m")
    found, whole = (
        json.loads(run("explain", "m", frame, "--shortlist", n, "--format", "json").stdout)[0]
        for n in (2, 30)
    )
    assert (found, found["column"]) == (whole, "review")
    reasons = run("predict", "m", frame, "--why", 1, "--shortlist", 2).stdout.splitlines()[1:]
    assert all(",review is " in each for each in reasons)


def test_a_rows_reasons_have_the_figures_of_measuring_all(run, tmp_path):
    """A weak one may be passed over for the next."""
    frame, causes = wide_table(600, 210)
    AutoMDEM().fit(frame.iloc[:, :-1], frame.result).save(tmp_path / "m")
    done = run("predict", "m", frame[:30], "--why", 2, "--scores")
    assert "of each row's 210 values, the 50 most promising are measured" in done.stderr
    others = (
        run("predict", "m", frame[:30], "--why", 30, "--scores"),
        run("predict", "m", frame[7:8], "--why", 2, "--scores"),
    )
    found, whole, alone = (pd.read_csv(io.StringIO(each.stdout)) for each in (done, *others))
    assert found.why_1.tolist() == whole.why_1.tolist()
    is_planted = whole.why_2.str.split().str[0].isin(causes)
    assert is_planted.sum() > 15
    assert found.why_2[is_planted].tolist() == whole.why_2[is_planted].tolist()
    for i, row in whole.iterrows():
        strengths = dict(zip(row.filter(like="why_"), row.filter(like="strength_"), strict=True))
        assert found.strength_2[i] == pytest.approx(strengths[found.why_2[i]])
    pd.testing.assert_frame_equal(alone, found[7:8].reset_index(drop=True))


def test_a_reason_is_found_though_values_against_it_cancel_it_in_every_group():
    """In a square of side 30, these three share its row, its column and its diagonal."""
    X = np.zeros((2, 900))
    X[:, [31, 35, 151, 60, 500]] = 2, -2, -2, -2, 5
    X[1, 500:] = np.nan
    X[1, 400] = 5
    schema = MDEM().fit(X, [0, 1])._schema
    formula, rows = Formula(900, lambda X: X.sum(axis=1)), schema.encode(X)
    model = SavedModel("formula", formula, schema)
    with pytest.warns(UserWarning, match="most promising"):
        strengths = evidence(model, rows, model.answer(rows), 25).strengths
    assert [np.flatnonzero(row > 1.05).tolist() for row in strengths] == [[31, 500], [31, 400]]
    assert strengths[:, 31] == pytest.approx(np.exp(2))
    assert formula.asked < 2 * 150
