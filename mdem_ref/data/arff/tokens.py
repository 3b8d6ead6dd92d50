"""ARFF's tokens, cut as Weka cuts them: commas and white space are both mere separators."""

import re

from mdem_ref.data.names import shown

QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_TOKEN = re.compile(rf"""[^\x00-\x20,%'"{{}}]+|{QUOTED}|%.*|['"{{}}]""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_NUMBER = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)[dDfF]?", re.ASCII)
_HEX_NUMBER = re.compile(r"([+-]?0x[\da-f.]+p[+-]?\d+)[df]?", re.ASCII | re.IGNORECASE)
_NUMBER_WORD = re.compile(r"[+-]?(nan|inf|infinity)", re.ASCII | re.IGNORECASE)


def split(line: str) -> tuple[list[str], str]:
    """The tokens, with their quotes on, and the comment. Raises ValueError with the cause."""
    tokens: list[str] = []
    for match in _TOKEN.finditer(line) if "'" in line or '"' in line else ():
        if match[0] in ("'", '"'):
            raise ValueError(
                "a quote is never closed. Put a value that holds a quote inside "
                'the other kind, as in "it\'s".'
            )
        tokens.append(match[0])
    tokens = tokens or _TOKEN.findall(line)
    comment = tokens.pop() if tokens and tokens[-1][0] == "%" else ""
    return tokens, comment


def unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(_unescape, token[1:-1]) if "\\" in token else token[1:-1]


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPED.get(code, code)


def value_of(token: str) -> str | None:
    return None if token == "?" else unquoted(token)


def java_number(text: str) -> float | None:
    """A number in any of Java's spellings, or Python's `inf` or `nan`. None for other text."""
    text = text.strip(" \t")
    if match := _NUMBER.fullmatch(text):
        return float(match[1])
    if _NUMBER_WORD.fullmatch(text):
        return float(text)
    try:
        return float.fromhex(match[1]) if (match := _HEX_NUMBER.fullmatch(text)) else None
    except (ValueError, OverflowError):
        return None


def pop_weight(tokens: list[str]) -> float:
    """Takes a row's weight, as in {2}, off its tokens. 1 if it has none."""
    if len(tokens) < 4 or tokens[-1] != "}" or tokens[-3] != "{":
        return 1.0
    weight = java_number(unquoted(tokens[-2]))
    if weight is None:
        raise ValueError(f"the row's weight {shown(tokens[-2])} is not a number.")
    del tokens[-3:]
    return weight
