"""CSV's cells: in a spreadsheet's quotes or in Weka's, and guarded against running as formulas.

A field is what stands between two delimiters, with its quotes and padding on.
"""

import re
from collections.abc import Iterator, Sequence

from mdem_ref.base.errors import option
from mdem_ref.io.arff.header import unquoted
from mdem_ref.io.blocks import Block
from mdem_ref.io.fast_path import Syntax
from mdem_ref.io.limits import MAX_LINE_BYTES, MAX_LINES_IN_A_CELL
from mdem_ref.io.numbers import is_missing_marker, is_number

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# A spreadsheet that expects another delimiter cuts cells here, whatever quotes they are in.
_CUT = r"(?<=[;\t\r\n])"
_CALL = r" *+(?:=[^;\t\r\n]|[+@-][^;\t\r\n]*(?:\w\(|\|))"
_AFTER_A_CUT = re.compile(rf"{_CUT}(?={_CALL})")
_AFTER_A_CUT_AND_APOSTROPHES = re.compile(rf"{_CUT}(?='*+{_CALL})")
_GUARD_AFTER_A_CUT = re.compile(rf"{_CUT}'(?='*+{_CALL})")

Row = list[str | None]
SPACES = " "  # As a delimiter, any run of spaces and tabs.
QUOTE_RULES = ("double", "weka", "none")
IN_SINGLE_QUOTES = re.compile(r"'(?:[^'\\\n]|\\.)*+'")
# A path, such as C:\temp or ..\new, is not taken for a tab or a line break without a word.
_AS_WEKA_ESCAPES = re.compile(r"""'(?![A-Za-z]:\\[tnr]|\.+\\[tnr])(?:[^\\]|\\[\\'"%tnr0-3])*+""")
_PADDING = " \t\r\n\xa0\x1a"
_BLANKS = re.compile(r"[ \t]+")


def looks_like_formula(text: str) -> bool:
    start = text.lstrip(" ")
    return len(start) > 1 and start[0] in "=+-@\t\r\n" and not _NUMBER.fullmatch(start)


def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if looks_like_formula(text) else text


def guarded(text: str, *, again: bool) -> str:
    """A data cell with an apostrophe wherever a formula could start.

    With `again`, one that has apostrophes there gets one more, so that `unguarded` gives it back.
    """
    text = (_AFTER_A_CUT_AND_APOSTROPHES if again else _AFTER_A_CUT).sub("'", text)
    return f"'{text}" if _could_run(text.lstrip("'") if again else text) else text


def unguarded(text: str) -> str:
    """The text that `guarded` was given."""
    if text.startswith("'") and _could_run(text.lstrip("'")):
        text = text[1:]
    return _GUARD_AFTER_A_CUT.sub("", text)


def _could_run(text: str) -> bool:
    return looks_like_formula(text) and not (is_number(text) or is_missing_marker(text))


def _plain_quotes() -> str:
    return f"If quotes are plain characters in this file, say so with {option('quotes', 'none')}."


def in_quotes(text: str) -> str:
    """`text` as a field in standard quotes."""
    return '"' + text.replace('"', '""') + '"'


def field_text(field: str) -> str:
    """The text of a standard field."""
    return field[1:-1].replace('""', '"') if field.startswith('"') else field


def text_field(text: str) -> str:
    """`text` as a standard field, in quotes if it would otherwise be read as another text."""
    misleads = text.startswith(('"', "'")) or text != text.strip(_PADDING)
    return in_quotes(text) if misleads else text


class Tokenizer:
    """Cuts lines into fields, and reads fields as values.

    Args:
        quotes: One of QUOTE_RULES, or None for double quotes and Weka's single ones.
        from_r: Whether a bare NA is missing, as R puts a label "NA" in quotes.
        newline: The file's line ending, which within a value stands for a newline.
    """

    def __init__(
        self,
        delimiter: str,
        quotes: str | None = None,
        missing: Sequence[str] = (),
        from_r: bool = False,
        newline: str = "\n",
    ) -> None:
        self.delimiter, self.quotes, self._newline = delimiter, quotes, newline
        self.separator = "\t" if delimiter == SPACES else delimiter  # In `separated` lines.
        self.width: int | None = None
        self.blank = f'{_PADDING}{delimiter}"'
        self.needs_no_quotes: re.Pattern[str] | None = None  # Texts that Weka would leave bare.
        self.doubtful_quotes: str | None = None  # The first of those in single quotes.
        self.doubtful_escapes: str | None = None  # The first cell in them that Weka never wrote.
        self._missing_in_quotes = {"", "?", *missing}
        self._missing = self._missing_in_quotes | ({"NA"} if from_r else set())
        self._double, self._single = quotes != "none", quotes in (None, "weka")
        marks, run, pad, end = re.escape(delimiter), "", "[ \t\xa0]*+", r"[\r\n]*+\Z"
        if delimiter == SPACES:
            marks, run, pad, end = " \t", "++", "", rf"[ \t]*+{end}"
        elif delimiter == "\t":
            pad = "[ \xa0]*+"
        double = rf'{pad}"(?:[^"]++|"")*+"{pad}|' if self._double else ""
        bare = (rf'(?!{pad}")' if self._double else "") + rf"[^{marks}\r\n]*+"
        single = rf"{pad}{IN_SINGLE_QUOTES.pattern}{pad}|" if self._single else ""
        after = rf"(?:{end}|([{marks}]{run}))"
        self._field = re.compile(f"({double}{single}{bare}){after}")
        self._field_with_apostrophes = re.compile(f"({double}{bare}){after}")
        self._open_field = re.compile(rf'{pad}"(?:[^"]++|"")*+\Z')

    @property
    def syntax(self) -> Syntax:
        quotes = '"' * self._double + "'" * self._single
        return Syntax(
            self._lone_value,
            sorted(self._missing),
            quotes * (self.delimiter != SPACES),  # `separated` heeds no quotes.
            "'",
            self.separator,
            is_missing_marker,
            finds_codes=True,
        )

    def is_empty(self, line: str) -> bool:
        if line.strip(self.blank):
            return False
        return '"' not in line or all(p.strip(_PADDING) in ("", '""') for p in self.pieces(line))

    def pieces(self, line: str) -> list[str]:
        """The line, cut at every delimiter as if it had no quotes."""
        if self.delimiter == SPACES:
            return _BLANKS.split(line.strip(_PADDING))
        return line.rstrip("\r\n").split(self.delimiter)

    def separated(self, lines: Block) -> Block:
        """Lines with one `separator` between their pieces, as the fast path needs them."""
        if self.delimiter != SPACES:
            return lines
        return Block.of(["\t".join(self.pieces(line)) + "\n" for line in lines.as_written()])

    def fields(self, line: str, following: Iterator[str]) -> tuple[list[str], list[str]]:
        """A row's fields, and the lines that it spans. Raises ValueError with the cause."""
        if '"' not in line and "'" not in line:
            return self.pieces(line), [line]
        if self.width is None or "'" not in line:
            return self._cut(self._field, line, following)
        # Apostrophes that open one cell and close another are no quotes, as the width shows.
        plain, spanned = self._cut(self._field_with_apostrophes, line, following)
        if len(plain) > self.width and len(spanned) == 1:
            quoted, _ = self._cut(self._field, line, iter(()))
            return (quoted if len(quoted) >= self.width else plain), spanned
        return plain, spanned

    def _cut(
        self, field: re.Pattern[str], line: str, following: Iterator[str]
    ) -> tuple[list[str], list[str]]:
        fields, spanned = [], [line]
        position = len(line) - len(line.lstrip(" \t")) if self.delimiter == SPACES else 0
        while True:
            if match := field.match(line, position):
                fields.append(match[1])
                position = match.end()
                if match[2] is None:
                    return fields, spanned
            elif self._open_field.match(line, position):
                _extend_to_a_quote(spanned, following)
                line = "".join(spanned)
            else:
                raise ValueError(
                    "text follows a closing quote, or a quote is never closed. Write a quote "
                    f'inside quotes twice, as in "a 2"" plank". {_plain_quotes()}'
                )

    def value(self, field: str) -> str | None:
        """A field's text without quotes and padding, or None if it is missing."""
        text = field.strip(_PADDING)
        if text[:1] not in "\"'":
            return None if text in self._missing else text
        if len(text) > 1 and text[0] == text[-1] == '"' and self._double:
            text = field_text(text).replace(self._newline, "\n")
            if text in self._missing_in_quotes:
                return None
            return unguarded(text) if "'" in text else text
        if self._single and text.startswith("'") and IN_SINGLE_QUOTES.fullmatch(text):
            if self.needs_no_quotes and self.needs_no_quotes.fullmatch(text, 1, len(text) - 1):
                self.doubtful_quotes = self.doubtful_quotes or text
            if self.quotes is None and "\\" in text and not _AS_WEKA_ESCAPES.fullmatch(text):
                self.doubtful_escapes = self.doubtful_escapes or text
            return unquoted(text)
        return None if text in self._missing else text

    def _lone_value(self, piece: str) -> str | None:
        """What lies between two delimiters. Raises ValueError if a quoted cell may go on."""
        if '"' in piece or "'" in piece:
            text = piece.strip(_PADDING)
            opens = self._single and text.startswith("'") and not IN_SINGLE_QUOTES.fullmatch(text)
            if opens or not self._field.fullmatch(piece):
                raise ValueError
        return self.value(piece)

    def standard(self, field: str) -> str:
        """The field as it is, or in standard quotes if only this file's rules can read it."""
        text = field.strip(_PADDING)
        if text.startswith('"'):
            return text if self._double else in_quotes(field)
        if not IN_SINGLE_QUOTES.fullmatch(text):
            return field
        if not self._single:
            return in_quotes(field)
        may_be_apostrophes = self.quotes is None and not re.search(r'[\\,"\t]', text)
        if may_be_apostrophes and self.delimiter not in text:
            return field
        return in_quotes(unquoted(text))


def _extend_to_a_quote(spanned: list[str], following: Iterator[str]) -> None:
    size = sum(map(len, spanned))
    for line in following:
        spanned.append(line)
        size += len(line)
        if len(spanned) > MAX_LINES_IN_A_CELL or size > MAX_LINE_BYTES:
            if '"' not in line and not any('"' in later for later in following):
                break
            raise ValueError(
                f"a quoted cell is longer than the limit of {MAX_LINES_IN_A_CELL:,} lines or "
                f"{MAX_LINE_BYTES // 2**20} MB. Shorten it. {_plain_quotes()}"
            )
        if '"' in line:
            return
    raise ValueError(f"a quote is never closed. Close it, or remove it. {_plain_quotes()}")
