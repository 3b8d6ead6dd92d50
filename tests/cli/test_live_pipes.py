"""Commands on a real pipe that gets each row only once the one before has its answer."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from mdem_ref import IPPM, MDEM, read_dataset
from tests.chunks import in_chunks_of

ROWS = 40


@pytest.fixture
def data(mdem, arff_folder, tmp_path):
    """For each format, a file of new rows; and a model of the old ones."""
    lines = (arff_folder / "drift.arff").read_text().splitlines(keepends=True)
    top = lines.index("@data\n") + 1
    (tmp_path / "old.arff").write_text("".join(lines[: top + 300]))
    (tmp_path / "new.arff").write_text("".join(lines[:top] + lines[top + 300 :][:ROWS]))
    mdem("train", tmp_path / "old.arff", "-l", "mdem1", "-o", tmp_path / "model.json")
    mdem("convert", tmp_path / "new.arff", tmp_path / "new.csv")
    return tmp_path


@contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "mdem_ref", *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, encoding="utf-8", bufsize=1, **pipes) as process:
        (watchdog := threading.Timer(300, process.kill)).start()  # No answer must not hang CI.
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def converse(arguments, path, expected, is_answered=lambda row: True):
    """Sends the file row by row, and checks each line of the answer before the next row goes."""
    lines = path.read_text().splitlines(keepends=True)
    answers = expected.splitlines(keepends=True)
    waiting = len(answers) - sum(map(is_answered, lines[-ROWS:]))  # The answer's header.
    with running(*arguments) as process:
        process.stdin.write("".join(lines[:-ROWS]))
        for row in lines[-ROWS:]:
            process.stdin.write(row)
            for _ in range(waiting + is_answered(row)):
                assert process.stdout.readline() == answers.pop(0)
            waiting = 0
        process.stdin.close()
        assert (process.stdout.read(), process.wait()) == ("", 0)
        return process.stderr.read()


@pytest.mark.parametrize("name", ["new.arff", "new.csv"])
def test_predict_answers_each_row_as_for_a_file(mdem, data, name):
    options = ("--scores", "--carry-all")
    file = mdem("predict", data / "model.json", data / name, *options)
    said = converse(("predict", data / "model.json", "-", *options), data / name, file.stdout)
    assert said.endswith(file.stderr[file.stderr.index("Accuracy") :])


@pytest.mark.parametrize("to", ["arff", "weka-csv"])
def test_carried_numbers_go_on_to_other_formats_row_by_row(mdem, data, to):
    options = ("--scores", "--carry", 1, "--carry", 2, "--to", to)
    path = (data / "new.csv").rename(data / "stdin.csv")  # For the same @relation.
    file = mdem("predict", data / "model.json", path, *options)
    converse(("predict", data / "model.json", "-", *options), path, file.stdout)


@pytest.fixture
def in_chunks(mdem, monkeypatch):
    """Runs a command on a pipe whose rows come singly, and then at once. The two must agree."""

    def run(*arguments, **options):
        with monkeypatch.context() as patch:
            in_chunks_of(1, patch)
            singly = mdem(*arguments, **options)
        at_once = mdem(*arguments, **options)
        assert (singly.stdout, singly.stderr) == (at_once.stdout, at_once.stderr)
        return singly

    return run


@pytest.mark.parametrize("carried", ["wood", "id"])
def test_arff_waits_for_a_carried_column_that_later_rows_may_change(
    mdem, in_chunks, tmp_path, carried
):
    (tmp_path / "old.csv").write_text("size,wood,grade\n" + "1,oak,a\n9,ash,b\n" * 10)
    mdem("train", tmp_path / "old.csv", "-l", "mdem1", "-o", model := tmp_path / "model.json")
    (tmp_path / "stdin.csv").write_text(rows := "id,size,wood\n7,1,oak\n8,9,ash\n")
    options = ("--carry", carried, "--to", "arff")
    file = mdem("predict", model, tmp_path / "stdin.csv", *options)
    assert in_chunks("predict", model, "-", *options, input=rows).stdout == file.stdout


@pytest.fixture
def from_python(data):
    """A model and a filter that were fitted on a frame, with a date, a label and coded classes."""

    def rows(name):
        frame = read_dataset(data / name).frame
        days = pd.to_timedelta(frame.index % 9, "D")
        return frame.iloc[:, :-1].assign(
            day=pd.Timestamp("2024-02-01") + days,
            wood=np.where(frame.index % 3, "oak", "ash"),
            y=frame.iloc[:, -1].cat.codes,
        )

    old, new = rows("old.arff"), rows("new.arff")
    MDEM().fit(old.drop(columns="y"), old.y).save(data / "model.json")
    (ippm := IPPM()).filter(old.drop(columns="y"), old.y)
    ippm.save(data / "a.json")
    ippm.save(data / "b.json")
    # The first row shows neither that one column has dates nor that another is the class.
    return new.assign(day=new.day.mask(new.index < 2), y=new.y.mask(new.index < 2))


def test_a_model_from_python_answers_each_row_as_for_a_file(mdem, data, from_python):
    from_python.to_csv(path := data / "new.csv", index=False)
    options = ("--scores", "--carry-all")
    file = mdem("predict", data / "model.json", path, *options)
    said = converse(("predict", data / "model.json", "-", *options), path, file.stdout)
    assert said == file.stderr
    assert f"on {ROWS - 2} labelled rows" in said


def test_a_filter_from_python_answers_each_row_as_for_a_file(mdem, data, from_python):
    from_python.to_csv(path := data / "new.csv", index=False)
    options = ("-o", "-", "--force", "--state")
    kept = mdem("clean", path, *options, data / "a.json").stdout
    call = ("clean", "-", *options, data / "b.json")
    converse(call, path, kept, lambda row: row in kept.splitlines(keepends=True))
    assert (data / "a.json").read_text() == (data / "b.json").read_text()


def test_a_pipe_whose_first_class_is_unknown_is_still_scored(in_chunks, data, from_python):
    rows = from_python.assign(y=[None, 7, *[1] * (ROWS - 2)]).to_csv(index=False)
    call = ("predict", data / "model.json", "-")
    guessed, named = (in_chunks(*call, *more, input=rows) for more in ((), ("--class", "y")))
    assert (guessed.stdout, guessed.stderr) == (named.stdout, named.stderr)
    assert f"on {ROWS - 1} labelled rows" in guessed.stderr


def test_a_column_with_no_known_class_is_not_scored(in_chunks, data, from_python):
    rows = from_python.assign(batch=range(100, 100 + ROWS)).to_csv(index=False)
    assert in_chunks("predict", data / "model.json", "-", input=rows).stderr == ""


def test_a_date_from_python_that_may_be_read_two_ways_needs_its_form(in_chunks, data, from_python):
    call = ("predict", data / "model.json", "-", "--scores")
    rows = from_python.to_csv(index=False, date_format="%d/%m/%Y")
    assert "--date-format" in in_chunks(*call, input=rows, code=2).stderr
    told = in_chunks(*call, "--date-format", "dd/MM/yyyy", input=rows)
    assert told.stdout == in_chunks(*call, input=from_python.to_csv(index=False)).stdout


@pytest.mark.parametrize(("name", "spec"), [("new.arff", "auto"), ("new.csv", "local")])
def test_clean_answers_each_row_and_saves_the_same_state(mdem, data, name, spec):
    options = ("--force", "--filter", spec, "--state")
    mdem("clean", data / "old.arff", "-o", data / "kept.arff", *options, data / "a.json")
    (data / "b.json").write_bytes((data / "a.json").read_bytes())
    kept = mdem("clean", data / name, "-o", "-", *options, data / "a.json").stdout
    call = ("clean", "-", "-o", "-", *options, data / "b.json")
    converse(call, data / name, kept, lambda row: row in kept.splitlines(keepends=True))
    assert (data / "a.json").read_text() == (data / "b.json").read_text()


def test_stream_answers_each_row_and_ends_with_its_table(mdem, data):
    options = ("-l", "mdem1", "--filter", "local", "--predictions", "-")
    file = mdem("stream", data / "new.arff", *options)
    header, *rows = (line.split(",") for line in file.stdout.splitlines())
    assert header[:4] == ["row", "actual", "majority", "no-change"]
    assert [row[3] for row in rows[1:]] == [row[1] for row in rows[:-1]]
    scored = rows[ROWS // 5 :]
    accuracy = f"{100 * sum(row[1] == row[4] for row in scored) / len(scored):.2f}"
    said = converse(("stream", "-", *options), data / "new.arff", file.stdout)
    assert accuracy in next(line for line in said.splitlines() if line.startswith(header[4]))


def test_a_broken_feed_is_reported_while_its_pipe_is_open(mdem, tmp_path):
    header = "size,wood,grade\n"
    (tmp_path / "old.csv").write_text(header + "1,oak,a\n2,oak,a\n8,ash,b\n9,ash,b\n" * 10)
    mdem("train", tmp_path / "old.csv", "-l", "mdem1", "-o", tmp_path / "model.json")
    with running("predict", tmp_path / "model.json", "-") as process:
        process.stdin.write(f"{header}1,oak,\n")
        assert [process.stdout.readline() for _ in range(2)] == ["predicted\n", "a\n"]
        process.stdin.write("1,elm,\n")
        assert "line 3: 'elm' in 'wood' was not seen in training" in process.stderr.readline()
        process.stdin.write("9000,oak,\n" * 10)
        assert "'size' is far outside its training range" in process.stderr.readline()


@pytest.mark.parametrize("spec", ["auto", "local", "global"])
def test_a_late_label_or_class_changes_no_earlier_verdict(mdem, tmp_path, monkeypatch, spec):
    random = np.random.default_rng(1)

    def rows(woods, grades):
        cells = (random.choice(each, 60) for each in (range(9), woods, grades))
        return "".join(f"{a},{b},{c}\n" for a, b, c in zip(*cells, strict=True))

    old = "size,wood,grade\n" + rows(["oak", "ash"], [1, 2])
    new = old + rows(["oak", "elm", "yew"], [1, 2, 3])
    options = ("-o", "-", "--force", "--filter", spec, "--rejected", tmp_path / "out.csv")
    outcomes = set()
    for chunk_rows in 1, 7, 1000:
        state = tmp_path / f"{chunk_rows}.json"
        mdem("clean", "-", *options, "--state", state, input=old)
        with monkeypatch.context() as patch:
            in_chunks_of(chunk_rows, patch)
            kept = mdem("clean", "-", *options, "--state", state, input=new).stdout
        outcomes.add((kept, (tmp_path / "out.csv").read_text()))
    assert len(outcomes) == 1
