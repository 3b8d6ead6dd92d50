import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from mdem_ref import DataError
from mdem_ref.base.errors import has_extra
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Grid
from mdem_ref.learners.estimators import MDEM_LEARNERS
from mdem_ref.reporting.charts import drawn
from mdem_ref.reporting.formats import render
from mdem_ref.reporting.tables.grid import grid_document
from mdem_ref.reporting.tables.significance import rank_diagram
from weka_bridge.learners.provider import PAPERS_LEARNERS

NAMES = ["<script>", "a_b & 5%", "=1+1", "$x$", "e", "f"]
ACCURACIES = {"majority": 50.0, "good": 90.0, "fair": 80.0, "poor <b>": 70.0}


def cell(dataset, learner, accuracy, noise=0.0):
    return LearnerResult(
        *(dataset, learner, "none", Noise.of(noise), 3, 3),
        figures={"accuracy": accuracy, "kappa": 0.5, "seconds": 1.0},
        by_part={"accuracy": dict.fromkeys(range(3), accuracy)},
        test_to_train=0.5,
    )


def cells(datasets=NAMES, accuracies=ACCURACIES, noise=0.0):
    return [cell(d, name, value, noise) for d in datasets for name, value in accuracies.items()]


def unfinished(whole, done, error=None):
    blank = dict.fromkeys(whole.figures, float("nan"))
    return replace(whole, done=done, error=error, figures=blank, by_part={})


def document(cells, against=None):
    grid = Grid(cells, CrossValidation(folds=3))
    return grid_document(grid, list(grid.levels(against, 0.05)))


def test_ranks_tallies_and_the_conclusion():
    report = document(cells())
    accuracy, summary = report.tables
    assert accuracy.rows[0] == ["<script>", "50.00 -", "90.00", "80.00 -", "70.00 -"]
    assert summary.rows == [
        ("good", "1.00", "", "", "", "", ""),
        ("fair", "2.00", "0.0833", "unproven", "0", "0", "6"),
        ("poor <b>", "3.00", "0.0011", "worse", "0", "0", "6"),
        ("majority", "", "", "", "0", "0", "6"),
    ]
    assert "good ranks best of 3 learners" in report.conclusion[0]
    assert "Significantly worse than good: poor <b>." in report.conclusion[0]


def test_against_another_learner():
    assert document(cells(), "FAIR").tables[0].rows[0][2:] == ["90.00 +", "80.00", "70.00 -"]
    with pytest.raises(DataError, match="Did you mean 'fair'"):
        document(cells(), "fiar")


def test_the_baseline_cannot_make_a_difference_significant():
    report = document(cells(accuracies={"majority": 50.0, "a": 90.0, "b": 90.0}))
    assert {record["friedman_p"] for record in report.records} == {1}
    assert "could be chance" in report.conclusion[0]


def test_unfinished_cells_are_shown_and_their_datasets_leave_the_ranks():
    grid = cells()
    grid[1], grid[2] = unfinished(grid[1], 2), unfinished(grid[2], 0)
    grid[7] = unfinished(grid[7], 1, "no good")
    report = document(grid)
    assert report.tables[0].rows[0][1:] == ["50.00", "partial 2/3", "missing", "70.00"]
    assert report.tables[0].rows[1][-1] == "failed"
    notes = " ".join(note for table in report.tables for note in table.notes)
    assert "poor <b> failed on a_b & 5%: no good" in notes
    assert "no result there: <script> and a_b & 5%." in notes
    assert (
        "withheld: they need 5 datasets with a result for every learner, and there are 4" in notes
    )
    assert {record["friedman_p"] for record in report.records} == {None}
    assert not any("ranks" in chart.title for chart in report.charts)


def test_a_learner_with_no_result_does_not_empty_the_ranks():
    report = document([unfinished(c, 0, "bad") if c.learner == "good" else c for c in cells()])
    assert [record["mean_rank"] for record in report.records[:4]] == [None, None, 1, 2]
    assert "Not ranked, having no result at all: good." in report.conclusion[0]


@pytest.mark.parametrize(
    "grid", [[unfinished(c, 0) for c in cells()], cells(accuracies={"majority": 50.0})]
)
def test_a_grid_with_nothing_to_rank(grid):
    assert "Nothing is ranked" in render(document(grid), "html")


def test_noise_levels_are_never_pooled():
    report = document(cells(NAMES[:3]) + cells(NAMES[:3], noise=0.3))
    assert [table.title for table in report.tables][2:] == [
        "Accuracy, % with 30% noise",
        "Across datasets with 30% noise",
    ]
    assert {record["friedman_p"] for record in report.records} == {None}


def test_names_stay_text():
    report = document(cells())
    page = render(report, "html")
    assert "<script" not in page
    assert "<b>" not in page
    assert "a_b &amp; 5%" in page
    assert "<script" not in render(report, "markdown").replace("\\<", "")
    assert [row["dataset"] for row in json.loads(render(report, "json"))][::4] == NAMES
    assert list(csv.DictReader(io.StringIO(render(report, "csv"))))[8]["dataset"] == "'=1+1"


@pytest.mark.skipif(not has_extra("report"), reason="needs the report extra")
def test_the_diagram_names_each_learner_with_its_rank():
    grid = Grid(cells(accuracies={"$a$": 90.0, "b": 80.0, "c": 70.0}))
    picture = drawn(rank_diagram(list(grid.levels(None, 0.05)))).picture("svg").decode()
    for text in ("$a$ (1.00)", "c (3.00)", "Critical difference 1.35"):
        assert text in picture


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    many = ACCURACIES | dict.fromkeys(MDEM_LEARNERS + PAPERS_LEARNERS, 60.0)
    grid = cells(accuracies=many)
    grid[1] = unfinished(grid[1], 1, "a \\bad {thing}")
    (tmp_path / "report.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        rf"{render(document(grid), 'latex')}\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-600:]
    assert b"Overfull \\hbox" not in done.stdout


def test_no_marks_is_not_read_as_a_tie_where_the_reference_failed():
    grid = cells()
    grid[5] = unfinished(grid[5], 0, "no good")
    notes = " ".join(document(grid).tables[0].notes)
    assert "Nothing is tested on a_b & 5%, where good has no result." in notes
