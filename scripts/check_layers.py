"""Checks that includes point down the layers, and that apps use only the public header."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The folders of src/, top first. Each may include itself and the folders on lower lines.
LAYERS = [
    ["cli"],
    ["compat"],
    ["tools"],
    ["session"],
    ["watch"],
    ["cluster"],
    ["coordinator", "worker"],
    ["plan", "task", "scheduler"],
    ["runtime", "output", "rpc"],
    ["format", "shuffle", "observe"],
    ["parquet"],
    ["store", "codec", "job"],
    ["base"],
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}

# These see millrace as a user does.
PUBLIC_FOLDERS = ["include", "apps", "examples"]

INCLUDE = re.compile(r'\s*#\s*include\s*(?P<opener>["<])(?P<header>[^">]+)')


def is_internal(header: str, quoted: bool) -> bool:
    """Angle brackets do not hide one of our headers, nor does a name such as <rpc/rpc.h> count."""
    return quoted or (ROOT / "src" / header).exists()


def objection(folder: str, header: str) -> str | None:
    """Why code in `folder` may not include the internal `header`, if it may not."""
    if folder in PUBLIC_FOLDERS:
        if "/" not in header and (ROOT / folder / header).exists():
            return None
        return f"{folder}/ may include only <millrace.h>, its own headers and system headers"
    target = header.partition("/")[0]
    if target not in DEPTH or ".." in header:
        return 'write "FOLDER/name.h" for a header in src/, and <name.h> for any other'
    if target != folder and DEPTH[target] <= DEPTH[folder]:
        return f"{target}/ is not below {folder}/"
    return None


def violations_in(path: Path, folder: str) -> Iterator[str]:
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        match = INCLUDE.match(line)
        if not match or not is_internal(match["header"], quoted=match["opener"] == '"'):
            continue
        if reason := objection(folder, match["header"]):
            yield f"{path.relative_to(ROOT)}:{number}: {match['header']}: {reason}"


def violations() -> Iterator[str]:
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        folder = path.relative_to(ROOT / "src").parts[0]
        if folder in DEPTH:
            yield from violations_in(path, folder)
        else:
            yield f"{path.relative_to(ROOT)}: in no layer; see LAYERS in scripts/check_layers.py"
    for folder in PUBLIC_FOLDERS:
        for path in sorted((ROOT / folder).rglob("*.[ch]")):
            yield from violations_in(path, folder)


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
