import csv

import numpy as np
import pytest

from mdem_ref import DataError
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.estimators import MDEM_LEARNERS
from mdem_ref.learners.registry import create_learner
from mdem_ref.papers import mdem as mdem_paper
from mdem_ref.papers.mdem import SETTINGS, Setting
from mdem_ref.papers.mdem_report import mdem_paper_document, share_of_best
from mdem_ref.reporting.formats import render
from tests.examples import make_examples


def run(data):
    return mdem_paper.run_mdem_paper(data, 1, None, lambda done, total: None)


@pytest.fixture
def mdem_alone(monkeypatch):
    """Weka's learners take most of the time, and another test runs them."""
    monkeypatch.setattr(mdem_paper, "LEARNERS", {n: n for n in ("majority", *MDEM_LEARNERS)})


@pytest.mark.usefixtures("terminal")
def test_pima_is_scored_both_ways_beside_the_papers_figures(arff_folder, mdem_alone):
    study = run(load_examples(arff_folder / "diabetes.arff", ReadOptions()))
    setting = Setting(5, stratified=True)
    assert study.kept[setting]["mdem1"].confusion.support.tolist() == [477, 242]
    assert study.fair[setting]["mdem1"].confusion.support.tolist() == [500, 268]
    # The paper states this range apart from its tables, so it checks our copy of them.
    paper = study.published.accuracies
    shares = [share_of_best(paper[each], name) for each in SETTINGS for name in MDEM_LEARNERS]
    assert (round(min(shares), 2), round(max(shares), 2)) == (83.19, 95.82)
    text = render(mdem_paper_document(study), "table")
    assert "73.43" in text
    assert max(map(len, text.splitlines())) <= 80


def test_wisconsin_gets_the_papers_range_and_none_of_pimas_figures(public_data, mdem_alone):
    study = run(load_examples(public_data / "breast-w.arff", ReadOptions()))
    assert study.steps == ("outliers", "impute", "scale")
    assert (study.published.accuracies, study.published.share_range) == ({}, (88.85, 96.41))


def test_data_that_the_outlier_filter_would_destroy_is_refused():
    with pytest.raises(DataError, match="leaves 0 of 20 rows"):
        run(make_examples(np.eye(20), [0, 1] * 10))


@pytest.mark.weka
def test_the_networks_are_the_papers():
    network = create_learner(mdem_paper.LEARNERS["NN 3×5, 150"]).template
    assert (str(network.getHiddenLayers()), network.getTrainingTime()) == ("5, 5, 5", 150)


@pytest.mark.weka
def test_the_command_runs_nineteen_learners_and_draws_two_charts(mdem, tmp_path):
    pytest.importorskip("matplotlib")
    data = tmp_path / "small.csv"
    data.write_text(
        "size,kind\n" + "".join(f"{n % 7 + n % 2 * 5},{'ab'[n % 2]}\n" for n in range(28))
    )
    assert "The paper has no figures" in " ".join(
        mdem("reproduce", "mdem", data, "-o", tmp_path / "out").stdout.split()
    )
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text("utf-8").splitlines()))
    assert len({(row["learner"], row["folds"], row["stratified"]) for row in rows}) == (19 + 1) * 8
    assert len(list((tmp_path / "out").glob("*.png"))) == 2
