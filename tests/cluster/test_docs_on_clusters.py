"""The manual's examples that need Slurm, ssh or S3, each after those before it on its page."""

import os

import pytest
from support import s3
from support.build import PROGRAM
from support.manual import PAGES, Reader
from support.slurm import Slurm
from support.sshd import start_ssh_servers


def each_page_that_needs(what):
    return pytest.mark.parametrize("page", [p for p in PAGES if p.has_examples(what)], ids=str)


@each_page_that_needs("cluster")
def test_the_examples_run_on_slurm_and_over_ssh(millrace, hosts, tmp_path_factory, page):
    slurm = Slurm(hosts, tmp_path_factory.mktemp("slurm"))
    ssh = tmp_path_factory.mktemp("ssh") / "ssh"
    start_ssh_servers(hosts, ssh)
    env = {**slurm.env, "PATH": f"{ssh / 'bin'}:{PROGRAM.parent}:{os.defpath}"}
    Reader(millrace, env, hosts.hub.under).follow(page, having="cluster")


@each_page_that_needs("s3")
def test_the_examples_run_on_s3(millrace, minio, bucket, page):
    s3.Bucket(minio, "results")
    Reader(millrace).follow(page, having="s3")
