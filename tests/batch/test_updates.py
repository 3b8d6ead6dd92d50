"""A broken or repeated feed leaves a saved model or filter as it was."""

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM

CALLS = {
    "train": ("-l", "mdem1", "-o", "m.json"),
    "clean": ("-o", "kept.csv", "--state", "m.json", "--filter", "local", "--max-loss", 1),
}
BROKEN = {
    "cents": (lambda rows: rows.assign(length=rows.length * 100), "'length' is far outside"),
    "euros": (lambda rows: rows.assign(width=rows.width / 100), "'width' is far outside"),
    "unknown": (lambda rows: rows.assign(wood="unknown"), "'wood' has 'unknown'"),
    "empty": (lambda rows: rows.assign(width=np.nan), "'width' is empty"),
    "initials": (lambda rows: rows.replace({"keep": "K", "scrap": "S"}), "'grade' has"),
    "one initial": (lambda rows: rows.replace({"scrap": "S"}), "'grade' has 'S'"),
    "codes": (lambda rows: rows.replace({"keep": "0", "scrap": "1"}), "'grade' has"),
    "capitals": (lambda rows: rows.replace({"oak": "OAK"}), "'wood' has 'OAK'"),
    "one renamed": (lambda rows: rows.replace({"oak": "teak"}), "'wood' has 'teak'"),
    "one class renamed": (lambda rows: rows.replace({"scrap": "bin"}), "'grade' has 'bin'"),
    "translated": (lambda rows: rows.replace({"oak": "chêne", "elm": "orme"}), "'wood' has"),
}
SOUND = {
    "a new class": lambda rows: rows.assign(grade=rows.grade.mask(rows.length > 16, "burn")),
    "only a new class": lambda rows: rows.assign(grade="burn"),
    "only a new label": lambda rows: rows.assign(wood="ash"),
    "many new labels": lambda rows: rows.assign(wood=[f"w{n % 9}" for n in range(len(rows))]),
    "one slip": lambda rows: rows.assign(wood=rows.wood.mask(rows.index == 160, "Oak")),
}


@pytest.fixture(params=CALLS)
def update(request, run, boards, tmp_path):
    """Gives more rows, and returns what was said and whether the saved file changed."""
    command, options = request.param, CALLS[request.param]
    run(command, boards[:150], *options)

    def call(rows, *more, code=0):
        before, more = (
            (tmp_path / "m.json").read_bytes(),
            more + ("--update",) * (command == "train"),
        )
        said = run(command, rows, *options, *more, code=code).stderr
        return said, (tmp_path / "m.json").read_bytes() != before

    return call


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_feed_is_refused_unless_forced(update, boards, fault):
    change, cause = BROKEN[fault]
    said, has_changed = update(change(boards[150:]), code=2)
    assert (cause in said, "--force" in said, has_changed) == (True, True, False)
    said, has_changed = update(change(boards[150:]), "--force")
    assert (cause in said, has_changed) == (True, True)


@pytest.mark.parametrize("change", SOUND)
def test_what_is_merely_new_is_learned(update, boards, change):
    assert update(SOUND[change](boards[150:]))[1]


def test_a_repeated_file_is_not_learned_unless_forced(update, boards):
    assert "given before" not in update(boards[150:])[0]
    said, has_changed = update(boards[:150])
    assert ("given before" in said, has_changed) == (True, False)
    said, has_changed = update(boards[:150], "--force")
    assert ("count twice" in said, has_changed) == (True, True)


def test_shuffled_rows_are_skipped_and_a_cumulative_file_is_refused(update, boards):
    said, has_changed = update(boards[:150].sample(frac=1, random_state=0))
    assert ("given before" in said, has_changed) == (True, False)
    said, has_changed = update(boards, code=2)
    assert ("the first 150 rows were given before" in said, has_changed) == (True, False)
    said, has_changed = update(boards, "--force")
    assert ("count twice" in said, has_changed) == (True, True)


def test_the_same_values_in_other_rows_are_no_repeat(update, boards):
    assert update(boards[:150].assign(wood=boards.wood[:150].to_numpy()[::-1]))[1]


def bills(seed):
    """Each range starts near 0, so that no smaller number is far outside it."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "born": pd.Timestamp("1950") + pd.to_timedelta(random.integers(0, 18000, 200), "D"),
            "hour": random.integers(0, 24, 200),
            "tip": random.uniform(0, 50, 200).round(2),
            "sum": random.uniform(0, 100, 200).round(2),
            "paid": random.choice(["yes", "no"], 200),
        }
    )


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"sum": lambda rows: rows["sum"] / 100}, 2, "'sum' has shrunk"),
        ({"tip": 0}, 2, "'tip' has shrunk"),
        ({"born": "1970-01-01"}, 2, "'born' has shrunk"),
        ({"tip": bills(1)["sum"], "sum": bills(1).tip}, 2, "have each other's usual values"),
        ({"hour": 0}, 0, "Warning: rows.csv: 'hour' has moved"),
        ({"sum": lambda rows: rows["sum"] * 0.7}, 0, None),
    ],
)
def test_a_break_within_the_range_is_told_from_drift(run, change, code, cause):
    run("train", bills(0), *CALLS["train"])
    said = run("train", bills(1).assign(**change), *CALLS["train"], "--update", code=code).stderr
    assert cause in said if cause else "Warning" not in said


@pytest.mark.parametrize(("start", "gap"), [(0, 1), (0, 0.1), (1_700_000_000, 5000)])
def test_a_count_or_a_time_may_go_on(run, boards, start, gap):
    ticks = start + np.random.default_rng(0).permutation(200) % 30
    run("train", boards.assign(tick=ticks)[["tick", *boards]], *CALLS["train"])
    later = boards.assign(tick=ticks + 29 + gap)
    assert "Updated" in run("train", later, *CALLS["train"], "--update").stderr


def test_the_commands_keep_a_learning_state_beside_the_model(run, boards, tmp_path, monkeypatch):
    moments = MDEM._learned_state
    monkeypatch.setattr(MDEM, "_learning_only", ("rows",))
    monkeypatch.setattr(MDEM, "_learned_state", lambda self: moments(self) | {"rows": "secret"})
    run("train", boards[:100], *CALLS["train"])
    run("train", boards[100:150], *CALLS["train"], "--update")
    model, state = tmp_path / "m.json", tmp_path / "m.json.state"
    assert ("secret" in model.read_text(), "secret" in state.read_text()) == (False, True)
    state.unlink()
    assert "Accuracy" in run("predict", model, boards).stderr
    assert "m.json.state, which is missing" in run("info", "m.json").stdout
    assert "m.json.state" in run("train", boards[150:], *CALLS["train"], "--update", code=2).stderr
