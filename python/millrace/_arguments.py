"""Checks the arguments of a Dataset's methods, and spells them as the built-ins' parameters."""

import functools
import inspect
import numbers
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping, Sequence

from millrace._options import integer, switch, text
from millrace._program import program
from millrace._step import Function, is_made_in_slot, name_of


def positive(name: str, value: object) -> int:
    """An integer from 1."""
    if (number := integer(name, value)) < 1:
        raise ValueError(f"{name} must be at least 1, not {number}")
    return number


def share(name: str, value: object) -> str:
    """A number above 0, and up to 1."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {value}")
    return repr(float(value))


def yes(name: str, value: object) -> str | None:
    """A switch that is off unless it is given."""
    return "yes" if switch(name, value) else None


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    """One of some words."""
    if isinstance(value, str) and value in choices:
        return value
    kind = ValueError if isinstance(value, str) else TypeError
    raise kind(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def function(call: str, value: object, *parameters: str) -> Function:
    """A function that can be called with these parameters, or a class whose instances are one."""
    if not callable(value):
        raise TypeError(f"{call} takes a function or a class, not {type(value).__name__}")
    if inspect.iscoroutinefunction(value) or inspect.isasyncgenfunction(value):
        raise TypeError(f"{call} cannot await {name_of(value)}; give a plain function")
    if is_made_in_slot(value):
        parameters = ()
    try:
        signature = inspect.signature(value, follow_wrapped=False)
    except (TypeError, ValueError):  # Many of those written in C have none.
        return value
    try:
        signature.bind(*parameters)
    except TypeError as error:
        called = f"{name_of(value)}({', '.join(parameters)})"
        raise TypeError(f"{call} would call {called}: {error}") from None
    return value


def field(name: str, value: object) -> str:
    """A title, a JSON path or a number."""
    if isinstance(value, int):
        return str(positive(f"{name}, as a column's number,", value))
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a field's name or number, not {type(value).__name__}")
    return text(name, value)


def fields(name: str, value: object) -> list[str]:
    """One field, or a list of them."""
    if not isinstance(value, list | tuple):
        return [field(name, value)]
    if not value:
        raise ValueError(f"{name} must name at least one field")
    return [field(name, each) for each in value]


def key(name: str, value: object) -> str | None:
    """A KEY, if there is one."""
    return None if value is None else ",".join(fields(name, value))


def either_key(name: str, positional: Sequence[object], keyword: object) -> str | None:
    """A KEY, which may be given by position or by its keyword."""
    if positional and keyword is not None:
        raise TypeError(f"give the fields by position or as {name}=, but not both")
    if not positional:
        return key(name, keyword)
    return ",".join(each for value in positional for each in fields(name, value))


@functools.cache
def _statistic() -> re.Pattern[str]:
    names = subprocess.check_output([program(), "list-statistics"], text=True).split()
    return re.compile(rf"\s*(?:count|(?:{'|'.join(names)}|p[\d.]+)\(.+\))\s*")


def statistics(show: object, named: Mapping[str, object]) -> str | None:
    """The `show` of `group`."""
    shown = [text("show", each) for each in (show if isinstance(show, list | tuple) else [show])]
    for name, value in named.items():
        if not _statistic().fullmatch(text(name, value)):
            raise ValueError(f'{name}={value!r} is no statistic, such as "count" or "mean(price)"')
        shown.append(f"{name}={value}")
    return ",".join(shown) or None


def output_name(name: str, value: object) -> str | None:
    """The name of a folder within the result, if there is one."""
    if value is None:
        return None
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", checked := text(name, value)):
        raise ValueError(f"{name} must be a letter and then letters, digits or _, not {value!r}")
    return checked


def command(value: object) -> str:
    """A command for bash."""
    if isinstance(value, list | tuple):
        value = shlex.join(word if word == "" else text("command", word) for word in value)
    return text("command", value)


def _input(value: object) -> str:
    path = text("an input", value)
    is_special = path == "-" or path.startswith("@")  # Standard input, or a list.
    if is_special and isinstance(value, str):
        return path
    return f"./{path}" if path.startswith(("-", "@", "step:")) else path


def inputs(values: Iterable[object]) -> tuple[str, ...]:
    """Paths, and lists of them, as INPUTs that cannot be taken for options or steps."""
    paths: list[str] = []
    for value in values:
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike):
            each = [_input(item) for item in value]
            paths += sorted(each) if isinstance(value, set | frozenset) else each
        else:
            paths.append(_input(value))
    if not paths:
        raise ValueError("read() needs at least one input")
    return tuple(paths)
