"""How a step's functions travel to its tasks.

cloudpickle sends what can be imported by its name, and everything else, such as the functions of a
script or a notebook, by value. This adds the cases that it gets wrong for a job.
"""

import dataclasses
import functools
import io
import linecache
import os
import pickle
import sys
import types
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle

from millrace import _modules

PROTOCOL = 5
_CACHED_FUNCTION = type(functools.cache(len))
_DISPATCH_CODE = typing.cast(types.FunctionType, functools.singledispatch(len)).__code__


class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Writes a pickle, or says through `reduce` how it would write one object."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, PROTOCOL)
        self.source_files: set[str] = set()  # Of the functions that went by value.
        self._sets: dict[int, tuple[object, list[object]]] = {}

    def reducer_override(self, value: Any) -> Any:
        """The recipe for `value`, or NotImplemented to leave it to pickle."""
        recipe = _special_recipe(value) or super().reducer_override(value)
        if recipe is not NotImplemented and isinstance(value, types.FunctionType):
            self.source_files.add(value.__code__.co_filename)
        elif recipe is not NotImplemented and _is_named_tuple(value):
            maker, (metaclass, name, _, *others), *rest = recipe
            recipe = (maker, (metaclass, name, value.__bases__, *others), *rest)
        return recipe

    def persistent_id(self, value: Any) -> list[object] | None:
        """Sends a set in order, since how it is filled decides how a task iterates over it."""
        if type(value) is not set and type(value) is not frozenset:
            return None
        if id(value) not in self._sets:
            if not all(map(is_plain, value)):
                return None
            self._sets[id(value)] = value, [type(value), sorted(value, key=repr)]
        return self._sets[id(value)][1]

    def reduce(self, value: Any) -> Any:
        """As `value.__reduce_ex__`, but by all of this pickler's rules."""
        recipe = self.reducer_override(value)
        if recipe is not NotImplemented:
            return recipe
        if isinstance(value, type | types.FunctionType):
            return value.__qualname__
        reducer = self.dispatch_table.get(type(value))
        return reducer(value) if reducer else value.__reduce_ex__(PROTOCOL)


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self._sets: dict[int, object] = {}

    def persistent_load(self, listing: Any) -> object:
        if id(listing) not in self._sets:
            kind, items = listing
            self._sets[id(listing)] = kind(items)
        return self._sets[id(listing)]


def is_plain(value: object) -> bool:
    """Whether it is a scalar or a tuple of such, so that its repr is the same in every run."""
    if type(value) is tuple:
        return all(map(is_plain, value))
    return value is None or type(value) in (str, bytes, int, float, bool)


def _is_named_tuple(value: object) -> bool:
    """cloudpickle 2 would derive such a class from NamedTuple, which is no class."""
    return isinstance(value, type) and typing.NamedTuple in vars(value).get("__orig_bases__", ())


def _is_importable(value: Any) -> bool:
    found: Any = sys.modules.get(value.__module__)
    if value.__module__ in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
        return False
    for name in getattr(value, "__qualname__", value.__name__).split("."):
        found = getattr(found, name, None)
    return found is value


def _cache(parameters: dict[str, Any], function: Any) -> object:
    return functools.lru_cache(**parameters)(function)


def is_single_dispatch(value: object) -> bool:
    """Whether functools.singledispatch made it. Its cache cannot be pickled."""
    return isinstance(value, types.FunctionType) and value.__code__ is _DISPATCH_CODE


def _dispatch(registry: dict[type, Any]) -> object:
    function = functools.singledispatch(registry[object])
    for kind, implementation in registry.items():
        function.register(kind, implementation)
    return function


def _special_recipe(value: Any) -> tuple[Any, ...] | None:
    kind = type(value)
    if value is os.environ:  # A task has its own, and no secret in this one should be stored.
        return getattr, (os, "environ")
    if kind.__module__ == "dataclasses":  # A copy of one of its markers would hide the fields.
        for name in (name for name, marker in vars(dataclasses).items() if marker is value):
            return getattr, (dataclasses, name)
    if kind is _CACHED_FUNCTION and not _is_importable(value):
        return _cache, (value.cache_parameters(), value.__wrapped__)
    if is_single_dispatch(value) and not _is_importable(value):
        return _dispatch, (dict(value.registry),)
    if kind is functools.cached_property:  # It holds a lock before Python 3.12.
        return kind, (value.func,), {"attrname": value.attrname}
    if kind is typing.NewType and not _is_importable(value):
        return kind, (value.__name__, value.__supertype__)
    if kind is types.MethodType or kind is types.BuiltinMethodType:
        # `from random import choice` means the task's own generator, as `random.choice` does.
        for owner in type(value.__self__).__mro__:
            module = sys.modules.get(owner.__module__)
            is_exposed = vars(module).get(value.__name__) is value if module else False
            if is_exposed and owner.__module__ not in ("__main__", "builtins"):
                return getattr, (module, value.__name__)
    return None


@contextmanager
def unimportable_modules_by_value() -> Iterator[None]:
    """Meanwhile, a module that was loaded from a path of its own travels as a script does."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _modules.unimportable() if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _arrive(content: bytes, sources: dict[str, list[str]], argv: list[str]) -> Any:
    """Runs in a task. With the lines at hand, a traceback or a warning does not open the script,
    which the task would then depend on."""
    for path, lines in sources.items():
        linecache.cache[path] = (sum(map(len, lines)), None, lines, path)
    sys.argv[:] = argv
    _modules.distrust_old_caches()
    assigned, value = _Unpickler(content).load()
    for place, held in assigned.items():
        place.set(held)
    return value


class _Envelope:
    """Unpickles as its content."""

    def __init__(self, content: bytes, sources: dict[str, list[str]]) -> None:
        self._arguments = content, sources, list(sys.argv)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, self._arguments


def dumps(value: object, assigned: dict[Any, object] | None = None) -> bytes:
    """What `pickle.loads` makes `value` of in a task, where it also sets the `assigned` places."""
    file = io.BytesIO()
    pickler = Pickler(file)
    with unimportable_modules_by_value():
        pickler.dump((assigned or {}, value))
    sources = {path: linecache.getlines(path) for path in sorted(pickler.source_files)}
    return pickle.dumps(_Envelope(file.getvalue(), sources), PROTOCOL)
