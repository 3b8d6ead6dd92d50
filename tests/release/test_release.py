"""Today's code offers and answers all that the releases did. Never edit the record to pass."""

import json

import pytest

from tests.release.matching import differences, plain
from tests.release.questions import QUESTIONS, RECORDED
from tests.release.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.weka if "weka" in n else ()) for n in QUESTIONS]
)
def test_as_released(name, mdem, tmp_path):
    for library in {"sklearn", "river"} & {*name.split("_")}:
        pytest.importorskip(library)
    (record,) = RECORDED.glob(f"*/{name}.json")
    then = json.loads(record.read_text())
    now = plain(QUESTIONS[name](Workspace(mdem, tmp_path)))
    if found := list(differences(then, now, name)):
        pytest.fail("\n".join([f"{len(found)} differences:", *found[:40]]), pytrace=False)
