import warnings

import pytest

from mdem_ref import DataError, DataWarning, read_dataset
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import arff_text, rows_of

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

RIGHT = [[1234.5, "sea eel"], [None, "carp"], [-0.25, "sea eel"]]
DAY = 86_400_000


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "pond.csv").write_bytes(text.encode())
        return read_dataset(tmp_path / "pond.csv", **options)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "mass,fish\n1234.5,sea eel\n,carp\n-.25,sea eel",
        "mass\tfish\r\n1234.5\tsea eel\r\nNA\tcarp\r\n-0.25\tsea eel\r\n",
        "sep=;\nmass;fish\n1.234,5;sea eel\n#N/A;carp\n-0,25;sea eel\n",
        "mass | fish\n1 234,5 | sea eel\n- | carp\n−0,25 | sea eel\n",
        '"mass","fish"\n"1,234.5","sea eel"\n"","carp"\n"-0.25","sea eel"\n',
        'mass,fish\n"1234,5",sea eel\n?,carp\n"-0,25",sea eel\n',
        '"mass","fish"\n1234.5,"sea eel"\nNA,"carp"\n"mass","fish"\n-0.25,"sea eel"\n',
        "\ufeffmass,fish\n1234.5,sea eel\n\ufeffmass,fish\n#DIV/0!,carp\n-.25,sea eel\nmass,fish",
        "mass,fish\n1234.5,'sea eel'\n?,carp\n-0.25,'sea eel'\n",
        "Pond survey,,\n,,\nmass,fish,\n1234.5,sea eel,\n,,\n,carp,\n\n-0.25,sea eel,\n,,\n",
        "# by boat, at dawn, twice\n mass , fish \n 1234.5 , sea eel\nnull,carp,\n-0.25,sea eel\n",
    ],
)
def test_one_table_as_people_save_it(read, text):
    data = read(text)
    assert (data.names, rows_of(data)) == (["mass", "fish"], RIGHT)
    assert data.attributes[1].labels == ("sea eel", "carp")


@pytest.mark.parametrize(
    ("text", "line", "cause", "options", "right"),
    [
        ("a;b\n1,234;x\n", 2, "decimal=", {"decimal": ","}, [1.234, "x"]),
        ("a;b\n1.234;x\n", 2, "decimal=", {"decimal": ","}, [1234, "x"]),
        ("1.5,x\n2.5,y\n", 1, "no_header=True", {"header_row": 0}, [1.5, "x"]),
        ("2020,b\n7,x\n", 1, "header_row=", {"header_row": 1}, [7, "x"]),
        ("a,b\nlost,x\n1.5,y\n", 2, "missing=", {"missing": "lost"}, [None, "x"]),
        ("a,b\n1.5,x\n2.5b,y\n", 3, "nominal=", {"nominal": "a"}, ["1.5", "x"]),
        ("a,b\n02/01/1970,x\n", 2, "date_format=", {"date_format": "dd/MM/yyyy"}, [DAY, "x"]),
    ],
)
def test_doubt_is_refused_with_the_option_that_settles_it(read, text, line, cause, options, right):
    with pytest.raises(DataError, match=cause) as refusal:
        read(text)
    assert refusal.value.line == line
    assert rows_of(read(text, **options))[0] == right


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a,b,c\n1,2,x\n3,4\n5,6,x,y\n", 3, "lacking"),
        ("a,b\n1,x\n2,x\n2,5,y\n", 4, "more values"),
        ('a,b\n1,x\n2,"y\n3,z\n', 3, "never closed"),
        ('a,b\n1,"x\ny"\n2,"z"z\n', 4, "follows a closing quote"),
        ("a;b\n" + "".join(f"{n};x\n" for n in range(400)) + "1,234;x\n", 402, "decimal="),
        ("a,a\n1,2\n", 1, "two columns"),
        ("a,b\n" + "".join(f"{n}kg,x\n" for n in range(20)), 2, "not a plain number"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_refusals_name_the_line_and_the_cause(read, text, line, cause):
    with pytest.raises(DataError, match=cause) as refusal:
        read(text)
    assert refusal.value.line == line


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Title\na,b\n1,x\n", "line 2: taken as the header"),
        ("a,b\n1,x\nnone,y\n", "'none' is read as missing in 'a'"),
        ("a,b\n1,x\n2,NA\n", "'NA' in 'b' is read as a label"),
        ("a,b\n1,oak\n2,Oak.\n", "'oak' and 'Oak.' in 'b' are two labels"),
        ("a,b\n" + "x,y\n" * 60 + '"a","b"\n', "header seems to come again"),
        ("a,b\n1,x\na,b\n2,y\n", "header comes again among the rows, and is skipped"),
        ("a,b,c\nx,125,y\nTotal:,125,\n", "'Total:', are skipped: line 3"),
        ("a,b,c\nx,1,y\n,,\nSource: our survey,,\n", "are skipped: line 4"),
        ("a,b,c\n" + "1.5,2,x\n" * 20 + "30,40,\n", "are skipped: line 22"),
        ("a,b\n1,x\n2,NaN\n", "'NaN' in 'b' is read as a label"),
        ("a,b\n1,x\n01,y\n", "'1' and '01' in 'a' are one number"),
        ("a,b\n1,1\n2,01\n", "'1' and '01' in 'b' are two labels"),
        ("a,b\n2,x\n4,x\nmore,y\n", "line 4: 'a' is read as labels"),
        ("a,b\n2024-02-01,x\n2024-02-30,y\n", "line 3: 'a' is read as text"),
    ],
)
def test_each_judgement_is_announced(read, text, said):
    with pytest.warns(DataWarning, match=said):
        read(text)


def test_a_plain_file_is_read_in_silence(read):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        data = read(',a,b\n0,True,"2"" ""\nx"\n1,False,it\'s\n')
    assert rows_of(data) == [[0, "True", '2" "\nx'], [1, "False", "it's"]]
    assert data.lines.tolist() == [2, 4]


@pytest.mark.parametrize("padding", range(3))
def test_utf_8_is_right_wherever_the_first_block_ends(read, padding):
    for filler in "ash", "木木":
        data = read("a" + "b" * padding + "\n" + f"{filler}\n" * 20_000 + "é\n")
        assert data.attributes[0].labels == (filler, "é")


@pytest.mark.parametrize("letter", "é木🪵")
@pytest.mark.parametrize("inside", [1, 2, 3])
def test_a_first_accent_may_be_cut_by_the_end_of_the_sample(read, letter, inside):
    filler = "x" * (2**16 - inside - 3)
    assert rows_of(read(f"a\n{filler}\n{letter}\n"))[1] == [letter]


def test_a_long_file_in_utf_16(tmp_path):
    for encoding in "utf-16-le", "utf-16-be":
        (path := tmp_path / "a.csv").write_text("\ufeffa\n" + "鳥é鳥\n" * 9000, encoding)
        assert read_dataset(path).attributes[0].labels == ("鳥é鳥",)


def test_a_named_encoding_drops_the_byte_order_mark(read):
    assert read('\ufeff"a",b\n1,x\n', encoding="utf-8").names == ["a", "b"]


@pytest.mark.parametrize("code", ["-999", -999, [-999.0]])
def test_a_missing_code_is_matched_as_a_number(read, code):
    assert rows_of(read("a\n-999\n-999.0\n1\n", missing=code)) == [[None], [None], [1]]


def test_any_day_past_the_twelfth_settles_the_order(read):
    assert rows_of(read("a\n01/02/1970\n01/13/1970\n")) == [[DAY], [12 * DAY]]
    assert rows_of(read("a\n02.01.1970 00:01\n")) == [[DAY + 60_000]]


def test_a_late_word_changes_the_type_of_every_chunk(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n1.0,x\n1,x\n2,x\n2,x\nmany,y\n")
    chunks = list(read_chunks(path, ReadOptions(), 2))
    assert [chunk.attributes[0].labels for chunk in chunks] == [("1.0", "1", "2", "many")] * 3


def test_codes_that_a_float_would_change_are_written_as_they_were(read):
    rows = "007,12345678901234567891\n8,12345678901234567892\n"
    assert arff_text(read("zip,key\n" + rows)).endswith(rows)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_late_leading_zero_is_kept_too(read, delimiter):
    rows = "0.05,10,12345\n" * 400 + "1.5,100,01234\n"
    data = read(f"a,b,zip\n{rows}".replace(",", delimiter))
    assert arff_text(data).endswith(rows)
    assert data.attributes[2].labels == ("12345", "01234")


def test_the_decimal_mark_may_show_late(read):
    start = "a;b\n" + "1;x\n" * 700
    assert rows_of(read(start + "1,5;y\n"))[-1] == [1.5, "y"]
    with pytest.raises(DataError, match=r"line 702: .*decimal="):
        read(start + "1.500;y\n")


@pytest.mark.parametrize("corner", ['"",', ""])
def test_a_file_from_r_tells_missing_from_the_label_na(read, corner):
    data = read(corner + '"ok","region"\n"1",TRUE,"NA"\n"2",NA,NA\n"3",TRUE,"EU"\n')
    assert data.names == ["Unnamed: 0", "ok", "region"]
    assert rows_of(data) == [[1, "TRUE", "NA"], [2, None, None], [3, "TRUE", "EU"]]


def test_na_is_a_label_where_other_labels_are_bare_too(read):
    assert rows_of(read('"a","b"\n"x",NA\n"y",EU\n')) == [["x", "NA"], ["y", "EU"]]


@pytest.mark.filterwarnings("error")
def test_excels_first_line_names_the_delimiter(read):
    assert rows_of(read("sep=,\na;b,c\nx;y,z\n")) == [["x;y", "z"]]
