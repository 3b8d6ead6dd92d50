"""Makes the tutorial's files: `python -m tests.members` writes them in arff/.

A gym's members leave if they seldom come, live far away or pay monthly. Age, branch and fee have
no effect. Some of the recorded outcomes are wrong.
"""

from pathlib import Path

import numpy as np
import pandas as pd

PAST, CURRENT, WRONG = 500, 100, 20
CAUSES = {"Visits per week", "Distance km", "Plan"}


def members():
    """All the rows as they were recorded, and the ids of those whose outcome is wrong."""
    random, rows = np.random.default_rng(7), PAST + CURRENT
    visits = random.gamma(4, 0.55, rows).round(1)
    distance = random.gamma(2, 2.5, rows).round(1)
    monthly = random.random(rows) < 0.45
    left = 2 * (1.2 - visits) + 0.3 * (distance - 5) + 2 * monthly + random.normal(0, 0.4, rows) > 0
    wrong = random.choice(PAST, WRONG, replace=False)
    left[wrong] = ~left[wrong]
    table = pd.DataFrame(
        {
            "Member ID": np.arange(1001, 1001 + rows),
            "Age": random.integers(18, 70, rows),
            "Branch": random.choice(["Harbour", "Mill Lane", "Old Town; annex"], rows),
            "Plan": np.where(monthly, "monthly", "yearly"),
            "Fee": random.choice([24.9, 29.9, 34.5, 39.0], rows),
            "Visits per week": visits,
            "Distance km": np.where(random.random(rows) < 0.05, np.nan, distance),
            "Outcome": np.where(left, "left", "stayed"),
        }
    )
    return table, set(table["Member ID"][wrong].tolist())


def texts():
    """The past as a European spreadsheet exports it, and the present as another program does."""
    table = members()[0]
    past = table[:PAST].assign(Age=table["Age"].mask(table.index % 41 == 7, -1)[:PAST])
    export = past.to_csv(index=False, sep=";", decimal=",", na_rep="n/a", lineterminator="\n")
    current = table[PAST:].iloc[:, -2::-1].rename(columns=str.lower)
    return {
        "members.csv": f"Membership report;;;;;;;\n;;;;;;;\n{export}",
        "members-now.csv": current.to_csv(index=False, lineterminator="\n"),
    }


if __name__ == "__main__":
    for name, text in texts().items():
        (Path(__file__).parents[1] / "arff" / name).write_text(text, "utf-8", newline="")
