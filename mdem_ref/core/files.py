"""Outputs are written whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mdem_ref.core.errors import DataError

StrPath = str | os.PathLike[str]

_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def check_output(output: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any work is done, an output that is an input or has nowhere to go."""
    path = Path(output)
    if path.is_dir():
        raise DataError("this is a folder. Name a file to write.", str(path))
    if not path.parent.is_dir():
        raise DataError(f"there is no folder {path.parent} to write it in.", str(path))
    if path.is_file() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise DataError("the output would replace an input. Choose another name.", str(path))


@contextmanager
def replacing(output: StrPath) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `output` only if the block ends without error."""
    path = Path(output)
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    # A device or a pipe cannot be swapped, nor a file that the shell has opened for us.
    in_place = path.exists() and (not path.is_file() or path.parent in _DESCRIPTOR_FOLDERS)
    try:
        with path.open("ab") if in_place else _swapped_in(draft, target) as stream:
            yield stream
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise


@contextmanager
def _swapped_in(draft: Path, target: Path) -> Iterator[BinaryIO]:
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(output: StrPath, text: str) -> None:
    """The text may hold a file's name, which need not be valid Unicode."""
    with replacing(output) as stream:
        stream.write(text.encode(errors="backslashreplace"))
