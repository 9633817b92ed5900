"""Fixtures. Every test runs in an empty folder of its own, so it can use relative paths."""

import functools
import os
import random

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def millrace(tmp_path):
    """Runs the program with a private TMPDIR, and kills what is left of it after the test."""
    from support.runner import Runner

    with Runner(tmp_path) as runner:
        yield runner


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """plugin("fold", FOLD="MR_FOLD_MIN") is plugins/fold.c, compiled once with those macros."""
    from support.build import plugin_compiler

    return plugin_compiler(tmp_path_factory.mktemp("plugins"))


@pytest.fixture
def gate(tmp_path):
    from support.gate import Gate

    with Gate(tmp_path / "gate") as made:
        yield made


@pytest.fixture(scope="session")
def fault_shim(tmp_path_factory):
    from support.build import compile_shim

    return compile_shim("faults", tmp_path_factory.mktemp("shims"))


@pytest.fixture
def fault(fault_shim, tmp_path):
    """fault("write", errno.EIO, nth=3) is a Fault for one job. fault() only watches."""
    from support.faults import Fault

    return functools.partial(Fault, fault_shim, tmp_path)


@pytest.fixture
def pause_after_step(fault, gate):
    """A wrapper that holds a coordinator at the gate between two stages, as it first frees
    a step's map output. The job must have no backups, since those delete map output too."""
    return fault("unlink", gate, "*/shuffle/map-*").under


@pytest.fixture
def recovery(millrace, fault, gate):
    from support.recovery import Recovery

    return Recovery(millrace, fault, gate)


@pytest.fixture
def relay(plugin):
    """The first arguments of a job on files from support.recovery.write_inputs."""
    from support.recovery import ONE_MAP_PER_FILE

    return [plugin("relay"), *ONE_MAP_PER_FILE]


@pytest.fixture
def rng():
    """Random numbers. A failure shows the seed, and MILLRACE_SEED replays it."""
    seed = int(os.environ.get("MILLRACE_SEED") or random.randrange(2**32))
    print(f"MILLRACE_SEED={seed}")
    return random.Random(seed)
