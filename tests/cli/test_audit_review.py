"""The audit's list, filled in and given back. Reviews are simulated from the known true labels."""

import csv
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from mdem_ref import DataError, DataWarning, audit

ROWS = 240
_random = np.random.default_rng(0)
TRUE = np.arange(ROWS) % 2
SIZES = _random.normal(3 * TRUE).round(2)
WRONG = _random.random(ROWS) < np.where(abs(SIZES - 1.5) < 1, 0.4, 0.08)
CALL = "audit", "data.csv", "--nominal", "class"


class Desk:
    """A data file, and its audit's list with the true label in each row that is asked."""

    def __init__(self, mdem, folder, classes=("cat", "dog")):
        self.mdem, self.folder, self.classes = mdem, folder, classes
        with (folder / "data.csv").open("w", newline="", encoding="utf-8") as file:
            labels = (classes[k] for k in TRUE ^ WRONG)
            rows = zip(map("{:05}".format, range(ROWS)), SIZES, labels, strict=True)
            csv.writer(file).writerows([("order.id", "size", "class"), *rows])
        self.records = self.filled(self.run("--format", "csv", "--carry", "order.id").stdout)
        self.answers = {int(r["row"]): r["checked"] for r in self.records if r["checked"]}
        self.asked = next(r for r in self.records if r["checked"])
        self.line = self.records.index(self.asked) + 2

    def run(self, *words, code=0):
        return self.mdem(*CALL, *words, cwd=self.folder, code=code)

    def filled(self, text):
        records = list(csv.DictReader(io.StringIO(text)))
        for record in (r for r in records if r["ask"] == "True"):
            record["checked"] = self.classes[TRUE[int(record["row"]) - 1]]
        return records

    def save(self, records=None, name="review.csv", encoding="utf-8", **dialect):
        records = records or self.records
        with (self.folder / name).open("w", newline="", encoding=encoding) as file:
            writer = csv.DictWriter(file, records[0], **dialect)
            writer.writeheader()
            writer.writerows(records)
        return name

    def understood(self, *names):
        flags = [word for name in names for word in ("--reviewed", name)]
        records = json.loads(self.run(*flags, "--format", "json", "--strict").stdout)
        return {r["row"]: r["checked"] for r in records if r["checked"] is not None}

    def refusal(self, *words):
        return self.run("--reviewed", self.save(), *words, code=2).stderr


@pytest.fixture
def desk(mdem, tmp_path):
    return Desk(mdem, tmp_path)


def test_the_list_asks_for_fifty_rows_and_carries_cells_as_they_are_spelt(desk):
    assert len(desk.answers) == 50
    assert all(r["order.id"] == f"{int(r['row']) - 1:05}" for r in desk.records)
    data = desk.folder / "data.csv"
    data.write_text(data.read_text().replace("size", "line"))
    assert "order.id,line_,class," in desk.run("--carry-all", "--format", "csv").stdout


def in_a_spreadsheet(text):
    """What a spreadsheet makes of a cell that is opened or typed."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text in ("1-2", "3-4"):
        return date(2024, int(text[0]), int(text[2]))
    try:
        return float(f"{float(text):.15g}")
    except ValueError:
        return f"'{text}" if text.startswith("=") else text


def as_saved(value):
    if isinstance(value, bool):
        return "WAHR" if value else "FALSCH"
    if isinstance(value, date):
        return f"{value:%d. %b}"
    return f"{value:.9G}".replace(".", ",") if isinstance(value, float) else value


@pytest.mark.parametrize(
    "classes",
    [
        ("café", "thé; vert"),
        ("007", "010"),
        ("true", "false"),
        ("1-2", "3-4"),
        ("0.5", "1.50"),
        ("12345678901234567890", "22345678901234567890"),
        ("=a+1", "NA"),
    ],
    ids=lambda classes: classes[0],
)
def test_a_review_survives_a_spreadsheet(mdem, tmp_path, classes):
    desk = Desk(mdem, tmp_path, classes)
    kept = sorted(desk.records, key=lambda r: (r["label"], r["order.id"]))
    kept = [r | {"note": ""} for r in kept if r["checked"] or int(r["row"]) % 3]
    kept[5]["note"] = "ask Jo"
    sheet = [{name: in_a_spreadsheet(text) for name, text in r.items()} for r in kept]
    saved = [{name: as_saved(value) for name, value in r.items()} for r in sheet]
    assert desk.understood(desk.save(saved, encoding="utf-8-sig", delimiter=";")) == desk.answers

    pytest.importorskip("xlsxwriter")
    pd.DataFrame(sheet).to_excel(tmp_path / "review.xlsx", index=False, engine="xlsxwriter")
    assert desk.understood("review.xlsx") == desk.answers
    assert "replace a review" in desk.run("--cleaned", "review.xlsx", code=2).stderr


@pytest.mark.parametrize(
    "classes", [("007", "7"), ("12345678901234567891", "12345678901234567892")]
)
def test_classes_that_a_spreadsheet_has_made_alike_are_refused(mdem, tmp_path, classes):
    desk = Desk(mdem, tmp_path, classes)
    assert desk.understood(desk.save()) == desk.answers
    desk.records = [{n: as_saved(in_a_spreadsheet(t)) for n, t in r.items()} for r in desk.records]
    assert "could be any of" in desk.refusal()


def test_case_and_padding_in_an_answer_do_not_matter(desk):
    desk.asked["checked"] = f" {desk.asked['checked'].upper()} "
    assert desk.understood(desk.save()) == desk.answers


@pytest.mark.parametrize(
    ("column", "text", "cause"),
    [
        ("checked", "dgo", "'dgo' for row"),
        ("label", "{other}", "put the true label under 'checked'"),
        ("label", "dgo", "put the true label under 'checked'"),
        ("row", "999", "not the number of a labelled row"),
        ("row", "", "not the number of a labelled row"),
        ("row", "240", "another row's fingerprint"),
    ],
)
def test_a_slip_is_refused_with_its_line(desk, column, text, cause):
    desk.asked[column] = text.format(other="dog" if desk.asked["label"] == "cat" else "cat")
    message = desk.refusal()
    assert f"review.csv, line {desk.line}: " in message
    assert cause in message


def test_two_answers_for_a_row_are_refused(desk):
    other = "dog" if desk.asked["checked"] == "cat" else "cat"
    desk.records.append(desk.asked | {"checked": other})
    assert f"line {ROWS + 2}: row {desk.asked['row']} has two answers" in desk.refusal()


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: lines[:-1],
        lambda lines: [lines[0], *lines[:0:-1]],
        lambda lines: [*lines[:-1], f"00239,9.5,{lines[-1][-3:]}"],
    ],
    ids=["shortened", "sorted", "edited"],
)
def test_a_review_of_a_file_that_has_changed_is_refused(desk, change):
    data = desk.folder / "data.csv"
    data.write_text("\n".join(change(data.read_text().splitlines())))
    assert "has changed since its audit" in desk.refusal()


def test_other_line_ends_and_other_options_are_no_change(desk):
    data = desk.folder / "data.csv"
    data.write_text(data.read_text())
    desk.run("--reviewed", desk.save(), "--ignore", "order.id", "--threshold", 0.7)


def test_a_second_round_keeps_the_answers_of_the_first(desk):
    second = desk.filled(desk.run("--reviewed", desk.save(), "--format", "csv").stdout)
    both = desk.understood(desk.save(second, "second.csv"))
    assert len(both) == 100
    assert both.items() > desk.answers.items()
    only_new = desk.save([r for r in second if r["ask"] == "True"], "new.csv")
    assert desk.understood("review.csv", only_new) == both


@pytest.mark.parametrize("flag", ["-o", "--cleaned", "--relabelled"])
def test_a_list_is_replaced_only_while_it_has_no_answers(desk, flag):
    desk.run("-o", "review.csv")
    desk.run(flag, "review.csv")
    before = (desk.folder / desk.save(encoding="utf-16", delimiter="\t")).read_bytes()
    assert "replace a review" in desk.run(flag, "review.csv", code=2).stderr
    desk.mdem("convert", "data.csv", "review.csv", cwd=desk.folder, code=2)
    assert (desk.folder / "review.csv").read_bytes() == before


def test_the_written_files_have_the_reviewed_labels_as_given(desk):
    desk.run("--reviewed", desk.save(), "--cleaned", "kept.csv", "--relabelled", "new.csv")
    for name in "kept.csv", "new.csv":
        labels = pd.read_csv(desk.folder / name, index_col="order.id")["class"]
        assert {row: labels[row - 1] for row in desk.answers} == desk.answers


def test_the_report_and_the_summary_give_the_interval_and_what_is_left(desk):
    text = desk.run("--reviewed", desk.save(), "--summary", "job.json").stdout
    wrong = WRONG[np.array([*desk.answers]) - 1].sum()
    for part in "95% interval", f"50 rows, {wrong} of them wrong", "would find about":
        assert part in text
    (counts,) = json.loads((desk.folder / "job.json").read_text())["files"]
    low, high = counts["noise_interval"]
    assert low < WRONG.mean() < high


def test_a_review_of_only_the_errors_is_applied_and_teaches_nothing(desk):
    errors = desk.save([r for r in desk.records if r["checked"] not in ("", r["label"])])
    done = desk.run("--reviewed", errors, "--format", "json")
    assert "says nothing of the other rows" in done.stderr
    before = {int(r["row"]): float(r["p_wrong"]) for r in desk.records}
    for record in json.loads(done.stdout):
        assert record["p_wrong"] == (1 if record["checked"] else before[record["row"]])


def test_a_json_list_can_be_given_back(desk):
    (desk.folder / "list.json").write_text(
        desk.run("--reviewed", desk.save(), "--format", "json").stdout
    )
    assert desk.understood("list.json") == desk.answers


def reviewed(data, true, **options):
    table = audit(data).table
    table.loc[table["ask"], "checked"] = true[table["row"][table["ask"]] - 1]
    return audit(data, reviewed=table, **options)


def test_a_review_finds_mistakes_between_similar_classes_and_lifts_the_ban_on_dropping_them():
    random, true = np.random.default_rng(1), np.arange(1500) % 2
    X = random.normal(np.outer(true, [4, 0]))
    wrong = random.random(1500) < 0.4 * (-abs(X[:, 0] - 2)).argsort().argsort() / 1500
    before, after = audit((X, true ^ wrong)), reviewed((X, true ^ wrong), true)
    assert before.keep.all()
    assert (~after.keep[wrong]).mean() > 0.25
    assert wrong[~after.keep].mean() > 0.85
    assert after.interval[0] < wrong.mean() < after.interval[1]


def test_a_review_clears_flags_that_came_from_overlap():
    true = np.arange(1000) % 2
    data = np.random.default_rng(2).normal(np.outer(true, [0.6, 0])), true
    assert audit(data).table["flagged"].sum() > 50
    assert not reviewed(data, true).table["flagged"].any()


def test_a_frame_carries_its_own_values_and_takes_a_class_that_no_row_has(tmp_path):
    labels = pd.Categorical.from_codes(TRUE, ["cat", "dog", "fox"])
    frame = pd.DataFrame({"size": SIZES, "class": labels})
    table = audit(frame, carry="size").table
    assert table["size"].tolist() == SIZES[table["row"] - 1].tolist()
    table.loc[table["row"] == 3, "checked"] = "fox"
    with pytest.warns(DataWarning, match="says nothing of the other rows"):
        audit(frame, reviewed=table, cleaned=tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["class"][:4].tolist() == ["cat", "dog", "fox", "dog"]
    with pytest.raises(DataError, match="no column 'checked'"):
        audit(frame, reviewed=table.drop(columns="checked"))
    with pytest.warns(DataWarning) as warned:
        audit(frame, reviewed=table[["row", "checked"]])
    assert "no fingerprints" in str(warned[0].message)
