"""Slurm with munge on the test hosts: the controller on the hub, and a node on each other host."""

import os
import subprocess
import time
from pathlib import Path

from .build import PROGRAM
from .files import write
from .runner import TIME_LIMIT_S

SETTINGS = """\
ClusterName=test
SlurmctldHost=ctl(10.77.0.254)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/ctl.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/ctl.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
ReturnToService=2
KillWait=3
GresTypes=gpu
NodeName=n[1-3] NodeAddr=10.77.0.[1-3] {cpus} RealMemory=4000 Gres=gpu:fake:2
PartitionName=all Nodes=ALL Default=YES State=UP
"""

# Slurm only needs each GPU to be a device.
GPUS = "Name=gpu Type=fake File=/dev/zero\nName=gpu Type=fake File=/dev/full\n"


def eventually(condition, explain):
    """Returns the first true value of `condition()`. Slurm has no way to wait for an event."""
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it never happened:\n{explain()}"
        time.sleep(0.05)
    return value


class Slurm:
    def __init__(self, hosts, folder, cpus="CPUs=2"):
        self._hub = hosts.hub
        settings = write(folder / "slurm.conf", SETTINGS.format(folder=folder, cpus=cpus))
        write(folder / "gres.conf", GPUS)
        self.env = {
            **{name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name},
            "SLURM_CONF": str(settings),
            "PATH": f"{PROGRAM.parent}:/usr/sbin:{os.defpath}",
            "TMPDIR": str(hosts.disk),
        }
        self._start_munge(folder)
        (folder / "state").mkdir()
        self._start(hosts.hub, "slurmctld", "-D")
        log = folder / "ctl.log"
        eventually(lambda: log.exists() and "Running as primary" in log.read_text(), log.read_text)
        for node in hosts.nodes:
            (folder / node.name).mkdir()
            self._start(node, "slurmd", "-D", "-N", node.name)
        eventually(lambda: self.run("sinfo", "-ho", "%t %D") == "idle 3\n", log.read_text)

    def run(self, *command):
        return self._hub.run(*command, env=self.env)

    def submit(self, options, *script):
        """Runs sbatch on a script and its arguments."""
        job_id = self.run("sbatch", "--parsable", *options.split(), *script).strip()
        return BatchJob(self, job_id)

    def submit_job(self, options, *args):
        """Submits `millrace run ARGS --on slurm`."""
        script = write("job.sbatch", '#!/bin/sh\nmillrace run "$@" --on slurm\n')
        return self.submit(options, script, *args)

    def _start(self, host, *command):
        host.start(*command, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def _start_munge(self, folder):
        self.run("mungekey", "--create", f"--keyfile={folder}/key")
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed", "log")]
        # --force, because only the user can enter a test's folder. It returns when it listens.
        self.run("munged", "--force", f"--socket={folder}/munge", *files)


class BatchJob:
    """Has enough of runner.Job for cues and messages."""

    def __init__(self, slurm, job_id):
        self._slurm = slurm
        self.id = job_id
        self.process = self

    def field(self, name):
        """As squeue's --Format names it. A heterogeneous job's is that of its first component."""
        lines = self._slurm.run("squeue", "-h", "-t", "all", "-j", self.id, "-O", name)
        return lines.partition("\n")[0].strip()

    def poll(self):
        state = self.field("State")
        return None if state in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING") else state

    def stderr(self):
        log = Path(f"slurm-{self.id}.out")
        return log.read_text() if log.exists() else ""

    def wait(self, state="COMPLETED"):
        """Returns what the job printed."""
        assert eventually(self.poll, self.stderr) == state, self.stderr()
        assert "Sanitizer" not in self.stderr(), self.stderr()
        return self.stderr()
