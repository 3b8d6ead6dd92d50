"""Made-up data files. The records rest on every byte of them."""

import csv
import io
import random
from datetime import date, timedelta

REVIEWS = """stars,review,verdict
5,"Great fit, and a great price",good
3,It broke after a week,bad
3,Sturdy and comfortable,good
4,,good
1,Words that it never saw,bad
"""


def text_files():
    """The content of each file, by its name."""
    return {
        "mixed.arff": mixed_rows(1, 120),
        "more.arff": mixed_rows(2, 40),
        "few.arff": mixed_rows(2, 8),
        "large.arff": mixed_rows(3, 2400),  # Enough for mdem-auto to grow trees.
        "orders.csv": as_csv(orders()),
        "later.csv": as_csv(later_orders()),
        "sparse.arff": sparse_rows(1, 200),
        "more-sparse.arff": sparse_rows(2, 8),
        "texts.csv": as_csv(texts(1, 60)),
        "reviews.csv": REVIEWS,
        "costs.csv": "actual,ant,bee,fly\nant,0,1,1\nbee,6,0,4\nfly,1,2,0\n",
    }


def _draws(seed):
    return random.Random(seed).random  # The one method whose numbers Python promises to keep.


def mixed_rows(seed, count):
    """Three classes, weights, a nominal, missing values in every column, and unlabelled rows."""
    draw = _draws(seed)
    lines = [
        "@relation mixed",
        "@attribute length numeric",
        "@attribute mass numeric",
        "@attribute colour {red,green,blue}",
        "@attribute kind {ant,bee,fly}",
        "@data",
    ]
    for _ in range(count):
        kind = int(3 * draw())
        values = [
            f"{kind + 2 * draw():.2f}",
            f"{100 + 30 * (kind == 1) + 50 * draw():.1f}",
            ("red", "green", "blue")[int(kind + 1.6 * draw()) % 3],
        ]
        values = ["?" if draw() < 0.12 else value for value in values]
        label = ("ant", "bee", "fly")[kind if draw() < 0.9 else int(3 * draw())]
        weight = (1, 1, 2, 0.5)[int(4 * draw())]
        lines.append(",".join([*values, "?" if draw() < 0.04 else label, f"{{{weight}}}"]))
    return "\n".join(lines) + "\n"


def orders(seed=1, count=90, first_id=100, towns=("York", "Leeds", "Hull")):
    """A table as offices have them: an id, a date, gaps, truth values, and a class of 0 and 1."""
    draw, rows = _draws(seed), []
    for number in range(count):
        late = int(draw() < 0.4)
        rows.append(
            {
                "order_id": first_id + number,
                "placed": date(2024, 1, 1) + timedelta(int(70 * late + 200 * draw())),
                "amount": None if draw() < 0.1 else round(20 + 15 * late + 40 * draw(), 2),
                "town": None if draw() < 0.1 else towns[int(late + 3 * draw()) % len(towns)],
                "gift": draw() < 0.3 + 0.4 * late,
                "late": late if draw() < 0.9 else 1 - late,
            }
        )
    return rows


def later_orders():
    """Some are from a town that the first orders lack."""
    return orders(2, 14, first_id=500, towns=("York", "Leeds", "Hull", "Bath"))


def texts(seed, count):
    draw, rows = _draws(seed), []
    words = ["great", "sturdy", "comfortable", "price", "fit", "week", "flimsy", "broke", "after"]
    for _ in range(count):
        bad = draw() < 0.5
        review = " ".join(words[int(3 * bad + 6 * draw())] for _ in range(4)).capitalize()
        stars = int(2 - bad + 4 * draw())
        rows.append({"stars": stars, "review": review, "verdict": "bad" if bad else "good"})
    return rows


def sparse_rows(seed, count, width=1500):
    """Wide enough to stay sparse, for mdem-auto too."""
    draw = _draws(seed)
    lines = ["@relation counts", *(f"@attribute w{column} numeric" for column in range(width))]
    lines += ["@attribute kind {ham,spam}", "@data"]
    for _ in range(count):
        spam = draw() < 0.5
        columns = {int(10 * spam + 30 * draw()) for _ in range(5)} | {int(width * draw())}
        cells = [f"{c} {'?' if draw() < 0.02 else 1 + int(3 * draw())}" for c in sorted(columns)]
        lines.append("{" + ",".join(cells + [f"{width} spam"] * spam) + "}")
    return "\n".join(lines) + "\n"


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_table(path, rows):
    """As CSV, a workbook or Parquet, by libraries that owe nothing to mdem-ref."""
    if path.suffix == ".csv":
        path.write_text(as_csv(rows))
    elif path.suffix == ".xlsx":
        import xlsxwriter

        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
            sheet = book.add_worksheet()
            for number, cells in enumerate([rows[0], *(row.values() for row in rows)]):
                sheet.write_row(number, 0, list(cells))
    else:
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
