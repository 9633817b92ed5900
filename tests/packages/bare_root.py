"""A root file system with glibc, a shell, cc and python3, and none of millrace's other libraries.

The compiler and Python themselves need some of those, such as zstd and expat. They get copies in
PRIVATE, where the loader looks only when their wrappers tell it to.
"""

import os
import re
import shutil
from pathlib import Path

from installs import run

USER = 4321
HOME = Path("/home/user")
PRIVATE = Path("/opt/tools")
PROGRAMS = ["bash", "sh", "cat", "env"]
TOOLS = ["gcc", "as", "ld", "python3"]


def libraries_of(*programs):
    return {Path(path) for path in re.findall(r"=> (/\S+)", run("ldd", *programs))}


class BareRoot:
    def __init__(self, folder):
        self.folder = folder
        for name in ["bin", "lib", "lib64"]:
            self.path(f"/usr/{name}").mkdir(parents=True)
            self.path(f"/{name}").symlink_to(f"usr/{name}")
        self._add_glibc()
        programs = [Path("/usr/bin", name) for name in PROGRAMS]
        for path in [*programs, *libraries_of(*programs)]:
            self._copy(path)
        self._add_tools()
        standard_library = run("/usr/bin/python3", "-c", "import os; print(os.__file__)")
        self._mounts = ["/proc", "/dev", "/usr/include", "/usr/lib/gcc"]
        self._mounts.append(os.path.dirname(standard_library))
        for name in [*self._mounts, "/etc", "/tmp", HOME]:
            self.path(name).mkdir(parents=True)
        self.path("/tmp").chmod(0o1777)
        folder.chmod(0o755)
        os.chown(self.path(HOME), USER, USER)

    def path(self, inside):
        return self.folder / Path(inside).relative_to("/")

    def _copy(self, source, folder=None):
        target = self.path(folder or source.parent) / source.name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)

    def _add_glibc(self):
        for line in run("dpkg-query", "--listfiles", "libc6", "libc6-dev", "libgcc-s1").split("\n"):
            if line.startswith(("/lib", "/usr/lib")) and os.path.isfile(line):
                self._copy(Path(line))

    def _add_tools(self):
        tools = [Path("/usr/bin", name) for name in TOOLS]
        for tool in tools:
            self._copy(tool)
        for library in libraries_of(*tools, run("gcc", "-print-prog-name=cc1").strip()):
            if not self.path(library).exists():
                self._copy(library, PRIVATE)
        for name, tool in {"cc": "gcc", "python3": "python3"}.items():
            wrapper = self.path(PRIVATE / "bin" / name)
            wrapper.parent.mkdir(exist_ok=True)
            wrapper.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={PRIVATE} exec /usr/bin/{tool} "$@"\n')
            wrapper.chmod(0o755)

    def run(self, *command):
        """As an ordinary user, at home. The mounts last only as long as the command."""
        mounts = "".join(f'mount --rbind {name} "$0{name}" && ' for name in self._mounts)
        enter = f'exec chroot --userspec={USER}:{USER} --groups={USER} "$0" "$@"'
        login = ["env", "-i", "-C", HOME, f"HOME={HOME}", f"PATH={PRIVATE}/bin:/usr/bin"]
        return run("unshare", "--mount", "sh", "-c", mounts + enter, self.folder, *login, *command)
