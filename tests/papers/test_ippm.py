import csv

import pytest

from mdem_ref import compare
from mdem_ref.data.selection import load_examples
from mdem_ref.evaluation.prequential.run import stream
from mdem_ref.io.options import ReadOptions
from mdem_ref.papers.ippm import LEARNERS, IppmExperiment, Scale, Tier


def test_the_default_says_all_that_it_scales_down():
    tiers = Scale().tiers(LEARNERS, 45_312)
    assert tiers == [
        Tier(["J48", "NB", "SMO", "IBk", "DecisionTable"], 10_000, 45_312),
        Tier(["MLP", "KStar", "LWL"], 2000, 4000),
    ]
    said = " ".join(Scale().reductions(tiers, 45_312))
    for size in ("of 10,000", "of 2,000", "first 4,000", "500 or 1,000", "11,328", "every 100"):
        assert size in said


def test_full_scales_nothing():
    full = Scale(full=True)
    tiers = full.tiers(LEARNERS, 45_312)
    assert tiers == [Tier(list(LEARNERS), 45_312, 45_312)]
    assert (full.window_for(45_312), full.refit_every) == (11_328, 1)
    assert full.reductions(tiers, 45_312) == []


def test_the_fair_figures_are_those_of_compare_and_stream(arff_folder):
    path, settings = arff_folder / "diabetes.arff", {"noise": 0.3, "seed": 2}
    data, ticks = load_examples(path, ReadOptions()), []
    study = IppmExperiment(
        data, Scale(), **settings, jobs=1, progress=lambda *tick: ticks.append(tick)
    ).run(["mdem1"])
    for admit in ("all", "kept"):
        for mode, run in (("batch", compare), ("incremental", stream)):
            table = run(path, "mdem1", filters=f"local admit={admit}", window=192, **settings).table
            assert (
                study.rows_of(mode, "local", admit)["mdem1"]["accuracy"]
                == table["accuracy"].iloc[-1]
            )
    plain, filtered = (study.rows_of("batch", name)["mdem1"] for name in ("none", "local"))
    assert plain["kept_rows_accuracy"] < min(plain["accuracy"], filtered["kept_rows_accuracy"]) - 5
    assert ticks == sorted(ticks)
    assert ticks[-1] == (600, 600)


@pytest.mark.weka
@pytest.mark.usefixtures("terminal")
def test_the_command_writes_its_tables_and_charts(mdem, arff_folder, tmp_path):
    pytest.importorskip("matplotlib")
    header, rows = (arff_folder / "drift.arff").read_text().split("@data\n")
    data = tmp_path / "short.arff"
    data.write_text(header + "@data\n" + "".join(rows.splitlines(keepends=True)[:70]))
    done = mdem("reproduce", "ippm", data, "-l", "J48", "-l", "KStar", "-o", tmp_path / "out")
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "refitted every 100 rows" in done.stdout
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        *("ippm-accuracy-time.png", "ippm-calibration.png", "report.html", "results.csv")
    ]
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8") as file:
        found = [row["experiment"] for row in csv.DictReader(file) if row["learner"] in LEARNERS]
    assert [found.count(part) for part in ("calibration", "batch", "incremental")] == [2, 6, 10]
