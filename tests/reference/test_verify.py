"""`mdem verify` and `verify`, as the author of another implementation meets them."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mdem_ref import IPPM, MDEM, DataError, read_dataset, verify
from mdem_ref.reference.cases import answer, vectors

DOCS = Path(__file__).parents[2] / "docs"
RIGHT = '{"predicted": ["a"], "scores": [[0.15, 0.26]]}'  # For mdem-order-1.


def run(mdem, command, *options, code):
    arguments = ("--command", command, "--only", "mdem-order-1", "--format", "json", *options)
    return json.loads(mdem("verify", *arguments, code=code).stdout)


def printed_with(form):
    def function(case):
        given = answer(case)
        return given | {"scores": [[s and float(form % s) for s in row] for row in given["scores"]]}

    return function


@pytest.mark.parametrize("form", ["%g", "%f"])
def test_six_digits_are_enough(form):
    assert verify(printed_with(form)).ok


def test_fewer_digits_are_named_as_the_cause():
    table = verify(printed_with("%.4f"), only="evolving").table
    assert set(table["slip"].dropna()) == {
        "the scores are rounded too much: print six digits or more"
    }


def test_a_function_sees_no_answer_and_its_exception_fails_one_case():
    def function(case):
        assert set(case) == {"algorithm", "parameters", "classes", "attributes", "train", "test"}
        given = answer(case)
        case["train"].clear()
        return given if case["parameters"]["order"] != 2 else 1 / 0

    result = verify(function, only=["mdem-order-1", "mdem-order-2", "mdem-order-3"])
    assert list(result.table["result"]) == ["passed", "failed", "passed"]
    assert "mdem-order-2 failed: ZeroDivisionError" in str(result)
    assert not result.ok
    assert not result


def test_supporting_nothing_is_no_pass():
    result = verify(lambda case: {"unsupported": True})
    assert not result.ok
    assert "nothing was checked" in str(result)
    with pytest.raises(DataError, match="Did you mean 'mdem-tie'"):
        verify(answer, only="mdem-tye")


def test_the_recipe_for_pytest():
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "verify.md").read_text("utf-8"), re.S)
    exec(code, names := {})
    names["test_my_mdem"]()


def test_the_report_has_the_row_both_answers_the_slip_and_the_working(mdem):
    wrong = shlex.quote('{"predicted": ["a"], "scores": [[58.752, 142.221]]}')
    done = mdem("verify", "--command", f"echo {wrong}", "--only", "check-value", code=1)
    text = " ".join(done.stdout.split())
    assert text.startswith("MDEM, the paper's rules")
    assert "mdem-check-value 1 expected a [48.96, 106.6657], got a [58.752, 142.221] n + 1" in text
    assert "a x 11.6 5 58.752 48.96 -9.792 1 -48.96" in text


@pytest.mark.parametrize(
    "command",
    [
        f"echo starting >&2; echo '{RIGHT}'",
        f"sleep 60 & echo '{RIGHT}'",
        """echo '{"predicted": "a", "scores": [[0.15, 0.26]]}'""",
    ],
)
def test_harmless_habits_pass(mdem, command):
    assert run(mdem, command, code=0)[0]["result"] == "passed"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo no such file >&2; exit 3", "code 3. Its standard error ends: no such file"),
        ("kill -TERM $$", "crashed: Terminated"),
        ("true", "printed nothing"),
        ("yes", "over 20 MB"),
        ("yes >&2", "over 20 MB"),
        (f"echo loading; echo '{RIGHT}'", "not one JSON value, at 'loading"),
        (r"printf '\377'", "not JSON in UTF-8"),
        ("echo '[1]'", 'an object with "predicted"'),
        ("""echo '{"predicted": ["a"]}'""", 'no "scores"'),
        ("""echo '{"predicted": ["a", "b"]}'""", "2 entries, not 1"),
        ("""echo '{"predicted": [0]}'""", "'0' in row 1. Use 'a', 'b'"),
        ("""echo '{"predicted": ["a"], "scores": [[1]]}'""", "one for each class"),
        ("""echo '{"predicted": ["a"], "scores": [[1, "x"]]}'""", "must hold numbers"),
        ("""echo '{"predicted": ["a"], "scores": [[NaN, 0.26]]}'""", "got a [nan, 0.26]"),
    ],
)
def test_a_broken_command_fails_with_the_cause(mdem, command, cause):
    assert cause in run(mdem, command, code=1)[0]["cause"]


def test_a_command_that_hangs_is_stopped_with_its_children_and_the_rest_go_on(mdem, tmp_path):
    pid = tmp_path / "pid"
    command = f"""grep -q '"order": 1' && {{ sleep 60 & echo $! > {pid}; wait; }}
        echo '{{"unsupported": [true]}}'"""
    hung, other = run(mdem, command, "--only", "mdem-order-3", "--timeout", 2, code=1)
    assert "timed out after 2 s (--timeout)" in hung["cause"]
    assert other["result"] == "unsupported"
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(pid.read_text())).status() == psutil.STATUS_ZOMBIE


def test_the_vectors_are_written(mdem, tmp_path):
    mdem("verify", "--vectors", tmp_path / "new")
    written = {path.stem: json.loads(path.read_text()) for path in (tmp_path / "new").iterdir()}
    assert written == {vector["name"]: vector for vector in vectors()}


@pytest.fixture(scope="module")
def labor(arff_folder):
    frame = read_dataset(arff_folder / "labor.arff").frame
    return arff_folder / "labor.arff", frame.iloc[:, :-1], frame.iloc[:, -1]


def test_answers_for_ones_own_data(mdem, labor, tmp_path):
    (data, X, y), file = labor, tmp_path / "answers.json"
    codes, scores = (model := MDEM(2).fit(X, y)).scored(X, evolve=True)
    given = {"predicted": model.classes_[codes].tolist(), "scores": scores.tolist()}
    file.write_text(json.dumps(given))
    mdem("verify", data, file, "-l", "mdem2 evolve=true")
    text = mdem("verify", data, file, "-l", "mdem2", code=1).stdout
    assert "labor, row 2 (" in text
    assert "test rows join their classes" in text


def test_a_table_of_answers_as_r_writes_it(mdem, labor, tmp_path):
    (data, X, y), file = labor, tmp_path / "answers.csv"
    found = IPPM(9, min_class=2).judge(X, y)
    rows = enumerate(zip(found.keep, found.scores, strict=True), 1)
    lines = [f'"{i}",{str(keep).upper()},{good:g},{bad:g}\n' for i, (keep, (bad, good)) in rows]
    file.write_text('"","keep","good","bad"\n' + "".join(lines))
    mdem("verify", data, file, "--filter", "local window=9 min_class=2")
    done = mdem("verify", data, file, "--filter", "local window=8 min_class=2", code=1)
    assert "window is too large by one" in done.stdout
    file.write_text("keep\n" + "".join(f"{int(keep)}\n" for keep in found.keep))
    done = mdem("verify", data, file, "--filter", "local window=9 min_class=2")
    assert "it has no scores" in done.stderr
    file.write_text("keep\n1\n0\n")
    assert "2 entries, not 57" in mdem("verify", data, file, "--filter", "local", code=2).stderr


def test_a_rows_working_is_the_manuals_example(mdem, tmp_path):
    data = tmp_path / "days.csv"
    data.write_text("sky,heat,go\nsun,hot,out\nsun,cool,in\nrain,cool,in\nsun,cool,out\n")
    text = " ".join(
        mdem("verify", data, "--filter", "local min_class=1", "--row", 4).stdout.split()
    )
    assert "sky=sun, sky=sun 1 1 0.5 0.5" in text
    assert "purge [0.5, 3.5], for the classes out, in" in text
    file, scores = tmp_path / "answers.json", [[0, 0], [0, 1], [1, 0], [3.5, 0.5]]
    file.write_text(json.dumps({"keep": [True, True, True, False], "scores": scores}))
    assert "sorted" in mdem("verify", data, file, "--filter", "local min_class=1", code=1).stdout
    data.write_text("x,c\n4,a\n5,a\n6,a\n0,b\n7,b\n8,b\n8,?\n")
    assert "b [0.07128906, 0.06933594]" in mdem("verify", data, "-l", "mdem2", "--row", 7).stdout
    text = " ".join(mdem("verify", data, "--filter", "local", "--row", 5).stdout.split())
    assert "x 7 4 4 8" in text
    assert "fewer than 10 rows" in text
    assert "fewer" not in mdem("verify", data, "--filter", "local min_class=0", "--row", 5).stdout


def test_the_working_keeps_the_digits_of_large_numbers(mdem, tmp_path):
    data = tmp_path / "times.csv"
    data.write_text("x,c\n" + "".join(f"170000000{n},{c}\n" for n, c in enumerate("aaabbb?")))
    text = " ".join(mdem("verify", data, "-l", "mdem1", "--row", 7).stdout.split())
    assert "a x 1700000006 3 1700000001 1700000002.25 1.25" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give --command"),
        ("--row 1", "one vector"),
        ("--command true -l mdem1", "use --only"),
        ("iris.arff --row 1", "name one method"),
        ("iris.arff --row 151 -l mdem1", "it has 150 rows"),
        ("iris.arff --row 1 -l J48", "not 'J48'"),
        ("iris.arff --row 1 --filter auto", "not 'auto'"),
        ("iris.arff iris.arff -l mdem1", "no column 'predicted'"),
        ("iris.arff nowhere.json -l mdem1", "nowhere.json"),
    ],
)
def test_bad_calls(mdem, arff_folder, arguments, message):
    assert message in mdem("verify", *arguments.split(), cwd=arff_folder, code=2).stderr
