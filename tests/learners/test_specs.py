import pytest

from mdem_ref.base.specs import split_spec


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
