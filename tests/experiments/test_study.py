"""Studies from Python: `run`, `report`, and results that show, plot, save and pickle."""

import json
import pickle
import shutil

import pandas as pd
import pytest

import mdem_ref
from mdem_ref import MDEM, DataError, audit, compare, read_dataset, report, run
from tests.experiments.helpers import ARFF, write_job

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

FRAME = read_dataset(ARFF / "iris.arff").frame
X, y = FRAME.iloc[:, :-1], FRAME.iloc[:, -1]
CALLS = {
    "compare": lambda data: compare([data], "mdem1", folds=2, metrics=["auc", "accuracy"]),
    "curve": lambda data: mdem_ref.curve(data, "mdem1", folds=2, at=[0.5, 1]),
    "stream": lambda data: mdem_ref.stream(data, "mdem1", filters=["none", "local"]),
    "calibrate": lambda data: mdem_ref.calibrate(data, "mdem1", progress=lambda *_: None),
    "explain": lambda data: mdem_ref.explain(MDEM().fit(X, y), data, repeats=1),
    "audit": lambda data: audit(data, "sklearn:GaussianNB"),
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    keys = {"learners": ["mdem1", "mdem2"], "filters": ["none", "local"], "folds": 2}
    job = write_job(folder, ["labor", "diabetes"], noise=[0, 0.2, "pair:0.2"], **keys)
    return folder / "out", run(job, folder / "out", jobs=1)


def test_run_returns_what_the_command_reports(ran, mdem):
    folder, result = ran
    printed = pd.DataFrame(json.loads(mdem("report", folder, "--format", "json").stdout))
    assert list(result.table) == list(printed)
    for name in ("accuracy", "filter_gain", "mean_rank"):
        pd.testing.assert_series_equal(result.table[name], printed[name])
    assert repr(result) == mdem("report", folder).stdout
    assert "<h2>Gain in accuracy over no filter with 20% pair noise" in result._repr_html_()
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_selection_comes_before_the_tests(ran, mdem):
    chosen = report(ran[0], datasets="labor", learners="MDEM2", noise="pair:0.20").table
    assert chosen[["dataset", "learner", "filter", "against"]].to_numpy().tolist() == [
        ["labor", "mdem2", name, "mdem2"] for name in ("none", "local")
    ]
    assert chosen["mean_rank"].sum() == 3
    flags = "--dataset", "labor", "--filter", "local", "--noise", "0", "--noise", "uniform:0.2"
    rows = json.loads(mdem("report", ran[0], *flags, "--format", "json").stdout)
    assert [(row["filter"], row["noise"]) for row in rows] == [
        ("local", n) for n in (0, 0, 0.2, 0.2)
    ]
    assert "Did you mean 'local'" in mdem("report", ran[0], "--filter", "locl", code=2).stderr


def test_any_chart_is_saved_alone_and_with_no_type_3_font(ran, mdem, tmp_path):
    pytest.importorskip("matplotlib")
    mdem("report", ran[0], "--plot", tmp_path / "roc.svg", "--chart", "labor pair roc")
    assert "labor with 20% pair noise: ROC curves" in (tmp_path / "roc.svg").read_text()
    ran[1].save(tmp_path / "saved.pdf")
    (figure := ran[1].plot()).savefig(tmp_path / "own.pdf")
    assert figure._repr_png_().startswith(b"\x89PNG")
    for name in ("saved.pdf", "own.pdf"):
        written = (tmp_path / name).read_bytes()
        assert b"/FontFile2" in written
        assert b"/Type3" not in written


@pytest.mark.parametrize("name", CALLS)
def test_a_result_pickles_plots_saves_and_spares_its_input(name, tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("sklearn")
    FRAME.to_csv(data := tmp_path / "flowers.csv", index=False)
    MDEM().fit(X, y).save(tmp_path / "model.json")
    result = pickle.loads(pickle.dumps(CALLS[name](data)))
    result.save(tmp_path / "table.csv")
    assert len(pd.read_csv(tmp_path / "table.csv")) == len(result.table)
    result.save(tmp_path / "table.tex", caption="Ours")
    assert r"\caption{Ours}" in (tmp_path / "table.tex").read_text()
    assert name == "audit" or result.plot().axes
    for path, cause in ((data, "an input"), (tmp_path / "model.json", "a saved model")):
        before = path.read_bytes()
        with pytest.raises(DataError, match=f"would replace {cause}"):
            result.save(path)
        assert path.read_bytes() == before


def test_the_audit_replaces_no_input_and_no_model(tmp_path):
    data, model, out = (tmp_path / name for name in ("iris.arff", "model.csv", "out.csv"))
    shutil.copy(ARFF / "iris.arff", data)
    MDEM().fit(X, y).save(model)
    for source, outputs, cause in [
        (data, {"cleaned": data}, "replace an input"),
        (read_dataset(data), {"relabelled": str(data)}, "replace an input"),
        (data, {"cleaned": model}, "replace a saved model"),
        (data, {"cleaned": out, "relabelled": out}, "two outputs"),
    ]:
        with pytest.raises(DataError, match=cause):
            audit(source, **outputs)


def test_neither_save_nor_a_command_replaces_a_filled_in_review(tmp_path, mdem):
    pytest.importorskip("sklearn")
    result = audit(FRAME, "sklearn:GaussianNB")
    result.table.assign(checked=result.table["label"]).to_csv(path := tmp_path / "review.csv")
    with pytest.raises(DataError, match="replace a review"):
        result.save(path)
    assert "replace a review" in mdem("audit", ARFF / "iris.arff", "-o", path, code=2).stderr


def test_a_dict_names_the_datasets_and_they_are_ranked():
    data = {"pair": (X, y), "frame": FRAME[::2], "file": ARFF / "labor.arff"}
    table = compare(data, ["mdem1", "mdem2"], folds=3).table.query("learner != 'majority'")
    assert list(table["dataset"].unique()) == list(data)
    ranks = table.groupby("dataset")["accuracy"].rank(ascending=False)
    means = ranks.groupby(table["learner"]).transform("mean")
    assert table["mean_rank"].tolist() == pytest.approx(means.tolist())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda out: compare(X, y), r"one pair: compare\(\(X, y\)"),
        (lambda out: compare(X.to_numpy(), list(y), "mdem1"), "one pair"),
        (lambda out: audit(X, y.to_numpy()), r"audit\(\(X, y\)"),
        (lambda out: compare(FRAME, "mdem1", 5), "too many positional"),
        (lambda out: compare({"a": 3}, "mdem1"), "data must be"),
        (lambda out: run({"datasets": []}, out), "job must be the path"),
        (lambda out: run("job.toml"), "missing a required argument: 'output'"),
        (lambda out: report(out.parent), "no run has begun"),
        (lambda out: report(out, noise=0.3), "noise: the results have no '0.3'"),
        (lambda out: report(out, learner="mdem1"), "Did you mean 'learners'"),
        (lambda out: report(out).save(out / "a.pkl"), "add format="),
        (lambda out: report(out).save(out / "a.tex", label="a b"), "^label takes"),
        (lambda out: report(out).save(out.parent / "job.toml", format="csv"), "replace an input"),
        (lambda out: report(out).plot("pie"), "no such chart.*Gain in accuracy"),
    ],
)
def test_a_wrong_argument_is_refused_in_pythons_words(ran, call, cause):
    with pytest.raises(DataError, match=cause) as refusal:
        call(ran[0])
    assert " --" not in str(refusal.value)
