"""Whom the status page is served to. tests/page has what it shows."""

import http.client
import json
import re
import socket

import pytest
from support.files import write


class Site:
    def __init__(self, job):
        found = re.search(r"status page: http://127\.0\.0\.1:(\d+)(/\w{32}/)\n", job.stderr())
        self.job, self.port, self.path = job, int(found[1]), found[2]

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read()

    def feed(self, cursor=0):
        return json.loads(self.ask(f"{self.path}feed?from={cursor}")[1])


@pytest.fixture
def site(millrace, plugin, gate):
    write("in", b"map\n")
    job = millrace.start(plugin("gated"), "in", "--ui", *gate.args)
    gate.wait(job, "map")
    return Site(job)


def test_only_a_reader_with_the_token_and_a_loopback_host_is_served(site):
    assert site.ask(site.path)[1].startswith(b"<!doctype html>")
    assert site.ask(site.path, Host="localhost:9")[0] == 200
    for host in ["example.test", "127.0.0.1.example.test", "localhost.example.test:80", ""]:
        assert site.ask(site.path, Host=host)[0] == 403
    for path in ["/", "/feed?from=0", site.path[:-2], f"/{'0' * 32}/"]:
        assert site.ask(path)[0] == 403
    for rest in ["../lock", "feed?from=-1", "feed?from=x"]:
        assert site.ask(site.path + rest)[0] == 404
    assert site.ask(site.path[:-1])[0] == 302
    assert site.ask(site.path, "POST")[0] in (405, 501)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", site.port))


def test_a_page_sees_the_end_of_a_job_whose_folder_is_temporary(millrace, site, gate):
    events, feed = [], site.feed()
    assert site.feed(3)["events"] == site.feed(2**62)["events"] == []
    gate.open()
    while feed["status"]["state"] != "done":
        events += feed["events"]
        feed = site.feed(feed["next"])
    kinds = [event.get("phase", event["type"]) for event in events + feed["events"]]
    assert kinds == ["round", "worker", "map", "reduce"]
    assert feed["limit"]["sentence"]
    assert site.job.wait().stdout == b"map\t1\n"
    assert millrace.temp_files() == []


def test_a_caller_that_says_nothing_holds_nothing_up(site, gate):
    with socket.create_connection(("127.0.0.1", site.port)):
        gate.open()
        assert site.job.wait().stdout == b"map\t1\n"


def test_a_port_in_use_is_refused_before_any_work(millrace, site):
    result = millrace.run("wc", "in", "-o", "out", "--ui-port", site.port, status=1)
    assert f"{site.port}" in result.stderr and "status page" in result.stderr
