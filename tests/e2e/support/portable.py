"""For tests in which a portable millrace sends itself to its hosts."""

import re
from pathlib import Path


def instead(program):
    """For `under`: runs this program in place of the one under test."""
    return ["sh", "-c", 'shift; exec "$0" "$@"', program]


def sent(stderr):
    """The names of the files that a job with --verbose has sent."""
    return [Path(path).name for path in re.findall(r": sending (\S+/\S+) \(", stderr)]
