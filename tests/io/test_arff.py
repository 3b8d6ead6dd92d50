import gzip
import os
import threading

import pytest

from mdem_ref import DataError, DataWarning, read_dataset
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import arff_text, rows_of, weka_instances, weka_rows

HEADER = "@relation pond\n@attribute größe numeric\n@attribute fish {carp,'sea eel'}\n@data\n"
ROWS = "1.5,carp\n?,'sea eel'\n"
RIGHT = [[1.5, "carp"], [None, "sea eel"]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="pond.arff"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_encoding_line_ending_and_name(saved, encoding, ending, pack):
    text = (HEADER + ROWS).replace("\n", ending)
    data = read_dataset(saved(pack(text.encode(encoding)), "pond.txt"))
    assert (data.names, rows_of(data), data.lines.tolist()) == (["größe", "fish"], RIGHT, [5, 6])


@pytest.mark.weka
@pytest.mark.parametrize(
    "rows",
    [
        '1.5 carp\n?\t"sea eel"',
        "% note\n\n,1.5,,carp, % it's\n?,'sea\\040eel'\n\x1a",
        "15e-1d,'carp'\nNaN,'sea eel'",
        "0x1.8p0,carp,{2}\n'0',carp {0.5}",
        "{0 1.5}\n{0 ?, 1 'sea eel'}, {3}\n{}",
    ],
)
def test_rows_are_read_as_weka_reads_them(saved, rows):
    path = saved(HEADER + rows)
    data, wekas = read_dataset(path), weka_instances(path)
    assert rows_of(data) == weka_rows(wekas)
    assert data.weights.tolist() == [row.weight() for row in wekas]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (HEADER + "1,carp\n2,carp,3", 6, "more values than attributes"),
        (HEADER + "1\n2,carp,3", 5, "a value is lacking"),
        (HEADER + "1,carp\n\n2,Carp", 7, "not declare. Did you mean 'carp'"),
        (HEADER + "True,carp", 5, "not a number"),
        (HEADER + "1_0,carp", 5, "not a number"),
        (HEADER + "1\x002,carp", 5, "more values"),
        (HEADER + "1,'carp", 5, "never closed"),
        (HEADER + "1,carp,{much}", 5, "weight"),
        (HEADER + "{2 1}", 5, "between 0 and 1"),
        (HEADER + "{0 1, 0 2}", 5, "twice"),
        (HEADER + ROWS + HEADER, 7, "second header"),
        (HEADER.replace("@data", "") + ROWS, 5, "@data"),
        ("@relation r\n@atribute a numeric", 2, "Did you mean '@attribute'"),
        ("@attribute a {b,\n@data", 1, "closing"),
        ("@attribute a b numeric\n@data", 1, "name with spaces"),
        ("@attribute a relational\n@end a", 1, "not supported"),
        ("@attribute a date 'yyyy-ww'\n@data", 1, "letter w"),
        (" \n", None, "empty"),
        (gzip.compress((HEADER + ROWS).encode())[:-9], None, "damaged"),
        (b"PK\x03\x04", None, "workbook"),
        ((HEADER + ROWS * 5000).encode() + b"1,\xe9", 10_005, "encoding="),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_refusals_name_the_line_and_the_cause(saved, text, line, cause):
    with pytest.raises(DataError, match=cause) as refusal:
        read_dataset(saved(text))
    assert refusal.value.line == line


def test_a_percent_sign_that_cuts_a_string_is_announced(saved):
    with pytest.warns(DataWarning, match="line 3: the % that touches '40'"):
        read_dataset(saved("@attribute a string\n@data\n40%\n"))


def test_the_header_survives_writing(saved):
    text = (
        "% Credit\n@relation r\n\n@attribute n integer [0,8]\n@attribute d date d.M.yy\n\n@data\n"
    )
    assert arff_text(read_dataset(saved(text + "3,1.2.99\n"))) == text + "3,1.2.99\n"


def test_a_notebook_shows_text_as_text(saved):
    page = read_dataset(saved("@relation <i>\n@attribute <b> {<u>}\n@data\n<u>"))._repr_html_()
    assert "<table" in page
    assert not any(tag in page for tag in ("<i>", "<b>", "<u>"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_gives_rows_before_it_ends(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    first_chunk_came, in_time = threading.Event(), []

    def feed():
        with pipe.open("w", encoding="utf-8") as stream:
            stream.write(HEADER + ROWS * 5000)
            stream.flush()
            in_time.append(first_chunk_came.wait(60))

    threading.Thread(target=feed, daemon=True).start()
    chunks = read_chunks(pipe, ReadOptions(), 100)
    rows = len(next(chunks))
    first_chunk_came.set()
    assert rows + sum(map(len, chunks)) == 10_000
    assert in_time == [True]


def test_the_examples_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(DataWarning, match="bundled example"):
        assert len(read_dataset("arff/iris.arff")) == 150
    with pytest.warns(DataWarning, match="bundled example"):
        assert len(read_dataset("arff/members-now.csv")) == 100
    (tmp_path / "pond.arff").touch()
    with pytest.raises(DataError, match=r"no such file. Did you mean 'pond\.arff'"):
        read_dataset("pnod.arff")
