"""`make install` from a clone, and building a plugin against an install."""

import os
import shlex
import shutil
from pathlib import Path

from installs import COUNTS, check_jobs, run, without_sources, write_jobs
from support.build import ROOT

CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project(mine C)
find_package(millrace 0.1 REQUIRED)
add_library(job MODULE job.c)
target_link_libraries(job PRIVATE millrace::plugin)
add_custom_target(counts ALL millrace::millrace run $<TARGET_FILE:job> ../in.txt > counts)
"""


def test_jobs_run_from_an_install_whose_clone_is_gone(workdir):
    """The clone is of the last commit, and is not optimised, to save time."""
    run("git", "clone", "--quiet", ROOT, "clone")
    quick = ["BUILD=build", "BUILD_TYPE=None", "CMAKE_FLAGS=-DBUILD_TESTING=OFF"]
    run("make", "-C", "clone", "install", f"PREFIX={workdir}/my tools", *quick)
    shutil.rmtree("clone")
    write_jobs(workdir)
    check_jobs(without_sources, workdir / "my tools")


def test_a_plugin_builds_with_pkg_config(prefix, workdir):
    def ask(question):
        search = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
        return shlex.split(run("pkg-config", question, "millrace", env=os.environ | search))

    write_jobs(workdir)
    run("cc", "-shared", "-fPIC", *ask("--cflags"), "job.c", "-o", "job.so")
    [plugins] = ask("--variable=plugindir")
    for plugin in ["job.so", f"{plugins}/wc.so"]:
        assert run(prefix / "bin/millrace", "run", plugin, "in.txt") == COUNTS


def test_a_plugin_builds_with_cmake(prefix, workdir):
    write_jobs(workdir)
    Path("CMakeLists.txt").write_text(CMAKE_LISTS)
    run("cmake", "-S.", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    assert Path("build/counts").read_text() == COUNTS
