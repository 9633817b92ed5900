"""Finds what this process has changed in the user's modules, which tasks import afresh.

Python keeps no record of that, so a new interpreter imports them too, and digests are compared.
"""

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
from millrace._pickling import is_single_dispatch
from millrace._place import REGISTERED, Absent, Place, cells_of
from millrace._walk import mentions, outline

_COMPUTES_NAMES = {"getattr", "hasattr", "attrgetter", "getmembers", "vars", "globals", "__dict__"}
_PROGRAM = """
import json, sys
sys.path[:], sys.argv[:], places, owners, answer = json.load(sys.stdin)
from millrace._assigned import answer_afresh
answer_afresh(places, owners, answer)
"""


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
            if is_single_dispatch(value):
                waiting += vars(value)["registry"].values()
        elif isinstance(value, functools.singledispatchmethod):
            waiting.append(value.dispatcher)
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


def _is_special(name: str) -> bool:
    return name[0] == name[-1] == "_" or name == "_abc_impl"


def _assigned_by(code: types.CodeType, operation: str) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname == operation}


def _filled_by(code: types.CodeType) -> set[str]:
    """What a function holds and may itself assign, as it does a cache, by its name in a path."""
    steps = list(dis.get_instructions(code))
    cells = _assigned_by(code, "STORE_DEREF")
    for table, store in zip(steps, steps[2:], strict=False):  # As in table[key] = value.
        if (table.opname, store.opname) == ("LOAD_DEREF", "STORE_SUBSCR"):
            cells.add(table.argval)
    return {f"({name})" for name in cells} | _assigned_by(code, "STORE_ATTR")


class _Reach:
    """The places that code may read, judged by the names that it uses."""

    def __init__(self, root: object) -> None:
        self.values: dict[Place, object] = {}
        self.owners: dict[Place, object] = {}  # The modules, classes and functions that hold those.
        self.stored: set[str] = set()  # The paths that this code itself assigns.
        self._names: set[str] = set()
        self._search = _modules.Search()
        self._follow(root)
        seen: set[Place] = set()
        while found := [item for item in self._named() if item[0] not in seen]:
            for place, value in found:
                seen.add(place)
                self._add(place, value)

    def may_read(self, name: str) -> bool:
        return name in self._names or not self._names.isdisjoint(_COMPUTES_NAMES)

    @functools.cached_property
    def has_edited_source(self) -> bool:
        functions = (each for each in self.owners.values() if isinstance(each, types.FunctionType))
        return any(_fingerprint.is_edited(function, self._search) for function in functions)

    def _follow(self, value: object) -> None:
        names, modules = mentions(value)
        self._names |= names
        self._search.follow(modules)

    def _named(self) -> Iterator[tuple[Place, object]]:
        for module in sorted(self._search.code.keys() & sys.modules.keys()):
            self.owners[Place(module)] = sys.modules[module]
            for name, value in list(vars(sys.modules[module]).items()):
                if not name.startswith("__") and self.may_read(name):
                    yield Place(module, name), value

    def _add(self, place: Place, value: Any) -> None:
        if isinstance(value, types.ModuleType) and value.__name__ == str(place):
            return
        codes = list(_code_of(value))
        for code in codes:
            self._names.update(code.co_names)
            self.stored |= _assigned_by(code, "STORE_GLOBAL")
        is_defined_here = (codes or isinstance(value, type)) and place == (
            getattr(value, "__module__", None),
            getattr(value, "__qualname__", None),
        )
        if is_defined_here and isinstance(value, type):
            self._add_class(place, value)
        elif is_defined_here:
            self._add_function(place, value)
        elif "." not in place.path or not _comes_with_class(value):
            self._add_value(place, value)

    def _add_value(self, place: Place, value: object) -> None:
        self.values[place] = value
        self._follow(value)

    def _add_class(self, place: Place, kind: type) -> None:
        self.owners[place] = kind
        for base in kind.__bases__:
            self._follow(base)
        for name, member in list(vars(kind).items()):
            if any(_code_of(member)) or not _is_special(name):
                self._add(place.child(name), member)

    def _add_function(self, place: Place, function: Any) -> None:
        """Adds what it holds, and what each function that it wraps does."""
        if isinstance(function, staticmethod | classmethod):
            place = place.child("__func__") if isinstance(function, classmethod) else place
            function = function.__func__
        wrapped = getattr(function, "__wrapped__", None)
        held = [
            name for name in ("__defaults__", "__kwdefaults__") if getattr(function, name, None)
        ]
        attributes = [name for name in getattr(function, "__dict__", ()) if not _is_special(name)]
        home = None
        if isinstance(function, types.FunctionType):
            self.owners[place], home = function, function.__globals__.get("__name__")
        if home and _modules.is_users(home, function.__code__.co_filename):
            held += [*attributes, *cells_of(function)]
            self.stored.update(place.child(name).path for name in _filled_by(function.__code__))
        elif is_single_dispatch(function):
            held.append(REGISTERED)
        else:  # The rest is the state of an installed package's decorator.
            named = self._names.intersection(attributes)
            held += [name for name in sorted(named) if not callable(getattr(function, name))]
        for child in map(place.child, held):
            value = child.get()
            has_own_place = value is function or (wrapped is not None and value is wrapped)
            if not has_own_place:
                self._add_value(child, value)
        if wrapped is not None:
            self._add_function(place.child("__wrapped__"), wrapped)


class _Fresh(NamedTuple):
    """What a new interpreter finds, by the text of each place. A module that fails to load is left
    out, since a task will report it."""

    digests: dict[str, str]
    names: dict[str, list[str]]  # Of what each owner holds.
    code_names: dict[str, str]  # See _code_name.


def _code_name(owner: object) -> str:
    """What tells a function from a wrapper that has taken its name."""
    return owner.__code__.co_name if isinstance(owner, types.FunctionType) else ""


def answer_afresh(places: list[list[str]], owners: list[list[str]], answer: str) -> None:
    """Runs in the new interpreter."""
    fresh = _Fresh({}, {}, {})
    failed: set[str] = set()
    for module in dict.fromkeys(module for module, _ in places + owners):
        try:
            importlib.import_module(module)
        except (Exception, SystemExit):
            failed.add(module)
    for place in (Place(*each) for each in owners if each[0] not in failed):
        owner = place.get()
        fresh.names[str(place)] = list(getattr(owner, "__dict__", ()))
        fresh.code_names[str(place)] = _code_name(owner)
    for place in (Place(*each) for each in places if each[0] not in failed):
        fresh.digests[str(place)] = outline(place.get()).digest
    with open(answer, "w", encoding="ascii") as file:
        json.dump(fresh, file)


def _ask_afresh(places: list[Place], owners: list[Place]) -> _Fresh:
    with tempfile.NamedTemporaryFile() as answer:
        path = [entry for entry in sys.path if isinstance(entry, str)]
        request = json.dumps([path, sys.argv, places, owners, answer.name]).encode()
        command = [sys.executable, "-B", "-c", _PROGRAM]
        subprocess.run(command, input=request, capture_output=True, check=False)
        return _Fresh(*json.loads(answer.read() or "[{}, {}, {}]"))


def _refusal(place: Place) -> TypeError:
    return TypeError(
        f"{place} has changed since its module was imported, and cannot be sent to tasks\n"
        "  set it in the __init__ of a class, and pass the class: each slot then does so"
    )


def _deleted(reach: _Reach, fresh: _Fresh) -> list[Place]:
    places = [
        place.child(name)
        for place, owner in reach.owners.items()
        for name in fresh.names.get(str(place), ())
        if name not in vars(owner) and not name.startswith("__") and reach.may_read(name)
    ]
    # Tasks run an edited file as it is now, and so need the names that are new in it.
    return [] if places and reach.has_edited_source else places


def _comparable(reach: _Reach, fresh: _Fresh) -> dict[Place, object]:
    """Leaves out what is held by a function that an edit has wrapped or unwrapped."""
    values = reach.values
    for place, owner in reach.owners.items():
        if fresh.code_names.get(str(place), _code_name(owner)) != _code_name(owner):
            if not reach.has_edited_source:  # It was wrapped here, but is pickled by its name.
                raise _refusal(place)
            values = {
                at: held for at, held in values.items() if not str(at).startswith(f"{place}.")
            }
    return values


def changes(root: object) -> dict[Place, object]:
    """The values that `root` may read and that an import would not give. It raises TypeError if
    one cannot travel."""
    reach = _Reach(root)
    if not reach.owners:
        return {}
    fresh = _ask_afresh(list(reach.values), list(reach.owners))
    changed: dict[Place, object] = dict.fromkeys(sorted(_deleted(reach, fresh)), Absent)
    stuck = []
    for place, value in sorted(_comparable(reach, fresh).items()):
        here = outline(value)
        if fresh.digests.get(str(place), here.digest) == here.digest:
            continue
        if here.is_whole:
            changed[place] = value
        elif place.path not in reach.stored:  # Or else it is loaded on first use, in a task too.
            stuck.append(place)
    again = _ask_afresh(stuck, []).digests if stuck else {}
    for place in stuck:
        if again.get(str(place)) == fresh.digests[str(place)]:  # Or else imports never agree.
            raise _refusal(place)
    return changed
