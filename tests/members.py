"""Makes the tutorial's files: `python -m tests.members` writes them in arff/.

A gym's members leave if they seldom come, live far away or pay monthly. Age, branch and fee have
no effect. Some of the recorded outcomes are wrong.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from mdem_ref import audit

FOLDER = Path(__file__).parents[1] / "arff"
PAST, CURRENT, WRONG = 500, 100, 20
CAUSES = {"Visits per week", "Distance km", "Plan"}


def members(seed=7, first=1001, rows=PAST + CURRENT, errors=WRONG, farther=0):
    """The rows as they were recorded, and the ids of those whose outcome is wrong."""
    random = np.random.default_rng(seed)
    visits = random.gamma(4, 0.55, rows).round(1)
    distance = (random.gamma(2, 2.5, rows) + farther).round(1)
    monthly = random.random(rows) < 0.45
    left = 2 * (1.2 - visits) + 0.3 * (distance - 5) + 2 * monthly + random.normal(0, 0.4, rows) > 0
    wrong = random.choice(PAST, errors, replace=False)
    left[wrong] = ~left[wrong]
    table = pd.DataFrame(
        {
            "Member ID": np.arange(first, first + rows),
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
    test = members(seed=8, first=2001, rows=300, errors=0)[0]
    later = members(seed=9, first=3001, rows=100, errors=0, farther=3)[0].iloc[:, :-1]
    return {
        "members.csv": f"Membership report;;;;;;;\n;;;;;;;\n{export}",
        "members-now.csv": as_csv(current),
        "members-test.csv": as_csv(test),
        "members-later.csv": as_csv(later),
    }


def true_outcomes():
    """Of the past members, by id."""
    table, wrong = members()
    recorded = table[:PAST].set_index("Member ID")["Outcome"]
    other = recorded.map({"left": "stayed", "stayed": "left"})
    return recorded.mask(recorded.index.isin(wrong), other)


def simulated_review():
    """The rows that the audit asks for, answered from the true outcomes."""
    table = audit(FOLDER / "members.csv", missing="-1", carry=["Member ID"]).table
    asked = table[table["ask"]].round(3)
    return asked.assign(checked=asked["Member ID"].astype(int).map(true_outcomes()))


def as_csv(table):
    return table.to_csv(index=False, lineterminator="\n")


if __name__ == "__main__":
    for name, text in texts().items():
        (FOLDER / name).write_text(text, "utf-8", newline="")
    (FOLDER / "members-review.csv").write_text(as_csv(simulated_review()), "utf-8", newline="")
