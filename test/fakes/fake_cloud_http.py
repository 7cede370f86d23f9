"""The HTTP server of a fake cloud service, on loopback."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from cloud_traffic import Exchange


class Request:
    def __init__(self, method: str, target: str, headers: dict[str, str], body: bytes) -> None:
        self.method, self.headers, self.body = method, headers, body
        parts = urlsplit(target)
        self.path, self.query = unquote(parts.path), dict(parse_qsl(parts.query))
        self.operation = ""

    def json(self) -> Any:
        return json.loads(self.body or b"{}")


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    lost: bool = False


class Refusal(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def json_reply(value: Any, status: int = 200, kind: str = "application/json") -> Reply:
    return Reply(status, json.dumps(value).encode(), {"content-type": kind})


@contextmanager
def serving(answer: Callable[[Request], Reply], exchanges: list[Exchange]) -> Iterator[str]:
    """Yields the server's URL."""
    connections: set[socket.socket] = set()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            connections.add(self.connection)
            with suppress(ConnectionError):
                super().handle()
            connections.discard(self.connection)

        def exchange(self) -> None:
            headers = {name.lower(): ",".join(self.headers.get_all(name, []))
                       for name in self.headers}
            length = int(headers.get("content-length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                raise ConnectionError
            reply = answer(Request(self.command, self.path, headers, body))
            reply_headers = {**reply.headers, "date": formatdate(usegmt=True),
                             "content-length": str(len(reply.body))}
            content = b"" if self.command == "HEAD" else reply.body
            exchanges.append(Exchange(
                self.command, self.path, headers, body, reply.status, reply_headers, content))
            if reply.lost:
                raise ConnectionError
            self.send_response_only(reply.status)
            for name, value in reply_headers.items():
                self.send_header(name.title(), value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = exchange

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 512

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            for connection in list(connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
