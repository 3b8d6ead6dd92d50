"""Tables for a paper, through the commands."""

import json
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from mdem_ref import DataError, calibrate, compare, curve, stream
from mdem_ref.cli.output import Destination
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.metrics import KAPPA, USUAL_METRICS
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Grid
from mdem_ref.experiments.experimenter import results_arff
from mdem_ref.reporting.document import Best, Document, Table
from mdem_ref.reporting.formats import render
from mdem_ref.reporting.table_options import TableOptions
from mdem_ref.reporting.tables.curves import check_curve_columns, curves_document
from mdem_ref.reporting.tables.grid import grid_document
from mdem_ref.reporting.tables.streams import stream_document
from mdem_ref.reporting.tables.window_size import window_size_columns, window_size_document
from tests.stored import STORED

IRIS = ("compare", "arff/iris.arff", "--folds", "3")
LEARNED = "MDEM learned from the test rows, by its own predictions."
FROZEN = "MDEM was frozen, and did not learn from the test rows."
DATASETS = ["autos", "balance-scale", "wisconsin-breast-cancer", "glass", "iris", "e", "f", "g"]
LEARNERS = [
    *("majority", "mdem-auto", "mdem3", "J48 -C 0.1", "NB", "DecisionTable"),
    *("RandomForestClassifier n_estimators=50", "weka.classifiers.lazy.IBk -K 5"),
]


def row(dataset, learner, figure, key="accuracy"):
    folds = {0: figure - 12, 1: figure, 2: figure + 12}
    return LearnerResult(
        *(dataset, learner, "none", Noise(), 3, 3),
        figures={key: figure},
        by_part={key: folds},
        test_to_train=0.5,
    )


ROWS = [
    row(dataset, learner, 100 - 3 * d - n)
    for d, dataset in enumerate(DATASETS)
    for n, learner in enumerate(LEARNERS)
]


def document(rows, *metrics, **options):
    grid = Grid(rows, CrossValidation(folds=3), *([metrics] if metrics else []))
    return grid_document(grid, list(grid.levels(None, 0.05)), options=TableOptions(**options))


def words(done):
    return " ".join(done.stdout.split())


def test_sd_and_the_mean_row():
    table = document(ROWS, sd=True, mean=True).tables[0]
    assert table.rows[1][:4] == [
        "balance-scale",
        "97.00 ± 12.00 +",
        "96.00 ± 12.00",
        "95.00 ± 12.00 -",
    ]
    assert table.rows[-1][:3] == ["Mean", "89.50", "88.50"]


def test_the_mean_is_over_the_same_datasets_and_follows_the_direction():
    loss = replace(KAPPA, higher_is_better=False)
    figures = {"a": [1, 2, 9], "b": [2, 3, float("nan")], "c": [float("nan")] * 3}
    rows = [row(f"d{d}", name, figures[name][d], "kappa") for d in range(3) for name in figures]
    rows = [replace(each, by_part={}) for each in rows]
    table = document(rows, loss, mean=True).tables[0]
    assert table.rows[-1] == ["Mean", "1.500", "2.500", "n/a"]
    assert [isinstance(cell, Best) for cell in table.rows[-1]] == [False, True, False, False]
    assert "The mean leaves out d2, where some learner has no figure." in table.notes


def test_a_report_shows_the_chosen_learners_and_ranks_them_all():
    main, summary = document(ROWS, columns=["nb,j48 -c 0.1", "Mean rank"]).tables
    assert main.header == ["Dataset", "NB", "J48 -C 0.1"]
    assert main.rows[0] == ["autos", "96.00 -", "97.00 -"]
    assert any(note.startswith("Not shown, but counted") for note in main.notes)
    assert (summary.header, len(summary.rows)) == (["Learner", "Mean rank"], len(LEARNERS))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_seven_learners_by_eight_datasets_fit_one_latex_table(tmp_path):
    texts = [
        render(document(ROWS, sd=sd, mean=True, bayes=sd, wilcoxon=sd, label=f"tab:{sd}"), "latex")
        for sd in (False, True)
    ]
    for text in texts:
        first = text.split(r"\end{table")[0].replace(r"\allowbreak{}", "").replace("\\_", "_")
        assert r"\caption{Accuracy, \%}" in first
        assert all(name in first for name in [*LEARNERS, *DATASETS, "Mean", "Marks"])
        heading = first.split(r"\toprule")[1].split(r"\\")[0].split("&")[-1].strip()
        assert f"{heading.replace('{(}', '(')} {LEARNERS[-1]}." in first
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{''.join(texts)}"
        r"\end{document}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-600:]
    assert not re.search(rb"Overfull|too large", done.stdout)
    labels = re.findall(r"\\newlabel\{(.*?)\}\{\{(\d+)", (tmp_path / "paper.aux").read_text())
    assert labels[:3] == [("tab:False", "1"), ("tab:False-2", "2"), ("tab:True", "3")]


@pytest.mark.usefixtures("terminal")
def test_a_wrapped_name_is_indented():
    table = Table("", ["Learner", "Score"], [["J48 " * 40, "1.00"], ["NB", "2.00"]])
    lines = render(Document("", [table]), "table").splitlines()[2:]
    assert [line[:3] for line in lines] == ["J48", "  J", "  J", "NB "]


def test_compare_shows_the_chosen_columns_with_their_notes_alone(mdem):
    done = mdem(*IRIS, "-l", "mdem1", "--columns", "F1,accuracy", "--caption", "Our table")
    assert words(done).startswith("Our table Learner F1 Accuracy ---")
    assert "F1 is the macro average" in words(done)
    assert not re.search("Gain|Marks|SD|CPU", done.stdout)
    assert "Did you mean 'kappa'" in mdem(*IRIS, "--columns", "kapa", code=2).stderr
    assert "--label takes" in mdem(*IRIS, "--label", "a}b", code=2).stderr
    done = mdem(*IRIS, "-l", "mdem1", "--columns", "sd", "--format", "csv")
    assert "--columns is for tables" in done.stderr


def test_further_tests_are_shown_when_asked_for(mdem):
    two = (*IRIS, "-l", "mdem1", "-l", "mdem2")
    assert not re.search("Bayes|Wilcoxon", mdem(*two).stdout)
    text = words(mdem(*two, "--rope", "2.5", "--wilcoxon"))
    record = json.loads(mdem(*two, "--rope", "2.5", "--format", "json").stdout)[-1]
    shown = " ".join(f"{record[f'bayes_{r}']:.3f}" for r in ("better", "equivalent", "worse"))
    assert f"mdem2 {shown} " in text
    assert "within 2.5 points of its accuracy" in text
    assert "It is withheld: it needs 5 datasets" in text


def test_one_test_set_has_no_sd_and_no_bayesian_t_test(mdem):
    split = ("compare", "arff/iris.arff", "-l", "mdem1", "--split", "0.66", "--bayes")
    once, repeated = words(mdem(*split)), words(mdem(*split, "--repeats", "3"))
    assert "SD" not in once
    assert "It is withheld: it needs the results of several folds." in once
    assert "SD is between repeats." in repeated
    assert "P(better)" in repeated


def test_compare_says_whether_mdem_learned_from_the_test_rows(mdem):
    assert LEARNED in words(mdem(*IRIS, "-l", "mdem1"))
    assert FROZEN in words(mdem(*IRIS, "-l", "mdem1", "--freeze"))
    mixed = words(mdem(*IRIS, "-l", "mdem1", "-l", "mdem2 evolve=false"))
    assert "mdem1 learned from the test rows" in mixed
    assert "mdem2 evolve=false was frozen" in mixed
    assert "mdem1 learned from" in words(mdem(*IRIS, "-l", "mdem1", "-l", "mdem-auto"))
    assert "test rows" not in words(mdem(*IRIS, "-l", "majority"))


def test_the_legend_gives_the_spec_behind_a_short_name(mdem):
    text = words(mdem(*IRIS, "-l", "Ours=mdem2 evolve=false", "-l", "majority"))
    assert f"Learners: Ours = mdem2 evolve=false. {FROZEN}" in text


def test_a_report_on_an_experimenter_file(mdem, tmp_path):
    result = compare("arff/iris.arff", ["mdem1 evolve=false"], folds=3)
    (path := tmp_path / "results.arff").write_text(results_arff(result.rows))
    text = words(mdem("report", path, "--sd", "--mean"))
    assert FROZEN in text
    assert f"± {statistics.stdev(result.folds['accuracy'][3:]):.2f}" in text


@pytest.mark.parametrize(
    ("scheme", "options", "sentence"),
    [
        ("weka.classifiers.misc.MDEM", "-N 2 -F", FROZEN),
        ("weka.classifiers.misc.MDEM", "-N 2", LEARNED),
        ("mdem2", "", "It is not recorded whether MDEM learned from the test rows."),
    ],
)
def test_wekas_own_results_tell_by_their_options(scheme, options, sentence, mdem, tmp_path):
    texts = ("Key_Dataset", "Key_Run", "Key_Scheme", "Key_Scheme_options")
    numbers = ("Percent_correct", "Number_of_training_instances", "Number_of_testing_instances")
    lines = ["@relation r", *(f"@attribute {name} string" for name in texts)]
    lines += [*(f"@attribute {name} numeric" for name in numbers), "@data"]
    (path := tmp_path / "r.arff").write_text(
        "\n".join([*lines, f"iris,1,{scheme},'{options}',90,100,50\n"])
    )
    assert sentence in words(mdem("report", path))


@pytest.mark.parametrize(("frozen", "sentence"), [("false", LEARNED), ("true", FROZEN)])
def test_an_old_store_tells_by_its_recipes(frozen, sentence, mdem, tmp_path):
    dump = (STORED / "0.1.0/store-folds.sql").read_text("utf-8")
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as connection:
        connection.executescript(dump.replace('"frozen": false', f'"frozen": {frozen}'))
    assert sentence in words(mdem("report", tmp_path))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("format_name", ["csv", "json"])
def test_a_terminal_is_shown_control_characters_and_a_pipe_gets_them(
    format_name, tmp_path, mdem, monkeypatch
):
    name = "a\x1b[2J\x9bb"
    reader, writer = os.openpty()
    with os.fdopen(writer, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        Destination(format_name).show(Document("", [], [{"name": name}]))
        terminal.flush()
        shown = os.read(reader, 1000).decode()
    os.close(reader)
    assert r"[2J\x9bb" in shown
    assert not set(shown) & {"\x1b", "\x9b"}
    (path := tmp_path / "data.csv").write_text("x,y\n" + f"1,{name}\n2,b\n" * 3, encoding="utf-8")
    done = mdem(
        "compare", path, "-l", "mdem1", "--folds", 2, "--per-class", "--format", format_name
    )
    assert "[2J\x9bb" in done.stdout


STREAM = "arff/diabetes.arff", ["mdem1"]
TITLED = {"caption": "Our table", "label": "tab:ours"}


def test_a_stream_shows_the_chosen_columns_with_their_notes_alone():
    outcome = stream(*STREAM, filters=["none", "local"], window=100)
    usual = stream_document(outcome).tables[0]
    options = TableOptions(["Kappa-t,macro_f1", "accuracy"], **TITLED)
    main, purges, _ = stream_document(outcome, options=options).tables
    assert (main.title, main.label, purges.label) == ("Our table", "tab:ours", "tab:ours-2")
    assert main.header == ["Learner", "Kappa-t", "F1", "Accuracy"]
    assert [(r[0], r[3], r[1]) for r in main.rows] == [(r[0], r[1], r[3]) for r in usual.rows]
    assert "Kappa-t (temporal)" in " ".join(main.notes)
    assert not re.search("Gain|CPU", " ".join(main.notes))
    with pytest.raises(DataError, match="Did you mean 'seconds'"):
        stream_document(outcome, options=TableOptions(["second"]))


def test_curves_show_the_chosen_points_and_tables():
    curves = curve("arff/iris.arff", ["mdem1"], over="noise", at=[0, 0.1, 0.2], folds=3)
    usual = curves_document(curves).tables[0]
    main, kappa = curves_document(curves, TableOptions(["20%,0,kappa"], **TITLED)).tables
    assert (main.title, kappa.title, kappa.label) == ("Our table", "Kappa", "tab:ours-2")
    assert main.header == kappa.header == ["Learner", "20%", "0%"]
    assert main.rows == [[r[0], r[3], r[1]] for r in usual.rows]
    assert curves_document(curves, TableOptions(["accuracy"])).tables == [usual]
    check_curve_columns(TableOptions(["30%,sd"]), USUAL_METRICS)
    with pytest.raises(DataError, match="no column '30%'"):
        curves_document(curves, TableOptions(["30%"]))
    with pytest.raises(DataError, match="Did you mean 'kappa'"):
        check_curve_columns(TableOptions(["10%,kapa"]), USUAL_METRICS)


@pytest.mark.parametrize(
    ("floor", "names", "header"),
    [(None, "score,window", ["Score", "Crossing"]), (50, "largest", ["At 200 rows"])],
)
def test_a_calibration_shows_the_chosen_columns(floor, names, header):
    sizing = calibrate(*STREAM, rows=200, floor=floor)
    options = TableOptions([names], **TITLED)
    options.check(window_size_columns(floor))
    (table,) = window_size_document(sizing, options=options).tables
    assert (table.title, table.label) == ("Our table", "tab:ours")
    assert table.header == ["Learner", *header]
    assert not re.search("sqrt|shrinks", " ".join(table.notes))
    with pytest.raises(DataError, match="Did you mean 'score'"):
        TableOptions(["scores"]).check(window_size_columns(floor))
