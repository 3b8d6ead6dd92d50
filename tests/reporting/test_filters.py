"""The tables and charts of a study of filters, and the same as pages of a paper."""

import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from mdem_ref import DataError, compare
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.metrics import ACCURACY
from mdem_ref.evaluation.result_frames import Report
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Grid
from mdem_ref.reporting.document import Best
from mdem_ref.reporting.formats import render
from mdem_ref.reporting.results import document_of

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

LEARNERS = ["IBk", "J48", "NB", "Logistic"]
FILTERS = ["local", "global", "auto", "audit", "enn", "misclassified", "ensemble", "ipf"]
NAMES = ["balance-scale", "heart-statlog", "ionosphere", *(f"set {n}" for n in range(9))]


def study(gains, noise=(0.2,), metric=ACCURACY):
    """`gains` are by dataset, learner and filter."""
    rows, (datasets, learners, filters) = [], np.shape(gains)
    for level, d, n in product(Noise.levels(noise), range(datasets), range(learners)):
        for name, gain in zip(["none", *FILTERS[:filters]], [0, *gains[d][n]], strict=True):
            figure = 60 + d + 5 * n + gain
            folds = {metric.key: {fold: figure + fold * gain / 9 for fold in (-1, 0, 1)}}
            folds = {} if np.isnan(gain) else folds
            row = LearnerResult(NAMES[d], LEARNERS[n], name, level, 3, 3, test_to_train=0.5)
            rows.append(replace(row, figures={metric.key: figure}, by_part=folds))
    grid = Grid(rows, CrossValidation(folds=3), [metric])
    return Report(grid, list(grid.levels(None, 0.05)))


def gain_table(report):
    return next(table for table in document_of(report).tables if table.title.startswith("Gain"))


def test_each_learner_has_its_own_tests_adjusted_for_its_filters():
    gains = np.random.default_rng(3).normal([2, 0, -2], 1.5, (12, 2, 3))
    table = study(gains).table
    for n, learner in enumerate(LEARNERS[:2]):
        p = stats.wilcoxon(gains[:, n]).pvalue
        order = np.argsort(p)
        holm = np.maximum.accumulate(p[order] * [3, 2, 1]).clip(max=1)[np.argsort(order)]
        for f, name in enumerate(FILTERS[:3]):
            own, found = (
                gains[:, n, f],
                table.query(f"learner == {learner!r} and filter == {name!r}"),
            )
            assert found["filter_gain"].tolist() == pytest.approx(own)
            across = found[["filter_mean_gain", "filter_wins", "filter_losses", "filter_holm_p"]]
            expected = [own.mean(), (own > 0).sum(), (own < 0).sum(), holm[f]]
            assert across.iloc[0].tolist() == pytest.approx(expected)
    assert table.query("filter == 'none'")["filter_gain"].isna().all()


@pytest.mark.parametrize(("is_gain", "marks"), [(True, "+-"), (False, "-+")])
def test_eight_wins_of_eight_are_proof_however_many_learners_there_are(is_gain, marks):
    gains = np.arange(1, 9)[:, None, None] * np.tile([1, -1], (4, 1))
    report = study(gains, metric=replace(ACCURACY, higher_is_better=is_gain))
    table, tallies = gain_table(report), ["8/0", "0/8"][:: 1 if is_gain else -1]
    assert table.header == ["Filter", *LEARNERS]
    assert [row[1] for row in table.rows] == [
        "63.50",
        f"+4.50 ({tallies[0]}, 0.0156) {marks[0]}",
        f"-4.50 ({tallies[1]}, 0.0156) {marks[1]}",
    ]
    assert [isinstance(row[1], Best) for row in table.rows] == [False, is_gain, not is_gain]
    helping = "local" if is_gain else "global"
    assert f"{helping} helps IBk, J48, NB and Logistic" in document_of(report).conclusion[0]


@pytest.mark.parametrize(("filters", "needed"), [(1, 6), (2, 7), (6, 8), (8, 9)])
def test_it_says_when_there_are_too_few_datasets(filters, needed):
    for datasets in (3, needed - 1, needed):
        gains = np.arange(1, datasets + 1)[:, None, None] * np.ones((1, filters))
        table = gain_table(study(gains))
        assert table.rows[1][1].endswith("+") == (datasets == needed)
        assert (f"takes at least {needed}," in table.notes[-1]) == (datasets < needed)


def test_a_missing_result_leaves_out_only_its_own_dataset():
    gains = np.arange(1.0, 8)[:, None, None] * np.ones((1, 2))
    gains[6, 0, 0] = np.nan
    table = gain_table(study(gains))
    assert [row[1] for row in table.rows[1:]] == ["+3.50 (6/0, 0.0312) +", "+4.00 (7/0, 0.0312) +"]
    assert any("leaves out" in note for note in table.notes)


def test_on_real_folds_the_gain_has_the_test_of_the_marks_and_the_flips_are_counted():
    data = ["arff/diabetes.arff", "arff/labor.arff"]
    result = compare(data, ["mdem1", "mdem2"], filters=["none", "local"], noise=0.2, folds=3)
    table = result.table.set_index(["learner", "filter", "dataset"]).sort_index()
    plain, filtered = (table.loc["mdem1", name] for name in ("none", "local"))
    assert filtered["filter_gain"].tolist() == (filtered["accuracy"] - plain["accuracy"]).tolist()
    assert filtered["filter_p"].tolist() == filtered["p_value"].tolist()
    finding = (f"{filtered[f'noise_{name}'].mean():.3f}" for name in ("precision", "recall", "f1"))
    purged = f"{100 * filtered['purged'].mean():.1f}"
    assert ("20% noise", "local", purged, *finding) in document_of(result).tables[-1].rows


def test_charts_have_a_panel_for_each_learner_and_a_colour_for_each_filter():
    pytest.importorskip("matplotlib")
    gains = np.random.default_rng(1).normal(0, 2, (5, 3, 2))
    report = study(gains, noise=[0, 0.2])
    bars, lines = report.plot("gain").axes, report.plot("against noise").axes
    assert [[axes.get_title("left") for axes in each] for each in (bars, lines)] == [
        LEARNERS[:3]
    ] * 2
    for n in range(3):
        heights = [each[1].get_height() for each in bars[n].containers]
        assert heights == pytest.approx(gains[:, n].mean(axis=0))
        ends = [line.get_ydata()[1] - lines[n].lines[0].get_ydata()[1] for line in lines[n].lines]
        assert ends == pytest.approx([0, *heights])
    assert len({line.get_color() for axes in lines for line in axes.lines}) == 3


def test_the_gains_come_first_and_tables_are_chosen_by_their_titles():
    report = study(np.ones((3, 2, 2)), noise=[0, "pair:0.2"])

    def titles(**options):
        return [table.title for table in document_of(report, **options).tables]

    gains = [f"Gain in accuracy over no filter{at}" for at in ("", " with 20% pair noise")]
    assert titles()[:2] == titles(table="gain") == gains
    assert titles(table="accuracy") == ["Accuracy, %", "Accuracy, % with 20% pair noise"]
    (table,) = document_of(report, table="pair gain", caption="Ours", label="t").tables
    assert (table.title, table.label, table.header[0]) == ("Ours", "t", "Filter")
    with pytest.raises(DataError, match=f"no such table.*{gains[1]}"):
        titles(table="pie")


def test_latex_splits_between_learners_and_repeats_the_notes():
    document = document_of(study(np.ones((3, 4, 3))), table="accuracy")
    parts = render(document, "latex").split(r"\caption")[1:]
    spans = [re.findall(r"multicolumn\{4\}\{c\}\{(\w+)", part) for part in parts]
    assert spans == [LEARNERS[:2], LEARNERS[2:]]
    for part in parts:
        assert "Dataset" + " & none & local & global & auto" * 2 in part
        assert "Marks +" in part


def test_charts_name_uniform_noise_leave_room_for_the_ranks_and_are_listed_in_full():
    pytest.importorskip("matplotlib")
    report = study(np.random.default_rng(1).normal(0, 2, (6, 4, 6)), noise=[0.2, "pair:0.2"])
    ticks = report.plot("gain").axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["20%\nuniform", "20%\npair"]
    (figure := report.plot("ranks")).draw_without_rendering()
    assert figure.axes[0].get_position().width > 0.5
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    with pytest.raises(DataError, match="joins learners that cannot be told apart"):
        report.plot("zzz")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_the_tables_fit_a_paper_and_stay_readable(tmp_path, columns):
    report = study(np.random.default_rng(2).normal(0, 9, (8, 4, 8)), noise=["pair:0.2"])
    report.save(tmp_path / "all.tex", sd=True, mean=True, wilcoxon=True)
    few = compare("arff/iris.arff", "mdem1", filters=["none", "local"], noise=0.2, folds=3)
    few.save(tmp_path / "few.tex")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs,graphicx}}"
        r"\let\shrink\resizebox\def\resizebox{\typeout{SHRUNK \the\linewidth/\the\wd0}\shrink}"
        r"\begin{document}\input{all}\clearpage\input{few}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-600:]
    assert not re.search(rb"Overfull|too large", done.stdout)
    sizes = re.findall(rb"SHRUNK ([\d.]+)pt/([\d.]+)pt", done.stdout)
    assert sizes or columns == "twocolumn"
    assert min((float(line) / float(table) for line, table in sizes), default=1) >= 0.75
