"""Workbooks and Parquet files, in and out."""

import csv
import gzip
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from mdem_ref import DataError, DataWarning, read_dataset
from mdem_ref.base import errors
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import rows_of

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

DAY = 86_400_000
BOARDS = [["len", "wood"], [1.5, "oak"], [2, "elm"]]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_sheet_with_a_title_dates_formulas_and_merged_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B2:F2", "Boards, by day")
        sheet.write_row("B4", ["day", "len", "dry", "note", "yard"])
        sheet.write_row("B5", [date(1970, 1, 2), 1.234, True, "'a',\n\"b\""])
        sheet.write_row("B6", [datetime(1970, 1, 3, 12), None, False, "'c'"])
        sheet.write_formula("C6", "=C5*2", None, 2.468)
        sheet.merge_range("F5:F6", "north")
        sheet.write_row("B8", [None, None, True, "d", "south"])
        sheet.write_formula("C8", "=1/0", None, "#DIV/0!")
    data = read_dataset(tmp_path / "a.xlsx")
    assert data.names == ["day", "len", "dry", "note", "yard"]
    assert rows_of(data) == [
        [DAY, 1.234, "TRUE", "'a',\n\"b\"", "north"],
        [2.5 * DAY, 2.468, "FALSE", "'c'", "north"],
        [None, None, "TRUE", "d", "south"],
    ]
    assert data.lines.tolist() == [5, 6, 8]


def test_the_sheet_is_chosen_or_announced(tmp_path):
    other = [["a", "b"], [7, "x"]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Boards=BOARDS, Other=other, Empty=[])
    with pytest.warns(DataWarning, match="'Boards' is read, and not 'Notes', 'Other'.*sheet="):
        assert rows_of(read_dataset(path)) == BOARDS[1:]
    for sheet in "Other", "other", 3:
        assert rows_of(read_dataset(path, sheet=sheet)) == other[1:]
    for sheet, cause in ("Bords", "Did you mean 'Boards'"), ("Empty", "is empty"):
        with pytest.raises(DataError, match=cause):
            read_dataset(path, sheet=sheet)


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_an_opendocument_sheet(tmp_path):
    def cell(value):
        typed = "string" if isinstance(value, str) else f'float" office:value="{value}'
        start = f'<table:table-cell office:value-type="{typed}">'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in BOARDS
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="Boards">{rows}</table:table>'
        archive.writestr(
            "content.xml", f"<office:document-content>{table}</office:document-content>"
        )
    for sheet in None, "Boards":
        assert rows_of(read_dataset(tmp_path / "a.ods", sheet=sheet)) == BOARDS[1:]


def test_a_written_sheet_has_exact_numbers_and_text_as_text(mdem, tmp_path):
    (source := tmp_path / "in.csv").write_text(
        "len,part,day,note\n0.30000000000000004,007,2024-03-05,=1+1\n"
        "NA,7E10,1850-01-01,<r><t>x</t></r>\n2,3.10,,http://a.example\n"
    )
    mdem("convert", source, path := tmp_path / "out.xlsx")
    assert CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()[1:] == [
        [0.30000000000000004, "007", date(2024, 3, 5), "=1+1"],
        ["", "7E10", "1850-01-01", "<r><t>x</t></r>"],
        [2, "3.10", "", "http://a.example"],
    ]
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_text_too_long_for_a_sheet_is_refused(mdem, tmp_path):
    (source := tmp_path / "in.csv").write_text(f"a,b\n1,{'x' * 40_000}\n")
    assert "32,767" in mdem("convert", source, tmp_path / "out.xlsx", code=2).stderr
    assert list(tmp_path.iterdir()) == [source]


@pytest.fixture
def parquet(tmp_path):
    table = pa.table(
        {
            "key": pa.array([2**63 + 1, None, 3], pa.uint64()),
            "price": pa.array([Decimal("3.10"), Decimal("-0.07"), None], pa.decimal128(9, 2)),
            "when": pa.array(
                [datetime(1970, 1, 2, tzinfo=UTC), None, None], pa.timestamp("ns", "UTC")
            ),
            "day": [None, date(1970, 1, 3), None],
            "dry": [True, False, None],
            "knots": [[1, 2], [], None],
            "zip": ["007", '"7"', None],
            "wood": pa.array(["oak", "elm", "ash"]).dictionary_encode(),
        }
    )
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    return tmp_path / "a.parquet"


def test_parquets_types(parquet):
    assert rows_of(read_dataset(parquet)) == [
        [2.0**63, 3.1, DAY, None, "True", "[1, 2]", "007", "oak"],
        [None, -0.07, None, 2 * DAY, "False", "[]", '"7"', "elm"],
        [3, None, None, None, None, None, None, "ash"],
    ]
    chunks = list(read_chunks(parquet, ReadOptions(), 1))
    assert [chunk.lines.tolist() for chunk in chunks] == [[1], [2], [3]]
    assert {chunk.attributes[-1].labels for chunk in chunks} == {("oak", "elm", "ash")}
    data = read_dataset(parquet, nominal="key", missing=["3", "elm"])
    assert [data.attributes[j].labels for j in (0, -1)] == [(str(2**63 + 1),), ("oak", "ash")]


def test_parquets_cells_are_passed_on_whole(mdem, parquet, tmp_path):
    mdem("convert", parquet, tmp_path / "b.parquet")
    before, after = pq.read_table(parquet), pq.read_table(tmp_path / "b.parquet")
    assert (after.schema.types, after.to_pylist()) == (before.schema.types, before.to_pylist())
    rows = list(csv.reader(mdem("convert", parquet, "-", "--to", "csv").stdout.splitlines()))
    assert rows[1][:3] == [str(2**63 + 1), "3.10", "1970-01-02 00:00:00.000Z"]
    assert rows[2][3:] == ["1970-01-03", "False", "[]", '"7"', "elm"]
    mdem("convert", parquet, tmp_path / "b.xlsx")
    assert CalamineWorkbook.from_path(tmp_path / "b.xlsx").get_sheet_by_index(0).to_python()[1][
        0
    ] == str(2**63 + 1)


def test_records_are_spread_and_pandas_index_is_not_the_class(tmp_path):
    frame = pd.DataFrame({"size": [{"w": 1, "h": 2}] * 3, "wood": list("aba")}, index=[5, 3, 9])
    frame.to_parquet(tmp_path / "a.parquet")
    data = read_dataset(tmp_path / "a.parquet")
    assert data.names[0] == "Unnamed: 0"
    assert dict(zip(data.names[1:], rows_of(data)[0][1:], strict=True)) == {
        "size.w": 1,
        "size.h": 2,
        "wood": "a",
    }
    assert data.names[-1] == "wood"


def test_csv_becomes_parquet_with_codes_as_text(mdem, tmp_path):
    (source := tmp_path / "in.csv").write_text("n,len,ver,zip\n1,1.50,3.10,007\nNA,2,3.1,12\n")
    mdem("convert", source, tmp_path / "a.parquet")
    table = pq.read_table(tmp_path / "a.parquet")
    assert table.to_pydict() == {
        "n": [1, None],
        "len": [1.5, 2],
        "ver": ["3.10", "3.1"],
        "zip": ["007", "12"],
    }
    assert table.schema.types[0] == pa.int64()


def test_a_new_column_is_not_typed_as_an_old_one_of_its_name(mdem, tmp_path):
    (source := tmp_path / "in.csv").write_text("predicted,b\n" + "1,x\n2,x\n8,y\n9,y\n" * 3)
    mdem("train", source, "-l", "mdem2", "-o", model := tmp_path / "m.json")
    mdem("predict", model, source, "-o", tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {"predicted": list("xxyy" * 3)}


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.parquet.gz"])
def test_an_example_comes_back_and_is_cleaned(mdem, arff_folder, tmp_path, name):
    mdem("convert", arff_folder / "labor.arff", path := tmp_path / name)
    assert rows_of(read_dataset(path)) == rows_of(read_dataset(arff_folder / "labor.arff"))
    kept, rejected = tmp_path / f"kept-{name}", tmp_path / f"rejected-{name}"
    mdem("clean", path, "-o", kept, "--rejected", rejected, "--force")
    assert len(read_dataset(kept)) + len(read_dataset(rejected)) == 57


@pytest.mark.parametrize(("name", "extra"), [("a.xlsx", "excel"), ("a.parquet", "fast")])
def test_damage_and_a_missing_extra_get_one_message(
    mdem, arff_folder, tmp_path, monkeypatch, name, extra
):
    mdem("convert", arff_folder / "labor.arff", path := tmp_path / name)
    (cut := tmp_path / "cut").write_bytes(gzip.compress(path.read_bytes()[:-200]))
    with pytest.raises(DataError, match=r"damaged|cannot be read"):
        read_dataset(cut)
    monkeypatch.setitem(errors.EXTRAS, extra, ("no_such_library",))
    with pytest.raises(errors.SetupError, match=f"needs the {extra} extra"):
        read_dataset(path)


def test_a_sheet_too_large_to_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("mdem_ref.io.limits.MAX_SHEET_CELLS", 6)
    assert len(read_dataset(workbook(tmp_path / "a.xlsx", Boards=BOARDS))) == 2
    with pytest.raises(DataError, match="spans 4 rows and 2 columns"):
        read_dataset(workbook(tmp_path / "b.xlsx", Boards=[*BOARDS, [3, "ash"]]))
