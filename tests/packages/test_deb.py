"""The Debian package, unpacked."""

import pytest
from installs import check_jobs, run, without_sources, write_jobs
from support.build import BUILD


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "-G", "DEB", "-B", folder, cwd=BUILD)
    [made] = folder.glob("*.deb")
    return made


def test_jobs_run_with_the_sources_gone(deb, workdir):
    run("dpkg-deb", "--extract", deb, "root")
    write_jobs(workdir)
    check_jobs(without_sources, workdir / "root/usr")


def test_it_depends_on_what_is_linked_and_what_is_loaded(deb):
    depends = run("dpkg-deb", "--field", deb, "Depends").replace(",", " ").split()
    assert {"libc6", "libpcre2-8-0", "libisal2", "libcurl4"} <= set(depends)


def test_files_are_stripped_and_where_debian_looks(deb, workdir):
    run("dpkg-deb", "--extract", deb, "root")
    for name in [
        "include/millrace.h",
        "lib/pkgconfig/millrace.pc",
        "share/bash-completion/completions/millrace",
        "share/doc/millrace/CHANGELOG.md",
        "share/doc/millrace/copyright",
        "share/fish/vendor_completions.d/millrace.fish",
        "share/man/man1/millrace.1.gz",
        "share/zsh/vendor-completions/_millrace",
    ]:
        assert (workdir / "root/usr" / name).is_file()
    assert ", stripped" in run("file", "root/usr/bin/millrace")
