"""What `predict` says of sound rows that have moved from those of training."""

import json
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import random_array
from scipy.stats import binom, ks_2samp
from sklearn.metrics import roc_auc_score

from mdem_ref import MDEM, AutoMDEM
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.schema import Schema
from mdem_ref.batch.options import PredictOptions, TrainOptions
from mdem_ref.batch.predict import Predictor
from mdem_ref.batch.saved import load_model
from mdem_ref.batch.train import train
from mdem_ref.checks.outcomes import Outcomes
from mdem_ref.checks.shares import Share


def orders(rows, seed=1):
    """Heavy orders are late, a seventh of all. Nothing else counts."""
    random = np.random.default_rng(seed)
    weight = random.normal(20, 4, rows).round(2)
    return pd.DataFrame(
        {
            "weight": weight,
            "price": random.normal(100, 10, rows).round(2),
            "depot": random.choice(["north", "south", "east"], rows, p=[0.5, 0.3, 0.2]),
            "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 28, rows), "D"),
            "stamp": 1_735_689_600 + random.integers(0, 10**6, rows),
            "late": np.where(weight + random.normal(0, 3, rows) > 25.3, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    orders(2000, seed=0).to_csv(folder / "orders.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        train(folder / "orders.csv", folder / "m.json", TrainOptions())
    return folder / "m.json"


@pytest.fixture
def predict(run, trained, tmp_path):
    """Gives the warnings, and the summary's figures of drift."""

    def call(rows, *more, model=trained, code=0):
        run("predict", model, rows, "--summary", "s.json", *more, code=code)
        entry = json.loads((tmp_path / "s.json").read_text())["files"][0]
        return entry["warnings"], entry["drift"]

    return call


@pytest.mark.parametrize("rows", [1, 3, 30, 3000])
def test_unchanged_rows_pass(predict, rows):
    assert predict(orders(rows))[0] == []


def test_a_shift_is_named_and_measured(predict):
    rows = orders(1000).drop(columns="late")
    rows = rows.assign(weight=rows.weight + 3, depot=rows.depot.mask(rows.index < 600, "east"))
    (columns, scores), drift = predict(rows)
    assert f"'depot' has moved: it is 'east' in {np.mean(rows.depot == 'east'):.0%}" in columns
    assert "'weight' has moved: it is above" in columns
    assert columns.index("hardly relies") < columns.index("'weight'") < columns.index("heavily")
    assert ("price" in columns, "to be 'yes'" in scores) == (False, True)
    exact = ks_2samp(orders(2000, seed=0).weight, rows.weight).statistic
    assert drift["columns"]["weight"]["shift"] == pytest.approx(exact, abs=0.02)
    assert (drift["columns"]["price"]["reliance"], drift["skill"]) == (None, {})


def test_a_column_that_is_stuck_is_still_relied_on(predict):
    said = predict(orders(200).assign(weight=20).drop(columns="late"))[0][0]
    assert ("'weight' has moved" in said, "relies heavily" in said) == (True, True)


def test_a_narrower_spread_is_a_shift(predict):
    rows = orders(1000)
    assert "it is between" in predict(rows.assign(price=rows.price / 3 + 66.7))[0][0]


def test_a_trifle_in_many_rows_passes(predict):
    rows = orders(20_000)
    said, drift = predict(rows.assign(price=rows.price + 2))
    assert (said, drift["columns"]["price"]["shift"]) == ([], pytest.approx(0.08, abs=0.03))


def test_times_that_move_on_pass(predict):
    rows = orders(1000)
    later = rows.assign(day=rows.day + pd.Timedelta(days=364), stamp=rows.stamp + 10**8)
    said, drift = predict(later)
    assert (said, list(drift["columns"])) == ([], ["weight", "price", "depot"])


def test_dates_that_fall_back_to_1970_do_not(predict):
    (said,), _ = predict(orders(100).assign(day="1970-01-01"))
    assert "'day' is far outside its training range of 2025-01-01 to 2025-01-28" in said


def test_a_broken_column_has_one_warning(predict):
    rows = orders(500)
    said, _ = predict(rows.assign(price=rows.price * 100, depot=rows.depot.replace("north", "N")))
    assert [("price" in each, "depot" in each) for each in said] == [(True, False), (False, True)]


def test_a_model_that_has_fallen_to_chance(predict):
    rows = orders(1000).assign(late=orders(1000, seed=2).late)
    (said,), drift = predict(rows)
    assert "clearly worse than on held-out rows: its AUC" in said
    assert drift["skill"]["AUC"]["now"] == pytest.approx(0.5, abs=0.07)
    assert predict(rows, "--strict", code=2) == ([said], drift)


def test_the_summary_has_the_figures_where_strict_stops_the_job(predict, run, trained, tmp_path):
    rows = orders(1000).assign(late=orders(1000, seed=2).late, depot="east")
    said, drift = predict(rows)
    run("predict", trained, rows, "--strict", "--summary", "s.json", "-o", "out.csv", code=2)
    entry = json.loads((tmp_path / "s.json").read_text())["files"][0]
    assert (entry["status"], entry["rows"], entry["warnings"]) == ("failed", 1000, said[:1])
    assert entry["drift"] == drift
    assert drift["columns"]["depot"]["shift"] == pytest.approx(0.8, abs=0.03)
    assert ("output" in entry, (tmp_path / "out.csv").exists()) == (False, False)


def test_renamed_classes_get_a_way_out(predict):
    rows = orders(200)
    (said,), _ = predict(rows.assign(late=rows.late.map({"yes": "overdue", "no": "punctual"})))
    assert "--relabel OLD=NEW" in said


def test_a_harder_mix_of_classes_or_a_threshold_is_no_loss_of_skill(predict):
    rows = orders(3000)
    assert not any("worse" in each for each in predict(rows[rows.late == "yes"])[0])
    assert predict(rows, "--threshold", "yes=0.01")[0] == []


def test_an_update_is_learned_and_counted(run, predict, tmp_path):
    first, second = orders(500), orders(2000, seed=2)
    second = second.assign(price=second.price + 10)
    run("train", first, "-l", "mdem1", "-o", "m.json")
    assert "'price' has moved" in predict(second, model="m.json")[0][0]
    assert "Warning" not in run("train", second, "-o", "m.json", "--update").stderr
    assert predict(second, model="m.json")[0] == []
    kept, prices = load_model(tmp_path / "m.json").ranges.histograms[1], pd.concat([first, second])
    bins = pd.cut(prices.price, [0, *kept.cuts, 999])
    assert list(kept.weights) == list(bins.value_counts(sort=False))
    assert not set(kept.cuts) & set(first.price)


def test_python_saves_histograms_too(predict, tmp_path):
    rows = orders(300)[["weight", "depot", "late"]]
    AutoMDEM().fit(rows[["weight", "depot"]], rows.late).save(tmp_path / "py.json")
    assert predict(rows, model="py.json")[0] == []
    assert "'depot' has moved" in predict(rows.assign(depot="east"), model="py.json")[0][0]
    MDEM().fit(rows[["weight", "depot"]], rows.late).save(tmp_path / "py.json")
    assert predict(rows, model="py.json")[1]["columns"] == {}


def test_a_few_heavy_rows_are_a_few_rows(predict, tmp_path):
    def weighted(weight):
        rows = orders(500).drop(columns=["day", "stamp", "depot", "late"])
        header = "@relation r\n@attribute weight real\n@attribute price real\n@data\n"
        lines = (f"{a},{b},{{{weight(b)}}}\n" for a, b in rows.to_numpy())
        (tmp_path / "w.arff").write_text(header + "".join(lines))
        return predict("w.arff", model="py.json")[0]

    rows = orders(500, seed=2)
    AutoMDEM().fit(rows[["weight", "price"]], rows.late).save(tmp_path / "py.json")
    assert weighted(lambda price: 10**6 if price == orders(500).price.max() else 1) == []
    assert "'price' has moved" in weighted(lambda price: 9 if price > 100 else 1)[0]


def test_codes_of_many_labels_may_be_new(run, predict):
    def coded(rows, seed):
        codes = np.random.default_rng(seed).zipf(1.3, rows) % 3000
        return orders(rows, seed).assign(depot=[f"d{code}" for code in codes])

    run("train", coded(2000, 0), "-l", "mdem1", "--nominal", "depot", "-o", "m.json")
    assert predict(coded(1000, 1), model="m.json")[0] == []
    renamed = coded(1000, 1).assign(depot=lambda rows: "x" + rows.depot)
    assert "was not seen" in predict(renamed, model="m.json")[0][0]


def test_a_long_good_past_does_not_hide_a_shift_in_a_pipe(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("mdem_ref.batch.predict.is_pipe", lambda source: True)
    monkeypatch.setattr("mdem_ref.data.matching.LARGE_CHUNK_ROWS", 500)
    rows, path, asked = orders(20_000), tmp_path / "rows.csv", PredictOptions()
    rows.loc[18_500:, "price"] += 10
    rows.to_csv(path, index=False)
    with pytest.warns(UserWarning, match="in the latest rows, 'price' has moved") as said:
        list(Predictor(load_model(trained), asked).predictions(path, asked.reading(path)))
    assert len(said) == 1


def test_wide_sparse_rows_stay_sparse():
    X = random_array((2000, 20_000), density=0.002, rng=0, format="csr")
    rows = Schema().encode(X, np.arange(2000) % 2, learn=True)
    tracemalloc.start()
    ranges = Ranges.empty(20_000).including(rows.matrix, rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (1 < len(ranges.histograms) <= 201, peak < 30e6) == (True, True)


def test_the_auc_is_that_of_scikit_learn():
    random, outcomes = np.random.default_rng(0), Outcomes(["a", "b"])
    y, weights = 1 * (random.random(3000) < 0.05), random.random(3000)
    chances = 1 / (1 + np.exp(3 - y - random.normal(size=3000)))
    rows = Schema.declare([0, 1], None).encode(chances[:, None], y, weights, learn=True)
    for part in slice(1000), slice(1000, None):
        both = np.column_stack([1 - chances, chances])[part]
        outcomes.add(rows.take(part), both.argmax(axis=1), both)
    exact = roc_auc_score(y, chances, sample_weight=weights)
    assert outcomes.to_state(outcomes)["auc"][0] == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize(("rows", "others"), [(1, 99), (5, 20), (20, 20), (10, 200)])
@pytest.mark.parametrize("usual", [0.02, 0.5])
def test_chance_seldom_passes_the_bar(rows, others, usual):
    """Exactly, over every pair of counts. Either direction may pass it."""
    chance = sum(
        binom.pmf(mine, rows, usual) * binom.pmf(theirs, others, usual)
        for mine in range(rows + 1)
        for theirs in range(others + 1)
        if Share(mine / rows, rows).surprise_beside(Share(theirs / others, others)) > np.log(100)
    )
    assert 0 < chance < 0.01
