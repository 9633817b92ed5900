"""Digests what a step's functions do, so that a resumed job knows which work still stands.

What travels by name counts here only by its name and its module's place, since the engine observes
the files that tasks read.
"""

import os
import re
import sys
import types
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from millrace import _modules
from millrace._pickling import unimportable_modules_by_value
from millrace._walk import Named, Walk, digest_of_code

_READS_ARGUMENTS = {"argv", "parse_args", "parse_known_args"}
_IMPORTS_BY_NAME = {"import_module", "__import__"}
_READS_VARIABLES = {"environ", "getenv"}
_EXPANSION = re.compile(r"\$\{?(\w+)")  # As a shell or os.path.expandvars reads it.
_NAME_PREFIX = re.compile(r"([A-Z][A-Z0-9_]*_)(?:%s|\{\w*\})?")


@dataclass(frozen=True)
class Fingerprint:
    """What some functions depend on, as far as can be told before they run."""

    digest: str
    parts: dict[str, str]  # A digest for each thing that a message can name: "the function f".
    variables: set[str]  # Those of the environment that it names. The engine compares their values.
    files: set[str]  # The user's own modules that it may import.


def _movable(path: str) -> str:
    """As the engine names files, so that a project can be moved."""
    return path.removeprefix(os.getcwd() + "/")


def is_edited(function: types.FunctionType, search: _modules.Search) -> bool:
    """Whether its file no longer has it as it was imported."""
    code = function.__code__
    on_disk = search.code.get(function.__module__)
    loader = getattr(sys.modules.get(function.__module__), "__loader__", None)
    if not on_disk or type(loader).__name__ != "SourceFileLoader":  # Others may rewrite code.
        return False
    return code.co_filename == on_disk.co_filename and not any(
        digest_of_code(part) == digest_of_code(code)
        for part in _modules.nested_code(on_disk)
        if part.co_name == code.co_name
    )


def _warn_of_edits(functions: list[types.FunctionType], search: _modules.Search) -> None:
    for function in functions:
        if is_edited(function, search):
            warnings.warn(
                f"{function.__code__.co_filename} has changed since it was imported; the job runs "
                f"{function.__qualname__} as it is in the file now",
                stacklevel=1,
            )


def _variables_in(texts: set[str], names: set[str]) -> set[str]:
    """The variables that are set, and that code with these strings and names may read."""
    found = texts.intersection(os.environ)
    for text in texts:
        if "$" in text:
            found.update(name for name in _EXPANSION.findall(text) if name in os.environ)
    if names & _READS_VARIABLES:  # A name may be computed, as in f"LIMIT_{language}".
        prefixes = tuple(match[1] for match in map(_NAME_PREFIX.fullmatch, texts) if match)
        found.update(name for name in os.environ if name.startswith(prefixes))
    return found - {"_"}  # The shell sets that for each command.


def _surroundings(names: set[str], variables: set[str], places: dict[str, str]) -> Iterator[Named]:
    """What else bears on code that uses these names, variables and modules."""
    yield Named("the version of Python", [sys.version])
    yield Named("the Python environment", [_movable(sys.prefix)])
    for name in sorted(variables):
        yield Named(f"the variable {name}", [name])
    for name, place in sorted(places.items()):
        yield Named(f"the place of the module {name}", [name, _movable(place)])
    if names & _READS_ARGUMENTS:
        yield Named("sys.argv", sys.argv[1:])
    if names & _IMPORTS_BY_NAME:
        yield Named("sys.path", [_movable(os.path.abspath(folder) + "/") for folder in sys.path])


def examine(value: object, assigned: Iterable[tuple[object, object]] = ()) -> Fingerprint:
    """The fingerprint of `value` as it is now, with the values that are `assigned` in modules. It
    raises TypeError if that cannot be pickled."""
    walk = Walk()
    with unimportable_modules_by_value():
        walk.add(value)
        for place, held in assigned:
            walk.add(Named(f"the value {place}", [str(place), held]))
    search = _modules.Search()
    search.follow(walk.modules)
    _warn_of_edits(walk.importable, search)
    for code in search.code.values():
        walk.names.update(name for part in _modules.nested_code(code) for name in part.co_names)

    variables = _variables_in(walk.texts, walk.names)
    walk.add(Named("", _surroundings(walk.names, variables, search.places)))
    parts = {name: part.hexdigest()[:16] for name, part in walk.parts.items() if name}
    return Fingerprint(walk.hash.hexdigest()[:16], parts, variables, search.files)


def describe_code(maps: Fingerprint, reduces: Fingerprint) -> dict[str, object]:
    """What a step's file says of the code that its two kinds of task run."""
    # A name may stand for something else on each side, as "a lambda" does.
    parts = reduces.parts | maps.parts
    for name in maps.parts.keys() & reduces.parts.keys():
        parts[name] += reduces.parts[name].replace(maps.parts[name], "")
    return {
        "map_digest": maps.digest,
        "reduce_digest": reduces.digest,
        "parts": parts,
        "variables": sorted(maps.variables | reduces.variables),
        # Those that are loaded too, since a module may be imported by a name that is computed.
        "modules": sorted(maps.files | reduces.files | _modules.loaded_files()),
    }
