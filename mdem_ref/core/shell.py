"""Commands that are shown for a user to paste into a terminal."""

import re
import shlex
import sys
from collections.abc import Iterable


def shell_command(words: Iterable[str]) -> str:
    """The words as one line, quoted for this system's shell: on Windows, the Command Prompt."""
    return " ".join(map(_windows_word if sys.platform == "win32" else shlex.quote, words))


def _windows_word(word: str) -> str:
    """subprocess.list2cmdline quotes for programs alone, and would leave & or > to the shell."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes are special only before a quote. A doubled quote keeps the shell inside quotes.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
