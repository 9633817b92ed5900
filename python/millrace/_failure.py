"""Puts an exception of the user's code into words, for extension/failure.c.

An interpreter imports this as it starts, since it may have no descriptor or memory left later.
"""

import contextlib
import errno
import os
import sys

_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ENOMEM, errno.EMFILE, errno.ENFILE}
_MAX_LINE, _MAX_TRACEBACK = 500, 2600  # With the engine's words, they fit in its message.
PACKAGE = os.path.dirname(__file__) + os.sep


def flush_output() -> None:
    """Sends what functions have printed to the task's log."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()


def blames_machine(error: BaseException) -> bool:
    """Whether the record is not at fault, so that it must not be skipped."""
    if isinstance(error, OSError):
        return error.errno in _MACHINE_FAULTS
    return isinstance(error, MemoryError)


def _encode(line: str) -> bytes:
    """A line of a message, which may quote the record: short, and harmless to a terminal."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in line[: _MAX_LINE + 1]).encode()
    if len(shown) <= _MAX_LINE:
        return shown
    return shown[:_MAX_LINE].decode(errors="ignore").encode() + b"..."


def summarize(error: BaseException) -> bytes:
    """The exception in one line, as it is listed beside a skipped record."""
    try:
        text = str(error)
    except Exception:
        text = ""
    return _encode(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def _traceback(error: BaseException) -> str:
    """As Python prints it, less this package's frames. It is empty if no other remains."""
    import traceback

    whole = traceback.TracebackException.from_exception(error)
    has_frames, parts = False, [whole]
    for part in parts:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(PACKAGE)]
        has_frames = has_frames or bool(part.stack)
        parts += filter(None, (part.__cause__, part.__context__))
    return "".join(whole.format()).rstrip() if has_frames else ""


def explain(error: BaseException) -> bytes:
    """The message of a failed task: what was raised, and then where."""
    lines = _traceback(error).splitlines()
    shown = [b"\n    " + _encode(line) for line in lines]
    if sum(map(len, shown)) > _MAX_TRACEBACK:
        print(*lines, sep="\n", file=sys.stderr)
        while sum(map(len, shown)) > _MAX_TRACEBACK:
            del shown[0]
        shown.insert(0, b"\n    ... (the task's log has all of it)")
    with contextlib.suppress(OSError):
        flush_output()
    return summarize(error) + b"".join(shown)
