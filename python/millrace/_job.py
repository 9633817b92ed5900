"""Runs the `millrace` program, and leaves nothing behind however this process ends."""

import contextlib
import json
import os
import re
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from millrace._errors import JobError, UsageError
from millrace._options import respell
from millrace._program import program
from millrace._progress import Display

_EXIT_USAGE = 2
_PREFIX = "millrace: "
# One of the program's own, among what user code printed.
_MESSAGE = re.compile(r"^millrace: .*(?:\n  .*)*", re.M)
_OF_KEPT_FOLDER = re.compile(r"\n  (?:to replay it|the job's folder is kept): .*")
# A message waits this long to be shown: if the program fails meanwhile, it is the error instead.
_HOLD_SECONDS = 0.2

# Python cannot clean up after a SIGKILL. This shell waits for its input to close, as it then does.
_JANITOR = 'read job; read _; [ -z "$job" ] || kill "$job"; rm -rf -- "$1"'

_janitors: set[subprocess.Popen[bytes]] = set()


def _release_janitors() -> None:
    """A forked child must not keep a janitor waiting for a parent that has died."""
    while _janitors:
        pipe = _janitors.pop().stdin
        assert pipe
        pipe.close()


os.register_at_fork(after_in_child=_release_janitors)


class Job:
    """One run of the program, with a folder for its arguments. Leaving `with` stops it.

    A job that fails keeps its own folder, for its logs and `millrace task`, unless it is a trial.
    """

    def __init__(self, shows_progress: bool = False, is_trial: bool = False) -> None:
        self.status: dict[str, Any] = {}  # The latest, as `millrace status --json` gives it.
        self._owner = os.getpid()
        self._is_trial = is_trial
        self._display = Display(shows_progress)
        self._process: subprocess.Popen[bytes] | None = None
        self._selector = selectors.PollSelector()
        self._unread = {"messages": b"", "status": b""}
        self._last_message = ""
        self._held_since = 0.0
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> "Job":
        with contextlib.ExitStack() as resources:
            self.folder = os.path.abspath(tempfile.mkdtemp(prefix="millrace-python-"))
            resources.callback(shutil.rmtree, self.folder, ignore_errors=True)
            janitor = subprocess.Popen(
                ["/bin/sh", "-c", _JANITOR, "millrace-janitor", self.folder],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._janitor = resources.enter_context(janitor)
            resources.callback(janitor.kill)
            _janitors.add(janitor)
            resources.callback(_janitors.discard, janitor)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if os.getpid() != self._owner:
            return
        with self._resources:
            if self._process:
                self._stop(self._process)
                if kind is KeyboardInterrupt:
                    self._show_messages()
            self._display.erase()

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        process.terminate()
        try:
            for _ in self._pump():
                pass
        except KeyboardInterrupt:
            process.kill()
            raise

    def listen(self, descriptor: int, name: str = "output") -> None:
        """Takes over a pipe. By default, what comes through it is the job's output."""
        self._resources.callback(os.close, descriptor)
        os.set_blocking(descriptor, False)
        self._selector.register(descriptor, selectors.EVENT_READ, name)

    def start(self, arguments: list[str], reports_status: bool = True) -> None:
        """Starts `millrace run`. One that reports its status needs `output` to be read promptly."""
        with contextlib.ExitStack() as write_ends:
            pipes = {}
            for name in ("output", "messages", "status"):
                read_end, pipes[name] = os.pipe()
                write_ends.callback(os.close, pipes[name])
                self.listen(read_end, name)
            status = [f"--status-fd={pipes['status']}"] if reports_status else []
            process = subprocess.Popen(
                [program(), "run", *status, *arguments],
                stdout=pipes["output"],
                stderr=pipes["messages"],
                pass_fds=[pipes["status"]] if reports_status else [],
                env={**os.environ, "TMPDIR": self.folder} if self._is_trial else None,
            )
            self._process = self._resources.enter_context(process)
        assert self._janitor.stdin
        self._janitor.stdin.write(b"%d\n" % process.pid)

    def _pump(self) -> Iterator[bytes]:
        """Yields the output, and takes in all else, until the program has ended."""
        assert self._process
        while True:
            has_ended = self._process.poll() is not None
            if not any(key.data == "messages" for key in self._selector.get_map().values()):
                has_ended = self._process.wait() is not None
            ready = self._selector.select(0 if has_ended else _HOLD_SECONDS / 2)
            if has_ended and not ready:
                return
            for key, _ in ready:
                data = os.read(key.fd, 1 << 20)
                if not data:
                    self._selector.unregister(key.fd)
                elif key.data == "output":
                    yield data
                elif key.data == "status":
                    self._take_status(data)
                else:
                    if not self._unread["messages"]:
                        self._held_since = time.monotonic()
                    self._unread["messages"] += data
            if not has_ended and time.monotonic() > self._held_since + _HOLD_SECONDS:
                self._show_messages()

    def _take_status(self, data: bytes) -> None:
        *lines, self._unread["status"] = (self._unread["status"] + data).split(b"\n")
        if lines:
            self.status = json.loads(lines[-1])
            self._display.show(self.status)

    def _take_messages(self) -> str:
        """Returns the new lines, and keeps track of the program's last message."""
        lines, end, self._unread["messages"] = self._unread["messages"].rpartition(b"\n")
        text = (lines + end).decode(errors="replace")
        recent = "\n" + self._last_message + text
        start = recent.rfind("\n" + _PREFIX)
        self._last_message = recent[start + 1 :][: 1 << 16] if start >= 0 else ""
        return text

    def _show_messages(self, text: str | None = None) -> None:
        if text := self._take_messages() if text is None else text:
            self._display.say(_MESSAGE.sub(lambda message: respell(message[0]), text))

    def output(self) -> Iterator[bytes]:
        """Yields the job's output in pieces, and raises JobError if it fails."""
        assert self._process
        yield from self._pump()
        code, text = self._process.returncode, self._take_messages()
        self._display.erase()
        if code == 0:
            self._show_messages(text)
        elif code < 0:
            self._show_messages(text)
            raise JobError(f"millrace was ended by a signal: {signal.strsignal(-code)}")
        else:
            self._show_messages(text.removesuffix(self._last_message))
            error = respell(self._last_message.removeprefix(_PREFIX).rstrip())
            if self._is_trial:
                error = _OF_KEPT_FOLDER.sub("", error)
            kind = UsageError if code == _EXIT_USAGE else JobError
            raise kind(error or f"millrace exited with status {code}")
