import csv
import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mdem_ref import DataError, DataWarning, audit, compare, read_dataset
from mdem_ref.learners.audit import LabelAudit
from tests.io.cells import arff_text

FIELDS = [
    "row",
    "line",
    "label",
    "suggested",
    "p_wrong",
    "flagged",
    "ask",
    "checked",
    "fingerprint",
]
SWAPPED = [4, 31, 77, 110]  # Rows, from 1.
UNLABELLED = 9
CLASSES = "cat", "<b>dog"


def lines(swapped=SWAPPED):
    """A CSV file that is sorted by true class, with a gap between the classes."""
    generator = np.random.default_rng(0)
    yield "id,size,coat,class"
    for row in range(1, 121):
        true = row > 60
        size, coat = generator.normal(10 + 8 * true), generator.choice(["long", "short"])
        label = "?" if row == UNLABELLED else CLASSES[true ^ (row in swapped)]
        yield f"{row:04},{size:.2f},{coat},{label}"


@pytest.fixture
def pets(tmp_path):
    path = tmp_path / "pets.csv"
    path.write_text("\n".join([*lines(), ""]))
    return path


def test_json_csv_and_python_rank_every_labelled_row_alike(mdem, pets):
    records = json.loads(mdem("audit", pets, "--format", "json", "--top", 1).stdout)
    assert list(records[0]) == FIELDS
    assert sorted(r["row"] for r in records) == [r for r in range(1, 121) if r != UNLABELLED]
    assert all(r["line"] == r["row"] + 1 for r in records)
    assert sorted(r["row"] for r in records if r["flagged"] is True) == SWAPPED
    assert all(r["suggested"] == CLASSES[r["row"] > 60] != r["label"] for r in records[:4])
    chances = [r["p_wrong"] for r in records]
    assert chances == sorted(chances, reverse=True)
    written = list(csv.DictReader(io.StringIO(mdem("audit", pets, "--format", "csv").stdout)))
    assert [float(r["p_wrong"]) for r in written] == chances
    with pytest.warns(DataWarning, match="row id"):
        result = audit(pets)
    assert result.table.to_dict("records") == records
    assert result.noise_rate == pytest.approx(4 / 119, abs=0.01)
    assert (np.flatnonzero(~result.keep) + 1).tolist() == SWAPPED
    assert result.mix_ups["flagged"].tolist() == [2, 2]


@pytest.mark.parametrize("name", ["table", "markdown", "latex", "html"])
def test_every_page_shows_the_rate_the_mix_ups_and_the_top_rows(mdem, pets, name):
    text = mdem("audit", pets, "--format", name, "--top", 5).stdout
    for part in "4 of 119 labelled rows flagged", "Estimated noise rate", "taken for which", "111":
        assert part in text


def test_a_list_that_goes_to_a_file_comes_with_its_count_and_the_next_step(mdem, pets, tmp_path):
    said = mdem("audit", pets, "-o", tmp_path / "review.csv").stderr
    assert "4 of 119 rows flagged. To review, fill in 'checked'" in said


def test_the_mix_ups_name_the_label_and_then_the_likely_class(mdem, pets):
    pets.write_text("\n".join(lines(swapped=[4, 20, 31, 45])))
    assert re.search(r"^<b>dog +cat +[34]\.\d +4$", mdem("audit", pets).stdout, re.MULTILINE)


def test_the_html_page_sets_each_suspect_beside_rows_of_the_other_class(mdem, pets):
    page = mdem("audit", pets, "--format", "html", "--top", 4).stdout
    assert "<b>dog" not in page
    sections = page.split("In detail</summary>")[1].split("<section>")[1:]
    assert len(sections) == 4
    for section in sections:
        header, *rows = (re.findall(r">([^<]*)</t[dh]>", r) for r in section.split("<tr>")[1:])
        suspect, *similar = rows
        assert header == ["Row", "class", "id", "size", "coat"]
        assert int(suspect[0]) in SWAPPED
        assert len(similar) == 5
        assert sum(row[1] != suspect[1] for row in similar) >= 4
        assert all(abs(float(row[3]) - float(suspect[3])) < 3 for row in similar)


def test_the_written_files_differ_from_the_input_in_the_flagged_rows_alone(mdem, pets, tmp_path):
    mdem("audit", pets, "--cleaned", "out.csv", "--relabelled", "new.csv", cwd=tmp_path)
    kept = [line for row, line in enumerate(lines()) if row not in SWAPPED]
    assert (tmp_path / "out.csv").read_text().splitlines() == kept
    assert (tmp_path / "new.csv").read_text().splitlines() == list(lines(swapped=[]))


def test_a_new_label_is_spelt_as_the_file_spells_it(mdem, pets):
    def coded(rows):
        return "\n".join([*rows, ""]).replace("cat", "1.0").replace("<b>dog", "2.0")

    done = mdem("audit", "-", "--relabelled", "-", input=coded(lines()))
    assert done.stdout == coded(lines(swapped=[]))
    assert "4 of 119" in done.stderr


def test_arff_keeps_its_header_and_weights(mdem, arff_folder, tmp_path):
    clean = replace(read_dataset(arff_folder / "iris.arff"), weights=np.resize([1, 2.5], 150))
    clean = clean.take(np.r_[:50, 100:150])
    noisy = clean.take(slice(None))
    noisy.frame.iloc[[3, 17], -1] = "Iris-virginica"
    (tmp_path / "in.arff").write_text(arff_text(noisy), encoding="utf-8")
    mdem("audit", "in.arff", "--relabelled", "out.arff", cwd=tmp_path)
    assert (tmp_path / "out.arff").read_text(encoding="utf-8") == arff_text(clean)


@pytest.mark.parametrize("option", ["--cleaned", "--relabelled"])
def test_nothing_is_written_if_a_class_loses_too_much(mdem, pets, tmp_path, option):
    out = tmp_path / "out.csv"
    done = mdem("audit", pets, option, out, "--max-loss", 0.02, code=2)
    assert "'cat' would lose 2 of its 59 rows" in done.stderr
    assert not out.exists()
    mdem("audit", pets, option, out, "--max-loss", 0.02, "--force")
    assert out.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-l", "mdem2"], "needs probabilities"),
        (["--threshold", 40], "--threshold must be a number above 0 and below 1"),
        (["--cleaned", "pets.csv"], "input"),
        (["--cleaned", "a.csv", "-o", "a.csv"], "two outputs"),
        (["--cleaned", "a.xyz"], "format to write"),
        (["--cleaned", "-", "--format", "json"], "name a file for the report"),
    ],
)
def test_a_bad_call_is_refused(mdem, pets, tmp_path, options, cause):
    assert cause in mdem("audit", pets, *options, code=2, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["pets.csv"]


@pytest.mark.parametrize(
    "learner", ["LogisticRegression", pytest.param("NB", marks=pytest.mark.weka)]
)
def test_another_learner_can_judge(mdem, pets, learner):
    pytest.importorskip("sklearn")
    records = json.loads(mdem("audit", pets, "-l", learner, "--format", "json").stdout)
    assert sorted(r["row"] for r in records if r["flagged"]) == SWAPPED


def test_a_shuffled_csv_file_gives_the_same_chances(arff_folder, tmp_path):
    frame, chances = read_dataset(arff_folder / "vote.arff").frame, []
    for order in np.arange(len(frame)), np.random.default_rng(0).permutation(len(frame)):
        frame.iloc[order].to_csv(tmp_path / "vote.csv", index=False)
        table = audit(tmp_path / "vote.csv").table
        chances.append(dict(zip(order[table["row"] - 1], table["p_wrong"], strict=True)))
    assert chances[0] == chances[1]


def test_a_dataset_a_frame_and_arrays_agree(arff_folder):
    data = read_dataset(arff_folder / "iris.arff")
    expected = audit(arff_folder / "iris.arff").table
    pd.testing.assert_frame_equal(audit(data).table, expected)
    for given in data.frame, (data.frame.iloc[:, :-1].to_numpy(), data.frame.iloc[:, -1]):
        pd.testing.assert_frame_equal(audit(given).table, expected.assign(line=expected["row"]))


def test_one_class_is_refused_and_no_pattern_draws_a_warning():
    X = np.random.default_rng(0).normal(size=(100, 2))
    with pytest.raises(DataError, match="two classes or more"):
        audit((X, ["a"] * 100))
    with pytest.warns(DataWarning, match="no better than guessing"):
        audit((X, ["a"] * 90 + ["b"] * 10))
    with pytest.warns(DataWarning, match="cannot recognise 'c'"):
        audit((X, [*np.where(X[:98, 0] > 0, "a", "b"), "c", "c"]))


def test_as_a_filter_it_helps_a_learner_under_noise(arff_folder):
    filters = ["none", "audit", "audit threshold=0.9"]
    table = compare(
        arff_folder / "iris.arff",
        "KNeighborsClassifier n_neighbors=1",
        filters=filters,
        noise=0.3,
        folds=3,
    ).table
    plain, audited, cautious = table["accuracy"].iloc[-3:]
    assert audited > plain + 10
    assert audited > cautious


def test_as_a_filter_it_sees_the_training_rows_alone(monkeypatch):
    X, seen, real = np.arange(60.0)[:, None] ** 1.5, [], LabelAudit.judge
    monkeypatch.setattr(
        LabelAudit, "judge", lambda self, rows: seen.append(rows.X[:, 0]) or real(self, rows)
    )
    compare(pd.DataFrame(X).assign(y=X[:, 0] > 150), "mdem1", filters="audit", folds=3, jobs=1)
    folds = [values for values in seen if len(values) > 1]
    assert [len(values) for values in folds] == [40] * 3
    assert (np.unique(np.concatenate(folds), return_counts=True)[1] == 2).all()


def test_a_job_can_name_the_filter(mdem, arff_folder, tmp_path):
    iris = arff_folder / "iris.arff"
    job = f"datasets = ['{iris}']\nlearners = ['mdem1']\nfilters = ['audit']\n"
    (tmp_path / "job.toml").write_text(job + "folds = 2\nnoise = 0.3\n")
    mdem("run", "job.toml", "-o", "out", "-j", 1, cwd=tmp_path)
    done = mdem("report", "out", "--format", "json", cwd=tmp_path)
    expected = compare(iris, "mdem1", filters="audit", folds=2, noise=0.3).table
    assert json.loads(done.stdout)[-1]["accuracy"] == pytest.approx(expected["accuracy"].iloc[-1])


def test_a_stream_refuses_it_with_the_reason(mdem, arff_folder):
    done = mdem("stream", arff_folder / "drift.arff", "-l", "mdem1", "--filter", "audit", code=2)
    assert "needs all the rows" in done.stderr


def test_clean_points_to_it_on_a_small_file(mdem, pets, monkeypatch):
    assert "mdem audit" in mdem("clean", pets, "-o", "-").stderr.replace("\n", " ")
    assert "mdem audit" in mdem("clean", pets, "-o", "-", "--filter", "audit", code=2).stderr
    monkeypatch.setattr("mdem_ref.reporting.tables.wrong_labels._SMALL_FILE", 120)
    assert "audit" not in mdem("clean", "-", "-o", "-", input=pets.read_text()).stderr


def test_keep_ids_lets_the_audit_learn_from_a_row_id():
    frame = pd.DataFrame({"id": range(200), "x": np.random.default_rng(0).normal(size=200)})
    frame["class"] = np.where((frame["id"] < 100) ^ (frame["id"] % 50 == 25), "early", "late")
    with pytest.warns(DataWarning) as warned:
        assert audit(frame).keep[25::50].any()
    assert any("row id" in str(each.message) for each in warned)
    assert not audit(frame, keep_ids=True).keep[25::50].any()
