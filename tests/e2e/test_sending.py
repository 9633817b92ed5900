"""A portable millrace sends itself to a host that lacks it. Here a script stands for the host, and
the program under test has only the portable layout. tests/cluster has the real ones."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import duckdb
from support.build import PROGRAM
from support.files import write
from support.launched import ODD_NAME
from support.portable import instead, sent

# It has a home of its own, and nothing where the coordinator's program is.
HOST = """\
export HOME="$PWD/home" PATH="$PWD/tools:/usr/bin:/bin"
unset XDG_CACHE_HOME
for word; do
    shift
    case $word in */prefix*/bin/millrace) word=/nowhere$word ;; esac
    set -- "$@" "$word"
done
"""
CACHE = Path("home/.cache/millrace/programs")
CORE = ["millrace", "libcarried.so"]
COMPANION = PROGRAM.with_name("millrace-parquet")


@pytest.fixture(scope="session")
def stripped(tmp_path_factory):
    program = tmp_path_factory.mktemp("stripped") / "millrace"
    subprocess.run(["strip", "-o", program, PROGRAM], check=True)
    return program


@pytest.fixture
def prefix(stripped, workdir):
    write("prefix/lib/millrace/runtime/libcarried.so", "1")
    Path("prefix/bin").mkdir()
    shutil.copy(stripped, "prefix/bin")
    return Path("prefix").absolute()


@pytest.fixture
def run(millrace, prefix):
    """`host` is the end of the host's script, which has the command as "$@"."""

    def run_job(*job, host='exec "$@"', template="./host {worker}", hosts=1, status=0, at=prefix):
        write_script("host", HOST + host)
        options = ["--launch", template, "--hosts", hosts, "--listen", "127.0.0.1:0", "-j", 1]
        options += ["--attempts", 1, "--verbose"]
        job = job or ("wc", write("in", "a"))
        return millrace.run(*job, *options, under=instead(at / "bin/millrace"), status=status)

    return run_job


def write_script(path, text):
    Path(write(path, "#!/bin/sh\n" + text)).chmod(0o755)


def cached(cache=CACHE):
    return sorted(path.name for path in cache.rglob("*") if path.is_file())


def test_it_is_sent_once_to_a_private_folder(run):
    job = ["--map", "umask", write("in", "a")]
    first = run(*job, host='umask 027; exec "$@"')
    assert (first.stdout, sent(first.stderr)) == (b"0027\n", CORE)
    assert cached() == sorted(CORE)
    assert not any(path.stat().st_mode & 0o077 for path in [CACHE, *CACHE.rglob("*")])
    second = run()
    assert (second.stdout, sent(second.stderr)) == (b"a\t1\n", [])


def test_a_host_that_has_it_gets_the_workers_own_command_and_the_secret_first(run, prefix):
    pass_one_line = 'read -r key; echo "$1" >>seen; { echo "$key"; read -r _; } | "$@" 2>log'
    assert run(template=f"sh -c '{pass_one_line}' sh {{worker}}").stdout == b"a\t1\n"
    assert Path("seen").read_text() == f"{prefix}/bin/millrace\n"


@pytest.mark.parametrize(
    "host", ['exec sh -c "$*"', '[ "$1" != sh ] || { shift; exec bash "$@"; }; exec env "$@"']
)
def test_the_words_need_no_quotes_and_suit_another_shell(run, host):
    assert sent(run(host="printf 'Welcome'; " + host).stderr) == CORE


def test_a_launcher_may_label_its_lines(run):
    labelling = 'env "$@" 2>&1 | sed --unbuffered "s/^/0: /"'
    assert sent(run(host=labelling).stderr) == CORE


def test_a_labelled_worker_that_dies_is_not_taken_for_a_missing_one(run):
    greeted = 'echo "$1" >>seen; head -n 1 | "$@" 2>&1 | sed "s/^/0: /"; echo "Killed: $1"'
    job = ["--map", "sleep 999", write("in", "a")]
    run(*job, template=f"sh -c '{greeted}' sh {{worker}}", status=1)
    assert len(Path("seen").read_text().splitlines()) == 1


def test_odd_paths_stay_text(run, prefix):
    write(prefix / "lib/millrace/runtime" / ODD_NAME, "2")
    at = prefix.rename(f"prefix {ODD_NAME}")
    host = 'HOME=$(echo "$PWD"/prefix*)/home; exec env "$@"'
    assert run(host=host, at=at).stdout == b"a\t1\n"
    assert ODD_NAME in cached(at / CACHE)
    assert not list(Path().rglob("injected"))


def test_a_host_with_another_version_is_sent_this_one(run):
    older = '[ "$1" = sh ] || { echo "millrace: the worker has started"; exit 1; }; exec "$@"'
    assert sent(run(host=older).stderr) == CORE


def test_the_secret_reaches_no_file_and_no_command(run):
    run(host='[ "$1" = sh ] || exec "$@"; shift; tee input | sh -x "$@" 2>trace')
    secret = Path("input").read_bytes()[-65:-1]
    assert int(secret, 16) and "sha256sum" in Path("trace").read_text()
    files = [Path("trace"), *filter(Path.is_file, Path("home").rglob("*"))]
    assert not any(secret in path.read_bytes() for path in files)


def test_hosts_that_share_a_home_may_fill_it_at_once(run):
    def meet(place):
        Path(place).mkdir()
        return f': >{place}/$$; until [ "$(ls {place} | wc -l)" -ge 4 ]; do sleep 0.02; done; '

    write_script("tools/head", f'{meet("receiving")} exec /usr/bin/head "$@"')
    job = ["--map", meet("working") + "cat", write("in", "a\n" * 4), "--split-size", 2]
    result = run(*job, "--no-backups", hosts=4)
    assert sent(result.stderr).count("millrace") == 4
    assert "launcher" not in result.stderr and "cannot" not in result.stderr
    assert cached() == sorted(CORE)


def test_a_cut_transfer_leaves_nothing_that_could_be_run(run):
    cut = '[ "$1" = sh ] || exec "$@"; stdbuf -o0 head -c 100000 | "$@"'
    assert "bin/millrace was cut short" in run(host=cut, status=1).stderr
    assert cached() == []
    (folder,) = CACHE.iterdir()
    write(folder / "bin/millrace.part.killed", "")
    assert sent(run().stderr) == CORE
    assert cached() == sorted(CORE)


def test_a_damaged_file_is_sent_again(run):
    run()
    (library,) = CACHE.rglob("libcarried.so")
    library.unlink()
    write(library, "2")
    assert sent(run().stderr) == ["libcarried.so"]
    assert library.read_text() == "1"


def test_a_new_version_sends_what_differs_and_removes_only_copies_long_unused(run, prefix):
    run()
    (first,) = CACHE.iterdir()
    days = [1, 2, 3, 4, 5, 29, 31]
    for age in days:
        launched = time.time() - age * 24 * 3600
        os.utime(write(CACHE / f"{age:032}" / "file", "").parent, (launched, launched))
    write(prefix / "lib/millrace/runtime/libcarried.so", "2")
    assert sent(run().stderr) == ["libcarried.so"]
    assert first.exists()
    assert [age for age in days if (CACHE / f"{age:032}").exists()] == days[:-1]


def test_a_cache_that_is_a_link_gives_way_to_the_temporary_folder(millrace, run):
    CACHE.parent.mkdir(parents=True)
    Path("elsewhere").mkdir()
    CACHE.symlink_to(Path("elsewhere").absolute())
    assert "programs as a private folder" in run().stderr
    assert not list(Path("elsewhere").iterdir())
    assert cached(millrace.tmpdir / f"millrace-programs-{os.getuid()}") == sorted(CORE)
    assert sent(run().stderr) == []


def test_another_architecture_needs_its_own(run):
    write_script("tools/uname", "echo Linux riscv64")
    verdict = run(status=1).stderr.partition("no host is left")[2]
    assert "this host is Linux riscv64" in verdict and "on its PATH" in verdict
    Path("tools/millrace").symlink_to(PROGRAM)
    result = run()
    assert (result.stdout, sent(result.stderr)) == (b"a\t1\n", [])
    assert "using the host's own" in result.stderr


def test_a_launcher_that_passes_no_input_on_fails_in_the_hosts_words(run):
    verdict = run(host='exec "$@" </dev/null', status=1).stderr.partition("no host is left")[2]
    assert "millrace: not found" in verdict


def test_nothing_is_sent_through_a_terminal(run):
    result = run(host='exec script --quiet --return --command "$*" /dev/null', status=1)
    assert "cannot be sent through a terminal" in result.stderr.partition("no host is left")[2]
    assert sent(result.stderr) == []


def test_a_program_that_is_not_portable_says_so(run, prefix):
    shutil.rmtree(prefix / "lib")
    assert "only a portable build" in run(status=1).stderr
    assert not CACHE.exists()


@pytest.mark.skipif(not COMPANION.exists(), reason="built without Parquet")
def test_the_companion_is_sent_only_if_some_step_needs_it(run, prefix):
    rows = write("rows.jsonl", '{"word":"a"}\n')
    job = ["select", rows, "-o", "table", "--overwrite", "--output-format", "parquet"]
    shutil.copy(COMPANION, prefix / "bin")  # As in the wheel, it is not among what can be sent.
    assert "needs Parquet" in run(*job, status=1).stderr

    (prefix / "libexec/millrace").mkdir(parents=True)
    shutil.move(prefix / "bin/millrace-parquet", prefix / "libexec/millrace")
    assert sent(run().stderr) == CORE
    writing = run(*job)
    assert sent(writing.stderr) == ["millrace-parquet"]
    assert duckdb.query("SELECT * FROM 'table/*.parquet'") == [{"word": "a"}]
    shutil.rmtree(CACHE)
    reading = run("--map", "cat", rows, "--then", "--map", "cat", "table")
    assert reading.stdout == b'{"word":"a"}\n' * 2
