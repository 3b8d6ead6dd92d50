"""Totals, notes, side tables and further headers, alike in CSV files and in sheets."""

import csv
import re
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from mdem_ref import DataError, DataWarning, read_dataset
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import rows_of

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

HEADER = ["yard", "len", "knots", "grade"]
ROWS = [
    [["Leeds", "York", "Hull"][n // 8], 10.25 + n * 7 % 11, 3 + n * 5 % 7, "ab"[n % 2]]
    for n in range(24)
]


def total(word, rows=ROWS, grade=None):
    return [word, sum(row[1] for row in rows), sum(row[2] for row in rows), grade]


def save(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    else:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    def read_rows(rows, header=HEADER, **options):
        return read_dataset(save(tmp_path / f"a.{request.param}", [header, *rows]), **options)

    return read_rows


def with_subtotals(rows, size, grade=None):
    groups = [rows[start : start + size] for start in range(0, len(rows), size)]
    lines = [row for each in groups for row in [*each, total(f"{each[0][0]} Total", each, grade)]]
    return [*lines, total("Grand Total", rows, grade)]


@pytest.mark.parametrize(
    ("below", "named"),
    [
        ([total("Total")], "line 26"),
        ([total("TOTAL:", grade="Total")], "line 26"),
        ([total("Total", grade=24)], "line 26"),
        ([total("Yhteensä")], "line 26"),
        ([total(None)], "line 26"),
        ([total("Total")[:3]], "line 26"),
        ([["Total", None, total("")[2], None]], "line 26"),
        ([total("Sum"), ["Average", *(x / 24 for x in total("")[1:3]), None]], "lines 26 and 27"),
        ([total("Total"), [], ["Source: our yard"], ["Lengths in cm"]], "lines 26, 28 and 29"),
        ([[], ["Measured by hand last May", None, None, None]], "line 27"),
        ([["(24 rows)"]], "line 26"),
        ([total("All", grade="All")], "line 26"),
    ],
)
def test_plain_totals_and_notes_are_skipped(read, below, named):
    with pytest.warns(DataWarning, match=f"are skipped: {named}\\."):
        data = read(ROWS + below)
    assert rows_of(data) == ROWS
    assert data.attributes == read(ROWS).attributes


@pytest.mark.parametrize("grade", [None, 4])
def test_subtotals_are_skipped(read, grade):
    with pytest.warns(DataWarning, match="lines 10, 19, 28 and 29"):
        assert rows_of(read(with_subtotals(ROWS, 8, grade))) == ROWS


def test_totals_leave_dates_and_amounts_as_they_are(read):
    rows = [[f"2024-03-{n + 1:02}", f"${row[1]}", *row[2:]] for n, row in enumerate(ROWS)]
    data = read([*rows, ["Total", f"${total('')[1]}", None, None]])
    assert (data.attributes, rows_of(data)) == (read(rows).attributes, rows_of(read(rows)))
    assert data.attributes[0].kind == "date"


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["Total", 12.5, 4, "a"]],
        [["Total", 12.5, 4, "a"], *ROWS],
        [*ROWS[:5], ["Total", 12.5, 4, "a"], *ROWS, ["Total", 13.5, 4, None]],
        [[*row[:3], ["total", "average", "partial"][n % 3]] for n, row in enumerate(ROWS * 9)],
        [["York", 12.5, 4, "total"]] * 2 + ROWS,
        [*ROWS, ["Total waste", 12.5, 4, None], *ROWS],
        [*ROWS, ["Bath", None, None, None]],
        [*ROWS, [None, 12.5, None, None]],
        [*ROWS, ["Bath", 12.5, 4, None]],
        [*ROWS, [None, None, None, "a"]],
        [*ROWS, ["All", 12.5, 4, "a"], ["Max", 12.5, 4, None], ["All Saints", None, None, "a"]],
        [["York", None, None, None], *ROWS],
        [["Hull", 2**n, 10 * 2**n, "ab"[n % 2]] for n in range(24)] + ROWS,
    ],
    ids=range(13),
)
def test_true_rows_are_read_in_silence(read, rows):
    with warnings.catch_warnings(action="error"):
        assert rows_of(read(rows)) == rows


def test_totals_and_notes_are_found_in_a_table_with_gaps(read):
    rows = [[*row[:3], row[3] if n % 10 else None] for n, row in enumerate(ROWS * 15)]
    assert rows_of(read([*rows, total("Total", rows)])) == rows
    assert rows_of(read([*rows, ["Source: our yard", None, None, None]])) == rows


def test_a_firm_called_total_above_the_total(read):
    rows = [*ROWS, ["Total", 12.5, 4, "a"]]
    assert rows_of(read([*rows, total("Total", rows)])) == rows


@pytest.mark.parametrize(
    "last",
    [
        ["Total", 99.5, 7, None],
        total("Total", ROWS[3:], "a"),
        total("Yhteensä", grade="a"),
        ["Newcastle upon Tyne", None, None, None],
        ["Count", 24, 24, "24"],
        ["N", 24, 23, "24"],
        ["EOF", None, None, "24"],
        ["Checked by:", None, None, "Ann"],
    ],
)
def test_a_line_in_doubt_is_refused_with_both_ways_out(read, last):
    with pytest.raises(DataError, match=r"line 26 may hold .* last_row=25.* last_row=26"):
        read([*ROWS, last])
    assert rows_of(read([*ROWS, last], last_row=25)) == ROWS
    assert rows_of(read([*ROWS, last], last_row=26)) == [*ROWS, last]


def test_every_line_in_doubt_is_named(read):
    stale = [
        [*row[:1], 0, 0, None] if "Total" in row[0] else row for row in with_subtotals(ROWS, 8)
    ]
    with pytest.raises(DataError, match="lines 10, 19, 28 and 29 may hold"):
        read(stale)


def in_groups(label, above=False):
    groups = [ROWS[start : start + 8] for start in (0, 8, 16)]
    pairs = [(each, [total(each[0][0], each, label)]) for each in groups]
    return [row for pair in pairs for part in (pair[::-1] if above else pair) for row in part]


def test_a_rollup_is_skipped(read):
    assert rows_of(read([*in_groups("All"), total("All", grade="All")])) == ROWS


@pytest.mark.parametrize("chunk_rows", [5, 20_000])
@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ([*in_groups("Kaikki"), total("Kaikki", grade="Kaikki")], "lines 10, 19, 28 and 29 "),
        (in_groups(None, above=True), "lines 2, 11 and 20 "),
        ([total("UK"), *in_groups(None, above=True)], "lines 2, 3, 12 and 21 "),
        ([total("UK", grade="both"), *ROWS], "line 2 .* first_row=3"),
        ([["North", *[None] * 3], *ROWS, ["South", *[None] * 3], *ROWS], "lines 2 and 27 "),
        ([*ROWS, [], ["Author", None, None, "Ann"]], "line 27 .* last_row=26"),
        (
            [*ROWS, ["Top", 20.25, 9, None], ["Median", 15, 6, None], ["75%", 18, 8, None]],
            "lines 26, 27 and 28 .* last_row=25",
        ),
    ],
)
def test_summaries_and_headings_are_named_wherever_they_stand(tmp_path, rows, named, chunk_rows):
    with pytest.raises(DataError, match=named):
        list(read_chunks(save(tmp_path / "a.csv", [HEADER, *rows]), ReadOptions(), chunk_rows))


@pytest.mark.parametrize("footer", [[["Note: in cm", "dry", "sawn"]], [[], ["Our yard"], ["Ann"]]])
def test_a_footer_of_another_width_is_skipped(tmp_path, footer):
    assert rows_of(read_dataset(save(tmp_path / "a.csv", [HEADER, *ROWS, *footer]))) == ROWS


@pytest.mark.parametrize("footer", [[["END"]], [["Grades"], ["a", 12]]])
def test_a_short_line_is_refused_with_the_tables_end(tmp_path, footer):
    with pytest.raises(DataError, match=r"a value is lacking.* last_row=25"):
        read_dataset(path := save(tmp_path / "a.csv", [HEADER, *ROWS, *footer]))
    assert rows_of(read_dataset(path, last_row=25)) == ROWS


@pytest.mark.parametrize("top", [["Boards", None, "May", "Page 1"], ["at", "size", "size", "is"]])
def test_names_on_the_second_line_are_advised(read, top):
    with pytest.raises(DataError, match="header_row=2"):
        read([HEADER, *ROWS], top)
    assert read([HEADER, *ROWS], top, header_row=2).attributes == read(ROWS).attributes


@pytest.mark.parametrize("again", [HEADER[::-1], [name.upper() for name in HEADER]])
def test_a_header_that_recurs_in_another_form_is_named(read, again):
    with pytest.raises(DataError, match="line 26: the header comes again"):
        read([*ROWS, again, *ROWS])


def test_a_second_table_below_is_refused(read):
    with pytest.raises(DataError, match="lines 27, 28 and 29 may hold"):
        read(
            [
                *ROWS,
                [],
                ["grade", "count", None, None],
                ["a", 12, None, None],
                ["b", 12, None, None],
            ]
        )


def test_a_row_that_is_cut_short_is_no_note(tmp_path):
    with pytest.raises(DataError, match="line 26: a value is lacking"):
        read_dataset(save(tmp_path / "a.csv", [HEADER, *ROWS, ["Lee"]]))


@pytest.mark.parametrize("chunk_rows", [7, 51, 20_000])
@pytest.mark.parametrize("keep_text", [False, True])
def test_a_long_file_gives_the_same_rows_in_any_chunks(tmp_path, chunk_rows, keep_text):
    rows = ROWS * 25
    path = save(tmp_path / "a.csv", [HEADER, *with_subtotals(rows, 50), [], ["Cut by hand"]])
    chunks = list(read_chunks(path, ReadOptions(keep_text=keep_text), chunk_rows))
    assert [row for chunk in chunks for row in rows_of(chunk)] == rows
    if keep_text:
        texts = [text for chunk in chunks for text in chunk.originals["yard"].fields]
        assert texts == [row[0] for row in rows]


def test_random_small_numbers_with_gaps_are_all_rows(tmp_path):
    random = np.random.default_rng(1)
    for _ in range(100):
        labels = ["total", "average", "poor"]
        rows = [
            [*random.integers(-1, 4, 2).tolist(), labels[random.integers(3)], "ab"[n % 2]]
            for n in range(random.integers(12, 40))
        ]
        rows[-1][random.integers(4)] = None
        assert rows_of(read_dataset(save(tmp_path / "a.csv", [HEADER, *rows]))) == rows


@pytest.mark.parametrize("header", [[HEADER], []])
def test_a_markdown_fence_is_skipped(tmp_path, header):
    path = save(tmp_path / "a.csv", [["```csv"], *header, *ROWS, ["```"]])
    assert rows_of(read_dataset(path, no_header=not header)) == ROWS


@pytest.mark.parametrize(
    ("side", "columns"),
    [
        ([[None, "kind", "count"], [None, "a", 12], [None, "b", 12]], [5, 6, 7]),
        ([[None, None], [None, None], [None, "see me"]], [5, 6]),
        ([[None], ["see me"]], [5]),
        ([["kind", "count"], ["a", 12], ["b", 12]], [5, 6]),
    ],
)
def test_cells_beside_the_table_do_not_supply_the_class(read, tmp_path, side, columns):
    side = side + [[None] * len(columns)] * 25
    header, *rows = (row + more for row, more in zip([HEADER, *ROWS], side, strict=False))
    line, column = next((n, j) for n, row in enumerate(side, 1) for j, x in enumerate(row, 5) if x)
    named = f"line {line}: .* beside the first, .* in column {column} .* ignore=.* {columns[-1]}"
    with pytest.raises(DataError, match=named):
        read(rows, header)
    (path,) = tmp_path.iterdir()
    (chunk,) = read_chunks(path, ReadOptions(ignore=columns))
    assert [row[:4] for row in rows_of(chunk)] == ROWS


def test_an_empty_column_within_the_table_is_no_side_table(read):
    header, *rows = ([*row[:2], None, *row[2:]] for row in [HEADER, *ROWS])
    assert rows_of(read(rows, header)) == rows


@pytest.mark.parametrize(
    ("header", "second"),
    [
        (["yard", "len", None, "grade"], [None, 2023, 2024, None]),
        (["yard", "len", None, "grade"], ["yard", 100, 200, "grade"]),
        (HEADER, [None, 2023, 2024, None]),
    ],
)
def test_a_header_line_of_years_is_refused(read, header, second):
    with pytest.raises(DataError, match=r"line 2 looks like more of the header.*first_row=3"):
        read([second, *ROWS], header)
    assert rows_of(read([second, *ROWS], header, first_row=3)) == ROWS


def test_a_block_merged_down_and_across_fills_its_cells(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C2", "Boards")
        sheet.write_row("A3", ["len", "wood", "grade"])
        sheet.write_column("A4", [1, 2, 3, 4])
        sheet.write_column("B4", ["oak", "elm"])
        sheet.merge_range("C4:D5", "a")
        sheet.merge_range("B6:C7", "scrap")
    right = [[1, "oak", "a"], [2, "elm", "a"], [3, "scrap", "scrap"], [4, "scrap", "scrap"]]
    assert rows_of(read_dataset(path)) == right


@pytest.mark.parametrize("result", [b"<v>0</v>", b"<v/>", b"<v></v>", b""])
def test_formulas_that_were_never_calculated_are_named(tmp_path, result):
    rows = [[*row[:2], f"=B{n}*2", row[3]] for n, row in enumerate(ROWS, 2)]
    path = save(tmp_path / "a.xlsx", [HEADER, *rows])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f>" + result))
    with pytest.raises(DataError, match=r"b.xlsx, line 2: the formulas in 'C2', 'C3'.* never"):
        read_dataset(tmp_path / "b.xlsx")


def test_a_formula_may_give_zero_or_empty_text(tmp_path):
    path = save(tmp_path / "a.xlsx", [["len", "cut"], [1, "=A2-1"], [2, '=""']])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():  # As a spreadsheet program saves them.
            xml = old.read(name).replace(b' fullCalcOnLoad="1"', b"")
            new.writestr(name, re.sub(rb'><f>""</f><v>0', b' t="str"><f>""</f><v>', xml))
    assert rows_of(read_dataset(tmp_path / "b.xlsx")) == [[1, 0], [2, None]]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("XFD1048576", "the cell XFD1048576 is far"),
        ("A1048576", "the cell A1048576 is far"),
        ("Z5000", "line 5000: 'x' stands in column 26"),
    ],
)
def test_a_stray_cell_is_named(tmp_path, cell, cause):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("Cut & dried")
        for number, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(number, 0, row)
        sheet.write(cell, "x")
    with pytest.raises(DataError, match=cause):
        read_dataset(path)


@pytest.mark.parametrize("rows", [4, 5, 12, 50])
@pytest.mark.parametrize(
    "values",
    [
        np.linspace(0, 1, 50),
        np.linspace(0, 1, 50)[::-1],
        np.arange(1, 51) / 49,
        np.arange(50) + 1000 * (np.arange(50) % 2),
        np.arange(50) * 1234,
    ],
)
def test_a_column_in_even_steps_holds_no_totals(tmp_path, values, rows):
    path = tmp_path / "steps.csv"
    frame = pd.DataFrame({"x": values, "twice": 2 * values, "kind": ["a", "b"] * 25})
    frame[:rows].to_csv(path, index=False)
    assert len(read_dataset(path)) == rows


@pytest.mark.parametrize("first", [1, 125, 0.001])
def test_a_column_that_doubles_holds_no_totals(read, first):
    rows = [["Leeds", first * 2**n, None if n % 7 == 5 else 3, "ab"[n % 2]] for n in range(38)]
    assert len(read(rows)) == 38
    assert len(read([*rows[:12], ["Total", first * 4095, 33, None]])) == 12
