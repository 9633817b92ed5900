"""A web server on loopback that shows a folder, and misbehaves as a test's rule says."""

import hashlib
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit


@dataclass
class Answer:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    framing: str = "length"  # Or "chunks", or "close".
    is_cut: bool = False  # The connection ends halfway through the body.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # A client may leave at any time.
            super().handle()

    def do_GET(self):  # HEAD is refused.
        self.server.seen.append((self.path, self.headers))
        answer = self.server.rule(self)
        self.send_response(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        body = answer.body
        if answer.framing == "length":
            self.send_header("Content-Length", str(len(body)))
        elif answer.framing == "chunks":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        self.end_headers()
        self.close_connection = answer.is_cut or answer.framing == "close"
        self.wfile.write(body[: len(body) // 2] if answer.is_cut else body)

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    """`rule` turns a request into an Answer, and `seen` lists each one's path and headers."""

    def __init__(self, folder, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.folder, self.rule, self.seen = Path(folder), self.in_ranges, []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def whole(self, request):
        path = self.folder / unquote(urlsplit(request.path).path).lstrip("/")
        if not path.is_file():
            return Answer(404)
        body = path.read_bytes()
        return Answer(200, {"ETag": f'"{hashlib.sha1(body).hexdigest()}"'}, body)

    def in_ranges(self, request, most=1 << 30):
        answer = self.whole(request)
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
        if answer.status != 200 or not asked:
            return answer
        start, size = int(asked[1]), len(answer.body)
        if start >= size:
            return Answer(416, {"Content-Range": f"bytes */{size}"})
        end = min(int(asked[2]) + 1, size, start + most)
        answer.headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        return Answer(206, answer.headers, answer.body[start:end])
