"""Answers as plain JSON values, and the rule that compares them: additions pass, nothing else."""

import csv
import io
import math
import re
from datetime import datetime

import numpy as np

TIMES = r"(.*_)?(seconds|efficiency)|gain_ratio"
VARIES = "(varies)"


def plain(value):
    """`value` in JSON's types, with None for all that is missing."""
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, float):
        return None if math.isnan(value) else float(f"{value:.10g}")
    return value


def table(records, varying=TIMES, may_grow=True):
    """Rows in their order. Of a column that matches `varying`, only the name is held."""
    columns = list(dict.fromkeys(name for record in records for name in record))

    def cell(record, name):
        if name not in record:
            return "(absent)"
        if re.fullmatch(varying, name):
            return VARIES
        value = plain(record[name])
        return "(a message)" if name == "error" and value else value

    rows = [[cell(record, name) for name in columns] for record in records]
    return {"columns": columns, "may grow": may_grow, "rows": rows}


def frame_table(frame, **options):
    frame = frame if frame.index.names == [None] else frame.reset_index()
    return table(frame.astype(object).where(frame.notna(), None).to_dict("records"), **options)


def csv_table(text, **options):
    """By cells, whatever their quoting, and with numbers as numbers."""
    records = csv.DictReader(io.StringIO(text))
    return table([{name: _parsed(cell) for name, cell in r.items()} for r in records], **options)


def first_rows(table, count):
    return table | {"rows": table["rows"][:count], "may grow": False}


def column(table, name):
    return [row[table["columns"].index(name)] for row in table["rows"]]


def _parsed(cell):
    try:
        return float(cell)
    except ValueError:
        return None if cell in ("", "?") else cell


def differences(then, now, place="answer"):
    """A line for each thing in `then` that `now` lacks or has changed."""
    if isinstance(then, dict) and isinstance(now, dict):
        if "may grow" in then:
            yield from _table_differences(then, now, place)
            return
        for key, value in then.items():
            if key not in now:
                yield f"{place}: {key} is gone"
            elif key == "required":
                yield from (f"{place}: {new} is now required" for new in {*now[key]} - {*value})
            else:
                yield from differences(value, now[key], f"{place} > {key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif not _same(then, now):
        yield f"{place}: was {then!r}, is {now!r}"


def _same(then, now):
    if {type(then), type(now)} <= {int, float}:
        return math.isclose(then, now, rel_tol=1e-7, abs_tol=1e-9)
    return type(then) is type(now) and then == now


def _table_differences(then, now, place):
    if gone := [name for name in then["columns"] if name not in now["columns"]]:
        yield f"{place}: the columns {gone} are gone"
    old, new = (_records(each, without=gone) for each in (then, now))
    if len(new) < len(old) or (len(new) > len(old) and not then["may grow"]):
        yield f"{place}: had {len(old)} rows, has {len(new)}"
        return
    start = 0
    for number, record in enumerate(old):
        # The rows that it could be, if those after it are still to find theirs.
        candidates = range(start, len(new) - len(old) + number + 1)
        faults = {i: list(differences(record, new[i], f"{place}[{number}]")) for i in candidates}
        nearest = min(faults, key=lambda i: len(faults[i]))
        yield from faults[nearest]
        start = nearest + 1


def _records(table, without):
    return [
        {
            name: cell
            for name, cell in zip(table["columns"], row, strict=True)
            if name not in without and cell != "(absent)"
        }
        for row in table["rows"]
    ]
