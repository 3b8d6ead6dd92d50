import json

import numpy as np
import pytest

from mdem_ref import IPPM, MDEM, DataError
from mdem_ref.base.saving import save_state
from tests.random_rows import worded_rows
from tests.stored import STORED

SAVED = STORED / "0.1.0"
X, y = worded_rows(0)


def mdem_step(model, rows):
    return model.partial_fit(X[rows], y[rows]).displacement(X[rows]).tolist()


def ippm_step(ippm, rows):
    return ippm.judge(X[rows], y[rows]).scores.tolist()


def started(kind, rows=20):
    """What tests/saved holds, in each version of the format."""
    estimator = MDEM(3) if kind is MDEM else IPPM(8, memory="global", bins=3, horizon=6)
    STEPS[kind](estimator, slice(rows))
    return estimator


STEPS = {MDEM: mdem_step, IPPM: ippm_step}
each_kind = pytest.mark.parametrize("kind", STEPS)


@each_kind
def test_files_of_version_1_still_open(kind):
    loaded = kind.load(SAVED / f"{kind.__name__.lower()}-v1.json")
    resumed, afresh = (STEPS[kind](each, slice(20, None)) for each in (loaded, started(kind)))
    np.testing.assert_allclose(resumed, afresh, rtol=1e-9)


@each_kind
def test_parameters_survive_before_any_rows(kind):
    fresh = kind(2, classes=np.array(["b", "a"]), nominal={1: 3})
    assert repr(kind.from_state(json.loads(json.dumps(fresh.to_state())))) == repr(fresh)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-40], "damaged: it is not complete JSON"),
        (lambda text: text.replace('"order":3', '"order":2'), "checksum does not match"),
        (lambda text: text.replace('"version":1', '"version":9'), "version 9.*Upgrade"),
        (lambda text: text.replace('"MDEM"', '"IPPM"'), "holds a saved IPPM, not MDEM"),
        (lambda text: "@relation iris", "not a model or filter"),
        (lambda text: "{}", "not a model or filter"),
        (lambda text: "", "not a model or filter"),
    ],
)
def test_a_wrong_file_is_refused_by_name(change, message, tmp_path):
    path = tmp_path / "model.json"
    path.write_text(change((SAVED / "mdem-v1.json").read_text()))
    with pytest.raises(DataError, match=rf"model\.json: .*{message}"):
        MDEM.load(path)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(DataError, match="cannot read it"):
        MDEM.load(tmp_path / "none.json")


def test_reformatting_a_file_is_no_damage(tmp_path):
    envelope = json.loads((SAVED / "mdem-v1.json").read_text())
    (tmp_path / "m.json").write_text(json.dumps(envelope, indent=2, sort_keys=True))
    assert MDEM.load(tmp_path / "m.json").to_state() == MDEM.load(SAVED / "mdem-v1.json").to_state()


@pytest.mark.parametrize(
    ("kind", "keys", "change"),
    [
        (MDEM, ["parameters", "order"], lambda order: 4),
        (MDEM, ["learned", "sums"], lambda sums: sums[1:]),
        (MDEM, ["learned", "sizes"], lambda sizes: [None] * len(sizes)),
        (MDEM, ["schema", "labels"], lambda labels: labels[1:]),
        (MDEM, ["schema", "coded"], lambda coded: [[0, 99]]),
        (MDEM, ["learned"], lambda learned: {}),
        (IPPM, ["parameters", "window"], lambda window: 7),
        (IPPM, ["learned", "window", "labels"], lambda labels: [9] * len(labels)),
        (IPPM, ["learned", "window", "values"], lambda values: [99, *values[1:]]),
        (IPPM, ["learned", "window", "values"], lambda values: values[::-1]),
        (IPPM, ["learned", "window", "pairs"], lambda pairs: pairs[::-1]),
        (IPPM, ["learned", "horizon", "seen"], lambda seen: [-1] * len(seen)),
    ],
)
def test_a_state_that_does_not_fit_reaches_no_kernel(kind, keys, change, tmp_path):
    state = holder = started(kind).to_state()
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = change(holder[keys[-1]])
    save_state(tmp_path / "state.json", kind.__name__, state)
    with pytest.raises(DataError, match="damaged"):
        kind.load(tmp_path / "state.json")


def test_a_label_that_json_would_alter_is_refused_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(DataError, match="cannot be saved"):
        MDEM().fit([[1]], [(1, 2)]).save(path)
    assert path.read_text() == "old"


def test_each_kind_has_its_own_version_and_migrations(tmp_path):
    def rename(state):
        state["learned"] = {"moments": state["learned"]}
        return state

    class Later(MDEM):
        _migrations = (*MDEM._migrations, rename)

        def _learned_state(self):
            return {"moments": super()._learned_state()}

        def _restore(self, learned):
            super()._restore(learned["moments"])

    old = started(MDEM).to_state()
    Later.from_state(old).save(path := tmp_path / "later.json")
    assert old == started(MDEM).to_state()
    assert json.loads(path.read_text())["version"] == 3
    for later in Later.load(path), Later.from_state(Later.load(path).to_state()):
        assert later.to_state()["learned"] == {"moments": old["learned"]}
    assert Later.load(SAVED / "mdem-v1.json").predict(X).tolist() == later.predict(X).tolist()
    with pytest.raises(DataError, match=r"version 3.*up to version 2"):
        MDEM.load(path)
