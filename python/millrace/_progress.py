"""Shows a job's messages and progress, on a terminal, in a notebook or in a log."""

import contextlib
import os
import re
import sys
from typing import Any

_FIRST_BAR_SECONDS = 1
_BAR_WIDTH = 20
# The program's own line of progress, which it prints since it has no terminal.
_PLAIN_PROGRESS = re.compile(r"^millrace: [^;\n]* workers?\b[^;\n]*; \w+ \d+%.*\n", re.M)


def _is_in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith(("ipykernel", "google.colab"))


def _terminal_columns() -> int | None:
    """The width of the terminal, if this process may draw on one."""
    try:
        descriptor = sys.stderr.fileno()
        if os.environ.get("TERM") == "dumb" or os.tcgetpgrp(descriptor) != os.getpgrp():
            return None
        return os.get_terminal_size(descriptor).columns or 80
    except (AttributeError, OSError, ValueError):
        return None


def describe(status: dict[str, Any]) -> str:
    """One line for a status, as `millrace status --json` gives it."""
    maps, reduces = status["phases"]["map"], status["phases"]["reduce"]
    name, phase = "map", maps
    if status["preparing"]:
        name, phase = status["preparing"]["work"], status["preparing"]
    elif maps["done"] == maps["tasks"] and reduces["tasks"]:
        name, phase = "reduce", reduces
    if phase.get("bytes_expected"):
        share = min(phase["bytes_done"] / phase["bytes_expected"], 1)
    else:
        share = phase["done"] / max(phase["tasks"], 1)
    full = int(share * _BAR_WIDTH)
    figures = [f"{name} [{'#' * full:-<{_BAR_WIDTH}}] {int(share * 100):3}%"]
    if chain := status["chain"]:
        figures.insert(0, f"step {chain['step']}/{chain['steps']}")
    figures += [f"{phase['done']}/{phase['tasks']} tasks", f"{status['seconds']:.0f} s"]
    if status["seconds_left"]:
        figures.append(f"{status['seconds_left']:.0f} s left")
    return "  ".join(figures)


class Display:
    """Keeps one line of progress below the messages, where a line can be redrawn."""

    def __init__(self, shows_progress: bool) -> None:
        self._shows_progress = shows_progress
        self._drawn = 0  # The length of the line on show.

    def _columns(self) -> int | None:
        if not self._shows_progress:
            return None
        return 120 if _is_in_notebook() else _terminal_columns()

    def show(self, status: dict[str, Any]) -> None:
        """Redraws the line."""
        if status["state"] != "running" or status["seconds"] < _FIRST_BAR_SECONDS:
            return
        if columns := self._columns():
            line = describe(status)[: columns - 1]
            _write("\r" + line.ljust(self._drawn))
            self._drawn = len(line)

    def erase(self) -> None:
        """Removes the line."""
        if self._drawn:
            _write("\r" + " " * self._drawn + "\r")
            self._drawn = 0

    def say(self, lines: str) -> None:
        """Prints whole lines."""
        if self._columns():
            lines = _PLAIN_PROGRESS.sub("", lines)
        if lines:
            self.erase()
            _write(lines)


def _write(text: str) -> None:
    """A job outlives the loss of its messages."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stderr.write(text)
        sys.stderr.flush()
