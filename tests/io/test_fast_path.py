"""The fast path against the tokenizer that defines it, with pyarrow and without."""

import warnings
from decimal import Decimal

import numpy as np
import pytest

from mdem_ref import DataError, read_dataset
from mdem_ref.io import blocks as fast_path
from mdem_ref.io import limits
from mdem_ref.io.arff import reader as arff_reader
from mdem_ref.io.blocks import Block
from mdem_ref.io.csv import reader as csv_reader
from mdem_ref.io.dataset import concatenate
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import rows_of

NUMBERS = ["1", "-0.1", " 2.5", "3 ", "?", " ?", "1e-7", "0.30000000000000004", "+4.", "-0", ".5"]
LABELS = ["01", "1", "1.0", "NA", "'?'", "?", " '01' ", '"1"', "é"]
ODD = [
    *("inf", "NaN", "nan(1)", "-Infinity", "True", "", " ", "? ", "'7'", '"8"', "1d", "1_0", "0x1"),
    *("% c", "x y", "1e999", "1e-999", "1e", "e5", ".", "-", "+-1", "1 2", "NA", "'a,b'", "007"),
    *(
        "\t1",
        "1\x0b",
        "\x0c1",
        "\xa01",
        "\ufeff1",
        "1\0",
        "\u0661",
        "9007199254740993",
        "1,2",
        "$3",
    ),
]
HEADERS = {
    "arff": "@attribute a numeric\n@attribute b {01,1,1.0,NA,'?','a,b',é}\n@data\n",
    "csv": "a,b\n",
    "semicolons": "a;b\n",
}


@pytest.fixture(params=["pyarrow", "pandas"])
def served(request, monkeypatch):
    """Leaves one parser, with the tokenizer behind it, and lists whether it took each block."""
    name, other = f"_by_{request.param}", {"pyarrow": "_by_pandas", "pandas": "_by_pyarrow"}
    pytest.importorskip(request.param)
    parser, taken = getattr(fast_path, name), []

    def counting(*arguments):
        columns = parser(*arguments)
        taken.append(columns is not None)
        return columns

    monkeypatch.setattr(fast_path, name, counting)
    monkeypatch.setattr(fast_path, other[request.param], lambda *_: None)
    return taken


def outcome(path, chunk_rows):
    try:
        with warnings.catch_warnings(action="ignore"):
            data = concatenate(list(read_chunks(path, ReadOptions(), chunk_rows)))
    except DataError as error:
        return error.line
    return data.attributes, repr(rows_of(data)), data.lines.tolist()  # repr tells -0.0 from 0.0.


@pytest.mark.parametrize("kind", HEADERS)
def test_it_equals_the_tokenizer_at_any_chunk_boundary(tmp_path, monkeypatch, served, kind):
    path, random, read = tmp_path / "a", np.random.default_rng(1), 0
    for odd in ODD:
        rows = [[str(random.choice(NUMBERS)), str(random.choice(LABELS))] for _ in range(6)]
        rows[random.integers(6)][int(random.random() < 0.2)] = odd
        lines = [",".join(row) for row in rows]
        if kind == "semicolons":
            lines = [line.replace(",", ";").replace(".", ",") for line in lines]
        lines.insert(random.integers(7), "")
        ending = str(random.choice(["\n", "\r\n", "\r"]))
        path.write_text(HEADERS[kind] + "\n".join(lines), "utf-8", newline=ending)
        with monkeypatch.context() as patch:
            for module in arff_reader, csv_reader:
                patch.setattr(module, "read_regular", lambda *_, **__: None)
            expected = outcome(path, 100)
        read += isinstance(expected, tuple)
        for chunk_rows in 1, 2, 4, 7:
            assert outcome(path, chunk_rows) == expected, lines
    assert read > 5
    assert np.mean(served) > 0.5


def test_numbers_are_those_of_python_bit_for_bit(served):
    random = np.random.default_rng(2)
    values = random.integers(0, 0x7FE << 52, 3000).view(np.float64).tolist()
    values += [5e-324, 2.2250738585072011e-308, *random.normal(size=3000).tolist()]
    halfway = [(Decimal(v) + Decimal(np.nextafter(v, np.inf))) / 2 for v in values[::10]]
    fractions = [*map(repr, values), *map("{:.25e}".format, values), *map(str, halfway)]
    wholes = ["-0", *(str(2**53 + n) for n in range(9)), str(2**63 - 1), "-9223372036854775807"]
    for texts in fractions * 3, wholes:  # The first is long enough for several threads.
        block = Block.of([f"{text},a\n" for text in texts])
        numbers, _ = fast_path.read_regular(block, [True, False], str)
        assert numbers.tobytes() == np.array(list(map(float, texts))).tobytes()
    assert served == [True, True]


def test_labels_keep_their_first_seen_order_in_a_long_file(tmp_path, served):
    labels = [f"w{n}" for n in np.random.default_rng(3).permutation(900)]
    cells = [labels[row // 100 - row % 2 * (row > 100)] for row in range(90_000)]
    (path := tmp_path / "a.csv").write_text("b,a\n" + "".join(f"{c},0.12345\n" for c in cells))
    data = read_dataset(path)
    assert (data.attributes[0].labels, data.frame["b"].tolist()) == (tuple(labels), cells)
    assert all(served)


@pytest.mark.parametrize(("room", "passes"), [(2**30, 1), (2000, 2)])
def test_a_file_is_parsed_once_if_it_can_be_held(tmp_path, monkeypatch, served, room, passes):
    monkeypatch.setattr(limits, "MAX_HELD_BYTES", room)
    rows = [[n + 0.5, "ab"[n % 2]] for n in range(100)]
    (path := tmp_path / "a.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in rows))
    assert rows_of(concatenate(list(read_chunks(path, ReadOptions(), 10)))) == rows
    assert len(served) == 10 * passes


def test_a_frame_that_was_read_can_be_edited(tmp_path, served):
    (path := tmp_path / "a.csv").write_text("a,b\n1.5,x\n2.5,y\n")
    frame = read_dataset(path).frame
    frame.loc[0, "a"] = 7
    assert frame["a"].tolist() == [7, 2.5]
