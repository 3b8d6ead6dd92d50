"""An option is declared once, and is then a flag, a keyword and a job file's key."""

import inspect
import json
import pydoc

import numpy as np
import pandas as pd
import pytest
import typer

import mdem_ref
from mdem_ref import DataError, DataWarning
from mdem_ref.base.errors import FLAGS, KEYS
from mdem_ref.base.options import declared
from mdem_ref.cli import build_app
from mdem_ref.evaluation.options import StandingOptions, StreamOptions
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.experiments.job import job_keys
from mdem_ref.io.options import InputOptions
from tests.commands import in_this_process as mdem

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

IRIS = "arff/iris.arff"
FUNCTIONS = ("compare", "curve", "stream", "calibrate", "audit")
# What cannot be typed, and what only shapes a command's output.
PYTHON_ONLY = {"data", "cv", "progress", "predictions", "similar", "keep_scores"}
PYTHON_ONLY |= {"on_predictions", "on_interrupt"}
COMMAND_ONLY = {"data", "format", "output", "plot", "chart", "columns", "table", "caption", "label"}
COMMAND_ONLY |= {"bayes", "confusion", "per_class", "predictions", "experimenter", "points"}
COMMAND_ONLY |= {"wilcoxon", "smooth", "top", "keep_going", "summary", "strict", "java", "heap"}
COMMAND_ONLY |= {"quiet"}


def flags(command):
    return {p.name: p.opts for p in typer.main.get_command(build_app()).commands[command].params}


def keywords(function):
    return set(inspect.signature(getattr(mdem_ref, function)).parameters)


@pytest.mark.parametrize("name", [*FUNCTIONS, "explain"])
def test_flags_and_keywords_are_the_same(name):
    python_only = PYTHON_ONLY | ({"words"} if name == "explain" else set())  # It refuses them.
    offered, shown = flags(name), pydoc.plain(pydoc.render_doc(getattr(mdem_ref, name)))
    assert set(offered) - COMMAND_ONLY == keywords(name) - python_only
    for keyword in keywords(name) - python_only - {"model"}:
        assert "--" + FLAGS.get(keyword, keyword).replace("_", "-") in offered[keyword]
        assert f"{keyword}: " in shown


@pytest.mark.parametrize(("name", "mode"), [("compare", "cross-validation"), ("stream", "stream")])
def test_a_keyword_is_a_job_key_or_else_a_flag_of_run_or_report(name, mode):
    typed = keywords(name) - PYTHON_ONLY - {*flags("run"), *declared(StandingOptions)}
    own = {"datasets", "mode", "scores", "time_limit", "repeats"}
    assert set(job_keys(mode)) == {KEYS.get(each, each) for each in typed} | own


@pytest.mark.parametrize("name", [*FUNCTIONS, "train", "clean", "predict", "explain", "info"])
def test_every_command_reads_alike(name):
    lacking = set(declared(InputOptions)) - set(flags(name))
    assert lacking == (set() if name in (*FUNCTIONS, "train") else {"words"})


@pytest.mark.parametrize(
    ("keyword", "value", "flag", "key"),
    [
        ("folds", 1, "--folds", "folds"),
        ("noise", 30, "--noise", "noise"),
        ("header_row", -1, "--header-row", "header_row"),
        ("repeats", 1001, "--repeats", "repeats"),
        ("folds", 151, "Use --folds 150", "Use folds = 150"),
    ],
)
def test_a_refusal_is_in_the_callers_words(tmp_path, keyword, value, flag, key):
    with pytest.raises(DataError, match=f"^{keyword} must be|Use folds=150"):
        mdem_ref.compare(IRIS, "mdem1", **{keyword: value})
    typed = f"--{keyword.replace('_', '-')}={value}"
    assert f" {flag} " in mdem("compare", IRIS, "-l", "mdem1", typed, code=2).stderr
    pd.DataFrame({"x": np.arange(150) % 7, "y": ["a", "b"] * 75}).to_csv(tmp_path / "d.csv")
    (job := tmp_path / "job.toml").write_text(
        f"datasets = 'd.csv'\nlearners = 'mdem1'\n{keyword} = {value}"
    )
    assert f" {key} " in mdem("run", job, "--dry-run", code=2).stderr


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"fold": 3}, "no keyword 'fold'. Did you mean 'folds'"),
        ({"keep_text": True}, "no keyword 'keep_text'"),
        ({"folds": 2.5}, "folds must be a whole number of at least 2, not 2.5"),
        ({"seed": True}, "seed must be a whole number, not True"),
        ({"stratify": "no"}, "stratify must be true or false"),
        ({"alpha": "0.05"}, "alpha must be a number above 0 and below 1"),
        ({"ignore": [["a"]]}, "ignore must be a text or a number"),
        ({"no_header": True, "header_row": 2}, "no_header and header_row contradict"),
    ],
)
def test_bad_keywords_are_refused(given, message):
    with pytest.raises(DataError, match=message):
        mdem_ref.compare(IRIS, "mdem1", **given)


def test_values_take_one_plain_form():
    options = StreamOptions(
        window="AUTO", ignore=2, missing=[-9, "x"], seed=np.int64(3), attribute_noise=-0.0
    )
    plain = [options.window, options.ignore, options.missing, options.seed, options.attribute_noise]
    assert json.dumps(plain) == '["auto", ["2"], ["-9", "x"], 3, 0.0]'


def test_a_bad_option_is_in_the_summary(tmp_path):
    mdem("compare", IRIS, "--alpha", 3, "--summary", path := tmp_path / "s.json", code=2)
    assert "--alpha must be" in json.loads(path.read_text())["error"]


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    """Only a text's words tell its class, and only `header_row` finds the names."""
    generator = np.random.default_rng(0)
    liked = generator.random(200) < 0.5
    fillers = generator.choice([f"w{n}" for n in range(30)], (200, 4))
    texts = [" ".join([*w, "great" if y else "broke"]) for w, y in zip(fillers, liked, strict=True)]
    frame = pd.DataFrame({"text": texts, "size": generator.random(200), "liked": liked})
    path = tmp_path_factory.mktemp("reviews") / "reviews.csv"
    path.write_text("old,header,line\n" + frame.to_csv(index=False))
    return path


@pytest.mark.parametrize(
    ("name", "more", "figure"),
    [
        ("curve", {"at": 1, "folds": 3}, "accuracy"),
        ("stream", {}, "accuracy"),
        ("calibrate", {"floor": 60}, "score"),
    ],
)
def test_words_and_reading_options_work_alike_in_both(reviews, name, more, figure):
    given = {"words": "text", "header_row": 2, **more}
    table = getattr(mdem_ref, name)(reviews, "mdem1", **given).table
    typed = [f"--{key.replace('_', '-')}={value}" for key, value in given.items()]
    records = json.loads(mdem(name, reviews, "-l", "mdem1", *typed, "--format", "json").stdout)
    assert records[-1][figure] == pytest.approx(table[figure].iloc[-1])
    assert records[-1][figure] > (60 if name == "calibrate" else 90)


def test_a_stream_job_learns_from_words(reviews, tmp_path):
    (job := tmp_path / "job.toml").write_text(
        f"datasets = '{reviews}'\nmode = 'stream'\nlearners = 'mdem1'\n"
        "words = 'text'\nheader_row = 2"
    )
    mdem("run", job, "-o", tmp_path, "-j", 1)
    records = json.loads(mdem("report", tmp_path, "--format", "json").stdout)
    alone = mdem_ref.stream(reviews, "mdem1", words="text", header_row=2)
    assert records[-1]["accuracy"] == alone.rows[-1]["accuracy"] > 90


def test_the_audit_learns_from_words(reviews, tmp_path):
    frame = pd.read_csv(reviews, skiprows=1)
    frame.loc[[5, 50], "liked"] ^= True
    assert set(mdem_ref.audit(frame, words="text").table["row"][:2]) == {6, 51}
    frame.to_csv(path := tmp_path / "flipped.csv", index=False)
    kept = tmp_path / "kept.csv"
    page = mdem("audit", path, "--words", "text", "--cleaned", kept, "--format", "html").stdout
    assert frame["text"][5] in page
    assert pd.read_csv(kept)["text"].tolist() == frame["text"].drop([5, 50]).tolist()


@pytest.mark.parametrize(("warm_up", "rows"), [(None, 20), (7, 7)])
@pytest.mark.parametrize("size", [3, 100])
def test_a_streams_words_come_from_its_warm_up_alone(warm_up, rows, size):
    frame = pd.DataFrame({"text": [f"w{n} w{n + 1}" for n in range(100)], "y": ["a", "b"] * 50})
    options = StreamOptions(words="text", warm_up=warm_up)
    data = Prequential().load(frame, options)
    chunks = (data.take(slice(start, start + size)) for start in range(0, 100, size))
    worded = list(Prequential.of(options).with_words(chunks))
    assert sum(map(len, worded)) == 100
    names = {each.name for chunk in worded for each in chunk.schema.attributes}
    assert names == {f"text has w{n}" for n in range(1, rows)}


def test_words_need_a_warm_up(reviews):
    with pytest.raises(DataError, match="Raise warm_up="):
        mdem_ref.stream(reviews, "mdem1", words="text", header_row=2, warm_up=0)


def test_a_files_layout_means_nothing_to_a_frame():
    with pytest.warns(DataWarning, match="decimal= has no effect"):
        mdem_ref.compare(mdem_ref.read_dataset(IRIS).frame, "majority", decimal="comma")


@pytest.mark.parametrize(
    ("call", "kept", "dropped"),
    [
        ("curve -l mdem1 --folds 2 --at 20,1", "75", "20"),
        ("stream -l mdem1", "Kappa", "Seconds"),
        ("calibrate -l mdem1 --floor 50", "Window", "At 100 rows"),
        ("audit", "Suggested", "Line"),
        ("info", "Missing", "Type"),
    ],
)
def test_every_table_can_be_shaped(call, kept, dropped):
    command = [*call.split(), IRIS, "--format", "markdown"]

    def header(text):
        line = next(line for line in text.splitlines() if line.startswith("|") and kept in line)
        return [cell.strip() for cell in line.split("|")]

    assert {kept, dropped} <= {*header(mdem(*command).stdout)}
    shaped = mdem(*command, "--columns", kept, "--caption", "Our own title").stdout
    assert "Our own title" in shaped
    assert {kept, dropped} & {*header(shaped)} == {kept}
    assert "no column 'colour'" in mdem(*command, "--columns", "colour", code=2).stderr
