"""The rule of comparison admits additions, and nothing else."""

import pytest

from tests.release.matching import csv_table, differences

THEN = "learner,accuracy,seconds,error\na,50,1,\nb,,2,it threw\n"


@pytest.mark.parametrize(
    ("now", "passes"),
    [
        ('learner,auc,accuracy,seconds,error\n"a",1,50.0,9,\nb,,,9,other words\n', True),
        (THEN.replace("b,", "new,70,1,\nb,"), True),
        (THEN.replace("50", "50.001"), False),
        (THEN.replace("50", ""), False),
        (THEN.replace("seconds", "time"), False),
        (THEN.replace("it threw", ""), False),
        (THEN.replace("a,50,1,\n", ""), False),
        (THEN.replace("a,50,1,\n", "") + "a,50,1,\n", False),
    ],
)
def test_tables(now, passes):
    assert passes != bool(list(differences(csv_table(THEN), csv_table(now))))


def test_a_file_of_data_gains_no_rows():
    assert list(differences(csv_table(THEN, may_grow=False), csv_table(THEN + "c,1,1,\n")))


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        ({"--new": {"default": 2}, "required": []}, True),
        ({"--old": {"default": 1, "repeatable": True}}, True),
        ({"--old": {"default": True}}, False),
        ({"--old": {}}, False),
        ({"required": ["DATA", "--new"]}, False),
    ],
)
def test_options(change, passes):
    then = {"required": ["DATA"], "--old": {"default": 1}}
    assert passes != bool(list(differences(then, then | change)))
