"""What the tutorial says of its results. test_docs.py runs its commands."""

import pandas as pd
import pytest

from mdem_ref import AutoMDEM, audit, explain, read_dataset
from tests import members

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")


def test_the_files_are_the_made_up_rows(arff_folder):
    table = members.members()[0]
    past = read_dataset(arff_folder / "members.csv", missing=-1).frame
    expected = table[: members.PAST].assign(Age=table["Age"].where(past["Age"].notna()))
    assert 0 < past["Age"].isna().sum() < 20
    pd.testing.assert_frame_equal(
        past.astype(object), expected.astype(object), check_column_type=False
    )


def test_the_audit_finds_wrong_outcomes_and_explain_the_causes(arff_folder):
    past = read_dataset(arff_folder / "members.csv", missing=-1)
    keep = audit(past).keep
    flagged = set(past.frame["Member ID"][~keep])
    assert len(flagged & members.members()[1]) > max(len(flagged) / 2, 4)
    kept = past.frame[keep]
    model = AutoMDEM().fit(kept.iloc[:, 1:-1], kept["Outcome"])
    assert set(explain(model, arff_folder / "members-now.csv").table.column[:3]) == members.CAUSES
