"""The installed completions, with Tab pressed in real shells on a terminal."""

import os
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

# Each is started so, and told this.
SHELLS = {
    "bash": ("bash --norc -i", ". /usr/share/bash-completion/bash_completion"),
    "zsh": (
        "zsh -f -i",
        "bindkey -e; fpath+=$XDG_DATA_DIRS/zsh/site-functions; autoload compinit; compinit -u -D",
    ),
    "fish": ("fish -i", "set fish_autosuggestion_enabled 0"),
}

# What is typed, and the last word after Tab.
CASES = {
    "coor": "coordinator",
    "help stre": "streaming",
    "--vers": "--version",
    "run ded": "dedup",
    "run jo": "jo",  # Both join and job.c.
    "run job": "job.c",
    "run -j 2 --sorted ded": "dedup",
    "run wc ded": "ded",
    "run --map cat ded": "ded",
    "run wc job.c --then ded": "dedup",
    "run wc job.c --and ded": "dedup",
    "run wc job.c --and join ste": "step:",
    "run wc job.c --then --fold sum ste": "step:",
    "run wc two": "two words.txt",
    "run wc --overw": "--overwrite",
    "run wc --pati": "--pati",
    "worker --pati": "--patience",
    "worker --attac": "--attac",
    "run wc --compress z": "zst",
    "run wc --compress=z": "--compress=zst",
    "run wc --format fix": "fixed:",
    "run wc --shuffle n": "network",
    "run grep -p pat": "pattern=",
    "run wc -o res": "result",
    "run wc --output=res": "--output=result",
    "run wc --file=job": "--file=job.c",
    "status res": "result",
    "task result red": "reduce",
    "streaming -numR": "-numReduceTasks",
    "streaming -input job": "job.c",
}


def type_into(command, keys, environment):
    ours, theirs = os.openpty()

    def drain():
        with suppress(OSError):
            while screen := os.read(ours, 65536):
                print(screen.decode(errors="replace"), end="")

    reader = threading.Thread(target=drain, daemon=True)
    reader.start()
    os.write(ours, keys.encode())
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    subprocess.run(["setsid", "--ctty", *command.split()], env=environment, timeout=60, **streams)
    os.close(theirs)
    reader.join()
    os.close(ours)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_values_apps_and_files(shell, prefix, tmp_path):
    Path("result").mkdir()
    for name in ["job.c", "two words.txt", "resume.txt"]:
        Path(name).touch()
    # Without this folder, fish starts to read every man page in the background.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    environment = {"PATH": f"{prefix}/bin:/usr/bin", "XDG_DATA_DIRS": f"{prefix}/share"}
    environment |= {"HOME": str(tmp_path), "TERM": "xterm"}
    Path("note").write_text('for word; do :; done; echo "$word" >>noted\n')

    command, setup = SHELLS[shell]
    # Control-A goes to the start of the line.
    lines = [f"millrace {typed}\t\x01sh note " for typed in CASES]
    type_into(command, "\n".join([setup, *lines, "exit\n"]), environment)
    noted = Path("noted").read_text().replace("/\n", "\n")  # Only zsh drops a folder's slash.
    assert dict(zip(CASES, noted.splitlines(), strict=True)) == CASES
