"""A real terminal emulator: tmux, on a socket of its own."""

import shlex
import subprocess
import time

from .runner import TIME_LIMIT_S

ENDED = "[ended]"


class Terminal:
    """Runs one shell command, and keeps the screen afterwards."""

    def __init__(self, folder, command, columns=80):
        self._tmux = ["tmux", "-f", "/dev/null", "-S", folder / "tmux"]
        self._raw = folder / "raw"
        # The command waits until all that it prints is being recorded.
        script = f"read; {command}; echo '{ENDED}'; cat >/dev/null"
        self._ask("new-session", "-d", "-x", columns, "-y", 40, shlex.join(["bash", "-c", script]))
        self._ask("pipe-pane", f"cat > {shlex.quote(str(self._raw))}")
        self.type("Enter")

    def type(self, key):
        self._ask("send-keys", key)

    def lines(self):
        return [line for line in self._ask("capture-pane", "-p").splitlines() if line]

    def wait_for(self, text):
        """Returns the lines of the first screen that shows it."""
        return self._wait(lambda: text in "\n".join(lines := self.lines()) and lines)

    def everything_sent(self):
        """The bytes, escapes and all, once the command has ended."""
        self._wait(lambda: self._raw.exists() and ENDED.encode() in self._raw.read_bytes())
        return self._raw.read_bytes()

    def close(self):
        self._ask("kill-server")

    def _wait(self, find):
        deadline = time.monotonic() + TIME_LIMIT_S
        while not (found := find()):
            assert time.monotonic() < deadline, "\n".join(self.lines())
            time.sleep(0.05)
        return found

    def _ask(self, *words):
        command = [str(word) for word in [*self._tmux, *words]]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout
