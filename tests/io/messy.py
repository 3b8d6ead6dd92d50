"""Seeded CSV and ARFF texts with the dates, numbers, markers and quotes that people really have."""

import random
from datetime import datetime, timedelta

DATE_FORMS = (
    *("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f+01:00", "%d/%m/%Y %H:%M", "%Y-%m"),
    *("%m/%d/%Y %I:%M %p", "%d-%b-%Y", "%b %d, %Y", "%d.%m.%Y", "%d/%m/%y", "%H:%M:%S"),
)
NUMBER_FORMS = ("{:.0f}", "{:.2f}", "{:,.2f}", "${:,.0f}", "{:.1f}%", "{:05.0f}", "{:.3e}", "{!r}")
WORDS = ("oak", "red oak", "a, b", 'a 2" plank', "it's", "two\nlines", "x;y", "é", " ash", "9E12")
MARKERS = ("", "?", "NA", "n/a", "NULL", "-", "nan")
SLIPS = ("0,125", "007", "true", "Total", "2021-02-30", "12 kg", "1e999", "€5", "+4412345678", '"')


def _column(chance, rows, decimal):
    kind = chance.choice(["date", "number", "number", "word"])
    if kind == "date":
        form, start = chance.choice(DATE_FORMS), datetime(2020, 1, 1)
        moments = (start + timedelta(days=chance.uniform(0, 900)) for _ in range(rows))
        cells = [moment.strftime(form) for moment in moments]
        if chance.random() < 0.3:
            cells = [cell.replace("/0", "/").replace(" 0", " ").lstrip("0") for cell in cells]
    elif kind == "number":
        form, size = chance.choice(NUMBER_FORMS), 10 ** chance.randrange(1, 7)
        cells = [form.format(chance.uniform(-0.1, 1) * size) for _ in range(rows)]
        cells = [
            cell.translate(str.maketrans(".,", ",.") if decimal == "," else {}) for cell in cells
        ]
    else:
        cells = chance.choices(chance.sample(WORDS, chance.randrange(2, 4)), k=rows)
    for odd, likelihood, count in (MARKERS, 0.5, 4), (MARKERS, 0.1, 1), (SLIPS, 0.12, 1):
        if chance.random() < likelihood:
            text = chance.choice(odd)
            for row in chance.sample(range(rows), count):
                cells[row] = text
    return cells


def messy_csv(seed):
    chance = random.Random(seed)
    rows, delimiter, decimal = chance.choice([30, 90]), chance.choice(",,;\t"), chance.choice("..,")
    columns = [_column(chance, rows, decimal) for _ in range(chance.randrange(1, 4))]
    always = chance.choice([lambda _: False, lambda _: True, lambda cell: cell not in MARKERS])

    as_weka = seed % 7 == 0

    def field(cell):
        if as_weka and not cell.isalnum() and cell not in MARKERS:
            return "'" + cell.replace("'", "\\'").replace("\n", "\\n") + "'"
        is_needed = any(each in cell for each in (delimiter, "\n", '"')) and chance.random() > 0.005
        return '"' + cell.replace('"', '""') + '"' if is_needed or always(cell) else cell

    table = zip(
        *([f"c{j}", *cells] for j, cells in enumerate(columns)), ["y", *"ab" * rows], strict=False
    )
    lines = [delimiter.join(map(field, row)) for row in table]
    lines.insert(chance.randrange(1, 2 * rows), "")
    return "\n".join(lines).replace("\n", chance.choice(["\n", "\n", "\r\n"]))


def messy_arff(seed):
    chance = random.Random(seed)
    quote, labels = chance.choice("''\""), chance.sample([*WORDS, "?", "", "50%"], 2)

    def token(text):
        is_bare = text.isalnum() and chance.random() < 0.9
        escaped = text.replace(quote, f"\\{quote}").replace("\n", "\\n")
        return text if is_bare else f"{quote}{escaped}{quote}"

    header = (
        "@relation r\n@attribute t date 'yyyy-MM-dd HH:mm'\n@attribute x numeric\n"
        f"@attribute w {{{','.join(map(token, labels))}}}\n@attribute s string\n@data\n"
    )
    rows = [
        [
            token(f"2021-{n % 12 + 1}-{n % 28 + 1} 8:05"),
            f"{n / 8}",
            *map(token, chance.choices(labels, k=2)),
        ]
        for n in range(40)
    ]
    for odd in "?", "?", chance.choice([*"?" * 6, "", "'7'", "NaN", "'", "x y", " ?", "'a' % b"]):
        chance.choice(rows)[chance.randrange(4)] = odd
    return header + "".join(",".join(row) + "\n" for row in rows)
