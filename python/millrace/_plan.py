"""Turns a graph into the steps of one `millrace run`.

Calls that follow one another share a step, which has at most one shuffle. A node that is read twice
ends a step, so that it is computed once.
"""

import itertools
import os
import re
from dataclasses import dataclass, field, replace

from millrace import _step
from millrace._graph import App, Call, Node, Pipe, Source, count_readers, is_made_in_python
from millrace._options import Words, flatten
from millrace._step import Filter, Fold, MapBatches, Reduce, Sort, Step

_MOST_INPUT_ARGUMENTS = 64
_ASSUME_HEADER: Words = {"assume_header": ("--assume-header",)}
# What a line of an @LIST cannot name.
_UNLISTABLE = re.compile(r"[\r\n]|\A(?:[@\ufeff]|-\Z|\s*\Z)")
_TABLES = {"csv", "tsv"}
_OBJECTS = {"json", "jsonl", "ndjson"}
CODEC_SUFFIX = r"(?:\.(?:gz|zst|bz2|xz|lz4))?"
_SUFFIX = re.compile(rf"\.(\w+?){CODEC_SUFFIX}\Z")


@dataclass(frozen=True)
class _Records:
    """What a step can read: files, or an earlier step."""

    arguments: tuple[str, ...]
    options: Words = field(default_factory=dict)
    are_files: bool = False


@dataclass
class _PlannedStep:
    words: list[str]
    options: Words
    reads_files: bool
    shuffles: bool


def _format_of(options: Words) -> str | None:
    return options["format"][0].partition("=")[2] if "format" in options else None


def _origin(node: Node) -> str | None:
    """The format of the files whose records built-ins pass on to here, if their names say."""
    while isinstance(node, App):
        node = node.inputs[0]
    if not isinstance(node, Source):
        return None
    suffix = _SUFFIX.search(node.paths[0].lower())
    return _format_of(node.options) or (suffix[1] if suffix else "")


def _needs_values(app: App, place: int) -> bool:
    """Whether a built-in would misread that input as text, but not as the records of Python."""
    given, origin = app.parameters, _origin(app.inputs[place])
    if place == 1:  # Joined to a table, JSON would become cells of text.
        is_merged = given["how"] not in ("semi", "anti")
        return is_merged and origin in _OBJECTS and _origin(app.inputs[0]) in _TABLES
    names = " ".join(given.get(name, "") for name in ("key", "left", "fields", "where", "show"))
    is_text = origin in ("", "txt", "log", "lines") and isinstance(app.inputs[0], Source)
    return is_text and bool(re.search(r"(?<![\w.])line\b", names))


def _fused(step: Step, call: Call) -> Step | None:
    """The step with the call at its end, or None if that needs another step."""
    operation = call.operation
    if step.shuffle and (
        isinstance(operation, Reduce | Fold | Sort) or call.slots not in (None, step.slots)
    ):
        return None
    # A reduce blames a failure on its key. A sorted record has none, and a batch has many.
    if isinstance(step.shuffle, Sort) or (step.shuffle and isinstance(operation, MapBatches)):
        return None
    step = replace(step, slots=min(filter(None, (step.slots, call.slots)), default=None))
    if isinstance(operation, Reduce | Fold | Sort):
        return replace(step, shuffle=operation)
    if step.shuffle:
        return replace(step, after=(*step.after, operation))
    return replace(step, before=(*step.before, operation))


class _Planner:
    def __init__(self, last: Node, folder: str, publishes: bool) -> None:
        self.steps: list[_PlannedStep] = []
        self.job_options: Words = {}
        self._folder = folder
        self._publishes = publishes
        self._readers = count_readers(last)
        self._planned: dict[Node, _Records] = {}
        self._files = 0
        self._outputs: set[str] = set()

    def add_last(self, node: Node) -> None:
        """Python reads what is for this process, and any text that has options for reading."""
        is_result = isinstance(node, App) or (isinstance(node, Pipe) and not node.reading)
        if self._publishes and is_result:
            self._records(node)
        else:
            self._add_python(node)

    def _save(self, suffix: str, content: bytes) -> str:
        self._files += 1
        path = os.path.join(self._folder, f"{self._files}{suffix}")
        with open(path, "wb") as file:
            file.write(content)
        return path

    def _add(self, words: list[str], inputs: list[_Records], shuffles: bool = False) -> _Records:
        arguments = [argument for records in inputs for argument in records.arguments]
        options = {name: value for records in inputs for name, value in records.options.items()}
        reads_files = any(records.are_files for records in inputs)
        self.steps.append(_PlannedStep(words + arguments, options, reads_files, shuffles))
        return _Records((f"step:{len(self.steps)}",))

    def _records(self, node: Node) -> _Records:
        if node not in self._planned:
            if isinstance(node, Source):
                records = self._files_of(node)
                if node.columns:
                    records = self._add(["select", "-pfields=" + ",".join(node.columns)], [records])
            elif isinstance(node, Call):
                records = self._add_python(node)
            elif isinstance(node, App):
                records = self._add_app(node)
            else:
                records = self._add_pipe(node)
            self._planned[node] = records
        return self._planned[node]

    def _list(self, paths: list[str]) -> str:
        return "@" + self._save(".list", b"".join(os.fsencode(path) + b"\n" for path in paths))

    def _shortened(self, paths: tuple[str, ...]) -> tuple[str, ...]:
        """The same inputs in the same order, with all that can be in lists."""
        arguments: list[str] = []
        for cannot_list, group in itertools.groupby(paths, lambda p: bool(_UNLISTABLE.search(p))):
            run = list(group)
            arguments += run if cannot_list else [self._list(run)]
        return tuple(arguments)

    def _files_of(self, source: Source) -> _Records:
        options = {**source.options, **_ASSUME_HEADER}
        if "skip_bad_files" in options:
            self.job_options["skip_bad_files"] = options.pop("skip_bad_files")
        are_many = len(source.paths) > _MOST_INPUT_ARGUMENTS
        return _Records(self._shortened(source.paths) if are_many else source.paths, options, True)

    def _add_python(self, last: Node) -> _Records:
        """Adds the steps for the calls that end with this node, of which there may be none."""
        calls: list[Call] = []
        node = last
        while isinstance(node, Call) and (node is last or self._readers[node] == 1):
            calls.append(node)
            (node,) = node.inputs
        if isinstance(node, Source):
            records, first = self._files_of(node), Step(columns=node.columns)
        else:
            records, first = self._records(node), Step()
        steps = [first]
        for call in reversed(calls):
            if isinstance(call.operation, Filter) and not self._publishes:
                call = replace(call, operation=Filter(call.operation.function))
            if (fused := _fused(steps[-1], call)) is not None:
                steps[-1] = fused
            else:
                alone = _fused(Step(), call)
                assert alone is not None
                steps.append(alone)
        for step in steps:
            records = self._add_step(step, records)
        return records

    def _add_step(self, step: Step, records: _Records) -> _Records:
        for name in _step.named_outputs(step):
            if name in self._outputs:
                raise ValueError(
                    f"rejects={name!r} is in filters of different steps; give each its own name"
                )
            self._outputs.add(name)
        path = self._save(_step.SUFFIX, _step.encode(step))
        return self._add([path], [records], shuffles=step.shuffle is not None)

    def _sides(self, left: _Records, right: _Records) -> list[_Records]:
        """A join takes each side as one argument, and one set of options for reading both."""
        sides = []
        for side in (left, right):
            if len(side.arguments) > 1:
                side = replace(side, arguments=self._shortened(side.arguments))
            sides.append(side if len(side.arguments) == 1 else self._add(["select"], [side]))
        left, right = sides
        if left.options and right.options and left.options != right.options:
            right = self._add(["select"], [right])
        return [left, right]

    def _add_app(self, app: App) -> _Records:
        inputs = [
            self._add_python(node) if _needs_values(app, place) else self._records(node)
            for place, node in enumerate(app.inputs)
        ]
        parameters = dict(app.parameters)
        if not self._publishes:
            parameters.pop("removed", None)
        words = [app.name, *(f"-p{name}={value}" for name, value in parameters.items())]
        if parameters.get("order") == "key" or "per" in parameters:
            words.append("--sorted")  # Or else only each part would be.
        if len(inputs) == 2:
            inputs = self._sides(*inputs)
        return self._add(words, inputs, shuffles=app.name != "select")

    def _add_pipe(self, pipe: Pipe) -> _Records:
        (node,) = pipe.inputs
        records = self._records(node)
        if is_made_in_python(node):  # The command may open its input, which must then be text.
            records = self._add(["--map=cat", "--reducers=0"], [records])
        options = {
            name: words for name, words in records.options.items() if name not in _ASSUME_HEADER
        }
        words = [f"--map={pipe.command}", "--reducers=0", *flatten(pipe.options)]
        printed = self._add(words, [replace(records, options=options)])
        if not pipe.reading:
            return printed
        reading = {**pipe.reading, **_ASSUME_HEADER}
        if _format_of(reading) in _TABLES and not reading.keys() & {"header", "no_header"}:
            reading["header"] = ("--header",)  # The engine assumes none in a step's output.
        return replace(printed, options=reading)


def plan(last: Node, options: Words, output: str | None, folder: str) -> list[str]:
    """The arguments of `millrace run`. The files that they name are written in `folder`.

    Without an output folder, the job prints typed records and has no named outputs.
    """
    planner = _Planner(last, folder, publishes=output is not None)
    planner.add_last(last)
    steps, options = planner.steps, {**planner.job_options, **options}
    if "split_size" in options:
        split_size = options.pop("split_size")
        for step in steps:
            if step.reads_files:
                step.options.setdefault("split_size", split_size)
    for name in ("reducers", "sorted"):
        words = options.pop(name, ())
        for step in [step for step in steps if step.shuffles][-1:]:
            step.options[name] = words
    arguments = flatten(options) + (
        ["--output-format=typed"] if output is None else [f"--output={output}"]
    )
    for step in steps:
        arguments += ["--and"] * (step is not steps[0]) + step.words + flatten(step.options)
    return arguments
