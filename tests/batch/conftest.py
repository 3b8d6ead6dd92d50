import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def boards():
    """Long boards are scrap."""
    random = np.random.default_rng(0)
    scrap = random.random(200) < 0.4
    return pd.DataFrame(
        {
            "length": random.normal(10 + 6 * scrap).round(2),
            "wood": random.choice(["oak", "elm"], 200),
            "width": random.normal(50 - 9 * scrap, 3).round(2),
            "grade": np.where(scrap, "scrap", "keep"),
        }
    )


@pytest.fixture
def run(mdem, tmp_path):
    """Runs a command in a folder of its own. A DataFrame among the arguments becomes a CSV file."""

    def call(*arguments, **options):
        words = list(arguments)
        for place, word in enumerate(words):
            if isinstance(word, pd.DataFrame):
                words[place] = "rows.csv"
                word.to_csv(
                    tmp_path / "rows.csv",
                    index=False,
                    header="--no-header" not in (w for w in words if isinstance(w, str)),
                )
        return mdem(*words, cwd=tmp_path, **options)

    return call


@pytest.fixture(scope="session")
def planted():
    """Pressure decides most and the shift a little. The decoys are those that mislead rankings."""
    random, rows = np.random.default_rng(3), 400
    pressure, shift = random.normal(size=rows), random.choice(["day", "night"], rows)
    fails = 2 * pressure + 1.5 * (shift == "night") + random.normal(0, 0.4, rows) > 0.75
    return pd.DataFrame(
        {
            "huge": random.normal(0, 1e6, rows).round(),
            "depot": random.choice([f"d{number}" for number in range(8)], rows),
            "pressure": pressure.round(2),
            "constant": 7,
            "shift": shift,
            "gappy": np.where(random.random(rows) < 0.5, np.nan, random.random(rows).round(2)),
            "result": np.where(fails, "fails", "holds"),
        }
    )
