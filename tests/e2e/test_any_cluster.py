"""The suite that every cluster passes, on those that need only this machine."""

import pytest
from support.cluster import Cluster
from support.conformance import AnyCluster
from support.tcp import TcpCluster

LAUNCH = ["--launch", "{worker}", "--hosts", 2, "-j", 1, "--listen", "127.0.0.1:0"]


class TestRun(AnyCluster):
    @pytest.fixture(
        params=[[], ["--sequential"], LAUNCH, [*LAUNCH, "--shuffle", "shared"]],
        ids=["local", "sequential", "launch", "launch-shared"],
    )
    def start(self, millrace, request):
        return lambda *args: millrace.start(*args, *request.param)


class TestCoordinator(AnyCluster):
    @pytest.fixture(params=[Cluster, TcpCluster], ids=["unix", "tcp"])
    def start(self, millrace, request):
        cluster = request.param(millrace)

        def start_with_workers(*args):
            job = cluster.coordinator(*args, output=())
            for _ in range(2):
                cluster.worker()
            return job

        return start_with_workers
