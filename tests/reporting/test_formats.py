"""Names from the data stay text in every format."""

import csv
import io
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from mdem_ref.evaluation.metrics import ACCURACY
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.reporting.charts.comparison import speed_chart
from mdem_ref.reporting.document import Best, BestMark, Document, Table, brief, count
from mdem_ref.reporting.formats import render

NAMES = [
    "<script>alert(1)</script>",
    "a_b & 5%",
    "=1+1",
    "@SUM(A1)",
    "-2+3",
    "*bold* | `code` ~~x~~",
    "[link](http://example.org)",
    r"\input{x} $a^b$ #1",
    "&amp; \"quoted\" 'too'",
    "(chêne) größe 数据 λ ą",
    "1. item",
]
DOCUMENT = Document(
    title=NAMES[0],
    tables=[Table(name, [name, "Score"], [[name, Best("-1.5")]], [name]) for name in NAMES],
    records=[
        {"name": name, "score": -1.5, "none": float("nan"), "in": {name: 1}} for name in NAMES
    ],
    conclusion=NAMES,
    charts=[
        speed_chart(
            "$\\nosuch$ <b>",
            [LearnerResult("", name, figures={"seconds": 0, "accuracy": 50}) for name in NAMES],
            ACCURACY,
        )
    ],
    rerun=NAMES[0],
)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_html_holds_the_names_as_text_and_loads_nothing():
    page = Page(render(DOCUMENT, "html"))
    assert not page.tags & {"script", "a", "link", "b"}
    assert all(page.texts.count(name) >= 5 for name in NAMES)
    assert all(address.startswith("data:") for address in page.addresses)


def test_markdown_holds_the_names_as_text():
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    page = Page(markdown.render(render(DOCUMENT, "markdown")))
    assert page.tags == {"h3", "p", "table", "thead", "tbody", "tr", "th", "td", "strong"}
    assert [page.texts.count(name) for name in NAMES] == [4] * len(NAMES)


def test_csv_holds_no_formula_and_leaves_numbers_alone():
    rows = list(csv.DictReader(io.StringIO(render(DOCUMENT, "csv"))))
    assert [row["name"] for row in rows] == [f"'{n}" if n[0] in "=@-" else n for n in NAMES]
    assert {(row["score"], row["none"]) for row in rows} == {("-1.5", "")}
    assert rows[2]["in.=1+1"] == "1"


def test_csv_keeps_apart_labels_with_dots():
    matrix = {"5": {"5": 1, "5.5": 2}, "5.5": {"5": 3, "5.5": 4}}
    text = render(Document("", [], [{"m": matrix}]), "csv")
    assert text.split() == [r"m.5.5,m.5.5\.5,m.5\.5.5,m.5\.5.5\.5", "1,2,3,4"]


def test_bold_type_replaces_the_word_best_but_no_name():
    document = Document("", [Table("", ["a", "b"], [["my best", BestMark("+ best")]])])
    assert "my best  + best" in render(document, "table")
    assert r"my best & + \\" in render(document, "latex")


def test_latex_splits_evenly_and_each_part_has_its_own_legend():
    names = ["NB", *(f"a long name {letter}" for letter in "abcdefghijklm")]
    table = Table("t", ["Dataset", *names], [["iris", *["100.00"] * 14]], is_matrix=True)
    parts = render(Document("", [table]), "latex").split(r"\caption")[1:]
    for part, numbers in zip(parts, [range(1, 8), range(8, 15)], strict=True):
        assert "Dataset & " + " & ".join(f"{{(}}{n})" for n in numbers) + r" \\" in part
        assert r"\sloppy " + "; ".join(f"({n}) {names[n - 1]}" for n in numbers) + ".}" in part


def test_json_is_strict():
    records = json.loads(render(DOCUMENT, "json"), parse_constant=pytest.fail)
    assert [(record["name"], record["none"]) for record in records] == [(n, None) for n in NAMES]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(tmp_path):
    big = Table("big", ["name", *["Heading"] * 15], [["word " * 9, *["100.00"] * 15]] * 5)
    letters = Table("letters", ["all"], [[chr(code)] for code in range(1, 0x180)])
    spec = 'Vote -B "weka.classifiers.functions.supportVector.PolyKernel -E 2" ' * 2
    many = [Table("one of many", [spec, "x"], [[spec, "1.00 -"]], [spec])] * 90
    wide = Table("wide letters", ["W" * 25] * 4, [["数据" * 20, "abc" * 20, "M" * 30, "1"]])
    tall = Table(
        "tall", ["", *"abcdefghij"], [[spec, *["99.00 ± 1.00 +"] * 10]] * 30, is_matrix=True
    )
    for number, tables in enumerate([[*DOCUMENT.tables, big, wide, tall, *many], [letters]]):
        body = render(Document("", tables), "latex")
        source = tmp_path / f"{number}.tex"
        source.write_text(
            rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}"
            r"\end{document}",
            encoding="utf-8",
        )
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", source.name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout[-600:]
        assert not re.search(rb"Overfull|too large", done.stdout)


@pytest.mark.usefixtures("terminal")
def test_a_wide_table_fits_80_columns_and_loses_no_figure():
    rows = [[f"{'数据 long name ' * 9}\x1b[2J\n", *(f"{n}.25" for n in range(100, 130))]]
    table = Table("t" * 200, ["Learner", *["a heading " * 6] * 30], rows, ["note " * 50])
    text = render(Document("", [table]), "table")
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(figure in text for figure in rows[0][1:])
    assert "\x1b" not in text


def test_a_pipe_gets_each_row_and_note_on_one_line(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    row, note = ["long name " * 30 + "end", *["100.25"] * 30], "note " * 50 + "end"
    table = Table("t" * 200, ["Learner", *["Score"] * 30], [row], [note])
    title, _, _, _, line, _, last = render(Document("", [table]), "table").splitlines()
    assert (title, line, last) == (table.title, "  ".join(row), note)


@pytest.mark.usefixtures("terminal")
def test_a_terminal_holds_the_names_as_text():
    names = ["[bold]a[/bold]", "[/none]", ":smile:"]
    table = Table(names[0], ["", *names], [["word " * 30, *names]], names)
    text = render(Document("", [table]), "table")
    assert [text.count(name) for name in names] == [4, 3, 3]


def test_figures_are_shortened_without_an_exponent():
    assert [brief(x) for x in (0, 0.00012, 0.1234, 12.34, 123456.7, float("nan"))] == [
        *("0", "0.0001", "0.123", "12.3", "123457", "n/a")
    ]
    assert brief(0.00002) == "<0.0001"
    assert [count(x) for x in (0, 100, 2.5, 1 / 3)] == ["0", "100", "2.5", "0.33"]
