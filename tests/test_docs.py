"""Runs what the manual tells its readers to run."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from statistics import mean

import pytest

import mdem_ref
from mdem_ref.base.errors import EXTRAS, has_extra
from tests.release import samples

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/spec/*.md"))]
NOT_RUN = ("mdem reproduce",)  # They take minutes, so tests/papers runs them on fewer rows.
RUN_ELSEWHERE = {
    "data-files.md": 3,  # Below.
    "extending.md": 1,  # In test_extending.py.
    "experiments.md": 1,  # In experiments/test_cluster.py, on a port that is free.
    "label-noise.md": 3,  # Below, on less data.
}
TIMED = re.compile(r"\b(Train|Test|Seconds|Gain|Crossing|Share %|Score|EOQ window|K|h)(?=  |$)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    lines = (line.rpartition(" && .venv/bin/")[2] for line in lines)  # After the README's set-up.
    return [
        line
        for line in lines
        if line.startswith(("mdem ", "cat ")) and not line.startswith(NOT_RUN)
    ]


def untimed_rows(text):
    """The words of each line of each table, without the columns that rest on a clock."""
    rows = []
    for header, body in re.findall(r"^(.+)\n-{20,}\n((?:.+\n)+)", text, re.M):
        ends = {word.end() for word in TIMED.finditer(header)}  # Numbers align to the right.
        for line in [header, *body.splitlines()]:
            rows.append([word[0] for word in re.finditer(r"\S+", line) if word.end() not in ends])
    return rows


@pytest.fixture
def checkout(tmp_path):
    if not all(map(has_extra, EXTRAS)):
        pytest.skip("needs all the extras")
    for folder in ("arff", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_commands_run_and_print_the_tables_shown(page, checkout, mdem):
    lines = commands(page)
    # A page that installs the Weka package needs a Java that starts afterwards, in its own home.
    installs = any(line.startswith("mdem weka") for line in lines)
    home = {"WEKA_HOME": str(checkout / "wekafiles")} if installs else None
    printed = []
    for line in lines:
        piped, _, command = line.partition(" > ")[0].rpartition(" | ")
        text = (checkout / piped.removeprefix("cat ")).read_text() if piped else ""
        done = mdem(*shlex.split(command, comments=True)[1:], input=text, cwd=checkout, env=home)
        printed += untimed_rows(done.stdout)
    shown = untimed_rows("\n".join(blocks(page, "text")))
    assert [row for row in shown if row not in printed] == []
    assert shown or page.name != "README.md"


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, checkout):
    script = checkout / "example.py"
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=checkout, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_commands_on_text_run_on_a_file_of_reviews(checkout, mdem):
    rows = [f"'{row['review']}',{row['verdict']}\n" for row in samples.texts(1, 60)]
    header = "@relation r\n@attribute text string\n@attribute verdict {good,bad}\n@data\n"
    (checkout / "reviews.arff").write_text(header + "".join(rows))
    (checkout / "new-reviews.csv").write_text("text,stars\nGreat and sturdy,5\nIt broke,1\n")
    shown = "".join(blocks(ROOT / "docs/data-files.md", "text")).replace("\n    ", " ")
    _, predicted, compared = (
        mdem(*shlex.split(line)[1:], cwd=checkout).stdout for line in shown.splitlines()
    )
    assert predicted.split() == ["predicted", "good", "bad"]
    assert "FilteredClassifier" in compared


def test_the_commands_of_the_noise_study_run_on_less_data(checkout, mdem):
    job = tomllib.loads((checkout / "docs/study.toml").read_text())
    job |= {"datasets": ["arff/labor.arff"], "learners": ["mdem1"], "split": 0.7}
    (checkout / "study.toml").write_text(
        "".join(f"{k} = {json.dumps(v)}\n" for k, v in job.items())
    )
    for line in "".join(blocks(ROOT / "docs/label-noise.md", "text")).splitlines():
        done = mdem(*shlex.split(line)[1:], cwd=checkout)
    assert "over no filter with 20% boundary noise" in done.stdout
    assert all(f"\n{name} & " in (checkout / "tables.tex").read_text() for name in job["filters"])
    assert (checkout / "gain.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.weka
def test_the_accuracies_of_mdem_and_j48_are_those_measured(public_data, mdem):
    done = mdem("compare", "uci", "-l", "mdem1", "-l", "J48", "--format", "json", cwd=public_data)
    rows = json.loads(done.stdout)
    ours, tree = (
        f"{mean(row['accuracy'] for row in rows if row['learner'] == learner):.1f}%"
        for learner in ("mdem1", "J48")
    )
    page = (ROOT / "docs/measurements.md").read_text("utf-8")
    assert re.search(rf"^\| {ours} \| \S+ \| {tree} \|", page, re.M)


def test_the_readme_repeats_only_figures_that_are_measured():
    claims = (ROOT / "README.md").read_text("utf-8").partition("## What to expect")[2]
    figures = re.findall(r"\b0\.\d+|\d+\.\d+(?=%)", claims.partition("```")[0])
    measured = re.findall(r"\d+\.\d+", (ROOT / "docs/measurements.md").read_text("utf-8"))
    assert figures
    assert set(figures) <= set(measured)


def test_the_manual_is_short_enough_to_read():
    assert len(MANUAL) <= 22
    assert sum(len(page.read_text("utf-8").split()) for page in MANUAL) <= 30_000


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in MANUAL[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_escapes_these_tests(page):
    """A command in a block of plain text is not run, unless another test knows of it."""
    lines = "".join(blocks(page, "text")).splitlines()
    unrun = [line for line in lines if re.match(r"mdem [a-z]", line)]
    assert len(unrun) == RUN_ELSEWHERE.get(page.name, 0), unrun


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
@pytest.mark.parametrize("name", mdem_ref.__all__)
def test_public_names_are_documented_and_their_examples_hold(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert f"`{name}" in (ROOT / "docs/api.md").read_text("utf-8")
    public = getattr(mdem_ref, name)
    for example in doctest.DocTestFinder().find(
        public, globs=vars(import_module(public.__module__))
    ):
        assert not doctest.DocTestRunner().run(example).failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), os.fspath(path)
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
