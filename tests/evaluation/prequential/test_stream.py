import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mdem_ref import DataError, calibrate, reference
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.data.noise import LabelNoise
from mdem_ref.evaluation.options import StreamOptions
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.evaluation.prequential.loop import StreamLoop
from mdem_ref.evaluation.prequential.run import run_stream, stream
from mdem_ref.evaluation.results import Part
from mdem_ref.learners.baselines import NoChange
from mdem_ref.reporting.tables.streams import stream_document
from tests.streams import in_chunks, make_stream, untimed

NOISY = Prequential(window=60, refit=25, noise=0.2, attribute_noise=0.1)
OWN = ["mdem2", "mdem-auto", "mdem-drift", "majority", "no-change"]
WEKAS = ["J48", "NB", "IBk", "LWL", "HoeffdingTree"]
LEARNERS = [OWN, pytest.param(WEKAS, marks=pytest.mark.weka)]


def predictions(data, lineup, design):
    """(learners, rows)."""
    steps = StreamLoop(data, lineup, design, False).advance(data)
    return np.array([step.prediction.codes for step in steps])


def records(chunks, lineup, design, **settings):
    outcome = run_stream(chunks, lineup, design, StreamOptions(**settings))
    return [row.records[0] for row in outcome.rows]


def alone(data, learner, filter_name, design):
    """One row of the table, as `mdem run` makes it."""
    entry = design.lineup(learner, filter_name)[-1]
    record = design.trials(data)(Part(), entry.filter)(entry.learner, False)
    return design.row(entry.blank_row(data.schema, design.noise), [record], ())


def with_other_future(data, row):
    """Another label for `row`, and other rows after it."""
    other = make_stream(len(data), seed=99)
    other.X[: row + 1], other.y[:row] = data.X[: row + 1], data.y[:row]
    other.weights[:row] = data.weights[:row]
    other.y[row] = (data.y[row] + 1) % 3
    return other


@pytest.mark.parametrize("learners", LEARNERS)
def test_no_prediction_depends_on_its_own_label_or_a_later_row(learners):
    data, lineup = make_stream(160), NOISY.lineup(learners, ["none", "global"])
    expected = predictions(data, lineup, NOISY)
    for row in (0, 3, 77, 104):
        found = predictions(with_other_future(data, row), lineup, NOISY)
        assert np.array_equal(found[:, : row + 1], expected[:, : row + 1])
        assert (found != expected).any(axis=1).mean() > 0.7  # The change was one that matters.


@pytest.mark.parametrize("learners", LEARNERS)
def test_chunks_and_threads_change_nothing(learners):
    data, lineup = make_stream(220), NOISY.lineup(learners, ["none", "local"])
    whole = records([data], lineup, NOISY, jobs=1)
    assert not any(record.error for record in whole)
    for size in (1, 37):
        cut = records(in_chunks(data, size), lineup, NOISY, jobs=3)
        assert untimed(cut) == untimed(whole)


@pytest.mark.parametrize("window", [60, "auto"])
def test_one_cell_has_the_figures_of_the_whole_table(window):
    data, design = make_stream(5600), replace(NOISY, window=window)
    lineup = design.lineup(["mdem1", "mdem3"], ["none", "local"])
    table = run_stream(in_chunks(data, 333), lineup, design).rows
    for row in table:
        assert untimed(alone(data, row.learner, row.filter, design).records) == untimed(row.records)
    assert table[-1]["accuracy"] > 40


def test_the_figures_equal_a_plain_loop_over_the_reference():
    data = make_stream(300, awkward=False)
    data = replace(
        data,
        matrix=data.X[:, :2],
        schema=replace(data.schema, attributes=data.schema.attributes[:2]),
    )
    given = LabelNoise(0.2, 5).apply(data).y
    keep = np.array(reference.IPPM(window=50).filter(data.X.tolist(), given.tolist()))
    predicted = []
    for row in range(60, 300):
        model = reference.MDEM(1).fit(
            data.X[:row][keep[:row]].tolist(), given[:row][keep[:row]].tolist()
        )
        predicted += model.predict([data.X[row].tolist()])
    truth, purged, flipped = data.y[60:], ~keep[60:], (given != data.y)[60:]
    accuracy, no_change = np.mean(predicted == truth), np.mean(given[59:-1] == truth)

    found = alone(data, "mdem1", "local", Prequential(window=50, noise=0.2, seed=5))
    (record,) = found.records
    assert found["accuracy"] == pytest.approx(100 * accuracy)
    assert found["kappa_temporal"] == pytest.approx((accuracy - no_change) / (1 - no_change))
    assert found["purged"] == pytest.approx(purged.mean())
    assert found["noise_precision"] == pytest.approx(flipped[purged].mean())
    assert found["noise_recall"] == pytest.approx(purged[flipped].mean())
    on_kept = np.mean((predicted == given[60:])[~purged])
    assert record.kept_rows_accuracy == pytest.approx(100 * on_kept)
    assert record.points()[0].end == 85
    assert record.points()[0].accuracy == pytest.approx(100 * np.mean((predicted == truth)[:25]))
    assert record.points()[-1].purged == pytest.approx(purged[225:].mean())


def test_attribute_noise_reaches_training_rows_only():
    data, trained = make_stream(200, awkward=False), []

    class Spy:
        method = "spying"
        fit = None

        def start(self, schema, window):
            return self

        def test_then_train(self, rows, learn):
            trained.extend(rows.X[learn].tolist())
            clean = {tuple(x): y for x, y in zip(data.X.tolist(), data.y, strict=True)}
            return np.array([clean.get(tuple(x), NO_LABEL) for x in rows.X.tolist()])

    lineup = NOISY.lineup(Spy())[-1:]
    assert run_stream([data], lineup, Prequential(attribute_noise=0.5)).rows[0]["accuracy"] == 100
    assert 0.4 < (np.array(trained) != data.X).any(axis=1).mean() < 0.6


@pytest.mark.parametrize(("rows", "warm_up"), [(4, 0), (150, 30), (4999, 999), (7000, 1000)])
def test_the_warm_up(rows, warm_up):
    data = make_stream(rows, awkward=False)
    record = records(in_chunks(data, 900), NOISY.lineup("no-change", None), NOISY)[0]
    assert (record.warm_up, record.tally.confusion.weights.sum()) == (warm_up, rows - warm_up)


def test_memory_and_the_plots_points_do_not_grow():
    chunk, sizes = make_stream(4000), []

    def chunks():
        for _ in range(40):
            yield chunk
            sizes.append(tracemalloc.get_traced_memory()[0])

    class Refitted:
        fit = NoChange().fit

    lineup = NOISY.lineup(Refitted())[-1:]
    tracemalloc.start()
    try:
        record = records(chunks(), lineup, replace(NOISY, refit=1000), jobs=1)[0]
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[9] < 60_000  # One byte a row would be 120,000.
    assert 40 <= len(record.points()) <= 80
    assert record.points()[-1].end == 160_000


def test_a_failure_marks_its_row_alone():
    class Broken:
        def fit(self, train):
            raise RuntimeError("no\ngood")

    lineup = NOISY.lineup(["mdem1", Broken()])
    for rows in (30, 300):  # The majority class may stand in for a while, but not to the end.
        table = run_stream([make_stream(rows)], lineup, NOISY).table
        assert table["error"].fillna("").tolist() == ["", "", "", "no good"]
        assert table["accuracy"].isna().tolist() == [False, False, False, True]


def test_ctrl_c_hands_over_the_rows_so_far():
    data, lineup, partial = make_stream(300), NOISY.lineup("mdem1", "local"), []

    def chunks():
        yield data
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_stream(chunks(), lineup, NOISY, StreamOptions(on_interrupt=partial.append))
    assert untimed(r.records[0] for r in partial[0].rows) == untimed(records([data], lineup, NOISY))


def test_the_automatic_window_calibrates_after_a_drop_and_never_looks_ahead():
    data = make_stream(3000, awkward=False)
    data.y[2000:] = (data.y[2000:] + 1) % 3
    design = Prequential(window="auto")
    lineup = design.lineup("mdem1", "local")
    record = records([data], lineup, design)[-1]
    calibrated = [row for row, _ in record.windows]
    assert calibrated[0] == 1000
    assert any(2000 < row <= 2500 for row in calibrated)
    fixed = alone(data, "mdem1", "local", Prequential())
    assert record.tally.confusion.accuracy > fixed["accuracy"]

    expected = predictions(data, lineup, design)
    for row in (999, 1000, 2249):
        found = predictions(with_other_future(data, row), lineup, design)
        assert np.array_equal(found[:, : row + 1], expected[:, : row + 1])


def test_stream_takes_a_frame_and_shows_as_a_table():
    frame = pd.DataFrame({"x": np.arange(100) % 4, "y": list("aabb") * 25})
    outcome = stream(frame, "mdem1", filters=["none", "local"], noise=0.1)
    assert outcome.table["learner"].tolist() == ["majority", "no-change", "mdem1", "mdem1"]
    assert outcome.confusion.groupby(["learner", "filter"])["weight"].sum().eq(80).all()
    assert outcome.history["end"].max() == 100
    assert "kappa_temporal" in outcome._repr_html_()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": 0}, "window.* must be"),
        ({"window": True}, "window.* must be"),
        ({"window": "big"}, "at least 1 or 'auto'"),
        ({"refit": 0.5}, "refit must be"),
        ({"attribute_noise": 30}, "attribute_noise must be a number of at least 0"),
        ({"warm_up": 150}, "leaves none of the 150"),
        ({"filters": "local bins=0"}, "the filter local bins=0"),
    ],
)
def test_bad_settings_are_named(arff_folder, settings, cause):
    with pytest.raises(DataError, match=cause):
        stream(arff_folder / "iris.arff", "mdem1", **settings)


def test_no_change_on_clean_electricity(public_data):
    table = stream(public_data / "electricity.arff", "no-change").table.set_index("learner")
    assert round(table.loc["no-change", "accuracy"], 1) == 85.3


@pytest.mark.weka
def test_the_local_filter_on_noisy_electricity(public_data):
    path, filters = public_data / "electricity.arff", ["none", "local"]
    table = stream(path, ["J48", "IBk"], filters=filters, noise=0.3).table
    accuracy = table.pivot(index="learner", columns="filter", values="accuracy")
    lift = accuracy["local"] - accuracy["none"]
    assert table["noise_f1"].min() >= 0.67
    assert lift["J48"] >= 2
    assert lift["IBk"] >= 8


@pytest.mark.parametrize("job", [stream, calibrate])
def test_arguments_come_as_compare_takes_them(arff_folder, job):
    table = job(arff_folder / "iris.arff", pd.Series(["mdem1", "mdem2"])).table
    assert list(table["learner"])[-2:] == ["mdem1", "mdem2"]
    with pytest.raises(DataError, match=r"the pair \(X, y\)"):
        job(np.zeros((90, 3)), "mdem1")


def test_a_stream_that_fails_midway_gives_blas_its_threads_back():
    def chunks():
        yield make_stream(300)
        raise DataError("bad row")

    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(DataError) as kept:  # It keeps the frames alive, as a notebook does.
            run_stream(chunks(), NOISY.lineup("mdem1"), NOISY)
        assert (threadpool_info(), str(kept.value)) == (before, "bad row")


def test_a_baseline_behind_a_filter_is_a_baseline_in_the_chart_too():
    pytest.importorskip("matplotlib")
    lineup = NOISY.lineup(["majority", "mdem1"], "local")
    report = stream_document(run_stream([make_stream(300)], lineup, NOISY))
    figure = pytest.importorskip("matplotlib.figure").Figure(layout="constrained")
    report.charts[0].draw(figure)
    accuracy, purged = figure.axes
    looks = [(line.get_color(), line.get_linestyle()) for line in accuracy.lines]
    assert looks == [("#ababab", "-"), ("#757575", "-"), ("#ababab", "--"), ("#0072b2", "--")]
    assert purged.get_legend().texts[0].get_text() == "filter local"
    assert "majority class behind the filter local" in report.conclusion[0]
