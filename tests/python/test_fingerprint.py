"""A step's digest changes when its behaviour can, and only then. Its functions travel whole."""

import json
import os
import subprocess
import sys
import threading

import pytest
from millrace._fingerprint import examine
from millrace._pickling import dumps

SCRIPT = """\
import abc, collections, dataclasses, datetime, decimal, enum, functools, os.path, re, sys, typing
from os import environ
from random import choice
import helper

T = typing.TypeVar("T")
Word = typing.NewType("Word", str)
LIMIT = 3
STOP = {"a", "the", "of", "and", "to", "in"}
PAIRS = {("a", 1), ("b", 2), ("c", 3)}
PATTERN = re.compile("[a-z]+", re.I)
COUNTS = collections.defaultdict(lambda: 7, {"x": 1.5})
WHEN = (datetime.date(2020, 1, 2), decimal.Decimal("1.10"), bytearray(b"raw"))
UNUSED = 100

class Colour(enum.Enum):
    RED = 1
    BLUE = 2

class Point(typing.NamedTuple):
    x: int = 11

class Row(typing.TypedDict):
    n: int

@dataclasses.dataclass(frozen=True)
class Rule(typing.Generic[T]):
    name: str
    tags: frozenset = frozenset({"p", "q", "r"})

RULES = {Rule("first"), Rule("second"), Rule("third")}
COLOURS = {Colour.RED, Colour.BLUE}

class Base(abc.ABC):
    @abc.abstractmethod
    def size(self): ...
    @staticmethod
    def double(n): return n * 2

class Scorer(Base):
    __slots__ = ("weight",)
    def __init__(self, weight): self.weight = weight
    def size(self): return self.double(self.squared) + self.cubed
    @property
    def squared(self): return self.weight ** 2
    @functools.cached_property
    def cubed(self): return self.weight ** 3

@functools.lru_cache(maxsize=None)
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

@functools.singledispatch
def depth(value): return 0

@depth.register(list)
def _(value): return 1 + depth(value[0])

def adder(amount):
    class Local:
        factor = 1
    return lambda n: (n + amount) * Local.factor

add = adder(30)
size = Scorer(5).size
power = functools.partial(pow, exp=4)

def step(word: Word, scale=6, *, shift=8):
    import lazy
    return [word in {"x", "y", "z"}, LIMIT, list(STOP), sorted(PAIRS), PATTERN.findall(word),
            COUNTS["y"], str(WHEN),
            sorted(dataclasses.asdict(r)["name"] for r in RULES),
            Row(n=1), len(COLOURS), Colour.BLUE.value, Point().x, fib(20), adder(40)(scale + shift),
            size(), power(2) + add(-30), choice([7 + depth([[0]])]), helper.f(), lazy.VALUE,
            os.path.basename("a/b"), environ.get("FLAVOUR"), sys.argv[1:]]
"""

# Runs each script as a script is run, and prints the fingerprint of its `step`.
DRIVER = """\
import json, sys
from millrace._fingerprint import examine
digests = []
for source in json.load(sys.stdin):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    digests.append(examine(scope["step"]).digest)
print(json.dumps(digests))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "helper.py").write_text("def f():\n    from pack import inner\n    return 1\n")
    (tmp_path / "lazy.py").write_text("VALUE = 2\n")
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/__init__.py").write_text("")
    (tmp_path / "pack/inner.py").write_text("from . import deep\n")
    (tmp_path / "pack/deep.py").write_text("import json\n")
    (tmp_path / "pack/other.py").write_text("")


def python(*arguments, text="", **variables):
    done = subprocess.run(
        [sys.executable, *arguments],
        input=text,
        env=os.environ | variables,
        text=True,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def digests(sources, *arguments, **variables):
    done = python("-c", DRIVER, *arguments, text=json.dumps(sources), **variables)
    return json.loads(done.stdout)


def fingerprint(value):
    return examine(value).digest


def edited(old, new):
    assert SCRIPT.count(old) == 1, old
    return SCRIPT.replace(old, new)


def test_a_digest_is_the_same_whatever_the_seed_the_path_or_the_comments(tmp_path):
    tail = "from millrace._fingerprint import examine\nprint(examine(step).digest)\n"
    (tmp_path / "one.py").write_text(SCRIPT + tail)
    (tmp_path / "two.py").write_text("# New.\n" + SCRIPT.replace(":\n", ":  # Why.\n\n") + tail)
    found = {
        python("one.py", PYTHONHASHSEED="1").stdout.strip(),
        python("two.py", PYTHONHASHSEED="2").stdout.strip(),
        *digests(
            [SCRIPT, edited("UNUSED = 100", "UNUSED = 101"), SCRIPT + "fib(9)\nRule('x')\n"],
            PYTHONHASHSEED="3",
            UNRELATED="1",
        ),
    }
    assert len(found) == 1


def test_every_change_of_behaviour_changes_the_digest():
    edits = [
        ("LIMIT = 3", "LIMIT = 3.0"),
        ('"the", ', ""),
        ('("b", 2)', '("b", 3)'),
        ("[a-z]+", "[a-z]*"),
        (", re.I", ""),
        ("lambda: 7", "lambda: 8"),
        ("1.5", "1.25"),
        ("2020", "2021"),
        ("1.10", "1.1"),
        ('b"raw"', 'b"war"'),
        ("BLUE = 2", "BLUE = 3"),
        ("int = 11", "int = 12"),
        ('"q", ', ""),
        ('"second"', '"other"'),
        ("n * 2", "n * 3"),
        ("weight ** 2", "weight ** 4"),
        ("weight ** 3", "weight ** 5"),
        ("1 + depth", "2 + depth"),
        ("n - 2", "n - 3"),
        ("n + amount", "n - amount"),
        ("factor = 1", "factor = 2"),
        ("adder(40)", "adder(41)"),
        ("adder(30)", "adder(31)"),
        ("Scorer(5)", "Scorer(6)"),
        ("exp=4", "exp=5"),
        ("scale=6", "scale=7"),
        ("shift=8", "shift=9"),
        ('"y", "z"', '"y"'),
        ("import choice", "import sample as choice"),
        ("import helper", "import lazy as helper"),
        ("UNUSED = 100", "STOP.add('late')"),
    ]
    found = digests([SCRIPT, *(edited(old, new) for old, new in edits)])
    assert [edit for edit, digest in zip(edits, found[1:], strict=True) if digest == found[0]] == []
    assert digests([SCRIPT], "an argument") != found[:1]
    assert digests([SCRIPT], FLAVOUR="mint") != found[:1]


def test_a_module_of_the_same_name_in_another_folder_is_another_module(tmp_path):
    (tmp_path / "new").mkdir()
    for name in ("helper.py", "lazy.py", "pack"):
        (tmp_path / name).rename(tmp_path / "new" / name)
        (tmp_path / name).symlink_to(f"new/{name}")
    before, after = digests([SCRIPT, SCRIPT + "sys.path.insert(0, 'new')\n"])
    assert before != after


def test_functions_arrive_whole_and_iterate_over_sets_in_one_order(tmp_path):
    (tmp_path / "send.py").write_text(
        SCRIPT + "from millrace._fingerprint import examine; from millrace._pickling import dumps\n"
        "open('sent', 'wb').write(dumps(step))\n"
        "print(*sorted(os.path.relpath(path) for path in examine(step).files))\n"
    )
    receive = "import pickle; print(pickle.load(open('sent', 'rb'))('Ab 1'))"
    results = set()
    for seed in "12":
        files = python("send.py", "given", PYTHONHASHSEED=seed, TOKEN="hush-hush").stdout
        assert files == "helper.py lazy.py pack/__init__.py pack/deep.py pack/inner.py\n"
        assert b"hush-hush" not in (tmp_path / "sent").read_bytes()
        results.add(python("-c", receive, PYTHONHASHSEED="0", FLAVOUR="mint").stdout)
    (result,) = results
    assert result.endswith(
        " 'third'], {'n': 1}, 2, 2, 11, 6765, 54, 175, 16, 9, 1, 2, 'b', 'mint', ['given']]\n"
    )


def test_a_module_that_tasks_could_not_import_goes_by_value(tmp_path):
    load = (
        "import importlib.util, sys\n"
        "spec = importlib.util.spec_from_file_location('hidden', 'pack/other.py')\n"
        "sys.modules['hidden'] = module = importlib.util.module_from_spec(spec)\n"
        "spec.loader.exec_module(module)\n"
        "from millrace._fingerprint import examine; from millrace._pickling import dumps\n"
        "step = lambda: module.f()\n"
        "open('sent', 'wb').write(dumps(step))\n"
        "print(examine(step).digest)\n"
    )
    found = set()
    for value in (1, 20):
        (tmp_path / "pack/other.py").write_text(f"def f(): return {value}\n")
        found.add(python("-c", load).stdout)
        receive = "import pickle; print(pickle.load(open('sent', 'rb'))())"
        assert python("-c", receive).stdout == f"{value}\n"
    assert len(found) == 2


def test_a_module_that_was_edited_after_it_was_imported_is_named():
    script = (
        "import helper\nfrom millrace._fingerprint import examine\n"
        "examine(helper.f)\n"
        "open('helper.py', 'w').write('def f(): return 2')\n"
        "examine(helper.f)\n"
    )
    warnings = python("-W", "always", "-c", script).stderr
    assert warnings.count("helper.py has changed since it was imported") == 1


@pytest.mark.parametrize(
    "expression",
    [
        "os.environ['LIMIT_EN']",
        "os.environ[f'LIMIT_{language}']",
        "os.getenv('LIMIT_%s' % language)",
        "os.path.expandvars('${LIMIT_EN}/list')",
        "os.system('head -n $LIMIT_EN')",
    ],
)
def test_a_variable_counts_however_it_is_spelt(expression, monkeypatch):
    monkeypatch.setenv("LIMIT_EN", "1")
    monkeypatch.setenv("LIMITLESS", "1")
    function = eval(f"lambda language: {expression}", {"os": os})
    assert examine(function).variables == {"LIMIT_EN"}


def test_what_cannot_be_pickled_is_named():
    settings = {"guard": threading.Lock()}
    with pytest.raises(
        TypeError, match=r"the value settings of a lambda cannot be sent.*_thread\.lock"
    ):
        fingerprint(lambda line: settings)


def test_arrays_count_by_their_content_type_and_shape():
    numpy = pytest.importorskip("numpy")
    base = numpy.arange(10_000)
    other = base.copy()
    other[5_000] = 0
    arrays = [base, other, base.reshape(100, 100), base.reshape(100, 100).T, base.view("f8")]
    arrays.append(base[::2])
    assert len({fingerprint(array) for array in arrays}) == len(arrays)
    assert fingerprint(base) == fingerprint(base.copy())


def test_cycles_and_sharing_are_walked():
    class Node:
        def __init__(self, number):
            self.number, self.others = number, set()

    def graph():
        nodes = [Node(number) for number in range(30)]
        for node in nodes:
            node.others.update(nodes)
        return nodes

    assert fingerprint(graph()) == fingerprint(graph())
    assert dumps(graph())
    shared = []
    assert fingerprint([shared, shared]) != fingerprint([[], []])


def test_each_part_has_a_digest_of_its_own():
    def make(limit, other):
        def keep(n):
            return other < n < limit

        return examine(keep).parts

    before, after = make(1, 0), make(2, 0)
    assert [name for name in before if before[name] != after[name]] == ["the value limit"]
    assert "the function keep" in before
