"""Writes inputs and reads output folders."""

from pathlib import Path

# Before an absolute path, it keeps a file that only steers a test from counting as code.
UNSEEN = "/proc/self/root"


def write(path, data):
    """Writes bytes or text, making the folders above it. Returns the path as it was given."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def join_lines(lines):
    return b"".join(line + b"\n" for line in lines)


def numbered_lines(count):
    """Distinct lines, in byte order."""
    return [b"%07d" % number for number in range(count)]


def parts(folder):
    """The bytes of each part of a published result."""
    assert Path(folder, "_SUCCESS").is_file()
    paths = sorted(Path(folder).glob("part-*"))
    assert paths
    assert [path.name for path in paths] == [f"part-{n:05}" for n in range(len(paths))]
    return [path.read_bytes() for path in paths]


def sorted_lines(folder):
    """The lines of all the parts, in byte order."""
    return sorted(b"".join(parts(folder)).split(b"\n")[:-1])


def visible(folder):
    """The bytes of each file in a folder by name, less hidden ones. It need not exist."""
    found = {}
    for path in Path(folder).glob("[!.]*"):
        if path.is_dir():
            found |= {f"{path.name}/{name}": data for name, data in visible(path).items()}
        else:
            found[path.name] = path.read_bytes()
    return found


def skipped(path="out/.millrace/skipped.tsv"):
    """Rows of place, reason and record."""
    return [line.split("\t", 2) for line in Path(path).read_text().splitlines()]
