"""Stands between millrace and MinIO, notes each request, and misbehaves as a test says."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from .s3 import Answer


@dataclass
class Request:
    method: str
    target: str
    headers: dict  # By their names in lower case.
    body: bytes

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def action(self):
        if "uploads" in self.query:
            return {"POST": "begin", "GET": "list uploads"}[self.method]
        if "uploadId" in self.query:
            actions = {"PUT": "piece", "POST": "complete", "DELETE": "abort", "GET": "list pieces"}
            return actions[self.method]
        return "list" if "list-type" in self.query else self.method.lower()


def refusal(status, code, more=""):
    body = f"<Error><Code>{code}</Code><Message>As the test says.</Message>{more}</Error>"
    return Answer(status, {"Content-Length": str(len(body))}, body.encode())


def cut_in_half(answer):
    return answer._replace(body=answer.body[: len(answer.body) // 2])


class Proxy(ThreadingHTTPServer):
    """`rule` turns a Request into an Answer, or into None to hang up. It may call `forward`."""

    request_queue_size = 64

    def __init__(self, minio):
        super().__init__(("127.0.0.1", 0), _Handler)
        self._minio = minio
        self._tls = None
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.rule = self.forward
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def use_tls(self, context):
        self._tls = context
        self.endpoint = self.endpoint.replace("http:", "https:")

    def get_request(self):
        connection, address = super().get_request()
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_side=True)
        return connection, address

    def forward(self, request):
        return self._minio.send(request.method, request.target, request.headers, request.body)

    def seen(self, action):
        return [request for request in self.requests if request.action == action]

    def spoil(self, action, spoiler, times=1):
        """Gives the next requests of one kind to `spoiler`, and the rest to the rule so far."""
        turns, earlier = iter(range(times)), self.rule

        def rule(request):
            spoiled = request.action == action and next(turns, None) is not None
            return (spoiler if spoiled else earlier)(request)

        self.rule = rule


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # From a job that was killed, or a MinIO that was.
            super().handle()

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers.pop("expect", None)
        size = int(headers.get("content-length", 0))
        request = Request(self.command, self.path, headers, self.rfile.read(size))
        self.server.requests.append(request)
        answer = self.server.rule(request) if len(request.body) == size else None
        if answer is None:
            self.close_connection = True
            return
        headers = {"Content-Length": str(len(answer.body))} | answer.headers
        headers.pop("Transfer-Encoding", None)
        self.send_response_only(answer.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.close_connection |= len(answer.body) < int(headers["Content-Length"])
            self.wfile.write(answer.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve
