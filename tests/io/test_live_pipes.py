"""The readers on a real pipe whose bytes arrive in pieces."""

import os
import threading
import warnings
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest

from mdem_ref import DataError, read_dataset
from mdem_ref.base.labels import Attribute
from mdem_ref.io import lines
from mdem_ref.io.blocks import Block, whole_lines
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import rows_of

pytestmark = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")

KNOWN = (
    Attribute("size"),
    Attribute("wood", "nominal", ("oak", "True")),
    Attribute("cut", "date", date_format="dd.MM.yyyy"),
    Attribute("grade", "nominal", ("1", "2")),
)
ARFF = "@relation r\n@attribute size real\n@attribute wood {oak,'é b'}\n@data\n"
HEADER = "size,wood,cut,grade\n"
ROW = "3,oak,01.02.2024,1\n"


@pytest.fixture
def piped(tmp_path, monkeypatch):
    """The lines and rows that come, and the line of any error, with so many bytes to a read."""
    os.mkfifo(pipe := tmp_path / "pipe")

    def feed(data):
        with suppress(BrokenPipeError):
            pipe.write_bytes(data)

    def read(data, size, **options):
        monkeypatch.setattr(lines, "_FIRST_BLOCK", size)
        monkeypatch.setattr(lines, "_PIECE_BYTES", size)
        monkeypatch.setattr(lines.Bytes, "has_more", lambda *_: False)
        (writer := threading.Thread(target=feed, args=(data,), daemon=True)).start()
        options = ReadOptions(known=KNOWN, live=("arff", "csv"), **options)
        rows, chunks, fault = [], 0, None
        try:
            with warnings.catch_warnings(action="ignore"):
                for chunk in read_chunks(pipe, options):
                    rows += zip(chunk.lines.tolist(), rows_of(chunk), strict=True)
                    chunks += 1
        except DataError as error:
            fault = error.line
        writer.join()
        assert size > 1 or chunks > 1
        return rows, fault

    return read


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"{ARFF}1,oak\n% note\n\n?,'é b'\n2.5,oak,{{2}}\n{{0 4}}", "utf-8"),
        (f"{ARFF}1,oak\n2,oak\n3,'é b'\n", "cp1252"),
        (f"{ARFF}1,oak\n2,'é b'\n".replace("\n", "\r"), "utf-8-sig"),
        (f'{HEADER}{ROW}\nNA,"a\nb",13.02.2024,2\n{HEADER}$2.5,chêne,,1', "utf-8"),
        (f"Planks\n\n{HEADER}{ROW}{ROW}".replace("\n", "\r\n"), "utf-16"),
        (f"{HEADER}{ROW}{ROW}".replace(",", ";") + "1,234;oak;;1\n2,5;é;;2\n", "cp1252"),
        (f"{HEADER}1,oak,13/01/2024,1\n2,oak,02/03/2024,1\n", "utf-8"),
        (f"```csv\n{HEADER}{ROW * 3}9,Total,,\n{ROW}\nSource: our yard\n```\n", "utf-8"),
        (f"{HEADER}{ROW}{ROW}3,Total,,1\n3,,,\n", "utf-8"),
        (f"sep=|\n{HEADER}{ROW}{ROW}".replace(",", "|"), "utf-8"),
    ],
)
def test_a_pipe_gives_the_rows_of_the_file_however_they_arrive(piped, tmp_path, text, encoding):
    (path := tmp_path / "file").write_bytes(data := text.encode(encoding))
    file = read_dataset(path, nominal="grade", date_format="dd.MM.yyyy")
    expected = list(zip(file.lines.tolist(), rows_of(file), strict=True))
    named = None if encoding.startswith("utf-8") else encoding
    for size in 1, 2, 7, 40, 10_000:
        assert piped(data, size, encoding=named) == (expected, None), size


def test_a_pipe_that_is_not_utf8_is_refused_at_its_first_such_line(piped):
    rows, fault = piped(f"{HEADER}{ROW}{ROW}3,chêne,,1\n".encode("cp1252"), 1)
    assert ([number for number, _ in rows], fault) == ([2, 3], 4)


def test_other_spellings_of_known_labels_are_matched_row_by_row(piped):
    data = f"{HEADER}1,TRUE,,1.0\n1,True,,NA\n1,true,,3.0\n".encode()
    for size in 1, 10_000:
        rows, _ = piped(data, size)
        assert [(row[1], row[3]) for _, row in rows] == [
            ("True", "1"),
            ("True", None),
            ("True", "3"),
        ]


@pytest.mark.parametrize(
    ("start", "bad"),
    [
        (f"{ARFF}1,oak\n2,oak\n", "3,ash\nx,oak\n"),
        (HEADER + ROW * 2, "3,oak,2024,1\nten,oak,,1\n"),
        (HEADER + ROW * 2, "ten,oak,,1\n3,oak\n"),
        (HEADER + ROW * 2, '"1,234",oak,,1\n' + ROW),
    ],
)
def test_every_row_before_a_bad_one_is_given(piped, start, bad):
    line = start.count("\n") + 1
    for size in 1, 30, 10_000:
        rows, fault = piped((start + bad).encode(), size)
        assert ([number for number, _ in rows], fault) == ([line - 2, line - 1], line)


def test_lines_are_cut_as_python_cuts_them_wherever_a_read_ends():
    random = np.random.default_rng(1)
    for _ in range(300):
        data = "".join(random.choice(list("ab\r\n"), 12)).encode()
        cuts = [0, *np.flatnonzero(random.random(12) < 0.4).tolist(), 12]
        pieces = [data[start:stop] for start, stop in pairwise(cuts)]
        found = Block.joined(list(whole_lines(pieces))).as_written()
        assert found == data.decode().splitlines(keepends=True), pieces
