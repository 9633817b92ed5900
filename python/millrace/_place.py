"""Names a value within a module, so that a task can set it as the script did."""

import contextlib
import functools
import importlib
import types
from typing import Any, NamedTuple

REGISTERED = "<registered>"


class Absent:
    """Stands for the value of a name that has none."""


def cells_of(function: types.FunctionType) -> dict[str, types.CellType]:
    """The variables of its closure, by their names in a path."""
    names = (f"({name})" for name in function.__code__.co_freevars)
    return dict(zip(names, function.__closure__ or (), strict=True))


def _member(owner: Any, name: str) -> Any:
    if name == REGISTERED:
        return {
            kind: each
            for kind, each in owner.registry.items()
            if getattr(each, "__module__", None) != owner.__module__
        }
    return cells_of(owner)[name].cell_contents if name.startswith("(") else getattr(owner, name)


class Place(NamedTuple):
    """A global, or something that a module's class or function holds.

    `path` is names with dots between, and is empty for the module itself. "(name)" is a variable of
    a closure, and "<registered>" is what other modules have added to a singledispatch function.
    """

    module: str
    path: str = ""

    def __str__(self) -> str:
        return f"{self.module}.{self.path}"

    def child(self, name: str) -> "Place":
        return Place(self.module, f"{self.path}.{name}" if self.path else name)

    def get(self) -> Any:
        module = importlib.import_module(self.module)
        try:
            return functools.reduce(_member, filter(None, self.path.split(".")), module)
        except (AttributeError, KeyError, ValueError):  # An empty cell raises the last.
            return Absent

    def set(self, value: Any) -> None:
        path, _, name = self.path.rpartition(".")
        owner = Place(self.module, path).get()
        if name == REGISTERED:
            for kind, implementation in value.items():
                owner.register(kind, implementation)
            return
        if name.startswith("("):
            owner, name = cells_of(owner)[name], "cell_contents"
        if value is not Absent:
            setattr(owner, name, value)
        else:
            with contextlib.suppress(AttributeError):  # A task's import may not have made it.
                delattr(owner, name)
