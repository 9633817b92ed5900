"""Generated inputs, made once and kept."""

import gzip
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.paths import DATA, WORK
from bench.tools import compiled

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")


def write_prose(folder: Path, megabytes: int, file_count: int) -> None:
    """The King James Bible and Webster's dictionary of 1913, from Debian's bible-kjv and
    dict-gcide. Each file holds the same text."""
    bible = subprocess.check_output(["bible", "-l80", "gen1:1-rev22:21"])
    text = (bible + gzip.decompress(DICTIONARY.read_bytes())).decode("latin-1")
    size = megabytes * 10**6 // file_count
    lines = (text * (size // len(text) + 1))[:size].rpartition("\n")[0]
    folder.mkdir()
    for number in range(file_count):
        (folder / f"part-{number:05}.txt").write_text(f"{lines}\n", encoding="utf-8")


@dataclass(frozen=True)
class Input:
    """The arguments of gen.c, which describes each kind but `prose`."""

    kind: str
    megabytes: int
    file_count: int = 8
    gzipped: bool = False  # The size is that of the content.

    @property
    def folder(self) -> Path:
        suffix = "-gz" if self.gzipped else ""
        return DATA / f"{self.kind}-{self.megabytes}MB-{self.file_count}{suffix}"

    def files(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    def prepare(self) -> None:
        """Generates the files if need be, and brings them into the page cache."""
        if not self.folder.exists():
            self._generate()
        subprocess.run(["cat", *self.files()], stdout=subprocess.DEVNULL, check=True)

    def _generate(self) -> None:
        print(f"Generating {self.folder}", file=sys.stderr)
        staged = WORK / self.folder.name  # An interrupt must not leave half an input.
        if self.kind == "prose":
            write_prose(staged, self.megabytes, self.file_count)
        else:
            arguments = [self.kind, str(self.megabytes), str(staged), str(self.file_count)]
            subprocess.run([compiled("gen", "-lm"), *arguments], check=True)
        if self.gzipped:
            subprocess.run(["gzip", "--recursive", staged], check=True)
        staged.rename(self.folder)
