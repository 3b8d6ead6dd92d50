"""Labels that arrive late, and the rows at which changes of concept are listed."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import DataError, DriftMDEM, stream
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.data.selection import load_examples
from mdem_ref.evaluation.options import StreamOptions
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.evaluation.prequential.loop import StreamLoop
from mdem_ref.evaluation.prequential.run import run_stream
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.baselines import NoChange
from mdem_ref.learners.filters import FilterSpec
from tests.streams import in_chunks, make_stream, untimed

LATE = Prequential(window=60, refit=25, delay=7, noise=0.2, attribute_noise=0.1)
OWN = ["mdem2", "mdem-auto", "mdem-drift", "majority", "no-change"]
LEARNERS = [OWN, pytest.param(["J48", "NB", "IBk"], marks=pytest.mark.weka)]


def steps(data, lineup, design):
    return StreamLoop(data, lineup, design, False).advance(data)


def records(chunks, lineup, design, **settings):
    outcome = run_stream(chunks, lineup, design, StreamOptions(**settings))
    return [row.records[0] for row in outcome.rows]


def relabelled(data, first):
    """With other labels from row `first` on."""
    return replace(data, y=np.append(data.y[:first], (data.y[first:] + 1) % 3))


def answers(step, rows):
    scores = step.prediction.scores
    return step.prediction.codes[:rows].tolist(), scores is not None and scores[:rows].tolist()


@pytest.mark.parametrize("learners", LEARNERS)
def test_no_prediction_or_verdict_uses_a_label_before_it_arrives(learners):
    data, lineup = make_stream(160, awkward=False), LATE.lineup(learners, ["none", "local"])
    expected = steps(data, lineup, LATE)
    for row in (0, 99):
        found, blind = steps(relabelled(data, row), lineup, LATE), row + LATE.delay + 1
        for before, after in zip(expected, found, strict=True):
            assert answers(after, blind) == answers(before, blind)
            # The verdicts that have taken effect by then.
            assert after.keep[:row].tolist() == before.keep[:row].tolist()
            assert answers(after, 160) != answers(before, 160)
        assert answers(found[-1], blind + 1) != answers(expected[-1], blind + 1)  # No later.


@pytest.mark.parametrize("learners", LEARNERS)
@pytest.mark.parametrize("delay", [1, 50])
def test_chunks_and_threads_change_nothing(learners, delay):
    data, design = make_stream(150), replace(LATE, delay=delay)
    lineup = design.lineup(learners, "local")
    whole = records([data], lineup, design, jobs=1)
    assert not any(record.error for record in whole)
    for size in (1, 37):
        assert untimed(records(in_chunks(data, size), lineup, design, jobs=3)) == untimed(whole)


def test_the_predictions_equal_a_plain_loop():
    data, design = make_stream(200), Prequential(window=80, delay=30)
    step = steps(data, design.lineup("mdem-drift", "local")[-1:], design)[0]
    judge = FilterSpec.parse("local", 80).start(data.schema)
    model, expected = DriftMDEM(window=80, delay=30, **data.schema.declared), []
    for row in range(200):
        expected += model.test_then_train_proba(data.X[[row]], [None]).tolist()
        if row >= 30 and judge.keep(arrived := data.take(slice(row - 30, row - 29)))[0]:
            model.partial_fit(arrived.X, arrived.labels, arrived.weights)
    assert step.prediction.scores == pytest.approx(np.array(expected))


def test_the_automatic_window_waits_for_labels_too():
    data, design = make_stream(2600, awkward=False), Prequential(window="auto", delay=120)
    data.y[1500:] = (data.y[1500:] + 1) % 3
    lineup = design.lineup("mdem1", "local")[-1:]
    (record,), expected = records([data], lineup, design), steps(data, lineup, design)[0]
    assert record.windows[0][0] == 1250  # The first check after 1,000 labels have come.
    assert len({1000, *(window for _, window in record.windows)}) > 1
    assert untimed(records(in_chunks(data, 77), lineup, design)) == untimed([record])
    for calibrated, _ in record.windows:
        for row in (calibrated - 120, calibrated - 20):
            found = steps(relabelled(data, row), lineup, design)[0]
            assert answers(found, row + 121) == answers(expected, row + 121)


def test_a_new_window_misses_no_label():
    data, design = make_stream(1600, awkward=False), Prequential(window="auto", delay=40)

    class Last(NoChange):  # It is no baseline, so it gets the automatic window.
        pass

    lineup = design.lineup(Last())[-1:]
    assert records([data], lineup, design)[0].windows[0][1] != 1000
    assert steps(data, lineup, design)[0].prediction.codes[41:].tolist() == data.y[:-41].tolist()


def test_a_refitted_learner_predicts_each_row_once():
    asked = []

    class Counting:
        def fit(self, train):
            return self

        def predict(self, X):
            asked.append(len(X))
            return np.zeros(len(X), int)

    steps(make_stream(500), LATE.lineup(Counting())[-1:], LATE)
    assert 450 < sum(asked) <= 510  # A small window's model is tried on one row more.


def test_memory_does_not_grow():
    sizes, design = [], Prequential(delay=3000)

    def chunks():
        for seed in range(30):
            yield make_stream(2000, seed)
            sizes.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    try:
        records(chunks(), design.lineup("no-change"), design, jobs=1)
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[14] < 30_000


def test_a_delay_past_the_end_leaves_every_row_unanswered(arff_folder):
    assert stream(arff_folder / "iris.arff", "no-change", delay=10**9).table["accuracy"].eq(0).all()
    with pytest.raises(DataError, match="delay must be"):
        stream(arff_folder / "iris.arff", "mdem1", delay=-1)


@pytest.mark.parametrize(("delay", "name"), [(0, "none"), (0, "auto"), (150, "auto")])
def test_changes_are_rows_of_the_file(arff_folder, delay, name):
    data = load_examples(arff_folder / "drift.arff", ReadOptions()).take(np.arange(1000, 3000))
    data.y[::7], data.weights[::11] = NO_LABEL, 0
    keep = FilterSpec.parse(name).start(data.schema).keep(data)
    learned = np.flatnonzero(keep & (data.y != NO_LABEL) & (data.weights > 0))
    model = DriftMDEM(**data.schema.declared).fit(data.X[learned], data.y[learned])
    expected = [learned[count - 1] + 1 for count in model.changes_]
    design = Prequential(delay=delay)
    outcome = run_stream(in_chunks(data, 333), design.lineup("mdem-drift", name), design)
    assert keep.all() == (name == "none")
    assert any(1000 < row < 1600 for row in expected)
    assert outcome.changes["row"].tolist() == outcome.table["changes"].iloc[-1] == expected


def test_an_automatic_window_lists_no_change_from_its_trials():
    class Reporting:
        fit = NoChange().fit

        def start(self, schema, window):
            self = Reporting()
            self.method, self.changes, self.learned = "", [], 0
            return self

        def test_then_train(self, rows, learn):
            self.changes += (self.learned + 1 + np.flatnonzero(rows.X[learn, 1] == 99)).tolist()
            self.learned += learn.sum()
            return np.zeros(len(rows), int)

    data = make_stream(1700, awkward=False)
    data.X[[10, 900, 1200, 1240, 1500], 1] = 99
    for delay in (0, 30):
        design = Prequential(window="auto", delay=delay)
        (record,) = records([data], design.lineup(Reporting())[-1:], design)
        assert (record.changes, record.windows[0][1]) == ([11, 901, 1201, 1241, 1501], 125)


def test_the_command_and_a_job_agree(mdem, arff_folder, tmp_path):
    path, job = arff_folder / "drift.arff", tmp_path / "job.toml"
    words = "stream", path, "-l", "mdem-drift", "--delay", 20
    direct = json.loads(mdem(*words, "--format", "json").stdout)
    job.write_text(f"mode = 'stream'\ndatasets = '{path}'\nlearners = 'mdem-drift'\ndelay = 20")
    mdem("run", job, "-o", tmp_path / "out", "--jobs", 1)
    stored = json.loads(mdem("report", tmp_path / "out", "--format", "json").stdout)
    for field in ("accuracy", "delay", "changes"):
        assert [row.get(field) for row in stored] == [row.get(field) for row in direct]
    first, second = direct[-1]["changes"]
    assert (2000 < first < 2200, 4000 < second < 4200) == (True, True)
    table = " ".join(mdem(*words).stdout.split())
    assert f"mdem-drift 2 {first}, {second}" in table
    assert "labels arrive 20 rows late" in table


def test_a_delay_of_nothing_is_no_part_of_a_stored_key():
    assert "delay" not in Prequential(delay=0).settings()
    assert Prequential(**LATE.settings()) == LATE
