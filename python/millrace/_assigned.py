"""Finds what this process has changed in the user's modules, which tasks import afresh.

Python keeps no record of that, so a new interpreter imports them too, and digests are compared.
"""

import contextlib
import dis
import functools
import importlib
import json
import subprocess
import sys
import tempfile
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from millrace import _fingerprint, _modules

_COMPUTES_NAMES = {"getattr", "vars", "globals", "__dict__"}
_PROGRAM = """
import json, sys
sys.path[:], sys.argv[:], places, answer = json.load(sys.stdin)
from millrace._assigned import answer_afresh
answer_afresh(places, answer)
"""


class Place(NamedTuple):
    """A global, or an attribute of a module's class or function."""

    module: str
    path: str

    def __str__(self) -> str:
        return f"{self.module}.{self.path}"

    def _owner(self) -> Any:
        module = importlib.import_module(self.module)
        return functools.reduce(getattr, self.path.split(".")[:-1], module)

    def get(self) -> Any:
        return getattr(self._owner(), self.path.rpartition(".")[2])

    def set(self, value: object) -> None:
        setattr(self._owner(), self.path.rpartition(".")[2], value)


def _code_of(value: Any) -> Iterator[types.CodeType]:
    """That of a function, or of those that a decorator or a descriptor wraps."""
    waiting, seen = [value], set()
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, types.FunctionType):
            yield from _modules.nested_code(value.__code__)
            cells = [cell for cell in value.__closure__ or () if cell != types.CellType()]
            waiting += [cell.cell_contents for cell in cells]
        elif isinstance(value, property):
            waiting.append(value.fget)
        elif isinstance(value, functools.partial | functools.cached_property):
            waiting.append(value.func)
        elif isinstance(value, staticmethod | classmethod | types.MethodType):
            waiting.append(value.__func__)
        elif type(value).__module__ == "functools":
            waiting.append(getattr(value, "__wrapped__", None))


def _comes_with_class(member: object) -> bool:
    """Whether it is a descriptor or a method, other than a function of the script."""
    return hasattr(type(member), "__get__") and getattr(member, "__module__", "") != "__main__"


class _Reach:
    """The places that code may read, judged by the names that it uses."""

    def __init__(self, root: object) -> None:
        self.values: dict[Place, object] = {}
        self.stored: set[str] = set()  # The globals that this code itself assigns.
        self._names: set[str] = set()
        self._search = _modules.Search()
        self._follow(root)
        seen: set[Place] = set()
        while found := [item for item in self._named() if item[0] not in seen]:
            for place, value in found:
                seen.add(place)
                self._add(place, value)

    def _follow(self, value: object) -> None:
        names, modules = _fingerprint.mentions(value)
        self._names |= names
        self._search.follow(modules)

    def _named(self) -> Iterator[tuple[Place, object]]:
        takes_all = bool(self._names & _COMPUTES_NAMES)
        for module in sorted(self._search.code.keys() & sys.modules.keys()):
            for name, value in list(vars(sys.modules[module]).items()):
                if not name.startswith("__") and (takes_all or name in self._names):
                    yield Place(module, name), value

    def _add(self, place: Place, value: Any) -> None:
        if isinstance(value, types.ModuleType) and value.__name__ == str(place):
            return
        codes = list(_code_of(value))
        for code in codes:
            self._names.update(code.co_names)
            steps = dis.get_instructions(code)
            self.stored.update(step.argval for step in steps if step.opname == "STORE_GLOBAL")
        is_defined_here = (codes or isinstance(value, type)) and place == (
            getattr(value, "__module__", None),
            getattr(value, "__qualname__", None),
        )
        if isinstance(value, type) and is_defined_here:
            for base in value.__bases__:
                self._follow(base)
            for name, member in list(vars(value).items()):
                if any(_code_of(member)) or not (name[0] == name[-1] == "_" or name == "_abc_impl"):
                    self._add(Place(place.module, f"{place.path}.{name}"), member)
        elif is_defined_here:
            for name in ("__defaults__", "__kwdefaults__"):
                if defaults := getattr(value, name, None):
                    self._add(Place(place.module, f"{place.path}.{name}"), defaults)
        elif "." not in place.path or not _comes_with_class(value):
            self.values[place] = value
            self._follow(value)


def answer_afresh(places: list[list[str]], answer: str) -> None:
    """Runs in the new interpreter. It leaves out a module that fails, as a task will report it."""
    digests: dict[str, str] = {}
    failed: set[str] = set()
    for module in dict.fromkeys(module for module, _ in places):
        try:
            importlib.import_module(module)
        except (Exception, SystemExit):
            failed.add(module)
    for place in (Place(*each) for each in places if each[0] not in failed):
        digests[str(place)] = "absent"
        with contextlib.suppress(AttributeError):
            digests[str(place)] = _fingerprint.outline(place.get()).digest
    with open(answer, "w", encoding="ascii") as file:
        json.dump(digests, file)


def _fresh_digests(places: list[Place]) -> dict[str, str]:
    with tempfile.NamedTemporaryFile() as answer:
        path = [entry for entry in sys.path if isinstance(entry, str)]
        request = json.dumps([path, sys.argv, places, answer.name]).encode()
        command = [sys.executable, "-B", "-c", _PROGRAM]
        subprocess.run(command, input=request, capture_output=True, check=False)
        digests: dict[str, str] = json.loads(answer.read() or "{}")
        return digests


def changes(root: object) -> dict[Place, object]:
    """The values that `root` may read and that an import would not give. It raises TypeError if
    one cannot travel."""
    reach = _Reach(root)
    fresh = _fresh_digests(list(reach.values)) if reach.values else {}
    changed, stuck = {}, []
    for place, value in sorted(reach.values.items()):
        here = _fingerprint.outline(value)
        if fresh.get(str(place), here.digest) == here.digest:
            continue
        if here.is_whole:
            changed[place] = value
        elif place.path not in reach.stored:  # Or else it is loaded on first use, in a task too.
            stuck.append(place)
    again = _fresh_digests(stuck) if stuck else {}
    for place in stuck:
        if again.get(str(place)) == fresh[str(place)]:  # Or else no two imports agree on it.
            raise TypeError(
                f"{place} has changed since its module was imported, and cannot be sent to tasks\n"
                "  set it in the __init__ of a class, and pass the class: each slot then does so"
            )
    return changed
