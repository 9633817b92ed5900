"""Random jobs of several steps, and what each must give, worked out in Python.

Every record is a line that starts with a word and a tab and ends with a tab and a number, so any
step can follow any other. No step depends on the order of its input, which the model leaves out.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

KEYS = ["ash", "beech", "cedar", "elm", "fir", "hazel", "larch", "oak", "pine", "yew"]
FOLDERS = ["north", "south"]
MAX_RECORDS = 1500
MAX_NUMBER = 10**9  # Some awks print larger ones with an exponent.

# The counterpart of chain_jobs/divide.c.
DIVIDE_AWK = r"""BEGIN { FS = OFS = "\t"; print "divide" >>(ENVIRON["HERE"] "/notes") }
odd != "" && $NF %% 2 { print >>ENVIRON["MILLRACE_OUTPUT_" odd] }
{ quotient = int($NF / %d); left += quotient > 9; print $1, quotient }
END { print "reporter:counter:divide,left," left + 0 >"/dev/stderr" }
"""
LARGEST_AWK = r"""BEGIN { FS = OFS = "\t"; print "largest" >>(ENVIRON["HERE"] "/notes") }
$1 != key { if (NR > 1) print key, largest; key = $1; largest = 0 }
$2 > largest { largest = $2 }
END { if (NR) print key, largest }
"""


class TooLarge(Exception):
    """The job is not fit for a quick test."""


class Outcome(NamedTuple):
    lines: list  # Sorted.
    named: dict  # The sorted lines of each named output that has any.
    counters: dict  # Those that are not zero.


def key_of(line):
    return line.partition("\t")[0]


def number_of(line):
    return int(line.rpartition("\t")[2])


def fold(function, pairs):
    groups = defaultdict(list)
    for key, number in pairs:
        groups[key].append(number)
    return [f"{key}\t{function(numbers)}" for key, numbers in groups.items()]


def by_rank(line):
    return -number_of(line), line.rpartition("\t")[0]


def join(left, right):
    rows = defaultdict(list)
    for line in right:
        rows[key_of(line)].append(line.partition("\t")[2])
    return [f"{line}\t{row}" for line in left for row in rows[key_of(line)]]


# For each built-in of one input: its parameters and its output, given the step's `setting`.
BUILT_INS = {
    "wc": (lambda n: [], lambda lines, n: fold(len, ((key_of(line), 1) for line in lines))),
    "uniq": (lambda n: [], lambda lines, n: fold(len, ((line, 1) for line in lines))),
    "sum": (
        lambda n: ["key=1", "value=2"],
        lambda lines, n: fold(sum, ((key_of(line), int(line.split("\t")[1])) for line in lines)),
    ),
    "top": (lambda n: [f"n={4 * n}"], lambda lines, n: sorted(lines, key=by_rank)[: 4 * n]),
    "grep": (
        lambda n: [f"pattern=[{n}-9]$"],
        lambda lines, n: [line for line in lines if number_of(line) % 10 >= n],
    ),
    "sort": (lambda n: [], lambda lines, n: lines),
    "shuffle": (lambda n: [f"seed={n}"], lambda lines, n: lines),
    "dedup": (lambda n: [], lambda lines, n: list(set(lines))),
}
# The kinds of step that run user code, and the counter that each has.
USER_CODE = {"command": "divide left", "plugin": "left", "source": "left"}
KINDS = [*BUILT_INS, *["join", "command", "plugin"] * 3, "source"]
SETTINGS = [2, 3, 5]
# How the result of a last step of these kinds is ordered.
ORDERS = {"sort": str, "top": by_rank}


@dataclass
class Step:
    number: int  # From 1.
    kind: str
    inputs: list  # The numbers of earlier steps, and the names of folders.
    setting: int = 2  # A built-in's parameter, or the divisor in user code.
    keeps_largest: bool = False
    has_named_output: bool = False
    repeat: int | None = None
    until: bool = False
    reducers: int | None = None
    split_size: int | None = None
    has_name: bool = False

    @property
    def output_name(self):
        return f"odd{self.number}"

    @property
    def code_path(self):
        suffix = {"command": "awk", "plugin": "so", "source": "c"}[self.kind]
        return f"code/divide{self.number}.{suffix}"

    @property
    def steps_read(self):
        return [source for source in self.inputs if isinstance(source, int)]

    def vary_meaning(self, rng):
        """Chooses anew what bears on the step's output."""
        self.setting = rng.choice(SETTINGS)
        if self.kind in USER_CODE:
            self.keeps_largest = rng.random() < 0.4
            self.has_named_output = rng.random() < 0.5
        if self.kind != "join" and (self.number == 1 or self.steps_read):
            self.repeat = rng.choice([None, None, None, 2, 3])
            # Inputs that are read in every round might keep the counter up for ever.
            ends = self.repeat or self.number == 1 or len(self.inputs) == 1
            self.until = bool(self.kind in USER_CODE and ends and rng.random() < 0.4)

    def vary_tasks(self, rng):
        """Chooses anew what must not bear on the step's output."""
        self.reducers = rng.choice([None, 1, 2, 3])
        if self.kind == "command" and rng.random() < 0.3:
            self.reducers = 0
        self.split_size = rng.choice([None, 300, 2000])
        self.has_name = rng.random() < 0.5

    def options(self):
        words = self._code_options()
        if self.reducers or (self.reducers == 0 and not self.keeps_largest):
            words += ["-r", self.reducers]
        if self.split_size:
            words += ["--split-size", self.split_size]
        if self.repeat:
            words += ["--repeat", self.repeat]
        if self.until:
            words += ["--until", "left"]
        return words

    def _code_options(self):
        if self.kind == "join":
            return ["join"]
        if self.kind == "command":
            odd = self.output_name if self.has_named_output else ""
            words = ["--map", f"awk -v odd={odd} -f {self.code_path}"]
            words += ["--named-output", odd] if odd else []
            return words + (["--reduce", "awk -f code/largest.awk"] if self.keeps_largest else [])
        if self.kind in BUILT_INS:
            app, params = self.kind, BUILT_INS[self.kind][0](self.setting)
        else:
            app, params = self.code_path, ["max=yes"] if self.keeps_largest else []
            params += [f"odd={self.output_name}"] if self.has_named_output else []
        return [app, *(word for param in params for word in ["-p", param])]

    def run(self, inputs, named, counters):
        """Returns the last round's lines, and adds those of all rounds to the named output."""
        for _ in range(self.repeat or (1000 if self.until else 1)):
            lines, left = self._run_round(inputs, named)
            if len(lines) > MAX_RECORDS or any(number_of(line) > MAX_NUMBER for line in lines):
                raise TooLarge
            if left:
                counters[USER_CODE[self.kind]] += left
            elif self.until:
                break
            if self.steps_read:
                inputs[self.inputs.index(self.steps_read[0])] = lines
            else:
                inputs = [lines]
        return lines

    def _run_round(self, inputs, named):
        """Returns the lines, and the counter."""
        if self.kind == "join":
            return join(*inputs), 0
        lines = [line for each in inputs for line in each]
        if self.kind in BUILT_INS:
            return BUILT_INS[self.kind][1](lines, self.setting), 0
        if self.has_named_output:
            named[self.output_name] += [line for line in lines if number_of(line) % 2]
        pairs = [(key_of(line), number_of(line) // self.setting) for line in lines]
        left = sum(quotient > 9 for _, quotient in pairs)
        if self.keeps_largest:
            return fold(max, pairs), left
        return [f"{key}\t{quotient}" for key, quotient in pairs], left


@dataclass
class Chain:
    files: dict = field(default_factory=dict)  # The lines of each input, by path.
    steps: list = field(default_factory=list)
    slots: int = 1
    codec: str | None = None
    has_scratch: bool = False

    @classmethod
    def random(cls, rng):
        chain = cls()
        for folder in FOLDERS:
            for name in "ab":
                chain.files[f"{folder}/{name}"] = random_lines(rng)
        chain.replace_steps(rng, kept=0)
        chain.vary_options(rng)
        return chain

    def replace_steps(self, rng, kept):
        """Adds random steps after the first `kept`, until all but the last have a reader."""
        del self.steps[kept:]
        wanted = rng.randint(kept + 1, max(kept + 1, 4))
        while len(self.steps) < wanted:
            self._add_step(rng, self._random_inputs(rng))
        while len(unread := self._unread()) > 1:
            self._add_step(rng, rng.sample(unread, 2))

    def _unread(self):
        read = {number for step in self.steps for number in step.steps_read}
        return [step.number for step in self.steps if step.number not in read]

    def _random_inputs(self, rng):
        sources = [*FOLDERS, *(step.number for step in self.steps)]
        first = len(self.steps) if self.steps and rng.random() < 0.7 else rng.choice(sources)
        others = [source for source in sources if source != first or isinstance(source, int)]
        return [first, rng.choice(others)] if rng.random() < 0.35 else [first]

    def _add_step(self, rng, inputs):
        kind = rng.choice([kind for kind in KINDS if kind != "join" or len(inputs) == 2])
        step = Step(len(self.steps) + 1, kind, rng.sample(inputs, len(inputs)))
        step.vary_meaning(rng)
        step.vary_tasks(rng)
        self.steps.append(step)

    def vary_options(self, rng):
        self.slots = rng.randint(1, 3)
        self.codec = rng.choice([None, None, None, "gz", "bz2"])
        self.has_scratch = rng.random() < 0.3

    def edit(self, rng):
        """Changes an input, some code or some options."""
        step, path = rng.choice(self.steps), rng.choice(sorted(self.files))
        match rng.choice(["write", "add", "remove", "code", "meaning", "tasks", "steps", "job"]):
            case "write":
                self.files[path] = random_lines(rng)
            case "add":
                self.files[f"{rng.choice(FOLDERS)}/{rng.choice('cde')}"] = random_lines(rng)
            case "remove" if not path.endswith("/a"):  # A folder of inputs must not be empty.
                del self.files[path]
            case "code":
                step.setting = rng.choice(SETTINGS)
            case "meaning":
                step.vary_meaning(rng)
            case "tasks":
                step.vary_tasks(rng)
            case "steps":
                self.replace_steps(rng, kept=rng.randint(0, min(len(self.steps), 3)))
            case "job":
                self.vary_options(rng)

    def arguments(self):
        words = []
        for step in self.steps:
            before, inputs = step.number - 1, step.inputs
            if before:
                words.append("--then" if before in inputs else "--and")
            if step.steps_read == [before] == inputs[:1] and not self.steps[before - 1].has_name:
                inputs = inputs[1:]
            words += [*step.options(), *map(self._spell, inputs)]
            words += ["--as", f"s{step.number}"] if step.has_name else []
        words += ["--compress", self.codec] if self.codec else []
        words += ["--scratch", "scratch"] if self.has_scratch else []
        return [*words, "-j", self.slots]

    def _spell(self, source):
        if source in FOLDERS:
            return source
        return f"step:s{source}" if self.steps[source - 1].has_name else f"step:{source}"

    def outcome(self):
        """Raises TooLarge if some round's output is."""
        lines_of, named, counters = defaultdict(list), defaultdict(list), Counter()
        for path, lines in self.files.items():
            lines_of[path.partition("/")[0]] += lines
        for step in self.steps:
            inputs = [lines_of[source] for source in step.inputs]
            lines_of[step.number] = step.run(inputs, named, counters)
        named = {name: sorted(lines) for name, lines in named.items() if lines}
        return Outcome(sorted(lines_of[len(self.steps)]), named, dict(counters))


def random_lines(rng):
    return [f"{rng.choice(KEYS)}\t{rng.randrange(200)}" for _ in range(rng.randint(1, 30))]
