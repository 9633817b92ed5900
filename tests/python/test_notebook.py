"""A real Jupyter kernel runs jobs."""

from pathlib import Path

import pytest
from support.runner import TIME_LIMIT_S

pytest.importorskip("ipykernel")
jupyter = pytest.importorskip("jupyter_client.manager")


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    manager, client = jupyter.start_new_kernel(startup_timeout=TIME_LIMIT_S)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def run(client, cell, on_text=lambda text: None):
    """Returns the cell's reply, and all that it showed."""
    shown = []

    def show(message):
        content = message["content"]
        shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))
        on_text(shown[-1])

    reply = client.execute_interactive(cell, output_hook=show, timeout=TIME_LIMIT_S)
    return reply["content"], "".join(shown)


def test_a_notebook_runs_watches_interrupts_and_resumes(kernel):
    manager, client = kernel
    Path("a.txt").write_text("a a\n")
    Path("b.txt").write_text("b\n")
    cell = """
import os, time, millrace as mr

def words(line):
    while line == "b" and not os.path.exists("go"):
        time.sleep(0.05)
    return [(word, 1) for word in line.split()]

counts = mr.read("a.txt", "b.txt", split_size=4).flat_map(words).fold("sum")
counts
"""
    assert "read('a.txt', 'b.txt').flat_map(words).fold('sum')" in run(client, cell)[1]

    interrupts = [manager.interrupt_kernel]

    def interrupt_at_the_bar(text):
        if "1/2 tasks" in text and interrupts:
            interrupts.pop()()

    write = "counts.write('out', resume=True)"
    reply, shown = run(client, write, interrupt_at_the_bar)
    assert reply["ename"] == "KeyboardInterrupt"
    assert "resume=True" in shown

    Path("go").touch()
    assert "resumed: 1 map" in run(client, write)[1]
    assert Path("out/part-00000").read_text() == "a\t2\nb\t1\n"
    assert "[2, 1]" in run(client, "counts.to_arrow().to_pandas()['value'].tolist()")[1]

    reply, _ = run(client, "counts.map(lambda pair: 1 / 0).write('failed', attempts=1)")
    assert reply["ename"] == "JobError"
    assert "1 / 0" in reply["evalue"]
