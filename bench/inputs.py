"""Generated inputs, made once and kept."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.paths import DATA, WORK
from bench.tools import compiled


@dataclass(frozen=True)
class Input:
    """The arguments of gen.c, which describes each kind."""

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
        generator = compiled("gen", "-lm")
        subprocess.run(
            [generator, self.kind, str(self.megabytes), staged, str(self.file_count)], check=True
        )
        if self.gzipped:
            subprocess.run(["gzip", "--recursive", staged], check=True)
        staged.rename(self.folder)
