import io

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, AutoMDEM, read_dataset, reference
from mdem_ref.methods.mdem.estimator import displacement_terms

WEKAS = [pytest.param(name, marks=pytest.mark.weka) for name in ("J48", "NB")]


def table(done):
    return pd.read_csv(io.StringIO(done.stdout))


def exact_terms(order, scale, X, y, rows):
    """(rows, attributes, classes): the reference's squared displacement by each value alone."""
    model = reference.MDEM(order, scale=scale).fit(X, y)
    width = len(rows[0])
    alone = [[v if k == j else None for k, v in enumerate(r)] for r in rows for j in range(width)]
    return np.square(model.displacement(alone)).reshape(len(rows), width, -1)


@pytest.mark.parametrize(
    ("order", "scale"), [(1, "range"), (2, "none"), (3, "range"), (4, "range")]
)
def test_mdems_reasons_are_the_references_shares(run, planted, tmp_path, order, scale):
    X, y = planted.iloc[:45, :-1], np.where(planted.index < 9, "bends", planted.result)[:45]
    rows = planted.iloc[45:60, :-1]
    lists = [each.astype(object).to_numpy().tolist() for each in (X, rows)]
    terms, every = exact_terms(order, scale, lists[0], y.tolist(), lists[1]), np.arange(len(rows))
    winner, rival = terms.sum(axis=1).argsort(axis=1).T[:2]
    model = MDEM(order, scale=scale).fit(X, y)
    assert displacement_terms(model, rows, rival) == pytest.approx(terms[every, :, rival])
    model.save(tmp_path / "m.json")
    found = table(run("predict", "m.json", rows, "--why", 9, "--scores"))
    leads = (terms[every, :, rival] - terms[every, :, winner]).clip(0)
    for i, shares in enumerate(leads / leads.sum(axis=1, keepdims=True)):
        strongest = [j for j in np.argsort(-shares) if shares[j] >= 0.005]
        given = found.iloc[i].filter(like="strength_").dropna().tolist()
        assert given == pytest.approx(shares[strongest])
        reasons = found.iloc[i].filter(like="why_").dropna()
        for j, reason in zip(strongest, reasons, strict=True):
            assert reason.startswith(f"{X.columns[j]} is ")
            against = model.classes_[rival[i]]
            assert reason.endswith(f": {shares[j]:.0%} of the evidence against {against}")


def test_a_texts_reason_names_the_words_with_the_references_largest_shares(run):
    vocabulary, random = ["broke", "fine", "great", "price", "week"], np.random.default_rng(0)
    good = np.arange(80) % 2 == 0
    chances = np.where(good[:, None], [0.05, 0.7, 0.9, 0.5, 0.3], [0.8, 0.2, 0.1, 0.5, 0.6])
    has, stars = random.random(chances.shape) < chances, random.integers(1, 6, 80)
    texts = [" ".join(np.compress(row, vocabulary)).title() + "!" for row in has]
    rows = pd.DataFrame({"title": "a b", "stars": stars, "review": texts})
    y = np.where(good, "good", "bad")
    run(
        "train",
        rows.assign(y=y),
        "--words",
        "title",
        "--words",
        "review",
        "-l",
        "mdem1",
        "-o",
        "m.json",
    )
    reasons = table(run("predict", "m.json", rows[:12], "--why", 1)).why_1
    X = np.column_stack([stars, has]).tolist()
    for i, terms in enumerate(exact_terms(1, "range", X, y.tolist(), X[:12])):
        winner, rival = terms.sum(axis=0).argsort()
        leads = terms[1:, rival] - terms[1:, winner]
        strongest = [j for j in np.argsort(-leads)[:3] if leads[j] >= 0.005 * leads.sum()]
        named = [vocabulary[j] if has[i, j] else f"no {vocabulary[j]}" for j in strongest]
        assert reasons[i].startswith(f"review is {texts[i]}: ")
        assert reasons[i].endswith(f" (strongest words: {', '.join(named)})")


@pytest.mark.parametrize("learner", ["mdem-auto", *WEKAS])
def test_the_planted_causes_are_the_first_reasons(run, planted, learner):
    run("train", planted[:300], "-l", learner, "-o", "m")
    found = table(run("predict", "m", planted[300:], "--why", 1))
    first = found.why_1.str.split().str[0].value_counts()
    assert first.index[0] == "pressure"
    assert first["pressure"] + first["shift"] >= 90


def test_published_mdems_first_reason_is_the_planted_number(run, planted):
    rows = planted.drop(columns=["shift", "depot"])
    run("train", rows[:300], "-l", "mdem1", "-o", "m")
    first = table(run("predict", "m", rows[300:], "--why", 1)).why_1.str.split().str[0]
    assert np.mean(first == "pressure") > 0.8


def test_a_reason_is_what_changes_when_its_value_is_missing(run, planted, tmp_path):
    X, y = planted.iloc[:, :-1], planted.result
    (model := AutoMDEM().fit(X[:100], y[:100])).save(tmp_path / "m.json")
    row = X[X.pressure.between(0.6, 0.7) & (X["shift"] == "day")][:1]
    known, unknown = (model.predict_proba(r)[0, 0] for r in (row, row.assign(pressure=np.nan)))
    for rows in row, pd.concat([row, X[:20]]):  # The other rows have no say.
        found = table(run("predict", "m.json", rows, "--why", 1, "--scores")).iloc[0]
        effect = f"raises the chance of fails from {unknown:.0%} to {known:.0%}"
        assert found.why_1 == f"pressure is {row.pressure.item()}: {effect}"
        assert found.strength_1 == pytest.approx(known / (1 - known) * (1 - unknown) / unknown)


@pytest.mark.parametrize("learner", ["mdem1", "mdem-auto"])
def test_reasons_stay_text_and_an_empty_row_has_none(run, boards, tmp_path, learner):
    boards = boards.rename(columns={"length": "=length"})
    run("train", boards, "-l", learner, "-o", "m.json")
    rows = boards[:2].assign(**{"=length": [20, None]}, wood=None, width=None)
    found = table(run("predict", "m.json", rows, "--why", 2))
    assert found.why_1[0].startswith("'=length is 20")
    assert found[["why_1", "why_2"]].isna().to_numpy().tolist() == [[False, True], [True, True]]
    run("predict", "m.json", rows, "--why", 2, "-o", "out.arff")
    assert read_dataset(tmp_path / "out.arff").frame.why_1[0].startswith("=length is 20")
    assert run("predict", "m.json", rows[:0], "--why", 1).stdout == "predicted,why_1\n"
