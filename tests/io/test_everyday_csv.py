"""Quotes, headers, comments, spaces and amounts as people's files have them."""

import tracemalloc
import warnings

import pytest

from mdem_ref import DataError, DataWarning, read_dataset
from mdem_ref.io import lines
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import rows_of

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

BOARDS = "".join(f"{n}.5,{'oak' if n % 3 else 'elm'},{'ab'[n % 2]}\n" for n in range(20))
LABELS = "".join(f"{'oak' if n % 3 else 'elm'},{'xy'[n > 9]},{'ab'[n % 2]}\n" for n in range(20))
HEADER = "len,wood,grade\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "boards.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_dataset(tmp_path / "boards.csv", **options)

    return read_text


@pytest.fixture
def read_in_silence(read):
    def read_text(text, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return read(text, **options)

    return read_text


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("between", [0, 1, 20])
@pytest.mark.parametrize("before", [1, 30])
def test_stray_quotes_do_not_swallow_rows(read, delimiter, between, before):
    swallowed = "".join(BOARDS.splitlines(True)[:between])
    text = f'{HEADER}{BOARDS * before}1,"old stock,a\n{swallowed}2,board 12",b\n{BOARDS}'
    text = text.replace(",", delimiter)
    with pytest.raises(DataError, match="quotes='none'") as refusal:
        read(text)
    assert refusal.value.line == 20 * before + 2
    data = read(text, quotes="none")
    assert len(data) == 20 * before + between + 22
    assert {'"old stock', 'board 12"'} < set(data.attributes[1].labels)
    assert len(read(text, quotes="double")) == 20 * before + 21


def test_a_stray_quote_in_the_header_swallows_no_rows(read):
    with pytest.raises(DataError, match=r"line 1: .* closes on line 3"):
        read(f'len,"wood,grade\n1,oak,a\n2,12",b\n{BOARDS}')
    assert read(f'"len,\nin cm",wood,grade\n{BOARDS}').names[0] == "len,\nin cm"


def test_a_cell_over_several_lines_and_inch_marks_are_read_in_silence(read_in_silence):
    text = f'{HEADER}{BOARDS}1,"Ann Lee, joiner\nLeeds, UK",a\n2,12" x 4" plank,b\n3,5\' 2",a\n'
    woods = [row[1] for row in rows_of(read_in_silence(text))[-3:]]
    assert woods == ["Ann Lee, joiner\nLeeds, UK", '12" x 4" plank', "5' 2\""]


def test_a_cell_past_its_limit_of_lines_is_not_called_unclosed(read):
    start = f'{HEADER}1,"' + "and so on\n" * 1500
    with pytest.raises(DataError, match=r"line 2: .* limit of 1,000 lines"):
        read(start + '",a\n', header_row=1)
    with pytest.raises(DataError, match="line 2: a quote is never closed"):
        read(start)


@pytest.mark.parametrize("plain_rows", [0, 20])
def test_apostrophes_in_two_cells_are_no_quotes(read, plain_rows):
    text = "len,wood,note\n" + "1,'90s oak,builders'\n" * 3 + "2,elm,'a, b'\n" * bool(plain_rows)
    rows = rows_of(read(text + "3,ash,plain\n" * plain_rows))
    assert rows[0] == [1, "'90s oak", "builders'"]
    assert not plain_rows or rows[3] == [2, "elm", "a, b"]


def test_single_quotes_that_weka_would_not_write_are_named(read):
    text = "a,b\n1,red oak\n2,'Tis the builders'\n"
    with pytest.warns(DataWarning, match="quotes='double'"):
        assert rows_of(read(text))[1] == [2, "Tis the builders"]
    assert rows_of(read(text, quotes="double"))[1] == [2, "'Tis the builders'"]


def test_wekas_quotes_and_escapes_are_read_in_silence(read_in_silence):
    text = "a,b\n1,'red oak'\n2,'a 2\\042\\054 plank\\n'\n3,'=A1'\n4,'?'\n"
    cells = [row[1] for row in rows_of(read_in_silence(text))]
    assert cells == ["red oak", 'a 2", plank\n', "=A1", "?"]


QUALTRICS = "How long?,Which wood?,Keep it?\n" + ",".join(['"{""ImportId"":""QID1""}"'] * 3) + "\n"


@pytest.mark.parametrize(
    ("further", "body", "named"),
    [
        (QUALTRICS, BOARDS, "lines 2 and 3"),
        (QUALTRICS, LABELS, "lines 2 and 3"),
        ("Which wood?,Which shop?,Keep it?\n", LABELS, "line 2"),
        (",Response,Response\n", BOARDS, "line 2"),
        ("continuous,discrete,discrete\n,,class\n", BOARDS, "lines 2 and 3"),
        ("c,d,d\n,m,c\n", BOARDS, "lines 2 and 3"),
        ("elm oak,x y,a b\n,,class\n", LABELS, "lines 2 and 3"),
        (",Response,a\n", BOARDS, "line 2"),
        ("Which wood?,Shop,Keep\n", "oak,x,a\nelm,y,b\n" * 2, "line 2"),
        ("-,,\n", BOARDS, "line 2"),
        ("cm,,\n", BOARDS, "line 2"),
        ("[m/s],-,-\n", BOARDS, "line 2"),
    ],
    ids=lambda value: value[:12],
)
def test_further_header_lines_are_named_with_the_option(read, further, body, named):
    first_row = 2 + further.count("\n")
    with pytest.raises(DataError, match=f"{named} look.* first_row={first_row}"):
        read(HEADER + further + body)
    assert rows_of(read(HEADER + further + body, first_row=first_row)) == rows_of(
        read(HEADER + body)
    )


@pytest.mark.parametrize("first", ["NA,ash,c", "1,ash,c", "many,oak,a", ",ash,a"])
def test_an_odd_first_row_is_still_a_row(read, first):
    assert len(read(f"{HEADER}{first}\n{BOARDS}", missing="many")) == 21


@pytest.mark.parametrize(
    "comments",
    [
        "|split 1\n",
        "# one; two; three\n" * 400,
        '% the "old stock\n\n% len, in cm\n',
        "// sawn\n# by Ann, Bo, Cy\n",
    ],
    ids=lambda value: value[:8],
)
@pytest.mark.parametrize("header", [HEADER, ""])
def test_comments_above_the_data_are_skipped_with_a_warning(read, comments, header):
    options = {} if header else {"header_row": 0}
    with pytest.warns(DataWarning, match="line 1: .*comment"):
        data = read(comments + header + BOARDS, **options)
    assert rows_of(data) == rows_of(read(HEADER + BOARDS))
    assert data.lines[0] == (comments + header).count("\n") + 1


def test_a_name_or_a_value_may_start_like_a_comment(read_in_silence):
    assert read_in_silence(f"# of knots,wood,grade\n{BOARDS}").names[0] == "# of knots"
    assert len(read_in_silence("#,a\n#1,2\n#2,3\nx,4\n")) == 3
    assert len(read_in_silence("#f00,2\n#0f0,3\nblue,4\n", header_row=0)) == 3


@pytest.mark.parametrize(
    "text",
    [
        "a b c\n1.5 20 oak\n-2.25 ? elm\n",
        "   a    b  c\r\n  1.5  20  oak  \r\n-2.25  NA  elm\r\n",
        '"a" "b" "c"\n1.5 20 "oak"\n-2.25 NA "elm"\n',
        "a b c\n1,5 20 oak\n-2,25 ? elm\n",
        "a  b\tc\n1.5  20\toak\n-2.25  ?\telm\n",
    ],
)
def test_values_parted_by_spaces(read, text):
    options = {"delimiter": "space"} if "\t" in text else {}
    data = read(text, **options)
    assert (data.names, rows_of(data)) == (list("abc"), [[1.5, 20, "oak"], [-2.25, None, "elm"]])


def test_spaces_win_over_decimal_commas_and_one_tab(read):
    assert rows_of(read("9,66 0,92 oak\n" * 3, header_row=0))[0] == [9.66, 0.92, "oak"]
    assert rows_of(read('18.0  8  307.\t"red oak"\n' * 3, header_row=0))[0] == [
        18,
        8,
        307,
        "red oak",
    ]


@pytest.mark.parametrize(
    "text", ["wood type\nred oak\nwhite ash\n", "lot no\tlen\nlot 123\t5\nlot 456\t6\n"]
)
def test_spaces_within_cells_part_nothing(read_in_silence, text):
    assert read_in_silence(text).names == text.split("\n")[0].split("\t")


@pytest.mark.parametrize(
    ("cells", "right"),
    [
        (["$1,234.50", "-$5", "$-0.25", "($7.00)", "8", "NA"], [1234.5, -5, -0.25, -7, 8, None]),
        (["$1,234", "$12", " $ -   "], [1234, 12, 0]),
        (["1.234,50\xa0€", "-3,5 €", "€ 2"], [1234.5, -3.5, 2]),
        (["£3.10", " £ 4 "], [3.1, 4]),
        (["12 USD", "USD 1.5"], [12, 1.5]),
        (["12%", "1.1 %", "-7%", "0"], [0.12, 0.011, -0.07, 0]),
        (["12,5 %", "3 %"], [0.125, 0.03]),
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_amounts_are_numbers_and_announced(read, cells, right, delimiter):
    text = f"a{delimiter}b\n" + "".join(f'"{cell}"{delimiter}x\n' for cell in cells)
    with pytest.warns(DataWarning, match="amounts are read as numbers in 'a'"):
        assert [row[0] for row in rows_of(read(text))] == right


@pytest.mark.parametrize("cells", [("$5", "€6"), ("5%", "0.06")])
def test_mixed_units_are_refused(read, cells):
    text = "a,b\n{},x\n{},y\n".format(*cells)
    with pytest.raises(DataError, match="mixes"):
        read(text)
    assert read(text, nominal="a").attributes[0].labels == cells


def test_a_late_amount_is_read_too(read):
    assert rows_of(read("a,b\n" + "1,x\n" * 20_500 + "$2,y\n"))[-1] == [2, "y"]


@pytest.mark.parametrize("labels", [("<=50K", ">50K"), ("10%", "20%")])
def test_classes_that_resemble_numbers_are_labels(read_in_silence, labels):
    data = read_in_silence("a,b\n" + "1,{}\n2,{}\n".format(*labels) * 3)
    assert data.attributes[1].labels == labels


def test_an_assumed_code_page_is_named_with_a_word(read):
    text = "town,b\nGdańsk,1\nŁódź,2\n".encode("cp1250")
    with pytest.warns(DataWarning, match="1252.*'£ódŸ'.*encoding="):
        read(text)
    assert read(text, encoding="cp1250").attributes[0].labels == ("Gdańsk", "Łódź")


@pytest.mark.parametrize("row", ["1\n", "1,2,3\n", "oak,ash\n"])
def test_a_long_start_in_ascii_is_utf_8(read, row):
    header = ",".join("abc"[: row.count(",") + 1])
    data = read(f"{header}\n{row * 40_000}é{row}", nominal="a")
    assert data.attributes[0].labels[-1].startswith("é")


@pytest.mark.parametrize("before", [0, 50])
def test_a_nul_is_named_by_its_line(read, before):
    with pytest.raises(DataError, match=f"line {20 * before + 2}: there is a NUL"):
        read(f"{HEADER}{BOARDS * before}1,oak\0,a\n{BOARDS}")


@pytest.mark.parametrize("later", [BOARDS * 2001 + "1,ash,c\n", BOARDS * 1000], ids=len)
def test_a_file_that_changes_between_its_passes_is_refused(tmp_path, later):
    (path := tmp_path / "a.csv").write_text(HEADER + BOARDS * 2000)
    chunks = read_chunks(path, ReadOptions(keep_text=True), 100)  # Only this reads it twice.
    next(chunks)
    path.write_text(HEADER + later)
    with pytest.raises(DataError, match="changed while it was read"):
        list(chunks)


@pytest.mark.parametrize("header", ["a,b\n", "@attribute a real\n@attribute b string\n@data\n"])
def test_long_lines_come_in_chunks_of_bounded_size(tmp_path, monkeypatch, header):
    monkeypatch.setattr(lines.Lines.peek, "__defaults__", (2**18,))
    monkeypatch.setattr("mdem_ref.io.spellings.MAX_LABEL_CHARACTERS", 2**18)
    monkeypatch.setattr("mdem_ref.io.limits.MAX_HELD_BYTES", 2**21)
    (path := tmp_path / "a").write_text(
        header + "".join(f"{n},{n}{'x' * 2**16}\n" for n in range(300))
    )
    tracemalloc.start()
    try:
        sizes = [len(chunk) for chunk in read_chunks(path, ReadOptions())]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (sum(sizes), max(sizes)) == (300, 4)
    assert peak < path.stat().st_size / 2


def test_a_non_breaking_space_is_a_space(read):
    data = read("len,wood\n1,red\xa0oak\n2,ash\xa0\n3,red oak\n")
    assert data.frame["wood"].tolist() == ["red oak", "ash", "red oak"]


def test_a_comment_as_wide_as_the_header_is_not_taken_for_it_in_silence(tmp_path):
    rows = "red,round,a\nblue,square,b\nred,square,a\nblue,round,b\n" * 5
    (path := tmp_path / "rows.csv").write_text(
        f"# exported, by me, today\ncolour,shape,kind\n{rows}"
    )
    with pytest.warns(DataWarning), pytest.raises(DataError, match="header_row=2"):
        read_dataset(path)
    assert list(read_dataset(path, header_row=2).frame) == ["colour", "shape", "kind"]


@pytest.mark.parametrize("text", [r"C:\temp\new", r"..\reports", r"a\b\d"])
def test_backslashes_that_weka_would_not_write_are_not_dropped_in_silence(tmp_path, text):
    (path := tmp_path / "rows.csv").write_text(f"x,folder,kind\n1,'{text}',a\n2,home,b\n")
    with pytest.warns(DataWarning, match="backslashes"):
        read_dataset(path)
    assert read_dataset(path, quotes="double").frame["folder"][0] == f"'{text}'"
