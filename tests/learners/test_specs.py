import pytest

from mdem_ref.base.specs import split_spec
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.registry import create_estimator


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("x a='(5, 5)'  b=\"p q\" ''", ["a=(5, 5)", "b=p q", ""]),
        (r"x -C C:\new\costs", ["-C", r"C:\new\costs"]),
        (r"""x "a \"b\" \'c\' 5\% \\n \d" 'e\"' """, [r"""a "b" 'c' 5% \n \d""", r"e\""]),
    ],
)
def test_quotes_and_backslashes(spec, options):
    assert split_spec(spec) == ("x", options)


def test_a_nested_spec_keeps_its_case_and_a_word_may_have_any():
    assert FilterSpec.parse('audit Learner="IBk -K 3"').settings == {"learner": "IBk -K 3"}
    typed = FilterSpec.parse("local admit=Kept neighbours=ALL").typed
    assert dict(typed) == {"admit": "kept", "neighbours": None}
    assert create_estimator("mdem2 scale=None evolve=False").scale == "none"
    assert create_estimator("mdem-auto half_life=None").half_life is None
