"""OpenSSH on the test hosts, with keys and settings of its own."""

import os
import shlex
import shutil
import subprocess

from .files import write

# The login shell is a plain sh, and reads none of the machine's own start-up files.
PASSWD = "root:*:0:0::{home}:/bin/sh\nsshd:*:100:65534::/run/sshd:/usr/sbin/nologin\n"

SERVER = """\
HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
PasswordAuthentication no
StrictModes no
PidFile none
SetEnv TMPDIR={disk}
"""

CLIENT = """\
IdentityFile {folder}/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
KexAlgorithms curve25519-sha256
RequestTTY force
Host behind*
    HostName n2
    ProxyJump n1
Host odd*
    HostName n1
"""


def start_ssh_servers(hosts, folder):
    """Returns the environment in which `ssh` on the hub logs in to the nodes."""
    folder.mkdir()
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    write(folder / "known_hosts", "* " + (folder / "key.pub").read_text())
    passwd = write(folder / "passwd", PASSWD.format(home=folder))
    server = write(folder / "sshd_config", SERVER.format(folder=folder, disk=hosts.disk))
    client = write(folder / "ssh_config", CLIENT.format(folder=folder))
    for node in hosts.nodes:
        node.mount("/run")
        node.run("mkdir", "/run/sshd")
        node.run("mount", "--bind", passwd, "/etc/passwd")
        node.run("/usr/sbin/sshd", "-f", server)  # It returns when it listens.
    ssh = shlex.join([shutil.which("ssh"), "-F", str(client)])
    write(folder / "bin" / "ssh", f'#!/bin/sh\nexec {ssh} "$@"\n').chmod(0o755)
    return {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
