"""Dates, and timestamps that are stored as numbers."""

import numpy as np
import pandas as pd
import pytest

from mdem_ref import AutoMDEM, audit, compare


def customers(rows, seed, days):
    """About one in seven leaves, by the number of calls. The day tells nothing."""
    random = np.random.default_rng(seed)
    calls = random.normal(size=rows)
    day = pd.Timestamp("2026-01-01") + pd.to_timedelta(random.choice(days, rows), "D")
    return pd.DataFrame({"day": day, "calls": calls}), calls + random.logistic(size=rows) / 2 > 1.4


@pytest.mark.parametrize(
    "stored",
    [
        lambda day: day,
        lambda day: (day - pd.Timestamp(0)).dt.total_seconds(),
        lambda day: day.dt.strftime("%Y%m%d").astype(int),
        lambda day: (day - pd.Timestamp("2026-01-01")).dt.days,
    ],
    ids=["date", "seconds", "digits", "counter"],
)
@pytest.mark.parametrize("rows", [1200, 2100])
def test_positives_are_still_found_long_after_training(stored, rows):
    X, y = customers(rows, 0, range(30))
    model = AutoMDEM().fit(X.assign(day=stored(X["day"])), y)
    last, later = (
        model.predict(X.assign(day=stored(X["day"]))).sum()
        for X, _ in (customers(2000, 1, [day]) for day in (29, 400))
    )
    assert last > 50
    assert later == pytest.approx(last, rel=0.1)


def test_a_date_outside_its_training_range_counts_as_the_nearer_end():
    model = AutoMDEM().fit(*customers(80, 0, range(5)))
    for end, beyond in (4, 11), (0, -700):
        at_end, past = (model.predict_proba(customers(20, 1, [day])[0]) for day in (end, beyond))
        assert (at_end == past).all()


def visits(rows, seed, start, days):
    """Busy in office hours, except in August."""
    random = np.random.default_rng(seed)
    when = pd.Series(
        pd.Timestamp(start) + pd.to_timedelta(random.integers(0, days * 1440, rows), "m")
    )
    is_busy = (when.dt.day_of_week < 5) & when.dt.hour.between(8, 17) & (when.dt.month != 8)
    state = np.where(is_busy, "busy", "quiet")
    return pd.DataFrame({"when": when, "heat": random.normal(size=rows), "state": state})


def test_weekday_hour_and_month_are_learned_and_hold_in_a_later_year():
    train, new = visits(1500, 0, "1968-03-01", 1000), visits(1000, 1, "2031-01-01", 365)
    predicted = AutoMDEM().fit(train.iloc[:, :2], train["state"]).predict(new.iloc[:, :2])
    assert (predicted == new["state"]).mean() > 0.98


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
def test_compare_train_and_audit_tell_it_which_columns_are_dates(mdem, tmp_path):
    frame = visits(500, 0, "2024-01-01", 150)
    frame.to_csv(path := tmp_path / "visits.csv", index=False)
    for source in frame, path:
        table = compare(source, learners=["mdem-auto"], folds=2).table
        assert table["accuracy"].max() > 96
    frame.loc[7, "state"] = {"busy": "quiet", "quiet": "busy"}[frame.loc[7, "state"]]
    assert audit(frame).table["row"].iloc[0] == 8
    mdem("train", path, "-l", "mdem-auto", "-o", tmp_path / "model.json")
    new = visits(300, 1, "2025-01-01", 150)
    predicted = AutoMDEM.load(tmp_path / "model.json").predict(new.iloc[:, :2])
    assert (predicted == new["state"]).mean() > 0.98
