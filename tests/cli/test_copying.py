"""What convert, clean and predict only pass on keeps its text."""

import csv
import random

import pytest

KINDS = {
    "part": ["7E10", "12E3", "4471", "007", "+5", "12345678901234567891"],
    "version": ["3.10", "3.1", "2.20", "1e-3", " 4.0", "5.00 ", ".5", "-0"],
    "gaps": ["1.50", "NA", "n/a", "", "?", "null", "NaN", "-", "--", " "],
    "price": ["$1,200.50", "-$3.00", "($4.10)", "$ 5"],
    "share": ["12%", "-3.5 %"],
    "day": ["2024-03-05", "2024-12-31", "", "NA"],
    " wood ": [" oak", "oak ", "Oak", "NA", "?", "", "'elm'", "'90s", "builders'", "'=A1"],
}
PIECES = [*"ab é木,;|'\"\\%{}#?\t\n\r", "\r\n", '""', "NA"]


def table(seed):
    draw = random.Random(seed)
    rows = [[*KINDS, 'the "note", if any', "len", "grade"]]
    for number in range(60):
        note = "x" + "".join(draw.choices(PIECES, k=draw.randrange(6) if seed % 4 else 0))
        cells = [draw.choice(texts) for texts in KINDS.values()]
        if not seed % 4:  # Such rows take the fast path.
            cells = [cell.replace(",", "").replace("'90s", "90s") for cell in cells]
        grade = draw.choice(["1", "1.0"]) if (number % 2) ^ (number % 13 == 0) else "0"
        rows.append([*cells, note, f"{number % 2 * 9 + draw.random():.3f}", grade])
    return rows


def cells_of(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize("seed", range(12))
def test_cells_come_back_through_the_csv_module(mdem, tmp_path, seed):
    rows, source = table(seed), tmp_path / "in.csv"
    with source.open("w", newline="", encoding="utf-8") as file:
        quoting = csv.QUOTE_ALL if seed % 5 == 1 else csv.QUOTE_MINIMAL
        csv.writer(file, delimiter=",;\t"[seed % 3], quoting=quoting).writerows(rows)
    out, tabs, rejected, model = (tmp_path / n for n in ("o.csv", "o.tsv", "r.csv", "m.json"))
    for path, delimiter in (out, ","), (tabs, "\t"):
        mdem("convert", source, path)
        assert cells_of(path, delimiter) == rows

    ignored = [word for name in range(1, len(KINDS) + 2) for word in ("--ignore", name)]
    mdem(
        "clean", source, "-o", out, "--rejected", rejected, "--filter", "local", "--force", *ignored
    )
    kept, others = cells_of(out), [row[1:-3] for row in cells_of(rejected)]
    assert kept[0] == others[0] == rows[0]
    assert len(kept) > 1 < len(others)
    assert sorted(kept[1:] + others[1:]) == sorted(rows[1:])

    mdem("train", source, "-l", "mdem2", "-o", model, *ignored)
    mdem("predict", model, source, "--carry-all", "-o", out)
    assert [row[:-1] for row in cells_of(out)] == rows
    mdem("predict", model, source, "--carry", "version", "--carry", "part", "-o", out)
    assert [row[:-1] for row in cells_of(out)] == [[row[1], row[0]] for row in rows]


@pytest.fixture
def convert(mdem, tmp_path):
    def converted(text, to, *options):
        (tmp_path / "in").write_text(text)
        return mdem("convert", tmp_path / "in", "-", "--to", to, *options)

    return converted


@pytest.mark.parametrize("to", ["arff", "csv", "weka-csv"])
@pytest.mark.parametrize("header", ["a,b\n", "@attribute a real\n@attribute b {x}\n@data\n"])
def test_numbers_keep_their_spelling_in_any_text_format(convert, header, to):
    rows = "7E10,x\n3.10,x\n007,x\n"
    assert convert(header + rows, to).stdout.endswith(rows)
    assert convert(header + rows + "1.0,'x'\n\n", to).stdout.count(rows) == 1


def test_weka_gets_plain_numbers_and_its_escapes_on_request(convert):
    text = 'a;b\n1.234,5;"a 2"" plank"\nNA;x\n'
    standard = convert(text, "csv")
    assert standard.stdout == 'a,b\n"1.234,5","a 2"" plank"\nNA,x\n'
    assert "--to weka-csv" in standard.stderr
    for_weka = convert(text, "weka-csv").stdout
    assert for_weka == "a,b\n1234.5,'a 2\\042 plank'\n,x\n"
    assert convert(for_weka, "csv").stdout == 'a,b\n1234.5,"a 2"" plank"\n,x\n'
    assert not convert("a,b\n1.50,red oak\n,x\n", "csv").stderr


def test_formulas_are_guarded_once(convert):
    text = "a,b\n-1,=1+1\n-2,@SUM(A1)\n-3,-5%\n"
    once = convert(text, "csv")
    assert once.stdout == 'a,b\n-1,"\'=1+1"\n-2,"\'@SUM(A1)"\n-3,-5%\n'
    assert "--keep-formulas" in once.stderr
    assert convert(once.stdout, "csv").stdout == once.stdout
    assert convert(text, "csv", "--keep-formulas").stdout == text


def test_pandas_index_keeps_its_empty_name(convert):
    text = ",a,b\n0,1.0,x\n1,2.0,y\n"
    assert convert(text, "csv").stdout == text
