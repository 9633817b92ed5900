"""Reads a tree of processes from /proc, where any of them may vanish at any moment."""

import os
import re
from collections import defaultdict
from pathlib import Path


def read_proc(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def tree(root: int) -> list[int]:
    children = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if stat := read_proc(pid, "stat"):
            _state, parent, *_ = stat.rpartition(b")")[2].split()
            children[int(parent)].append(pid)
    members = [root]
    for member in members:
        members.extend(children[member])
    return members


def pss(pid: int) -> int:
    """Resident bytes, with each shared page divided among the processes that map it."""
    match = re.search(rb"^Pss:\s+(\d+) kB", read_proc(pid, "smaps_rollup"), re.MULTILINE)
    return int(match[1]) * 1024 if match else 0


def tree_pss(root: int) -> int:
    return sum(map(pss, tree(root)))
