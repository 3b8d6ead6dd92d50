"""Options that several commands share are declared once, as the parameters of one function."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    """Annotates a command's parameter that `build` makes from options of its own.

    If that is a context manager, the command runs within it, and gets what it yields.
    """

    build: Callable[..., object]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command`, with each Group parameter replaced by that group's options."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Group] = {}
    for parameter in inspect.signature(command).parameters.values():
        marks = getattr(parameter.annotation, "__metadata__", ())
        if group := next((mark for mark in marks if isinstance(mark, Group)), None):
            groups[parameter.name] = group
            parameters.extend(inspect.signature(group.build).parameters.values())
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        built = {
            name: group.build(
                **{o: given.pop(o) for o in inspect.signature(group.build).parameters}
            )
            for name, group in groups.items()
        }
        with ExitStack() as stack:
            for name, value in built.items():
                if isinstance(value, AbstractContextManager):
                    built[name] = stack.enter_context(value)
            command(**given, **built)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    expanded.__dict__["__signature__"] = signature
    expanded.__annotations__ = {p.name: p.annotation for p in parameters}
    return expanded
