"""Finds the modules that a step can import, without importing any.

What is in them counts by observing tasks. This only says where they are, so that a job notices
when a name comes to mean another file, and so that workers can be sent the user's own.
"""

import contextlib
import dis
import os
import sys
import types
from collections.abc import Iterable, Iterator
from importlib import machinery, util
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import Any

_IMPORT_NAME = dis.opmap["IMPORT_NAME"]
# As in the engine's mr_is_users_file.
_INSTALLED = ("/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3")


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    """This code, and that of every function, class and comprehension in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested_code(constant)


def imported_by(code: types.CodeType, package: str | None) -> Iterator[str]:
    """The full name of whatever an import statement in `code` names, which may be no module."""
    for part in nested_code(code):
        if _IMPORT_NAME not in part.co_code[::2]:
            continue
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opcode != _IMPORT_NAME:
                continue
            name = step.argval
            if level.argval:
                name = f"{(package or '').rsplit('.', level.argval - 1)[0]}.{name}".rstrip(".")
            yield name
            yield from (f"{name}.{member}" for member in members.argval or ())


def _find(name: str, folders: Iterable[str] | None) -> ModuleSpec | None:
    """Where a new interpreter with this one's path would find a module."""
    for finder in sys.meta_path:
        try:
            spec = finder.find_spec(name, None if folders is None else list(folders))
        except Exception:  # A finder may expect the module's package to be loaded.
            continue
        if spec:
            return spec
    return None


def is_users(name: str, path: object) -> bool:
    """Whether the module of this name and file is the user's own, and not an installed one."""
    if not isinstance(path, str) or not os.path.isabs(path):
        return False
    return name.partition(".")[0] != "millrace" and not any(mark in path for mark in _INSTALLED)


def _place(spec: ModuleSpec) -> str:
    """Its file, or the first folder of a package that has none."""
    return spec.origin or next(iter(spec.submodule_search_locations or ()), "")


def _loaded() -> Iterator[tuple[str, types.ModuleType, str]]:
    """The name, module and file of each of the user's modules in this process, but the script."""
    for name, module in list(sys.modules.items()):
        if type(module) is not types.ModuleType or module is sys.modules.get("__main__"):
            continue
        path = vars(module).get("__file__")
        if isinstance(path, str) and module.__name__ == name:
            path = os.path.abspath(path)
            if is_users(name, path):
                yield name, module, path


def unimportable() -> Iterator[types.ModuleType]:
    """The user's modules that an import of their names would not load."""
    for name, module, path in _loaded():
        if path.endswith(".py"):
            spec = Search().find(name)
            if not spec or os.path.realpath(_place(spec)) != os.path.realpath(path):
                yield module


def loaded_files() -> set[str]:
    """The files of the user's modules in this process."""
    return {path for _, _, path in _loaded() if os.path.isfile(path)}


class _CarefulLoader(SourceFileLoader):
    def path_stats(self, path: str) -> Any:
        """OSError has Python compile the source."""
        if is_users(self.name, path):
            with contextlib.suppress(FileNotFoundError):
                if os.stat(util.cache_from_source(path)).st_mtime_ns <= os.stat(path).st_mtime_ns:
                    raise OSError("its cache is no newer")
        return super().path_stats(path)


def distrust_old_caches() -> None:
    """Python misses an edit that keeps a module's size and the second of its time, and runs the old
    .pyc. A task is recorded as depending on the source, so it must run that."""
    hook = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_CarefulLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(-1, hook)  # Just before Python's own.
    sys.path_importer_cache.clear()


class Search:
    """Follows the import statements of the user's own modules."""

    def __init__(self) -> None:
        self._specs: dict[str, ModuleSpec | None] = {}
        self.places: dict[str, str] = {}  # Of each module that was reached.
        self.files: set[str] = set()  # Those that are the user's.
        self.code: dict[str, types.CodeType] = {}  # Of those, by module, as it is on disk.

    def find(self, name: str) -> ModuleSpec | None:
        """The module of this name, or None."""
        if name not in self._specs:
            package = name.rpartition(".")[0]
            parent = self.find(package) if package else None
            folders = parent.submodule_search_locations if parent else None
            self._specs[name] = _find(name, folders) if folders or not package else None
        return self._specs[name]

    def follow(self, names: Iterable[str]) -> None:
        """Reaches these modules, their packages, and all that they may import."""
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            if not name or name in self.places or name == "__main__":
                continue
            waiting.append(name.rpartition(".")[0])
            top = self.find(name.partition(".")[0])
            is_wanted = top and ("." not in name or is_users(name, _place(top)))
            spec = self.find(name) if is_wanted else None
            if spec:
                self.places[name] = _place(spec)
                waiting.extend(self._read(spec))

    def _read(self, spec: ModuleSpec) -> Iterable[str]:
        if not spec.origin or not is_users(spec.name, spec.origin):
            return ()
        archive = getattr(spec.loader, "archive", None)
        self.files.add(os.path.abspath(archive or spec.origin))
        if archive or not spec.origin.endswith(".py"):
            return ()
        loader = SourceFileLoader(spec.name, spec.origin)
        try:
            code = loader.source_to_code(loader.get_data(spec.origin), spec.origin)
        except (OSError, SyntaxError, ValueError):  # A task that does import it will say so.
            return ()
        self.code[spec.name] = code
        return imported_by(code, spec.parent)
