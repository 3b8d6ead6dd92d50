"""Saved state: strict JSON with a format name, a kind, that kind's version and a checksum.

The state is an estimator's. What a command knows besides, such as the columns' types, is its "job".
What only further learning needs, the learning state, is in a second file, MODEL.state. The model's
file has that one's checksum.
"""

import copy
import glob
import hashlib
import json
import math
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError, note
from mdem_ref.runtime.files import (
    StrPath,
    check_output,
    hidden_beside,
    is_written_in_place,
    replacing,
    write_text,
)

FORMAT = "mdem-ref"

State = dict[str, Any]
Migration = Callable[[State], State]
T = TypeVar("T")

LEARNING_STATE = "learning state"  # The kind of MODEL.state, and the key of its checksum.
_OWNER_ALONE = 0o600
_START = rf'{{"format":"{FORMAT}","version":\d+,"kind":"([\w ]+)"'.encode()
_DAMAGED = "the saved state is damaged"
_GZIPPED = "this saved file is gzipped. Unpack it first, as with gunzip."
_SPELLINGS = {None: math.nan, "inf": math.inf, "-inf": -math.inf}


def save_state(path: StrPath, kind: str, state: State, learning: State | None = None) -> None:
    """Write `state`, made of JSON's types with text keys, whole or not at all.

    `learning` goes beside it. It waits under another name until the model is in place, so whenever
    the process is killed, the model that is there has its learning state.
    """
    check_output(path)
    if is_written_in_place(Path(path)):
        if learning:
            note("this is no ordinary file, so the model is saved only to predict.", str(path))
        write_text(path, envelope_text(kind, state))
        return
    beside = learning_state_path(path)
    if learning:
        check_learning_state_path(path)
        checksum = _checksum(learning)
        with replacing(waiting := _waiting(beside, checksum), _OWNER_ALONE) as stream:
            stream.write(envelope_text(LEARNING_STATE, learning, checksum).encode())
        write_text(path, envelope_text(kind, state | {LEARNING_STATE: checksum}))
        waiting.replace(beside)
    else:
        write_text(path, envelope_text(kind, state))
        if LEARNING_STATE in state:  # The one that is there may be its own, though unreadable.
            return
        if saved_kind(beside) == LEARNING_STATE:  # Of the model that was replaced.
            beside.unlink()
    for left in beside.parent.glob(glob.escape(hidden_beside(beside, "").name) + "[0-9a-f]" * 16):
        left.unlink(missing_ok=True)


def envelope_text(kind: str, state: State, checksum: str | None = None) -> str:
    """What `save_state` writes."""
    envelope = {"format": FORMAT, "version": state.get("version", 1), "kind": kind}
    envelope |= {"checksum": checksum or _checksum(state), "state": state}
    return json.dumps(envelope, separators=(",", ":"), allow_nan=False) + "\n"


def learning_state_path(model: StrPath) -> Path:
    """MODEL.state. For a link, it is beside the file that the link leads to."""
    return Path(f"{Path(model).resolve() if Path(model).is_symlink() else model}.state")


def check_learning_state_path(model: StrPath) -> None:
    """Refuses if some other file has the name of this model's learning state."""
    if (path := learning_state_path(model)).exists() and saved_kind(path) != LEARNING_STATE:
        cause = "the model's learning state would replace this file."
        raise DataError(f"{cause} Move it, or give the model another name.", str(path))


def load_learning_state(model: Path | None, checksum: str) -> State:
    """The learning state with this checksum, from beside the model's file, if it had one."""
    needs, anew = "to learn more, this model needs", "or train anew. It can still predict."
    if model is None:
        raise DataError(f"{needs} its .state file. Load it from beside that, {anew}")
    path = learning_state_path(model)
    path = waiting if (waiting := _waiting(path, checksum)).exists() else path
    if not path.exists():
        raise DataError(
            f"{needs} {path.name} beside it, which is missing. If the model was moved, renamed or "
            f"copied, do the same with its .state file; {anew}",
            str(model),
        )
    try:
        envelope = _read_envelope(path)
        if envelope.get("checksum") != checksum:
            cause = f"this belongs to another model, or to another version of {model.name}."
            raise DataError(f"{cause} Put back the one that was saved with it, {anew}")
        with refusing_damage():
            return _checked_state(envelope)
    except DataError as error:
        raise DataError(error.cause, str(path)) from None


def _waiting(beside: Path, checksum: str) -> Path:
    return hidden_beside(beside, hashlib.sha256(checksum.encode()).hexdigest()[:16])


def saved_kind(path: Path) -> str | None:
    """What a saved file holds, by its start alone, since it may be large or damaged."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                kind = re.match(_START, stream.read(64))
            return kind[1].decode() if kind else None
    return None


def is_saved_file(path: StrPath) -> bool:
    """Whether this holds a saved model or filter, even a damaged or gzipped one."""
    try:
        if not saved_kind(Path(path)):  # As we write it, its start is enough.
            _read_envelope(Path(path))
    except DataError as error:
        return error.cause.startswith((_DAMAGED, _GZIPPED))
    return True


def load_state(path: StrPath, builders: Mapping[str, Callable[[State], T]]) -> T:
    """Check a saved file, and build its object with the function given for its kind."""
    try:
        envelope = _read_envelope(Path(path))
        with refusing_damage():
            kind, state = envelope["kind"], _checked_state(envelope)
            if kind in ("model", "filter"):  # Release 0.1's commands wrapped the estimator.
                inner = state.pop("estimator")
                kind, state = inner["kind"], inner["state"] | {"job": state}
            if kind == LEARNING_STATE:
                model = Path(path).stem if Path(path).suffix == ".state" else "the model's file"
                cause = "this is a model's learning state, which holds your rows."
                raise DataError(f"{cause} Name the model itself: {model}.")
            if kind not in builders:
                raise DataError(f"this file holds a saved {kind}, not {' or '.join(builders)}.")
            return builders[kind](state | {"version": envelope["version"]})
    except DataError as error:
        raise DataError(error.cause, str(path)) from None


def migrated(state: State, migrations: Sequence[Migration]) -> State:
    """`state` in its kind's latest version. The first migration leads from version 1 to 2."""
    version, latest = state.get("version", 1), len(migrations) + 1
    if type(version) is not int or version < 1:
        raise _damaged("it has no format version")
    if version > latest:
        raise DataError(
            f"a newer {FORMAT} saved this in format version {version}, and this one reads up to "
            f"version {latest}. Upgrade {FORMAT}."
        )
    for migrate in migrations[version - 1 :]:
        state = migrate(copy.deepcopy(state))
    return state


def _read_envelope(path: Path) -> State:
    try:
        with path.open("rb") as stream:
            start = stream.read(64)  # A large data file given by mistake is not read in full.
            if start.startswith(b"\x1f\x8b"):
                with suppress(zlib.error):
                    unpacked = zlib.decompressobj(31).decompress(start + stream.read(4096), 64)
                    if re.match(rf'\s*{{\s*"format":\s*"{FORMAT}"'.encode(), unpacked):
                        raise DataError(_GZIPPED)
            is_json = start.lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff").startswith(
                b"{"
            )  # After a BOM.
            envelope = json.loads(start + stream.read()) if is_json else None
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"cannot read it: {error.strerror}.") from None
    except (ValueError, RecursionError):
        if FORMAT.encode() in start:
            raise _damaged("it is not complete JSON") from None
        envelope = None
    if not isinstance(envelope, dict) or envelope.get("format") != FORMAT:
        raise DataError(f"this is not a model or filter saved by {FORMAT}.")
    return envelope


def _checked_state(envelope: State) -> State:
    if envelope["checksum"] != _checksum(envelope["state"]):
        raise ValueError("its checksum does not match")
    return dict(envelope["state"])


def _checksum(state: State) -> str:
    canonical = json.dumps(state, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _damaged(reason: str) -> DataError:
    return DataError(f"{_DAMAGED}: {reason}. Restore it, or save it again.")


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn whatever goes wrong in taking a state apart into one DataError."""
    try:
        yield
    except DataError:
        raise
    except KeyError as error:
        raise _damaged(f"{error} is missing") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        raise _damaged(str(error)) from None


def check_fields(state: State, **kinds: type | UnionType) -> None:
    """Within `refusing_damage`, refuses a state that lacks a field or has one of another type."""
    for name, kind in kinds.items():
        if not isinstance(state[name], kind):
            raise TypeError(f"{name!r} is {state[name]!r:.60}")


def today() -> str:
    """The day, in UTC. With a time, training twice would not give the same file."""
    return datetime.now(UTC).date().isoformat()


def pack(array: NDArray[Any]) -> list[Any]:
    """An array as a flat list. JSON has no NaN or infinity: they become null, "inf" and "-inf"."""
    values: list[Any] = array.ravel().tolist()
    for place in np.flatnonzero(~np.isfinite(array)):
        values[place] = None if math.isnan(values[place]) else str(values[place])
    return values


def unpack_floats(state: State, key: str, shape: Sequence[int], *, finite: bool = True) -> Floats:
    """What `pack` made of an array of this shape; one length may be -1."""
    values = state[key] if finite else [_SPELLINGS.get(value, value) for value in state[key]]
    array = _unpack(values, key, shape, {int, float}, np.float64)
    if finite and not np.isfinite(array).all():
        raise ValueError(f"{key!r} holds a number out of range")
    return array


def unpack_ints(state: State, key: str, shape: Sequence[int], low: Any, high: Any) -> Ints:
    """A packed array of whole numbers from `low` to `high`. Kernels check no index themselves."""
    array = _unpack(state[key], key, shape, {int}, np.int64)
    if ((array < low) | (array > high)).any():
        raise ValueError(f"{key!r} holds a number out of range")
    return array


def _unpack(
    values: list[Any], key: str, shape: Sequence[int], types: set[type], dtype: type
) -> NDArray[Any]:
    if not isinstance(values, list) or not set(map(type, values)) <= types:
        raise ValueError(f"{key!r} is not a list of numbers")
    try:
        return np.array(values, dtype).reshape(shape)
    except ValueError:
        raise ValueError(f"{key!r} has the wrong length") from None
