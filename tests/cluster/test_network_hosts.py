"""The test hosts themselves: a fault that did nothing would let every other test pass."""

import sys

REACH = """
import socket, sys
try:
    socket.create_connection((sys.argv[1], 9), timeout=1)
except ConnectionRefusedError:
    print("answers")
except OSError:
    print("silent")
"""


def answers(source, target):
    return source.run(sys.executable, "-c", REACH, target.name) == "answers\n"


def test_a_host_has_its_own_name_and_disk_and_loses_all_in_a_crash(hosts):
    daemon = hosts.n1.start("sleep", "60")
    hosts.n1.run("touch", hosts.disk / "mine")
    assert hosts.n1.run("hostname") == "n1\n"
    assert [node.path(hosts.disk / "mine").exists() for node in hosts.nodes] == [True, False, False]

    hosts.n1.crash()

    assert daemon.wait() < 0
    assert not hosts.n1.path(hosts.disk / "mine").exists()
    assert not answers(hosts.n2, hosts.n1)


def test_an_isolated_host_is_silent_until_the_network_heals(hosts):
    hosts.isolate(hosts.n1)
    assert not answers(hosts.n2, hosts.n1)
    assert answers(hosts.n2, hosts.hub)
    hosts.heal()
    assert answers(hosts.n2, hosts.n1)
