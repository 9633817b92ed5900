"""A MinIO server on loopback, and enough of an S3 client to fill and inspect its buckets."""

import hashlib
import hmac
import http.client
import json
import os
import socket
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

from .runner import TIME_LIMIT_S

KEY_ID, SECRET, REGION = "testkey", "test/secret+0123456789", "eu-test-1"
CONDA_TOOL = Path(__file__).parents[3] / "scripts/conda-tool.sh"


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes

    def texts(self, path):
        return [found.text for found in ElementTree.fromstring(self.body).iterfind(path, {"": "*"})]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Minio:
    def __init__(self, folder):
        self._folder = folder
        self._program = subprocess.check_output([CONDA_TOOL, "minio-server", "minio"]).strip()
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"

    def start(self):
        settings = {"ROOT_USER": KEY_ID, "ROOT_PASSWORD": SECRET, "SITE_REGION": REGION}
        settings |= dict.fromkeys(["UPDATE", "BROWSER", "CALLHOME_ENABLE"], "off")
        command = ["setpriv", "--pdeathsig", "KILL", self._program, "server", "--quiet"]
        command += ["--address", f"127.0.0.1:{self.port}", "--certs-dir", "certs", "data"]
        with open(self._folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self._folder,
                env={"PATH": os.environ["PATH"], "HOME": str(self._folder)}
                | {f"MINIO_{name}": value for name, value in settings.items()},
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + TIME_LIMIT_S
        while not self._is_ready():
            alive = self._process.poll() is None and time.monotonic() < deadline
            assert alive, (self._folder / "log").read_text()
            time.sleep(0.02)

    def _is_ready(self):
        with suppress(OSError):
            return self.ask("GET", "/").status == 200
        return False

    def kill(self):
        self._process.kill()
        self._process.wait()

    def send(self, method, target, headers, body):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, TIME_LIMIT_S)) as server:
            server.request(method, target, body, headers)
            answer = server.getresponse()
            return Answer(answer.status, dict(answer.headers), answer.read())

    def ask(self, method, path, query=None, body=b"", service="s3", more_headers=None):
        """Sends a request that is signed as the server's owner."""
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        host = f"127.0.0.1:{self.port}"
        headers = {"host": host, "x-amz-content-sha256": digest, "x-amz-date": stamp}
        path, query = quote(path), urlencode(sorted((query or {}).items()), quote_via=quote)
        names, scope = ";".join(headers), f"{stamp[:8]}/{REGION}/{service}/aws4_request"
        lines = [f"{name}:{value}" for name, value in headers.items()]
        request = "\n".join([method, path, query, *lines, "", names, digest]).encode()
        text = "\n".join(["AWS4-HMAC-SHA256", stamp, scope, hashlib.sha256(request).hexdigest()])
        key = f"AWS4{SECRET}".encode()
        for step in [*scope.split("/"), text]:
            key = hmac.digest(key, step.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope},"
            f"SignedHeaders={names},Signature={key.hex()}"
        )
        return self.send(method, f"{path}?{query}", headers | (more_headers or {}), body)

    def temporary_credentials(self):
        """New keys with a session token, as a credential_process prints them."""
        answer = self.ask(
            "POST",
            "/",
            body=b"Action=AssumeRole&Version=2011-06-15",
            service="sts",
            more_headers={"content-type": "application/x-www-form-urlencoded"},
        )
        assert answer.status == 200, answer.body
        fields = ["AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"]
        return {"Version": 1} | {field: answer.texts(f".//{field}")[0] for field in fields}


class Bucket:
    def __init__(self, minio, name):
        self._minio, self.name = minio, name
        self._ask("PUT")

    def _ask(self, method, key="", query=None, body=b""):
        answer = self._minio.ask(method, f"/{self.name}/{key}", query, body)
        assert answer.status < 300, answer.body
        return answer

    def url(self, key=""):
        return f"s3://{self.name}/{key}"

    def put(self, key, data):
        self._ask("PUT", key, body=data.encode() if isinstance(data, str) else data)
        return self.url(key)

    def put_folder(self, folder):
        """Copies local files, each under its own relative path."""
        for path in Path(folder).rglob("*"):
            if path.is_file():
                self.put(str(path), path.read_bytes())
        return self.url(folder)

    def remove(self, key):
        self._ask("DELETE", key)

    def contents(self, folder):
        """The bytes of every object in a folder, by name."""
        query = {"list-type": 2, "prefix": f"{folder}/", "encoding-type": "url"}
        keys = map(unquote_plus, self._ask("GET", query=query).texts("Contents/Key"))
        return {key[len(folder) + 1 :]: self._ask("GET", key).body for key in keys}

    def visible(self, folder):
        """Like `contents`, less the spares of parts that are not published yet."""
        return {k: v for k, v in self.contents(folder).items() if ".millrace/staged/" not in k}

    def drop_uploads(self, folder):
        """As a server does with those that have been open for too long."""
        for key in {f"{folder}/{name}" for name in self.uploads(folder)}:
            listing = self._ask("GET", query={"uploads": "", "prefix": key})
            for upload in listing.texts("Upload/UploadId"):
                self._ask("DELETE", key, {"uploadId": upload})

    def begin_upload(self, key):
        self._ask("POST", key, {"uploads": ""})

    def uploads(self, folder):
        """The names with an unfinished upload. MinIO must be asked about each by itself."""
        names = ["_SUCCESS", *(f"part-{number:05}" for number in range(8))]
        queries = {name: {"uploads": "", "prefix": f"{folder}/{name}"} for name in names}
        return [n for n in names for _ in self._ask("GET", query=queries[n]).texts("Upload/Key")]

    def allow_anyone(self, *actions):
        resources = [f"arn:aws:s3:::{self.name}", f"arn:aws:s3:::{self.name}/*"]
        rule = {"Effect": "Allow", "Principal": "*", "Action": actions, "Resource": resources}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        self._ask("PUT", query={"policy": ""}, body=policy.encode())
