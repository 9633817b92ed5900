"""Keywords as the program's options, and the program's advice as keywords.

The program's own table says which there are, and its own parser judges their values.
"""

import functools
import operator
import os
import re
import subprocess
from collections.abc import Collection, Mapping
from typing import NamedTuple, SupportsIndex

from millrace._program import program

# Each keyword's words on the command line.
Words = dict[str, tuple[str, ...]]


class Option(NamedTuple):
    """A row of the program's table."""

    name: str
    letter: str
    scope: str  # "job", "step" or "reading".
    type: str


@functools.cache
def _table() -> dict[str, Option]:
    listing = subprocess.check_output([program(), "list-options"], text=True)
    options = [Option(*line.split()) for line in listing.splitlines()]
    return {option.name.replace("-", "_"): option for option in options}


def _in_scope(scope: str) -> set[str]:
    return {keyword for keyword, option in _table().items() if option.scope == scope}


def integer(name: str, value: object) -> int:
    """The value, which must be an integer of any library and no bool."""
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    return operator.index(value)


def switch(name: str, value: object) -> bool:
    """The value, which must be a bool."""
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value


def text(name: str, value: object) -> str:
    """The value, which must be a str or a path that a command line can hold."""
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    if not value or "\0" in value:
        raise ValueError(f"{name} cannot be empty or hold a NUL")
    return value


def _value(keyword: str, kind: str, value: object) -> str:
    if kind == "switch":
        return "yes" if switch(keyword, value) else "no"
    if kind == "seconds" and isinstance(value, float):
        return f"{value:.3f}"
    is_number = isinstance(value, SupportsIndex) and (kind == "size" or keyword == "hosts")
    if is_number or kind in ("count", "counts", "seconds"):
        return str(integer(keyword, value))
    return text(keyword, value)


def _words(keyword: str, option: Option, value: object) -> tuple[str, ...]:
    if option.type == "flag":
        if switch(keyword, value):
            return (f"--{option.name}",)
        return (f"--no-{option.name}",) if f"no_{keyword}" in _table() else ()
    values = list(value) if isinstance(value, list | tuple) else [value]
    if option.type in ("texts", "counts"):
        return tuple(f"--{option.name}={_value(keyword, option.type, each)}" for each in values)
    if keyword in ("partition_by", "hosts") and isinstance(value, list | tuple):
        value = ",".join(_value(keyword, option.type, each) for each in values)
    return (f"--{option.name}={_value(keyword, option.type, value)}",)


def _unknown(call: str, keyword: str, allowed: Collection[str]) -> TypeError:
    import difflib

    message = f"{call}() got an unexpected keyword argument {keyword!r}"
    if keyword in _in_scope("reading") and keyword not in _FORM_OF_RESULT:
        return TypeError(f"{message}; give it to read()")
    if keyword in _for_writing():
        return TypeError(f"{message}; give it to write()")
    close = difflib.get_close_matches(keyword, allowed, 1)
    return TypeError(f"{message}; did you mean {close[0]!r}?" if close else message)


def _convert(call: str, given: Mapping[str, object], allowed: Collection[str]) -> Words:
    for keyword in given:
        if keyword not in allowed:
            raise _unknown(call, keyword, allowed)
    converted = {}
    for keyword, value in sorted(given.items()):
        own = "output_format" if (call, keyword) == ("write", "format") else keyword
        if value is not None and (words := _words(keyword, _table()[own], value)):
            converted[own] = words
    if converted:
        # The program parses every option before it sees --help.
        command = [program(), "run", *flatten(converted), "--help"]
        parsed = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if parsed.returncode != 0:
            raise ValueError(respell(parsed.stderr.removeprefix("millrace: ").strip()))
    return converted


def flatten(options: Words) -> list[str]:
    """All their words."""
    return [word for words in options.values() for word in words]


_FORM_OF_RESULT = {"format", "output_format", "compress", "partition_by"}
_NEED_A_FOLDER = {
    "part_records",
    "part_size",
    "overwrite",
    "resume",
    "incremental",
    "keep_steps",
    "dry_run",
}
# The steps' own options that make sense for a whole dataset. Planning says which steps get them.
_OF_STEPS = {"reducers", "sorted", "split_size"}
_OF_COMMANDS = {"mapper_titles", "ok_status", "pack_files"}


def _for_writing() -> set[str]:
    return _in_scope("job") - {"output", "help"} | _OF_STEPS | {"format"}


def for_reading(given: Mapping[str, object]) -> Words:
    """Checks and converts the keywords of read()."""
    if not given:
        return {}
    return _convert("read", given, _in_scope("reading") | {"split_size", "skip_bad_files"})


def for_piping(given: Mapping[str, object]) -> tuple[Words, Words]:
    """Likewise for pipe(): the command's options, and those for reading what it prints."""
    if not given:
        return {}, {}
    options = _convert("pipe", given, _in_scope("reading") | _OF_COMMANDS)
    own = {keyword: options.pop(keyword) for keyword in sorted(_OF_COMMANDS & options.keys())}
    return own, options


def for_writing(given: Mapping[str, object]) -> Words:
    """Likewise for write()."""
    if "typed" in (given.get("format"), given.get("output_format")):  # It is for collect() alone.
        raise ValueError('format=: "typed" is not csv, tsv, jsonl or parquet')
    if given.get("resume"):  # A script is edited and run again, mostly at its end.
        given = {"keep_steps": True, **given}
    return _convert("write", given, _for_writing()) if given else {}


def for_running(call: str, given: Mapping[str, object]) -> Words:
    """Likewise for a call that brings the records to this process."""
    if not given:
        return {}
    return _convert(call, given, _for_writing() - _FORM_OF_RESULT - _NEED_A_FOLDER)


_RESUME_COMMAND = re.compile(
    r"to go on:\s+(?:give the same command, with --resume|\S.* --resume$)", re.M
)
# A command, a quoted text and what an exception says are the user's own, and are kept.
_OPTION = re.compile(
    r"""(?P<kept>`[^`]*`|"(?:[^"\\]|\\.)*"|\b[A-Z]\w*[a-z]: .*)"""
    r"|(?<![\w/.=-])(?:-p (?P<parameter>[a-z]+)="
    r"""|(?P<option>--[a-z]+(?:-[a-z]+)*|-[jro]\b)"""
    r"""(?: (?P<value>'[^']*'|"[^"]*"|[\w-]+(?::\w+)?))?)"""
)
_VALUE = re.compile(
    r"""['"].*|.*[A-Z\d].*|yes|no|tab|blanks|lines|raw|files|paths|[ct]sv|jsonl?|parquet|warc"""
    r"|fast[aq]|zst|gz|network|shared|slurm|spark|ssh"
)


def _as_keyword(match: re.Match[str]) -> str:
    if match["kept"]:
        return match[0]
    if match["parameter"]:
        return f"{match['parameter']}="
    name, value = match["option"].lstrip("-"), match["value"]
    keyword = next((k for k, o in _table().items() if name in (o.name, o.letter)), None)
    if keyword is None:
        return match[0]
    rest = f" {value}" if value else ""
    if keyword == "output":
        return "a folder to write()" if value == "DIR" else f"folder{rest}"
    if keyword == "no_header":
        return f"header=False{rest}"
    if _table()[keyword].type == "flag":
        return f"{keyword}=True{rest}"
    keyword = "format" if keyword == "output_format" else keyword
    if not value or not _VALUE.fullmatch(value):
        return f"{keyword}={rest}"
    if value[0] in "'\"":
        return f"{keyword}={value[1:-1]!r}"
    is_bare = value.isdigit() or (value.isalpha() and value.isupper())
    return f"{keyword}={value if is_bare else repr(value)}"


def respell(message: str) -> str:
    """The program's message, with options as keywords. What user code printed stays as it is."""
    message = _RESUME_COMMAND.sub("to go on, run it again with --resume", message)
    return "\n".join(
        line
        if re.match(r"\s*\| |    |.*\bmillrace (task|logs) ", line)
        else _OPTION.sub(_as_keyword, line)
        for line in message.split("\n")
    )
