import json
import re
import signal
import subprocess
import sys

import pytest

from mdem_ref.base.errors import has_extra
from tests.signals import heed_signals

needs_charts = pytest.mark.skipif(not has_extra("report"), reason="needs the report extra")
ARFF_HEADER = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
NOISY = ("-l", "mdem1", "--filter", "none", "--filter", "local", "--noise", "0.2")


def figures(done):
    varying = ("dataset", "seconds", "gain_ratio")
    return [{k: v for k, v in row.items() if k not in varying} for row in json.loads(done.stdout)]


def test_standard_input_gives_the_figures_of_the_file(mdem, arff_folder):
    path = arff_folder / "diabetes.arff"
    named = figures(mdem("stream", path, *NOISY, "--format", "json"))
    assert figures(mdem("stream", "-", *NOISY, "--format", "json", input=path.read_text())) == named
    assert [(row["learner"], row["filter"], "noise_f1" in row) for row in named] == [
        ("majority", "none", False),
        ("no-change", "none", False),
        ("mdem1", "none", False),
        ("mdem1", "local", True),
    ]
    assert (named[1]["kappa_temporal"], named[3]["warm_up"]) == (0, 153)


@needs_charts
def test_the_report_and_the_plot(mdem, arff_folder, tmp_path):
    data, page, plot = tmp_path / "$a_b$ & 5%.arff", tmp_path / "r.html", tmp_path / "p.png"
    data.write_bytes((arff_folder / "drift.arff").read_bytes())
    mdem("stream", data, *NOISY, "--window", "auto", "-o", page, "--plot", plot)
    html = page.read_text(encoding="utf-8")
    parts = [
        "On $a_b$ &amp; 5%, mdem1",
        "Kappa-t",
        "Windows chosen",
        "<img",
        "confusion",
        "--noise",
    ]
    assert sorted(parts, key=html.index) == parts
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.weka
@pytest.mark.usefixtures("terminal")
def test_a_failed_learner_is_marked_and_sorted_classes_fail_no_other(mdem, arff_folder):
    learners = [f"--learner={name}" for name in ("SGD", "DecisionTable", "SMO", "LWL", "Logistic")]
    options = ("--filter", "global", "--window", "20", "--refit", "10")
    lines = mdem("stream", arff_folder / "iris.arff", *learners, *options, code=1).stdout.split(
        "\n"
    )
    assert {line.split()[0] for line in lines if "failed" in line} == {"SGD"}
    assert max(map(len, lines)) <= 80


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_an_endless_stream_with_the_table_so_far(arff_folder):
    header, rows = (arff_folder / "drift.arff").read_text().split("@data\n")
    command = [sys.executable, "-m", "mdem_ref", "stream", "-", "-l", "mdem1"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, encoding="utf-8", preexec_fn=heed_signals, **pipes) as process:
        process.stdin.write(f"{header}@data\n{rows * 20}")  # Returns after the first chunk.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert process.stdout.read() == ""
        assert "no-change" in process.stderr.read()


@needs_charts
def test_calibrate_prints_its_points_and_draws_them(mdem, arff_folder, tmp_path):
    options = ("-l", "mdem1", "--measure", "kappa", "--plot", tmp_path / "c.svg", "--points")
    done = mdem("calibrate", arff_folder / "diabetes.arff", *options, "--format", "json")
    points = json.loads(done.stdout)
    assert [points[0]["point_rows"], points[-1]["point_rows"], len(points)] == [512, 26, 20]
    assert min(point["point_efficiency"] for point in points) == 0
    assert 30 < points[0]["point_score"] < 60
    assert "kappa" in (tmp_path / "c.svg").read_text(encoding="utf-8")


def test_the_points_are_saved(mdem, arff_folder, tmp_path):
    words, points = ("stream", arff_folder / "diabetes.arff", "-l", "mdem1"), tmp_path / "p.json"
    table = json.loads(mdem(*words, "--smooth", "all", "--points", points, "--format=json").stdout)
    last = json.loads(points.read_text())[-1]
    assert (last["learner"], last["start"], last["end"]) == ("mdem1", 154, 768)
    assert last["accuracy"] == pytest.approx(table[-1]["accuracy"])
    mdem(*words, "--points", tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text().startswith("learner,filter,end,accuracy,purged,start")
    assert ".csv or .json" in mdem(*words, "--points", tmp_path / "p.png", code=2).stderr
    assert "smooth" in mdem(*words, "--smooth", "lots", code=2).stderr


def test_mdem_drift_is_for_streams(mdem, arff_folder):
    assert "mdem-drift" in mdem("stream", "--help").stdout
    warning = mdem("compare", arff_folder / "iris.arff", "-l", "mdem-drift", "--folds", 2).stderr
    assert "Use mdem-auto here" in " ".join(warning.split())


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("header", "good_rows"),
    [(ARFF_HEADER, 3000), (ARFF_HEADER, 100_000), ("x,y\n", 3000), ("x,y\n", 90_000)],
    ids=["arff", "long arff", "csv", "long csv"],
)
def test_a_bad_row_still_gets_the_table_so_far(mdem, tmp_path, header, good_rows, piped):
    text = header + "1,a\n2,a\n8,b\n9,b\n" * (good_rows // 4) + "1,a,3\n" + "1,a\n" * 50
    (path := tmp_path / "late").write_text(text)
    done = mdem("stream", "-" if piped else path, "-l", "mdem1", input=text * piped, code=2)
    table, _, message = done.stderr.partition(f"line {header.count(chr(10)) + good_rows + 1}")
    assert (done.stdout, "3 values" in " ".join(message.split())) == ("", True)
    assert f": {good_rows:,} rows" in table
    assert re.search(r"no-change +50.00.*\nmdem1 +100.00", table)


def test_a_delay_that_lets_no_label_arrive_gets_a_warning(mdem, arff_folder):
    done = mdem("stream", arff_folder / "iris.arff", "-l", "mdem1", "--delay", 149)
    assert "Shorten --delay" in done.stderr
    done = mdem("stream", arff_folder / "iris.arff", "-l", "mdem1", "--delay", 148)
    assert "Shorten --delay" not in done.stderr


@pytest.mark.parametrize(("typed", "meant"), [("DriftMDEM", "mdem-drift"), ("river:ARF", "ARFCl")])
def test_a_learner_under_another_name_is_offered(mdem, arff_folder, typed, meant):
    pytest.importorskip("river")
    done = mdem("stream", arff_folder / "iris.arff", "-l", typed, code=2)
    assert f"Did you mean '{meant}" in done.stderr
