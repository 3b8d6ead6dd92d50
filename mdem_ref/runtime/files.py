"""Outputs that are written whole or not at all, locks on files, and commands to paste."""

import errno
import os
import re
import shlex
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from mdem_ref.base.errors import DataError, note
from mdem_ref.runtime.signals import on_forced_exit

if TYPE_CHECKING:
    from filelock import BaseFileLock

StrPath = str | os.PathLike[str]

_WINDOWS_DEVICES = ("NUL", "CON")  # They are in every folder, and have no path to resolve.
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
_LONGEST_NAME = 100
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
_GROUP, _OTHERS = 0o070, 0o007
_sources: ContextVar[tuple[os.stat_result, ...]] = ContextVar("sources", default=())


@contextmanager
def private_as(sources: Iterable[StrPath] = ()) -> Iterator[None]:
    """Within this block, whoever cannot read one of these files gets no access to an output."""
    before = _sources.get()
    keep_private(sources)
    try:
        yield
    finally:
        _sources.set(before)


def keep_private(sources: Iterable[StrPath]) -> None:
    """Add to the files of the enclosing `private_as`. A pipe's permissions say nothing."""
    paths = _with_parts("/dev/stdin" if each == "-" else each for each in sources)
    found = (*_sources.get(), *(path.stat() for path in paths if path.is_file()))
    _sources.set(tuple({(each.st_mode, each.st_gid): each for each in found}.values()))


def _with_parts(inputs: Iterable[StrPath]) -> Iterator[Path]:
    """The inputs, and the files of any that is a folder of Parquet parts."""
    for path in map(Path, map(os.path.expanduser, inputs)):  # As the readers find them.
        yield from path.rglob("*.parquet") if path.is_dir() else [path]


def _allowed(output: Path) -> int:
    """The permissions that a new file of this name may have."""
    allowed = 0o777
    for source in (each for each in _sources.get() if not each.st_mode & stat.S_IROTH):
        folder = output.parent.stat()
        inherits = folder.st_mode & stat.S_ISGID or sys.platform != "linux"
        is_shared = source.st_gid == (folder.st_gid if inherits else os.getegid())
        allowed &= ~_OTHERS if is_shared and source.st_mode & stat.S_IRGRP else ~(_GROUP | _OTHERS)
    return allowed


def touch_privately(path: Path) -> None:
    """Make or restrict a file that a library will write, as `private_as` asks."""
    allowed = _allowed(path)
    if not path.exists():
        path.touch(0o644 & allowed)
    elif (mode := stat.S_IMODE(path.stat().st_mode)) != mode & allowed:
        with suppress(PermissionError):  # It is another user's.
            path.chmod(mode & allowed)


def check_output(output: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any work is done, an output that harms an input or has nowhere to go."""
    path, inputs = Path(output), list(inputs)
    if _is_windows_device(path):
        return
    if path.is_dir():
        raise DataError("this is a folder. Name a file to write.", str(path))
    if not path.parent.is_dir():
        raise DataError(f"there is no folder {path.parent} to write it in.", str(path))
    if path.is_file() and any(
        each.exists() and path.samefile(each) for each in _with_parts(inputs)
    ):
        raise DataError("the output would replace an input. Choose another name.", str(path))
    for folder in (each for each in map(Path, inputs) if each.resolve() in path.resolve().parents):
        if ".parquet" in (path.suffix.lower(), folder.suffix.lower()):
            cause = f"the output would be read as a part of the input {folder}."
            raise DataError(f"{cause} Write it outside that folder.", str(path))


@contextmanager
def replacing(output: StrPath, allowed: int = 0o777) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `output` only if the block ends without error.

    Neither gets a permission that the mode `allowed` lacks.
    """
    path = Path(output)
    draft = None
    try:
        if is_written_in_place(path):
            with path.open("ab") as stream:
                yield stream
        else:
            target = path.resolve()
            draft = str(hidden_beside(target, f"{os.urandom(4).hex()}.part"))
            with _swapped_in(Path(draft), target, allowed & _allowed(target)) as stream:
                yield stream
    except OSError as error:
        if error.filename in (None, draft):
            error.filename = str(path)
        raise


def is_written_in_place(path: Path) -> bool:
    """A device or a pipe cannot be swapped, nor a file that the shell has opened for us."""
    if _is_windows_device(path):
        return True
    return path.exists() and (not path.is_file() or path.parent in _DESCRIPTOR_FOLDERS)


def _is_windows_device(path: Path) -> bool:
    return path.name.upper() in _WINDOWS_DEVICES and sys.platform == "win32"


def hidden_beside(target: Path, ending: str) -> Path:
    """The path .NAME.ENDING. A long NAME is cut short, by bytes as the system counts them."""
    name = target.name
    if len(whole := os.fsencode(name)) > _LONGEST_NAME:
        name = f"{whole[:_LONGEST_NAME].decode(errors='ignore')}-{zlib.crc32(whole):x}"
    return target.with_name(f".{name}.{ending}")


@contextmanager
def locked(file: StrPath) -> Iterator[None]:
    """Wait until no other process holds this file, and hold it. A process that dies lets go."""
    from filelock import FileLock, SoftFileLock

    if is_written_in_place(Path(file)):
        yield
        return
    target = Path(file).resolve()
    check_output(target)  # Or filelock would make a missing folder.
    with ExitStack() as stack:
        try:
            touch_privately(path := hidden_beside(target, "lock"))
            stack.enter_context(_held(FileLock(path, fallback_to_soft=False), file))
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            # This lock is held while its file exists, so it needs a name of its own.
            stack.enter_context(_held(SoftFileLock(hidden_beside(target, "held.lock")), file))
        yield


def _held(lock: "BaseFileLock", file: StrPath) -> AbstractContextManager[object]:
    try:
        return lock.acquire(blocking=False)
    except TimeoutError:
        note("another run is changing this file. Waiting for it to end.", str(file))
        return lock.acquire()
    except OSError as error:
        error.filename = str(file)
        raise


@contextmanager
def _swapped_in(draft: Path, target: Path, allowed: int) -> Iterator[BinaryIO]:
    mode = allowed & (target.stat().st_mode if target.exists() else 0o666)
    remove, opener = partial(draft.unlink, missing_ok=True), partial(os.open, mode=mode)
    try:
        with on_forced_exit(remove), open(draft, "xb", opener=opener) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(mode)  # The umask is for new files.
        draft.replace(target)
    finally:
        remove()


def write_text(output: StrPath, text: str) -> None:
    """The text may hold a file's name, which need not be valid Unicode."""
    with replacing(output) as stream:
        stream.write(text.encode(errors="backslashreplace"))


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
