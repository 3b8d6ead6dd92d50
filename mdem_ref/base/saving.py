"""Saved state: strict JSON with a format name, a kind, that kind's version and a checksum.

The state is an estimator's. What a command knows besides, such as the columns' types, is its "job".
"""

import copy
import hashlib
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.runtime.files import StrPath, check_output, write_text

FORMAT = "mdem-ref"

State = dict[str, Any]
Migration = Callable[[State], State]
T = TypeVar("T")

_DAMAGED = "the saved state is damaged"
_SPELLINGS = {None: math.nan, "inf": math.inf, "-inf": -math.inf}


def save_state(path: StrPath, kind: str, state: State) -> None:
    """Write `state`, made of JSON's types with text keys, whole or not at all."""
    check_output(path)
    write_text(path, envelope_text(kind, state))


def envelope_text(kind: str, state: State) -> str:
    """What `save_state` writes."""
    envelope = {"format": FORMAT, "version": state.get("version", 1), "kind": kind}
    envelope |= {"checksum": _checksum(state), "state": state}
    return json.dumps(envelope, separators=(",", ":"), allow_nan=False) + "\n"


def is_saved_file(path: StrPath) -> bool:
    """Whether this holds a saved model or filter, even a damaged one."""
    try:
        _read_envelope(Path(path))
    except DataError as error:
        return error.cause.startswith(_DAMAGED)
    return True


def load_state(path: StrPath, builders: Mapping[str, Callable[[State], T]]) -> T:
    """Check a saved file, and build its object with the function given for its kind."""
    try:
        envelope = _read_envelope(Path(path))
        with refusing_damage():
            kind, state = envelope["kind"], envelope["state"]
            if envelope["checksum"] != _checksum(state):
                raise ValueError("its checksum does not match")
            if kind in ("model", "filter"):  # Release 0.1's commands wrapped the estimator.
                inner = state.pop("estimator")
                kind, state = inner["kind"], inner["state"] | {"job": state}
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
            envelope = json.loads(start + stream.read()) if b"{" in start else None
    except OSError as error:
        raise DataError(f"cannot read it: {error.strerror}.") from None
    except (ValueError, RecursionError):
        if FORMAT.encode() in start:
            raise _damaged("it is not complete JSON") from None
        envelope = None
    if not isinstance(envelope, dict) or envelope.get("format") != FORMAT:
        raise DataError(f"this is not a model or filter saved by {FORMAT}.")
    return envelope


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
