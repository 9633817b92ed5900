"""Made-up feeds, for jobs that are too large or too exact to run, in the page's own sources."""

import json
from pathlib import Path

from support.build import ROOT

SOURCES = ROOT / "src" / "watch" / "page"
SCRIPTS = ["model.js", "charts.js", "timeline.js", "main.js"]
MIB = 2**20


def attempt(phase, task, start, end, worker=1, outcome="done", **fields):
    """An event, which like the coordinator's has no field that is zero."""
    event = {"type": "attempt", "phase": phase, "task": task, "start": start, "end": end}
    event |= {"worker": worker, "outcome": outcome, **fields}
    return {name: value for name, value in event.items() if value}


def feed(attempts, workers=1, slots=1, **status):
    """The feed of a finished job of one round. `status` overrides fields of its status."""
    phases = {
        name: _phase([a for a in attempts if a["phase"] == name]) for name in ("map", "reduce")
    }
    crew = [
        {"id": n, "host": "mill", "pid": 100 + n, "slots": slots} for n in range(1, workers + 1)
    ]
    sizes = {"maps": phases["map"]["tasks"], "reduces": phases["reduce"]["tasks"]}
    events = [{"type": "round", "name": "wc", "step": 1, **sizes}]
    events += [{"type": "worker", **worker} for worker in crew] + attempts
    usual = {
        "name": "wc",
        "state": "done",
        "seconds": max((a["end"] for a in attempts), default=0) / 1000,
        "phases": phases,
        "counters": {},
        "workers": [{**worker, "state": "left"} for worker in crew],
        "running": [],
    }
    return {"events": events, "next": 0, "more": False, "status": usual | status, "limit": None}


def _phase(attempts):
    done = [a for a in attempts if a["outcome"] == "done"]
    totals = {name: sum(a.get(name, 0) for a in done) for name in ("bytes_in", "bytes_out")}
    return {"tasks": len({a.get("task", 0) for a in attempts}), "done": len(done), **totals}


def large_feed(workers, slots):
    """90,000 maps of 1 MiB, of which each hundredth fails once, and 10,000 reduces."""
    attempts, lanes = [], workers * slots

    def add(phase, task, **fields):
        turn, lane = divmod(len(attempts), lanes)
        place = {"worker": lane // slots + 1, "slot": lane % slots}
        attempts.append(attempt(phase, task, 100 * turn, 100 * turn + 90, **place, **fields))

    for task in range(90_000):
        name, fails = f"books/{task}.txt", task % 100 == 0
        if fails:
            add("map", task, input=name, outcome="failed", message="exit 1", stderr="no luck\n")
        add("map", task, input=name, retry=fails, bytes_in=MIB, bytes_out=MIB // 2)
    for task in range(10_000):
        keys = [{"key": f"key {task}", "records": task + 1}]
        size = 64 * MIB if task == 7777 else 4 * MIB
        add("reduce", task, bytes_in=size, bytes_out=MIB, hot_keys=keys)
    return feed(attempts, workers, slots, counters={f"counter {n}": n for n in range(1000)})


def write_report(made_up):
    """Writes the page around a feed, and returns its path."""
    style, body = (SOURCES / "style.css").read_text(), (SOURCES / "body.html").read_text()
    script = "".join((SOURCES / name).read_text() for name in SCRIPTS)
    data = json.dumps(made_up).replace("<", "\\u003c")
    path = Path("made-up.html")
    path.write_text(
        f'<!doctype html><meta charset="utf-8"><style>{style}</style><body>{body}'
        f'<script id="feed" type="application/json">{data}</script><script>{script}</script>'
    )
    return path
