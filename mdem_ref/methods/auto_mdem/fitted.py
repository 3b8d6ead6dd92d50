"""Saves the parts of a fitted predictor: just what they predict with, and bit for bit."""

import base64
import zlib
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np

from mdem_ref.base.saving import State

_fields: Callable[[type], dict[str, Any]] = cache(get_type_hints)


class Fitted:
    """A part whose annotated attributes are all that predicting needs. They alone are saved.

    They are numbers, arrays, other parts or None, and lists or dicts of these. Their names are the
    keys in saved files, so a change to one needs a migration.
    """

    @classmethod
    def state_of(cls, part: Self) -> State:
        """What this class declares of `part`, in JSON's types."""
        fields = _fields(cls).items()
        return {name.lstrip("_"): _state(getattr(part, name), kind) for name, kind in fields}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Damage raises ValueError, or what else `refusing_damage` catches."""
        part = cls.__new__(cls)
        for name, kind in _fields(cls).items():
            setattr(part, name, _value(state[name.lstrip("_")], kind))
        return part


def _state(value: Any, kind: Any) -> Any:
    if get_origin(kind) is UnionType:
        return None if value is None else _state(value, get_args(kind)[0])
    if get_origin(kind) is dict:
        return {str(key): _state(each, get_args(kind)[1]) for key, each in value.items()}
    if get_origin(kind) is list:
        return [_state(each, get_args(kind)[0]) for each in value]
    if get_origin(kind) is np.ndarray:
        data = zlib.compress(np.asarray(value, _number_type(kind)).tobytes(), 3)
        return {"shape": list(value.shape), "data": base64.b64encode(data).decode()}
    return kind.state_of(value) if issubclass(kind, Fitted) else kind(value)


def _value(state: Any, kind: Any) -> Any:
    if get_origin(kind) is UnionType:
        return None if state is None else _value(state, get_args(kind)[0])
    if get_origin(kind) is dict:
        return {int(key): _value(each, get_args(kind)[1]) for key, each in state.items()}
    if get_origin(kind) is list:
        return [_value(each, get_args(kind)[0]) for each in state]
    if get_origin(kind) is np.ndarray:
        try:
            data = zlib.decompress(base64.b64decode(state["data"], validate=True))
        except zlib.error:
            raise ValueError("an array cannot be unpacked") from None
        return np.frombuffer(data, _number_type(kind)).reshape(state["shape"]).copy()
    return kind.from_state(state) if issubclass(kind, Fitted) else kind(state)


def _number_type(kind: Any) -> np.dtype[Any]:
    """That of an annotation NDArray[...], with the low byte first on any machine."""
    number: np.dtype[Any] = np.dtype(get_args(get_args(kind)[1])[0])
    return number.newbyteorder("<")
