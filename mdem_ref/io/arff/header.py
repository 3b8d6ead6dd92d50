"""ARFF's tokens, cut as Weka cuts them, and the part of a file up to @data."""

import re
from dataclasses import dataclass, replace

from mdem_ref.base.dates import DEFAULT_PATTERN, date_pattern
from mdem_ref.base.errors import DataError, did_you_mean, first_repeat, note, shown
from mdem_ref.base.labels import Attribute
from mdem_ref.io.limits import MAX_ATTRIBUTES, MAX_LABELS
from mdem_ref.io.lines import Lines

QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_TOKEN = re.compile(rf"""[^\x00-\x20,%'"{{}}]+|{QUOTED}|%.*|['"{{}}]""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_NUMBER = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)[dDfF]?", re.ASCII)
_HEX_NUMBER = re.compile(r"([+-]?0x[\da-f.]+p[+-]?\d+)[df]?", re.ASCII | re.IGNORECASE)
_NUMBER_WORD = re.compile(r"[+-]?(nan|inf|infinity)", re.ASCII | re.IGNORECASE)

ARFF_KEYWORD = re.compile(r"[\s\ufeff]*@(relation|attribute)\s", re.IGNORECASE)
_KEYWORD = re.compile(r"[\x00-\x20,\ufeff]*(@[A-Za-z]*|%|$|)")
_KEYWORDS = ("@relation", "@attribute", "@data")
_RANGE = re.compile(r"([\[(])([\w.+-]+) ([\w.+-]+)([\])])")
_MAX_COMMENT_LINES = 10_000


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


@dataclass(frozen=True)
class Header:
    relation: str | None
    attributes: tuple[Attribute, ...]
    comment: str


def read_header(lines: Lines) -> Header:
    """Reads up to @data, and leaves `lines` at the first row."""
    relation, comments, strays = None, list[str](), list[int]()
    attributes: dict[str, Attribute] = {}
    for line in lines:
        start = _KEYWORD.match(line)
        assert start is not None
        keyword, rest = start[1].lower(), line[start.end() :]
        if keyword == "%":
            if len(comments) < _MAX_COMMENT_LINES:
                comments.append(f"%{rest.rstrip()}\n")
        elif keyword == "@relation":
            relation = _relation(rest)
        elif keyword == "@attribute":
            attribute = _attribute(rest, lines)
            if attribute.name in attributes:
                raise lines.error(f"two attributes have the name {shown(attribute.name)}.")
            if len(attributes) == MAX_ATTRIBUTES:
                raise lines.error(f"there are more attributes than the limit, {MAX_ATTRIBUTES:,}.")
            attributes[attribute.name] = attribute
        elif keyword == "@data":
            if not attributes:
                raise lines.error("no @attribute line comes before @data.")
            if strays:
                note("the text above the header is skipped.", lines.source, strays[0])
            if rest.strip():
                lines.put_back(rest)
            return Header(relation, tuple(attributes.values()), "".join(comments))
        elif keyword:
            raise lines.error(f"{shown(keyword)} is no keyword.{did_you_mean(keyword, _KEYWORDS)}")
        elif rest and attributes:
            raise lines.error(
                f"expected @attribute or @data, but found {shown(rest.strip())}. "
                "Rows go after a line @data, and a comment starts with %."
            )
        elif rest:
            strays = strays or [lines.number]
    if attributes:
        raise DataError("the header never ends: there is no @data line.", lines.source)
    cause = "this is not ARFF: there is no @attribute line. If it is CSV, end its name in .csv."
    raise DataError(cause, lines.source)


def _relation(text: str) -> str:
    try:
        return " ".join(map(unquoted, split(text)[0]))
    except ValueError:
        return text.strip()


def _tokens(text: str, lines: Lines) -> list[str]:
    try:
        return split(text)[0]
    except ValueError as error:
        raise lines.error(str(error)) from None


def _next_tokens(lines: Lines, otherwise: str) -> list[str]:
    """The next line's tokens, for a declaration that goes on. `otherwise` is the refusal."""
    error = lines.error(otherwise)
    for line in lines:
        if tokens := _tokens(line, lines):
            if tokens[0].lower() in _KEYWORDS:
                break
            return tokens
    raise error


def _attribute(text: str, lines: Lines) -> Attribute:
    tokens = _tokens(text, lines)
    if not tokens or tokens[0] in ("{", "}"):
        raise lines.error("the attribute has no name.")
    name = unquoted(tokens[0])
    word, *rest = tokens[1:] or _next_tokens(lines, f"attribute {shown(name)} has no type.")
    kind = unquoted(word).lower()
    if word == "{":
        labels, rest = _labels(name, rest, lines)
        attribute = Attribute(name, "nominal", labels)
    elif kind in ("numeric", "real", "integer"):
        if bounds := _RANGE.match(" ".join(rest)):
            kind += " {}{},{}{}".format(*bounds.groups())
        attribute = Attribute(name, declared_as=kind)
    elif kind == "string":
        attribute = Attribute(name, "string")
    elif kind == "date":
        attribute = Attribute(name, "date", date_format=_date_format(name, rest, lines))
    elif kind == "relational":
        raise lines.error(
            f"{shown(name)} is relational, and relational attributes are not supported. "
            "Flatten it first, with Weka's MultiInstanceToPropositional filter."
        )
    else:
        raise lines.error(
            f"attribute {shown(name)} has the unknown type {shown(unquoted(word))}. Use numeric, "
            "string, date or labels in {braces}, and put a name with spaces in quotes."
        )
    if "{" not in rest:
        return attribute
    braced = rest[rest.index("{") + 1 :]
    weight = java_number(braced[0]) if braced[1:] == ["}"] else None
    if weight is None or not 0 <= weight < float("inf"):
        raise lines.error(f"after the type of {shown(name)}, braces hold a weight, such as {{2}}.")
    return replace(attribute, weight=weight)


def _labels(name: str, tokens: list[str], lines: Lines) -> tuple[tuple[str, ...], list[str]]:
    """The labels, and the tokens after their closing brace."""
    found: list[str] = []
    while "}" not in tokens and len(found) <= MAX_LABELS:
        found += tokens
        tokens = _next_tokens(lines, f"the labels of {shown(name)} lack their closing }}.")
    end = tokens.index("}") if "}" in tokens else len(tokens)
    found += tokens[:end]
    if len(found) > MAX_LABELS:
        raise lines.error(f"{shown(name)} has more labels than the limit, {MAX_LABELS:,}.")
    labels = tuple(map(unquoted, found))
    if (repeat := first_repeat(labels)) is not None:
        raise lines.error(
            f"the label {shown(repeat)} of {shown(name)} is declared twice. "
            "Remove one, or put labels with spaces in quotes."
        )
    return labels, tokens[end + 1 :]


def _date_format(name: str, tokens: list[str], lines: Lines) -> str:
    pattern = DEFAULT_PATTERN if not tokens or tokens[0] == "{" else unquoted(tokens[0])
    try:
        date_pattern(pattern)
    except ValueError as error:
        raise lines.error(f"the date format of {shown(name)} cannot be used: {error}.") from None
    return pattern
