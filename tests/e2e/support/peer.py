"""The wire protocol, written from docs/formats.md, for saying what no worker would.

Python 3.11 has no pre-shared keys, so this calls OpenSSL itself.
"""

import ctypes
import functools
import hashlib
import socket
import struct
from pathlib import Path

from .runner import TIME_LIMIT_S

HELLO, REGISTER = 8, 1  # Fields of a Request.
REFUSED, SETUP = 2, 9  # Fields of a Reply.
POINTER, UINT = ctypes.c_void_p, ctypes.c_uint
KEY_CALLBACK = ctypes.CFUNCTYPE(UINT, POINTER, POINTER, POINTER, UINT, POINTER, UINT)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """A Protocol Buffers field that holds an integer or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def frame(message):
    return struct.pack("<I", len(message)) + message


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)), TIME_LIMIT_S)


@functools.cache
def _openssl():
    library = ctypes.CDLL("libssl.so.3")
    for function in (library.TLS_client_method, library.SSL_CTX_new, library.SSL_new):
        function.restype = POINTER
    return library


@functools.cache
def _context(secret):
    """Also returns the callback, which must live as long."""
    key = hashlib.pbkdf2_hmac("sha256", secret, b"millrace TLS key 1", 20000)

    @KEY_CALLBACK
    def offer_key(tls, hint, identity, identity_room, into, room):
        ctypes.memmove(identity, b"millrace\0", 9)
        ctypes.memmove(into, key, len(key))
        return len(key)

    ssl = _openssl()
    context = POINTER(ssl.SSL_CTX_new(POINTER(ssl.TLS_client_method())))
    ssl.SSL_CTX_set_psk_client_callback(context, offer_key)
    return context, offer_key


class Peer:
    """A connection that has proven that it holds the secret in `key`."""

    def __init__(self, address):
        self.socket = connect(address)
        self.socket.setblocking(True)
        limit = struct.pack("ll", TIME_LIMIT_S, 0)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, limit)
        self._ssl = _openssl()
        self._tls = POINTER(self._ssl.SSL_new(_context(Path("key").read_bytes().strip())[0]))
        self._ssl.SSL_set_fd(self._tls, self.socket.fileno())
        assert self._ssl.SSL_connect(self._tls) == 1

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._ssl.SSL_free(self._tls)
        self.socket.close()

    def send(self, data):
        assert self._ssl.SSL_write(self._tls, data, len(data)) == len(data)

    def receive(self, size):
        """So many bytes, or fewer if the other side hangs up. Silence is a failure."""
        want_read, data, room = 2, b"", ctypes.create_string_buffer(size)
        while len(data) < size:
            got = self._ssl.SSL_read(self._tls, room, size - len(data))
            if got <= 0:
                assert self._ssl.SSL_get_error(self._tls, got) != want_read, "no answer"
                break
            data += room[:got]
        return data

    def call(self, request):
        """Returns the number of the reply's field, and the whole reply."""
        self.send(frame(request))
        reply = self.receive(*struct.unpack("<I", self.receive(4)))
        return reply[0] >> 3, reply

    def is_dropped(self):
        return self.receive(1) == b""
