from dataclasses import replace

import numpy as np
import pytest

from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import learnable
from mdem_ref.learners.baselines import Majority, NoChange
from mdem_ref.learners.online import Refitting
from tests.streams import in_chunks, make_stream


class Recording:
    def __init__(self, fewest=0):
        self.windows, self.fewest = [], fewest

    def fit(self, train):
        if len(train) < self.fewest:
            raise ValueError("too few rows")
        self.windows.append(train.X[:, 0].astype(int).tolist())
        return NoChange().fit(train)


def numbered(rows):
    data = make_stream(rows, awkward=False)
    data.X[:, 0] = np.arange(rows)
    return replace(data, y=np.arange(rows) % 2)


def test_it_fits_on_the_last_kept_rows_at_each_turn():
    learner, keep = Recording(), np.arange(35) % 5 != 4
    Refitting(learner, window=4, every=10).test_then_train(numbered(35), keep)
    early = [[0, 1], [0, 1, 2, 3], [3, 5, 6, 7]]
    assert learner.windows == [*early, [5, 6, 7, 8], [15, 16, 17, 18], [25, 26, 27, 28]]


def test_a_refit_after_each_row_sees_the_row_before():
    data = make_stream(60, awkward=False)
    predicted = Refitting(Recording(), 5, 1).test_then_train(data, np.ones(60, bool))
    assert predicted.codes.tolist() == [NO_LABEL, *data.y[:-1]]


def test_empty_and_one_class_windows_never_reach_the_learner():
    data, learner = numbered(40), Recording()
    keep = (data.y == 1) & (np.arange(40) > 10)
    predicted = Refitting(learner, 8, 5).test_then_train(data, keep)
    assert learner.windows == []
    assert predicted.codes.tolist() == [NO_LABEL] * 15 + [1] * 25


def test_a_learner_may_refuse_only_a_small_window():
    model = Refitting(Recording(fewest=30), 100, 10)
    model.test_then_train(numbered(25), np.ones(25, bool))
    assert str(model.refusal) == "too few rows"
    model.test_then_train(numbered(25), np.ones(25, bool))
    assert model.refusal is None
    with pytest.raises(ValueError, match="too few"):
        Refitting(Recording(fewest=90), 100, 10).test_then_train(numbered(80), np.ones(80, bool))


@pytest.mark.parametrize("baseline", [Majority(), NoChange()])
def test_a_running_baseline_equals_one_fitted_on_all_earlier_rows(baseline):
    data = make_stream(120)
    keep, model = data.X[:, 1] < 1, baseline.start(data.schema, 5)
    found = [model.test_then_train(rows, rows.X[:, 1] < 1).codes for rows in in_chunks(data, 17)]
    for row, predicted in enumerate(np.concatenate(found)):
        earlier = data.take(np.flatnonzero(keep & learnable(data) & (np.arange(120) < row)))
        assert predicted == (baseline.fit(earlier).label if len(earlier) else NO_LABEL)
