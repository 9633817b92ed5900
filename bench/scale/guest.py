"""What bands gain where a small read is dear: on NFS, and beyond the page cache.

Each sort runs once, in a user-mode Linux of its own, against the last release, which has no bands.
That kernel has one core and slow system calls, and its disk is a file that the host caches. So the
counts carry over to other machines, and the times less well. The input is on neither NFS nor that
disk, so all that is read from them is the job's own.
"""

import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.inputs import Input
from bench.network import sort_locally
from bench.paths import MILLRACE, WORK
from bench.tools import compiled, released_millrace

INIT = Path(__file__).with_name("guest.sh")
TIME_LIMIT_S = 900
COPIES_ON_DISK = 5
SECTOR_BYTES = 512
NFS_OPERATIONS = {"OPEN": 18, "READ": 25, "WRITE": 38}  # Their numbers in NFS 4.


@dataclass(frozen=True)
class Setting:
    name: str  # Of a function in guest.sh.
    memory_mib: int  # The whole guest's.
    records: Input
    options: str


NFS = Setting("on_nfs", 2048, Input("records", 400), "--split-size 2M -r 128 --memory 256M")
CACHE = Setting("on_disk", 192, Input("records", 800), "--split-size 2M -r 128 --memory 64M")

Report = dict[str, list[str]]  # The words of each line that the guest reports, by the first.


def sort_in_guest(setting: Setting, program: Path) -> Report:
    disk, script = WORK / "disk", WORK / "job.sh"
    with disk.open("wb") as file:
        file.truncate(COPIES_ON_DISK * setting.records.megabytes * 10**6)
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-E", "lazy_itable_init=0", disk], check=True)
    sort = [program, "run", "sort", setting.records.folder, *setting.options.split(), "--no-sync"]
    script.write_text(shlex.join(map(str, [setting.name, compiled("digest"), *sort])) + "\n")

    # The guest has no network, can write to no file here but its disk, and dies with `unshare`.
    words = ["timeout", "--signal=KILL", str(TIME_LIMIT_S), "unshare", "--map-root-user"]
    words += ["--net", "--pid", "--fork", "--kill-child", "env", "TMPDIR=/dev/shm"]
    words += ["linux.uml", f"mem={setting.memory_mib}M", f"uml_dir={WORK}", f"ubd0={disk}", "quiet"]
    words += ["root=/dev/root", "rootfstype=hostfs", "rootflags=/", "ro"]
    words += ["con=null", "con0=null,fd:1", f"init={INIT}", f"JOB={script}"]
    console = subprocess.run(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout
    disk.unlink()
    report = {
        name: rest.split()
        for name, rest in re.findall(r"^report (\S+) (.*)", console, re.MULTILINE)
    }
    if "digest" not in report:
        raise ExperimentError(f"the guest's sort failed:\n{console[-3000:]}")
    return report


def compare(setting: Setting) -> tuple[Report, Report]:
    """The release's report, and then ours."""
    setting.records.prepare()
    _, expected = sort_locally(setting.records.folder)
    before, now = (sort_in_guest(setting, program) for program in (released_millrace(), MILLRACE))
    if not before["digest"] == now["digest"] == expected.split():
        raise ExperimentError("the result differs from a local run's")
    return before, now


def figures(before: dict[str, float], now: dict[str, float], judged: str) -> Iterator[Figure]:
    for label, value in now.items():
        decimals = 0 if isinstance(value, int) else 1
        yield Figure(f"{label}: the release", [before[label]], decimals=decimals)
        yield Figure(f"{label}: with bands", [value], decimals=decimals)
    gain = before[judged] / now[judged]
    yield Figure(f"{judged}: the release's over ours", [gain], Target("over", 1))


def seconds(report: Report) -> float:
    start, end = map(float, report["clock"])
    return end - start


def nfs_costs(report: Report) -> dict[str, float]:
    """From the server's /proc/net/rpc/nfsd."""
    _count, *operations = map(int, report["proc4ops"])
    return {
        "seconds": seconds(report),
        "NFS calls": int(report["rpc"][0]),
        **{f"NFS {name}s": operations[number] for name, number in NFS_OPERATIONS.items()},
        "MB read from the server": int(report["io"][0]) / 1e6,
        "MB written to it": int(report["io"][1]) / 1e6,
    }


def disk_costs(report: Report) -> dict[str, float]:
    """From /sys/block/ubda/stat."""
    reads, _, read_sectors, _, _, _, written_sectors, *_ = map(int, report["disk"])
    return {
        "seconds": seconds(report),
        "reads of the disk": reads,
        "KiB in each": read_sectors * SECTOR_BYTES / reads / 1024,
        "MB read": read_sectors * SECTOR_BYTES / 1e6,
        "MB written": written_sectors * SECTOR_BYTES / 1e6,
    }


def measure_nfs(_repeats: Repeats) -> Iterator[Figure]:
    before, now = compare(NFS)
    return figures(nfs_costs(before), nfs_costs(now), judged="NFS calls")


def measure_cache(_repeats: Repeats) -> Iterator[Figure]:
    before, now = compare(CACHE)
    return figures(disk_costs(before), disk_costs(now), judged="reads of the disk")
