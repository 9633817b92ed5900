"""Makes an install self-contained: it gets the libraries that it needs, and their licences.

    carry.py ROOT TOOLS PARQUET

TOOLS and PARQUET are the conda environments that it was built with. glibc is not carried, since it
must match the loader of the machine that runs it.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

LICENCES = "share/doc/millrace/licences"
PUBLIC_DOMAIN = "blessing"  # SQLite's.
README = """\
{version}, for Linux on x86-64 with glibc 2.17 or later.

Run bin/millrace from here, or through a symbolic link. See share/doc/millrace/install.md.

The libraries below are conda-forge's builds. They are stripped, and the paths in them are changed.
Each line gives a library, its licence, and its package, whose recipe says where the source is.
The licences' texts are in {licences}/PACKAGE/.

{libraries}
"""


@dataclass(frozen=True)
class Package:
    name: str
    licence: str
    unpacked: Path


class Environment:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.owners: dict[Path, Package] = {}
        for path in prefix.glob("conda-meta/*.json"):
            record = json.loads(path.read_text())
            unpacked = Path(record["extracted_package_dir"])
            package = Package(path.stem, record.get("license", ""), unpacked)
            self.owners |= {prefix / name: package for name in record["files"]}


class Root:
    def __init__(self, folder: Path, tools: Environment, parquet: Environment) -> None:
        self.folder = folder
        self.tools = tools
        self.environments = [tools, parquet]
        self.glibc = {path.name for path in tools.prefix.glob("*/sysroot/lib64/*.so.*")}
        self.carried: dict[Path, Package] = {}

    def run(self, tool: str, *arguments: str | Path) -> str:
        return subprocess.check_output([self.tools.prefix / "bin" / tool, *arguments], text=True)

    def settle(self, file: Path, libraries: Path, sources: list[Environment]) -> None:
        """Makes a program or library find all that it needs in the folder `libraries`."""
        self.run("x86_64-conda-linux-gnu-strip", "--strip-unneeded", file)
        needed = set(self.run("patchelf", "--print-needed", file).split()) - self.glibc
        self.run("patchelf", "--remove-rpath", file)
        if needed:
            # Unlike a RUNPATH, an RPATH comes before a user's LD_LIBRARY_PATH. Unlike that
            # variable, it does not reach a job's commands.
            rpath = Path("$ORIGIN", os.path.relpath(libraries, file.parent))
            self.run("patchelf", "--force-rpath", "--set-rpath", rpath, file)
        self.forget_prefixes(file)
        for name in needed:
            self.carry(libraries / name, sources)

    def forget_prefixes(self, file: Path) -> None:
        """OpenSSL and others would load settings and code from where they were installed. On
        another machine, anyone might own that folder."""
        content = file.read_bytes()
        for environment in self.environments:
            prefix = bytes(environment.prefix)
            content = content.replace(prefix, b"/nonexistent".ljust(len(prefix), b"/"))
        file.write_bytes(content)

    def carry(self, library: Path, sources: list[Environment]) -> None:
        if library in self.carried:
            return
        for environment in sources:
            original = environment.prefix / "lib" / library.name
            if original in environment.owners:
                break
        else:
            sys.exit(f"{library.name} is needed, but no package has it")
        self.carried[library] = environment.owners[original]
        library.parent.mkdir(exist_ok=True)
        shutil.copyfile(original, library)
        self.settle(library, library.parent, sources)

    def add_licences(self) -> None:
        for package in set(self.carried.values()):
            texts = list(package.unpacked.glob("*/licenses"))
            if not texts and package.licence != PUBLIC_DOMAIN:
                sys.exit(f"{package.unpacked} has no licence; if it is gone, install it again")
            for folder in texts:
                shutil.copytree(folder, self.folder / LICENCES / package.name, dirs_exist_ok=True)

    def add_readme(self) -> None:
        version = subprocess.check_output([self.folder / "bin/millrace", "--version"], text=True)
        lines = [
            f"{library.relative_to(self.folder)}\t{package.licence}\t{package.name}"
            for library, package in sorted(self.carried.items())
        ]
        text = README.format(version=version.strip(), licences=LICENCES, libraries="\n".join(lines))
        (self.folder / "README").write_text(text)


def main() -> None:
    folder, *prefixes = map(Path, sys.argv[1:])
    tools, parquet = map(Environment, prefixes)
    root = Root(folder, tools, parquet)
    own = folder / "lib/millrace"
    for file in [*folder.glob("bin/*"), *own.rglob("*.so")]:
        root.settle(file, own / "runtime", [tools])
    root.carry(own / "runtime/libcurl.so.4", [tools])  # It is loaded by dlopen.
    root.settle(folder / "libexec/millrace/millrace-parquet", own / "parquet", [parquet, tools])
    root.add_licences()
    root.add_readme()


if __name__ == "__main__":
    main()
