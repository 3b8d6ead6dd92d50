import shlex
import sys

import pytest

from mdem_ref.runtime.files import shell_command


@pytest.mark.parametrize(
    ("word", "on_windows"),
    [
        (r"C:\José\iris.arff", r"C:\José\iris.arff"),
        ("J48 -M 5", '"J48 -M 5"'),
        ("R&D.csv", '"R&D.csv"'),
        (">50K", '">50K"'),
        ("it's", '"it\'s"'),
        ("", '""'),
        ("my data\\", r'"my data\\"'),
        ('Vote -B "J48 -U"', '"Vote -B ""J48 -U"""'),
    ],
)
def test_words_are_quoted_for_the_systems_shell(monkeypatch, word, on_windows):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        windows = shell_command(["mdem", word])
        patch.setattr(sys, "platform", "linux")
        posix = shell_command(["mdem", word])
    assert windows == f"mdem {on_windows}"
    assert shlex.split(posix) == ["mdem", word]
