"""Digests any object that can be pickled.

A pickle will not serve: its bytes change with line numbers, paths and the order of sets. This walks
the same objects as the pickler, and leaves those out. Where it is in doubt, the digest changes.
"""

import dis
import enum
import hashlib
import inspect
import io
import marshal
import pickle
import sys
import types
import typing
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from millrace import _modules
from millrace._pickling import Pickler, is_plain, is_single_dispatch, unimportable_modules_by_value

_SCALARS = {type(None), bool, int, float, complex, str, bytes}
_GLOBAL_OPERATIONS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL"}
# What a class holds of its position in a file, and what Python caches in it as it is used.
_INCIDENTAL = {
    "__dict__",
    "__weakref__",
    "__firstlineno__",
    "__slotnames__",
    "__annotate_func__",
    "__annotations_cache__",
    "_abc_impl",
    "_value2member_map_",
}


class Named(NamedTuple):
    """Objects that have a name of their own in `Fingerprint.parts`."""

    name: str
    held: Iterable[object]


class Walk:
    """Feeds an object and all that it holds to a hash.

    Each kind of object has a generator, which notes what is its own and yields what it holds. They
    wait on a list and not on the call stack, so any depth that can be pickled can be walked.
    """

    def __init__(self, pickler: Pickler | None = None) -> None:
        self._pickler = pickler or Pickler(io.BytesIO())
        self._seen: dict[int, tuple[int, object]] = {}  # Holding the object keeps its id unique.
        self._part = ""
        self.hash = hashlib.sha256()
        self.parts: dict[str, Any] = {}
        self.modules: set[str] = set()
        self.names: set[str] = set()  # That code uses, of globals and attributes.
        self.texts: set[str] = set()  # Its strings, any of which may name a variable.
        self.imported: set[str] = set()  # The names of what travels by name.
        self.importable: list[types.FunctionType] = []

    def add(self, root: object) -> None:
        """Walks `root`. It raises TypeError, naming the part, if that cannot be pickled."""
        stack: list[tuple[str, Iterator[object]]] = [(self._part, iter([root]))]
        while stack:
            self._part, held = stack[-1]
            try:
                value = next(held, stack)
            except Exception as error:  # A __reduce__ may raise anything.
                raise _refusal([part for part, _ in stack], error) from None
            if value is stack:
                self._note("end")
                stack.pop()
            elif type(value) is Named:
                stack.append((value.name, iter(value.held)))
            elif type(value) in _SCALARS:
                self._note_scalars([value])
            else:
                stack.append((self._part, self._visit(value)))

    def _note(self, *facts: Any) -> None:
        # Version 2 does not record which strings are shared or interned.
        content = marshal.dumps(facts, 2)
        self.hash.update(content)
        if self._part not in self.parts:
            self.parts[self._part] = hashlib.sha256()
        self.parts[self._part].update(content)

    def _note_scalars(self, values: list[Any]) -> None:
        self._note(values)
        self.texts.update(value for value in values if type(value) is str)

    def _each(self, values: Iterable[object]) -> Iterator[object]:
        items = list(values)
        if _SCALARS.issuperset(map(type, items)):
            self._note_scalars(items)
        else:
            yield from items

    def _visit(self, value: Any) -> Iterator[object]:
        kind = type(value)
        # Whether equal constants are one object is up to the compiler.
        if kind not in (tuple, frozenset, types.CodeType):
            if id(value) in self._seen:
                self.hash.update(b"again %d;" % self._seen[id(value)][0])
                return
            self._seen[id(value)] = len(self._seen), value
        self._note(kind.__name__)
        if kind is tuple or kind is list:
            yield from self._each(value)
        elif kind is dict:
            if "__firstlineno__" in value:  # A class's namespace, which its annotations may keep.
                value = {name: item for name, item in value.items() if name not in _INCIDENTAL}
            yield from self._each(value)
            yield from self._each(value.values())
        elif kind is set or kind is frozenset:
            yield from self._set(value)
        elif kind is bytearray or kind is pickle.PickleBuffer:
            self._note(hashlib.sha256(pickle.PickleBuffer(value).raw()).digest())
        elif kind is types.CodeType:
            yield from self._code(value)
        elif kind is typing.TypeVar:  # Its recipe, like a class's, has a random number.
            yield (value.__name__, value.__bound__, value.__constraints__)
        else:
            yield from self._object(value)

    def _set(self, items: Iterable[object]) -> Iterator[object]:
        yield from self._each(sorted(items, key=repr if all(map(is_plain, items)) else self._rank))

    def _rank(self, value: object) -> str:
        sketch = _Sketch(self._pickler)
        sketch.add(value)
        return sketch.hash.hexdigest()

    def _object(self, value: Any) -> Iterator[object]:
        recipe = self._pickler.reduce(value)
        if isinstance(recipe, str):
            module = getattr(value, "__module__", None) or type(value).__module__
            if module == "__main__":
                raise TypeError(f"a {type(value).__name__} must be defined in a module")
            self._note(module, recipe)
            self.modules.add(module)
            self.imported.add(recipe.partition(".")[0])
            if isinstance(value, types.FunctionType):
                self.importable.append(value)
        elif isinstance(value, types.FunctionType) and not is_single_dispatch(value):
            name = value.__qualname__.rpartition("<locals>.")[2]
            name = "a lambda" if name == "<lambda>" else f"the function {name}"
            yield Named(name, self._function(value))
        elif isinstance(value, type) and recipe[0].__name__.startswith("_make_skeleton"):
            yield Named(f"the class {value.__name__}", self._class(value))
        elif isinstance(value, types.ModuleType):
            yield from self._module(value, recipe[0].__name__ == "subimport")
        elif isinstance(value, enum.Enum):
            yield (type(value), value.name, value.value)
        elif isinstance(value, set | frozenset):
            yield (type(value), frozenset(value), *recipe[2:3])
        else:
            maker, arguments, state, items, pairs, setter = (*recipe, None, None, None, None)[:6]
            yield (maker, arguments, state, setter)
            yield from self._each(items or ())
            yield from self._each(part for pair in pairs or () for part in pair)

    def _module(self, module: types.ModuleType, is_importable: bool) -> Iterator[object]:
        self._note(module.__name__)
        if is_importable:
            self.modules.add(module.__name__)
            return
        for name, value in vars(module).items():
            if not name.startswith("__"):
                yield from self._variable(f"{module.__name__}.{name}", value)

    def _variable(self, name: str, value: object) -> Iterator[object]:
        self._note(name)
        has_own_name = isinstance(value, types.FunctionType | type | types.ModuleType)
        yield value if has_own_name else Named(f"the value {name}", [value])

    def _code(self, code: types.CodeType) -> Iterator[object]:
        if not code.co_flags & inspect.CO_OPTIMIZED and "__firstlineno__" in code.co_names:
            # The body of a class stores the number of its line.
            steps = [(step.opname, step.argval) for step in dis.get_instructions(code)]
            del steps[steps.index(("STORE_NAME", "__firstlineno__")) - 1]
            yield steps
        else:
            yield (code.co_code, code.co_consts)
        self._note(
            getattr(code, "co_exceptiontable", b""),
            (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags),
            (code.co_name, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars),
        )
        self.names.update(code.co_names)

    def _function(self, function: types.FunctionType) -> Iterator[object]:
        code, scope = function.__code__, function.__globals__
        self.modules.update(_modules.imported_by(code, scope.get("__package__")))
        signature = (function.__defaults__, function.__kwdefaults__, function.__annotations__)
        yield (function.__name__, function.__doc__, code, signature, vars(function))
        captured = [(name, scope[name]) for name in sorted(_globals_of(code)) if name in scope]
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if cell != types.CellType():
                captured.append((name, cell.cell_contents))
        for name, value in captured:
            yield from self._variable(name, value)
            if isinstance(value, types.ModuleType):  # `import a.b` binds only a.
                self.modules.update(_submodules(value.__name__, code))

    def _class(self, kind: type) -> Iterator[object]:
        members = {name: value for name, value in vars(kind).items() if name not in _INCIDENTAL}
        if "__dataclass_fields__" in members and str(kind.__doc__).startswith(f"{kind.__name__}("):
            del members["__doc__"]  # It is made of the defaults' reprs, which may hold addresses.
        yield (kind.__name__, type(kind), kind.__bases__, members)


class _Sketch(Walk):
    """Enough of an item of a set to put it in order, without walking a whole graph for each."""

    def _set(self, items: Iterable[object]) -> Iterator[object]:
        if all(map(is_plain, items)):
            yield from super()._set(items)

    def _object(self, value: Any) -> Iterator[object]:
        if isinstance(value, type):
            yield value.__qualname__
        else:
            yield from super()._object(value)


class _Lenient(Walk):
    """Takes only the type of what cannot be pickled."""

    is_whole = True

    def _object(self, value: Any) -> Iterator[object]:
        try:
            yield from super()._object(value)
        except Exception:  # A __reduce__ may raise anything.
            self.is_whole = False


class Outline(NamedTuple):
    """A digest of as much of a value as can be pickled, and whether that is all of it."""

    digest: str
    is_whole: bool


def outline(value: object) -> Outline:
    """What tells `value` from one in another process."""
    walk = _Lenient()
    walk.add(value)
    return Outline(walk.hash.hexdigest(), walk.is_whole)


def mentions(value: object) -> tuple[set[str], set[str]]:
    """The names that `value` may look up in modules, and the modules that it refers to."""
    walk = _Lenient()
    with unimportable_modules_by_value():
        walk.add(value)
    return walk.names | walk.imported, walk.modules


def _globals_of(code: types.CodeType) -> set[str]:
    return {
        step.argval
        for part in _modules.nested_code(code)
        for step in dis.get_instructions(part)
        if step.opname in _GLOBAL_OPERATIONS
    }


def _submodules(package: str, code: types.CodeType) -> Iterator[str]:
    for name in {name for part in _modules.nested_code(code) for name in part.co_names}:
        if f"{package}.{name}" in sys.modules:
            yield f"{package}.{name}"
            yield from _submodules(f"{package}.{name}", code)


def _refusal(parts: list[str], error: Exception) -> TypeError:
    values = [part for part in dict.fromkeys(parts) if part]
    culprit = " of ".join(reversed(values)) or "a callable's state"
    return TypeError(
        f"{culprit} cannot be sent to tasks: {error}\n"
        "  make it in the __init__ of a class, and pass the class: each slot then makes its own"
    )


def digest_of_code(code: types.CodeType) -> bytes:
    """It ignores the code's file and line numbers."""
    walk = Walk()
    walk.add(code)
    return walk.hash.digest()
