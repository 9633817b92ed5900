"""Python scripts, on Slurm's nodes and over ssh."""

import importlib
import os
import shutil
import sys
from pathlib import Path

from support.build import BUILD, ROOT
from support.files import parts, write
from support.slurm import Slurm
from support.sshd import start_ssh_servers

PACKAGE = {"PYTHONPATH": str(BUILD / "python")}

SCRIPT = """\
import os, socket, sys
import millrace as mr
from words import cut

def pairs(line):
    import late.deep
    mr.counter(socket.gethostname())
    return [(word, late.deep.WEIGHT) for word in cut(line) if word not in open("stop").read()]

counts = mr.read(sys.argv[1] + "/in").flat_map(pairs).fold("sum")
result = counts.write(sys.argv[1] + "/out", on="ssh:n1", file="stop", resume=True, reducers=1)
print(result.counters)
"""


def test_a_corpus_on_slurm_has_a_local_runs_bytes(hosts, tmp_path_factory, monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    monkeypatch.syspath_prepend(ROOT / "tests/python")
    corpus = importlib.import_module("test_corpus")
    corpus.make_inputs()
    shutil.copy(corpus.JOB, "job.py")
    hosts.hub.run(sys.executable, "job.py", "local", env=os.environ | PACKAGE)

    slurm = Slurm(hosts, tmp_path_factory.mktemp("slurm"))
    slurm.env |= PACKAGE
    script = write("job.sbatch", f"#!/bin/sh\n{sys.executable} job.py out on=slurm\n")
    assert "worker 3 joined" in slurm.submit("-N3", script).wait()
    assert corpus.files_of("out") == corpus.files_of("local") != {}
    assert "every task is done" in slurm.submit("-N1", script).wait()


def test_a_host_without_the_project_is_sent_its_modules(hosts, tmp_path):
    env = os.environ | start_ssh_servers(hosts, tmp_path / "ssh") | PACKAGE
    write("in/a", "the mill race\nthe mill\n")
    write("project/job.py", SCRIPT)
    write("project/stop", "the")
    write("project/words.py", "def cut(line): return line.split()\n")
    write("project/late/__init__.py", "")
    hosts.n1.mount("project")

    def run():
        command = ["env", "--chdir=project", sys.executable, "job.py", Path.cwd()]
        return hosts.hub.run("sh", "-c", '"$@" 2>&1', "sh", *command, env=env)

    for weight in (1, 10):
        write("project/late/deep.py", f"WEIGHT = {weight}\n")
        said = run()
        assert "{'n1': 2}" in said
        assert parts("out") == [b"mill\t%d\nrace\t%d\n" % (2 * weight, weight)]
    assert "late/deep.py has changed" in said
    assert "every task is done" in run()
