"""Jobs on real NFS. Few machines that run tests have it, but user-mode Linux brings its own."""

import re
import subprocess
from pathlib import Path

from support.build import PROGRAM

GUEST = Path(__file__).with_name("nfs_guest.sh")
TIME_LIMIT_S = 150


def test_jobs_on_two_mounts_of_an_nfs_server(tmp_path_factory):
    # The guest has no network, cannot write to this machine's files, and dies with `unshare`.
    limit = ["timeout", "--signal=KILL", str(TIME_LIMIT_S)]
    apart = ["unshare", "--net", "--pid", "--fork", "--kill-child", "env", "TMPDIR=/dev/shm"]
    kernel = ["linux.uml", "mem=512M", f"uml_dir={tmp_path_factory.mktemp('uml')}", "quiet"]
    kernel += ["rootfstype=hostfs", "rootflags=/", "ro", "con=null", "con0=null,fd:1"]
    kernel += [f"init={GUEST}", f"MILLRACE_BIN={PROGRAM.parent}"]
    console = subprocess.run(
        [*limit, *apart, *kernel],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout
    cases = re.findall(r"^(case_\w+)\(", GUEST.read_text(), re.MULTILINE)
    assert re.findall(r"^passed: (\w+)", console, re.MULTILINE) == sorted(cases), console
