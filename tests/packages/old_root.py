"""A root file system with CentOS 7's glibc 2.17, a shell, coreutils, cc and python3.

All come from the portable build's tools. Their own libraries are in TOOLS, where the loader does
not look, so millrace finds nothing here but glibc. System calls of later kernels are refused.
"""

import os
import shutil
from pathlib import Path

from installs import run
from support.build import ROOT

USER = 4321
HOME = Path("/home/user")
TOOLS = Path("/opt/tools")
TARGET = "x86_64-conda-linux-gnu"
LINKS = {
    "/bin": "usr/bin",
    "/usr/bin/bash": TOOLS / "bin/bash",
    "/usr/bin/cc": TOOLS / f"bin/{TARGET}-gcc",
    "/usr/bin/env": TOOLS / "bin/env",
    "/usr/bin/sh": TOOLS / "bin/bash",
}


class OldRoot:
    def __init__(self, folder, mounts=()):
        """Each of `mounts` is a folder outside, which has the same path inside."""
        self.folder = folder
        tools = Path(run(ROOT / "packaging/portable/tools.sh").strip())
        self._mounts = {TOOLS: tools} | {name: name for name in ["/proc", "/dev", *mounts]}
        for name in [*self._mounts, "/etc", "/tmp", "/usr/bin", HOME]:
            self.path(name).mkdir(parents=True, exist_ok=True)
        for name in ["lib64", "usr/lib64/gconv"]:
            shutil.copytree(tools / TARGET / "sysroot" / name, folder / name, symlinks=True)
        for name, target in LINKS.items():
            self.path(name).symlink_to(target)
        source = Path(__file__).with_name("old_kernel.c")
        run(tools / f"bin/{TARGET}-gcc", source, "-o", self.path("/usr/bin/old-kernel"))
        self.path("/tmp").chmod(0o1777)
        folder.chmod(0o755)
        os.chown(self.path(HOME), USER, USER)

    def path(self, inside):
        return self.folder / Path(inside).relative_to("/")

    def run(self, *command):
        """As an ordinary user, at home. The mounts last only as long as the command."""
        mount = 'while [ "$1" ]; do mount --rbind "$1" "$2" || exit; shift 2; done'
        script = f'{mount}; shift; exec "$@"'
        mounts = [path for name, real in self._mounts.items() for path in (real, self.path(name))]
        enter = ["chroot", f"--userspec={USER}:{USER}", f"--groups={USER}", self.folder]
        login = ["env", "-i", "-C", HOME, f"HOME={HOME}", f"PATH=/usr/bin:{TOOLS}/bin"]
        inside = [*enter, "/usr/bin/old-kernel", *login, *command]
        return run("unshare", "--mount", "sh", "-c", script, "sh", *mounts, "", *inside)
