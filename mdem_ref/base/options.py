"""An option is declared once, as a field of a frozen dataclass:

    folds: Annotated[int, Option("Folds.", "N", least=2)] = 10

The flag, the Python keyword and the job file's key all come from that line, and so does the one
check of its value.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    overload,
)

from mdem_ref.base.errors import DataError, did_you_mean, option_name

_P = ParamSpec("_P")
_R_co = TypeVar("_R_co", covariant=True)
_R = TypeVar("_R")
_O = TypeVar("_O", bound="Options")


def whole_number(name: str, value: Any, low: int | None = None, high: int = 10**15) -> int:
    """`value` as an int. With no `low`, any size will do, as for a seed."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or (low is not None and int(value) < low):
        least = "" if low is None else f" of at least {low}"
        raise DataError(f"{name} must be a whole number{least}, not {value!r}.")
    if low is not None and int(value) > high:
        raise DataError(f"{name} can be at most {high:,}, not {int(value):,}.")
    return int(value)


def one_of(name: str, value: Any, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        options = " or ".join(map(repr, choices))
        hint = did_you_mean(str(value), choices)
        raise DataError(f"{name} must be {options}, not {value!r}.{hint}")
    return value


def as_list(given: Any) -> list[Any]:
    """One name or number is a list of one, and None is an empty list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_share(given: Any) -> Any:
    """A text such as "0.66" or "66%" as a number, and anything else as it is."""
    if isinstance(given, str):
        with suppress(ValueError):  # Dividing by 100 would make 1.1% differ from 0.011.
            return float(f"{given[:-1].rstrip()}e-2" if given.endswith("%") else given)
    return given


@dataclass(frozen=True)
class Option:
    """What an option means, and which numbers it takes. Its type says the rest.

    A Sequence is a repeatable flag, for which one value is a list of one. A number given for a
    column or the like (`str | int`) becomes text. `Any` leaves the check to whoever uses the value.

    Attributes:
        help: Shown by --help and by help().
        metavar: What stands for the value in --help. A SHARE or a CHANCE may be given as "20%".
        short: A second flag, such as "-l".
        least, most: The range, with its ends.
        above, below: The range, without its ends.
        example: A good value, for the message that refuses a bad one.
        python_only: It is no flag and no key, since its value cannot be typed.
    """

    help: str
    metavar: str | None = None
    _: KW_ONLY
    short: str | None = None
    least: int | None = None
    most: int | None = None
    above: int | None = None
    below: int | None = None
    example: str | None = None
    python_only: bool = False


class Declaration:
    """A field or parameter that is annotated with an Option."""

    def __init__(self, name: str, annotation: Any, default: Any) -> None:
        self.name, self.default = name, default
        self.annotation, self.option = get_args(annotation)
        kinds = _members(self.annotation)
        self.is_optional = NoneType in kinds
        lists = [get_args(kind)[0] for kind in kinds if get_origin(kind) is Sequence]
        self.is_repeatable = bool(lists)
        kinds = _members(lists[0]) if lists and Any not in kinds else kinds
        self.words = [w for kind in kinds if get_origin(kind) is Literal for w in get_args(kind)]
        self.types = {kind for kind in kinds if get_origin(kind) is None} - {NoneType}
        self.is_share = self.option.metavar in ("SHARE", "CHANCE")

    @staticmethod
    def is_one(annotation: Any) -> bool:
        return isinstance(getattr(annotation, "__metadata__", [None])[0], Option)

    def checked(self, value: Any) -> Any:
        """The value in its one plain form, or a DataError in the caller's words."""
        if Any in self.types or (value is None and self.is_optional):
            return value
        if self.is_repeatable:
            return tuple(map(self._single, as_list(value)))
        return self._single(value)

    def _single(self, value: Any) -> Any:
        types, value = self.types, as_share(value) if self.is_share else value
        if self.words and isinstance(value, str):  # A flag that takes words gives text.
            if value.lower() in self.words:
                return value.lower()
            value = int(value) if value.isdecimal() else value
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if bool in types:
            if isinstance(value, Iterable) or value not in (True, False):
                raise self._refusal(value, "true or false")
            return bool(value)
        if str in types:
            if not (isinstance(value, str) or (is_number and len(types) > 1)):
                raise self._refusal(value, "a text or a number" if len(types) > 1 else "a text")
            return str(value)
        if float in types:
            if not (is_number and self._is_in_range(value)):
                raise self._refusal(value, f"a number{self._range()}")
            return float(value) + 0.0  # -0.0 would give a stored result another key.
        if int in types:
            if not (is_number and isinstance(value, Integral) and self._is_in_range(value)):
                raise self._refusal(value, f"a whole number{self._range()}")
            return whole_number(option_name(self.name), value, self.option.least)
        if self.words:
            raise self._refusal(value)
        return value

    def _is_in_range(self, value: Any) -> bool:
        option = self.option
        return (
            (option.least is None or value >= option.least)
            and (option.above is None or value > option.above)
            and (option.most is None or value <= option.most)
            and (option.below is None or value < option.below)
        )

    def _range(self) -> str:
        names = {"least": "of at least", "above": "above", "most": "at most", "below": "below"}
        ends = ((words, getattr(self.option, name)) for name, words in names.items())
        return " and".join(f" {words} {end:,}" for words, end in ends if end is not None)

    def _refusal(self, value: Any, *wanted: str) -> DataError:
        choices = " or ".join([*wanted, *map(repr, self.words)])
        example = f", such as {self.option.example}" if self.option.example else ""
        return DataError(
            f"{option_name(self.name)} must be {choices}{example}, not {value!r:.80}."
            + did_you_mean(str(value), self.words)
        )


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@functools.cache
def declared(kind: type) -> Mapping[str, Declaration]:
    """The options of a dataclass by name: its own, and then those of each base in turn."""
    found: dict[str, Declaration] = {}
    for base in kind.__mro__:
        for name, annotation in inspect.get_annotations(base).items():
            if name not in found and Declaration.is_one(annotation):
                found[name] = Declaration(name, annotation, getattr(kind, name))
    return found


@dataclass(frozen=True)
class Options:
    """The base of the dataclasses that declare options. Making one checks its values."""

    def __post_init__(self) -> None:
        kind: type = type(self)
        for name, declaration in declared(kind).items():
            object.__setattr__(self, name, declaration.checked(getattr(self, name)))

    def keywords(self, **changes: Any) -> dict[str, Any]:
        """The options by name, as the public function takes them."""
        kind: type = type(self)
        return {name: getattr(self, name) for name in declared(kind)} | changes

    def part(self, kind: type[_O], **changes: Any) -> _O:
        """Another dataclass, with the values of the fields that the two share."""
        shared = {each.name for each in fields(self)} & {each.name for each in fields(kind)}
        return kind(**{name: getattr(self, name) for name in shared} | changes)


def refuse_unknown(given: Iterable[str], known: Collection[str], kind: str) -> None:
    """`kind` says what the names are, such as "key"."""
    for name in given:
        if name not in known:
            hint = (
                did_you_mean(name, known, likeness=0.7)
                or f" Use one of {', '.join(sorted(known))}."
            )
            raise DataError(f"there is no {kind} {name!r}.{hint}")


# By the arguments' names: a function that fitted two overloads below would lose its types.
class _OfModel(Protocol[_R_co]):
    def __call__(self, model: Any, data: Any) -> _R_co: ...


class _OfJob(Protocol[_R_co]):
    def __call__(self, job: Any, output: Any) -> _R_co: ...


class _AddsKeywords(Protocol[_P]):
    """Shows type checkers the function's first arguments, and then the dataclass's."""

    @overload
    def __call__(self, function: Callable[[Any], _R]) -> Callable[Concatenate[Any, _P], _R]: ...
    @overload
    def __call__(self, function: _OfModel[_R]) -> Callable[Concatenate[Any, Any, _P], _R]: ...
    @overload
    def __call__(self, function: _OfJob[_R]) -> Callable[Concatenate[Any, Any, _P], _R]: ...


def _is_rows_and_labels(X: Any = None, y: Any = None) -> bool:
    """Whether `y` has a value for each row. Unlike learners, labels repeat."""
    is_column = isinstance(y, list | tuple) or bool(getattr(y, "shape", ()))
    rows = getattr(X, "shape", ()) or [isinstance(X, list) and len(X)]
    return is_column and rows[0] == len(y) > len(set(map(str, y)))


def keywords_from(kind: Callable[_P, Options]) -> _AddsKeywords[_P]:
    """Decorates a function that passes its `**keywords` to the dataclass `kind`.

    They then show in its signature and docstring, and any other keyword is refused.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        signature = inspect.signature(function)
        parameters = {n: p for n, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Keyword Args:"]
        for name, each in declared(cast(type, kind)).items():
            if name not in parameters:
                parameters[name] = inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=each.default,
                    annotation=each.annotation,
                )
                text = f"    {name}: {each.option.help}"
                lines += textwrap.wrap(text, 92, subsequent_indent=" " * 8)

        @functools.wraps(function)
        def public(*arguments: Any, **keywords: Any) -> Any:
            refuse_unknown(keywords, parameters, "keyword")
            if _is_rows_and_labels(*arguments[:2]):
                name = function.__name__
                raise DataError(f"give the rows and their labels as one pair: {name}((X, y), ...).")
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise DataError(f"{function.__name__}: {error}.") from None
            return function(*arguments, **keywords)

        public.__doc__ = "\n".join(lines)
        vars(public)["__signature__"] = signature.replace(parameters=list(parameters.values()))
        return public

    return decorate
