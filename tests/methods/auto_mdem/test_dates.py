"""Dates, and timestamps that are stored as numbers."""

import numpy as np
import pandas as pd
import pytest

from mdem_ref import AutoMDEM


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
