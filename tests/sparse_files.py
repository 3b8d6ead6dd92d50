"""Made-up wide data, as sparse and as dense ARFF, and made-up reviews."""

import numpy as np
import pandas as pd


def word_counts(rows, width, filled, classes=2, seed=0):
    """For each row: its class, its columns and their counts. Classes favour different columns."""
    rng = np.random.default_rng(seed)
    for label in rng.integers(0, classes, rows).tolist():
        drawn = (width * rng.random(2 * filled) ** 2).astype(int)
        drawn = np.where(rng.random(len(drawn)) < 0.3, drawn - drawn % classes + label, drawn)
        columns = np.sort(list(dict.fromkeys(drawn % width))[:filled])
        yield label, columns, rng.integers(1, 4, len(columns))


def write_counts(path, rows, width, filled, classes=2):
    """Sparse ARFF of `word_counts`."""
    header = [f"@attribute w{j} numeric" for j in range(width)]
    header += ["@attribute class {" + ",".join(f"c{c}" for c in range(classes)) + "}", "@data"]
    lines = [
        "{" + "".join(f"{j} {n}," for j, n in zip(*row, strict=True)) + f"{width} c{label}}}"
        for label, *row in word_counts(rows, width, filled, classes)
    ]
    path.write_text("\n".join(["@relation counts", *header, *lines, ""]))
    return path


def write_mixed(path, sparse=True, rows=210, width=520, seed=0, labels="no,'yes, yes',maybe"):
    """With labels, gaps, weights, a column far from 0, comments and the class in second place."""
    rng = np.random.default_rng(seed)
    header = ["@relation mixed", f"@attribute said {{{labels}}}", "@attribute class {a,b,c}"]
    header += ["@attribute year numeric"]
    header += [f"@attribute w{j} numeric" for j in range(3, width)]
    lines, first = [], labels.split(",")[0]
    for i, (label, columns, counts) in enumerate(word_counts(rows, width, 12, 3, seed)):
        row = [first, "a", "", *["0"] * (width - 3)]
        for j, count in zip(columns, counts, strict=True):
            row[j] = "?" if j < 9 and rng.random() < 0.2 else str(count / 2)
        row[0] = rng.choice(["no", "'yes, yes'", "maybe", "?"])
        row[1:3] = "?" if i % 50 == 9 else "abc"[label], f"0{2000 + rng.integers(9)}"
        pairs = [f"{j} {v}" for j, v in enumerate(row) if v not in ("0", "a", first)]
        text = "{" + ", ".join(pairs) + "}" if sparse and i != 5 else ",".join(row)
        lines.append(text + (", {2.5}" if i % 9 == 0 else "") + ("\n% note" if i == 3 else ""))
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*header, "@data", *lines, ""]))
    return path


def reviews(rows=60, seed=0):
    """A text that mostly tells the class, and two columns that do not."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(["good", "bad"], rows)
    telling = {"good": ["Great", "lovely", "works"], "bad": ["awful", "broke", "SLOW"]}
    texts = [
        f"{' '.join(rng.choice(telling[c], 2))}, the {rng.choice(['fit', 'colour'])} no{seed}x{i}"
        for i, c in enumerate(classes)
    ]
    texts[7] = None
    columns = {
        "stars": rng.normal(size=rows).round(3),
        "shop": rng.choice(["north", "south"], rows),
    }
    return pd.DataFrame({"text": texts, **columns, "c": classes})


def write_reviews(path, seed=0):
    header = "@relation r\n@attribute text string\n@attribute stars numeric\n"
    header += "@attribute shop {north,south}\n@attribute c {good,bad}\n@data\n"
    frame = reviews(seed=seed)
    frame["text"] = ("'" + frame["text"] + "'").fillna("?")
    path.write_text(header + "".join(f"{','.join(map(str, row))}\n" for row in frame.to_numpy()))
    return path
