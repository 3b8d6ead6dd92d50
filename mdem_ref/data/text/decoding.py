"""Text in any encoding as UTF-8."""

import codecs
import re
from collections.abc import Iterator

import chardet

from mdem_ref.core.errors import DataError, option, warn

_WORD_BEYOND_ASCII = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][A-Za-z\x80-\xff]{0,20}")


def checked_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)  # Codecs such as hex are refused too.
    except (LookupError, UnicodeError):
        raise DataError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    return encoding


def detect_encoding(sample: bytes, source: str) -> str:
    if sample.isascii():
        return "utf-8"  # ASCII is no evidence of a code page, and only UTF-8 fails where wrong.
    found = chardet.detect(
        sample,
        include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"],
        no_match_encoding="utf-8",
    )
    encoding = found["encoding"] or "utf-8"
    if encoding.lower().startswith("utf"):
        return encoding
    word = max(_WORD_BEYOND_ASCII.findall(sample), key=lambda each: sum(b > 127 for b in each))
    warn(
        f"the encoding is assumed to be {encoding} (cp1252), which gives words such as "
        f"{word.decode(encoding, 'replace')!r}. If that is wrong, name it with "
        f"{option('encoding')}, such as cp1250 or cp1251.",
        source,
    )
    return encoding


def as_utf8(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """Each piece as UTF-8. An error's line counts from the start of the piece that holds it."""
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else encoding)()
    try:
        for piece in pieces:
            if is_utf8 and piece.isascii() and decoder.getstate() == (b"", 0):
                yield piece
            else:
                yield decoder.decode(piece).encode(errors="surrogatepass")
        yield decoder.decode(b"", True).encode(errors="surrogatepass")
    except UnicodeError as error:
        good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        cause = (
            f"this is not valid {'utf-8' if is_utf8 else encoding} text. "
            f"Name the file's encoding with {option('encoding')}, such as cp1252 or utf-8."
        )
        raise DataError(cause, line=good.count(b"\n") + 1) from None
