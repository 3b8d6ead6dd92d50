"""The fast path against the tokenizer that defines it, with pyarrow and without."""

import gzip
import re
import warnings
from decimal import Decimal

import numpy as np
import pytest

from mdem_ref import DataError, read_dataset
from mdem_ref.base.labels import PROGRAMS_MARKERS
from mdem_ref.base.shapes import Shapes
from mdem_ref.io import fast_path, limits, plain_numbers
from mdem_ref.io.blocks import Block
from mdem_ref.io.csv.reader import CsvTable
from mdem_ref.io.csv.tokens import Tokenizer
from mdem_ref.io.dataset import concatenate
from mdem_ref.io.numbers import parse_number_or_amount, parse_numbers
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from mdem_ref.runtime.kernels import compile_from_now
from tests.io.cells import rows_of
from tests.io.messy import messy_arff, messy_csv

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


@pytest.fixture(params=["numba", "pyarrow", "pandas"])
def served(request, monkeypatch):
    """Leaves one parser, with the tokenizer behind it, and lists whether it took each block."""
    pytest.importorskip(request.param)
    read, taken = fast_path.FastPath.read, []

    def counting(*arguments):
        found = read(*arguments)
        taken.append(found is not None)
        return found

    monkeypatch.setattr(fast_path.FastPath, "read", counting)
    if request.param == "numba":
        compile_from_now()
        monkeypatch.setattr(plain_numbers, "_FEWEST_BYTES", 0)
    if request.param == "pandas":
        monkeypatch.setattr(fast_path, "_pyarrow", lambda: None)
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
            patch.setattr(fast_path.FastPath, "read", lambda *_: None)
            expected = outcome(path, 100)
        read += isinstance(expected, tuple)
        for chunk_rows in 1, 2, 4, 7:
            assert outcome(path, chunk_rows) == expected, lines
    assert read > 5
    assert np.mean(served) > 0.5


def full_outcome(path, chunk_rows):
    with warnings.catch_warnings(record=True, action="always") as said:
        try:
            data = concatenate(list(read_chunks(path, ReadOptions(keep_text=True), chunk_rows)))
        except DataError as error:
            return str(error)
    fields = [each.fields.tolist() for each in data.originals.values()]
    messages = [str(each.message) for each in said]
    return data.attributes, repr(rows_of(data)), data.lines.tolist(), fields, messages


@pytest.mark.parametrize("messy", [messy_csv, messy_arff])
def test_it_equals_the_tokenizer_on_messy_files(tmp_path, monkeypatch, served, messy):
    path, read = tmp_path / "a", 0
    for seed in range(60):
        path.write_text(messy(seed), "utf-8", newline="")
        with monkeypatch.context() as patch:
            patch.setattr(fast_path.FastPath, "read", lambda *_: None)
            expected = full_outcome(path, 1000)
        read += isinstance(expected, tuple)
        assert full_outcome(path, 17) == expected, seed
    assert read > 30
    assert np.mean(served) > 0.5


@pytest.mark.parametrize(
    "row",
    ['"1.5","a"', '"1,5",a', "NA,a", '1.5,"a, b"', '1.5,"a\n\nb"', '1.5,"a ""b"""', "1.5,'a, b'"],
)
def test_quotes_and_markers_need_no_tokenizer(tmp_path, monkeypatch, served, row):
    monkeypatch.delattr(CsvTable, "_tokenize")
    (path := tmp_path / "a.csv").write_text("x,w\n" + f"{row}\n2,c\n" * 40)
    with warnings.catch_warnings(action="ignore"):
        assert sum(map(len, read_chunks(path, ReadOptions(keep_text=True), 7))) == 80


def test_empty_columns_at_the_right_need_no_tokenizer(tmp_path, monkeypatch, served):
    (path := tmp_path / "a.csv").write_text("x,w,,\n" + "1.5,a,,\n2.5,b,,\n" * 200)
    with monkeypatch.context() as patch:
        patch.delattr(CsvTable, "_tokenize")
        assert rows_of(read_dataset(path)) == [[1.5, "a"], [2.5, "b"]] * 200
    path.write_text(path.read_text() + "3.5,a,,late\n")
    assert outcome(path, 50) == 402


def test_a_missing_code_hides_no_other_text_of_its_shape(tmp_path, served):
    (path := tmp_path / "a.csv").write_text('w,y\noak,a\n"25",b\n25,a\n11,b\n"11",a\nash,b\n')
    with warnings.catch_warnings(action="ignore"):
        data = read_dataset(path, missing=["11"], nominal=["w"])
    assert [row[0] for row in rows_of(data)] == ["oak", "25", "25", None, None, "ash"]


def written(tmp_path, cells, quote=""):
    """A file with these cells in its second column."""
    rows = (f"n{n % 7},{quote}{cell}{quote},{'ab'[n % 2]}\n" for n, cell in enumerate(cells))
    (path := tmp_path / "a.csv").write_text("name,x,y\n" + "".join(rows))
    return path


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
@pytest.mark.parametrize("quote", ["", '"'])
class TestEachRouteToANumber:
    @pytest.mark.parametrize("form", ["{}.5", "{}%", "2024-01-{}", "8:{}"])
    def test_every_marker_is_missing(self, tmp_path, served, quote, form):
        markers = [each.upper() for each in sorted(PROGRAMS_MARKERS)]
        cells = [*map(form.format, range(10, 30)), *markers]
        values = read_dataset(written(tmp_path, cells, quote)).numbers(1)
        assert np.isnan(values).tolist() == [False] * 20 + [True] * len(markers)

    def test_a_word_with_the_shape_of_a_marker_is_refused(self, tmp_path, served, quote):
        with pytest.raises(DataError, match="DIV/5"):
            read_dataset(written(tmp_path, [*np.arange(20) / 8, "#DIV/0!", "#DIV/5!"], quote))

    @pytest.mark.parametrize("gap", ["", "NA"])
    def test_a_missing_code_counts_in_no_total(self, tmp_path, served, quote, gap):
        path = written(tmp_path, [*range(101, 131), -999, gap], quote)
        path.write_text(f"{path.read_text()}Total,{quote}{sum(range(101, 131))}{quote},\n")
        assert len(read_dataset(path, missing=["-999"])) == 32

    @pytest.mark.parametrize("gap", ["", "NA"])
    def test_late_phone_numbers_are_labels(self, tmp_path, served, quote, gap):
        phones = [f"+4479{n:08}" for n in range(40)]
        data = read_dataset(written(tmp_path, [gap] * 400 + phones, quote))
        assert data.attributes[1].labels == tuple(phones)


def test_a_quoted_number_in_arff_keeps_its_digits(tmp_path, mdem):
    numbers = ["12345678901234567890", "1.50"]
    rows = "".join(f"'{each}',a\n" for each in numbers)
    (path := tmp_path / "a.arff").write_text(HEADERS["arff"].replace("01,", "a,") + rows)
    assert mdem("convert", path, "-", "--to", "csv").stdout.split()[1:] == [
        f"{n},a" for n in numbers
    ]


def test_a_long_text_that_starts_as_a_number_is_none():
    texts = ["5" + " " * 200 + "men", "5" + " " * 200, "1" * 150 + " men", "0." + "3" * 150] * 30
    values = parse_numbers(texts, Shapes(texts), ".").values
    assert repr(values.tolist()) == repr([np.nan, 5.0, np.nan, 1 / 3] * 30)


def test_the_last_row_may_end_inside_a_cell_or_before_the_damage(tmp_path):
    (path := tmp_path / "a.csv").write_text('x,t\n1,a\n2,"b\nc"\n3,d\n')
    assert rows_of(read_dataset(path, last_row=3)) == [[1, "a"], [2, "b\nc"]]
    rows = "".join(f"{n},{'ab'[n % 2]}\n" for n in range(400_000))
    path.write_bytes(gzip.compress(f"x,y\n{rows}".encode(), 1)[:-100])
    assert len(read_dataset(path, last_row=1001)) == 1000


def test_a_fault_in_the_block_that_is_read_ahead_waits_its_turn(tmp_path):
    rows = [b"1.5,a\n"] * 100_000
    rows[30_000], rows[70_000] = b"1,2,3\n", b"1,\xff\n"
    (path := tmp_path / "a.csv").write_bytes(b"".join([b"x,w\n", *rows]))
    assert outcome(path, 40_000) == 30_002
    path.write_bytes(path.read_bytes().replace(b"1,2,3", b"1,a"))
    assert outcome(path, 40_000) == 70_002


@pytest.mark.parametrize("decimal", [".", ",", None])
def test_numbers_read_by_shape_equal_those_read_one_by_one(decimal):
    random = np.random.default_rng(4)
    forms = ["#", "-#.##", "#,###", "#.###,##", "$#,###.##", "(€##,#)", "#.#%", "# ###", "#e##"]
    forms += [".#", "#" * 15, "0." + "#" * 16, "−#,# kr", "EUR ##", "## kg", "$ -", "-inf"]
    texts = [
        re.sub("#", lambda _: str(random.integers(10)), form) for form in forms for _ in range(60)
    ]
    expected = np.array([parse_number_or_amount(text, decimal) for text in texts], np.float64)
    assert repr(parse_numbers(texts, Shapes(texts), decimal).values.tolist()) == repr(
        expected.tolist()
    )


def test_numbers_are_those_of_python_bit_for_bit(served):
    random = np.random.default_rng(2)
    values = random.integers(0, 0x7FE << 52, 3000).view(np.float64).tolist()
    values += [5e-324, 2.2250738585072011e-308, *random.normal(size=3000).tolist()]
    halfway = [(Decimal(v) + Decimal(np.nextafter(v, np.inf))) / 2 for v in values[::10]]
    fractions = [*map(repr, values), *map("{:.25e}".format, values), *map(str, halfway)]
    wholes = ["-0", *(str(2**53 + n) for n in range(9)), str(2**63 - 1), "-9223372036854775807"]
    for texts in fractions * 3, wholes:  # The first is long enough for several threads.
        block = Block.of([f"{text},a\n" for text in texts])
        numbers, _ = fast_path.FastPath(Tokenizer(",").syntax).read(block, [True, False]).columns
        assert numbers.tobytes() == np.array(list(map(float, texts))).tobytes()
    assert served == [True, True]


@pytest.mark.parametrize("served", ["numba"], indirect=True)
@pytest.mark.parametrize("decimal", ".,")
def test_the_kernel_reads_short_decimals_as_python_does_and_no_others(served, decimal):
    def cut(texts, may_be_empty=True):
        block = Block.of([f"w;{text.replace('.', decimal)}\r\n" for text in texts])
        return plain_numbers.plain_columns(block, [False, True], ";", decimal, may_be_empty)

    random = np.random.default_rng(5)
    wholes = (str(random.integers(1, 10 ** random.integers(1, 16))) for _ in range(5000))
    texts = [f"{'-' * (n % 2)}{w[: n % 16]}.{w[n % 16 :]}" for n, w in enumerate(wholes)]
    texts += ["0", "-0", "0.5", "9" * 15]
    words, numbers = cut([*texts, "", "?"])
    assert numbers[:-2].tobytes() == np.array(list(map(float, texts))).tobytes()
    assert (np.isnan(numbers[-2:]).all(), words.texts) == (True, ["w"])
    for odd in (
        "007",
        "-01",
        "1" * 16,
        "1e5",
        "+1",
        "-",
        ".",
        "1.2.3",
        "1 ",
        "??",
        "?1",
        "1;2",
        "1-",
    ):
        assert cut(["1", odd]) is None, odd
    assert cut([""], may_be_empty=False) is None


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
