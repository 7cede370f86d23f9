"""Resolves the names of pods, as a cluster's DNS does for the operator's headless Services."""

import logging
import socket
import struct
import time
from functools import lru_cache

from .api import FAULTS, Api, Json, collection

HEADER_SIZE = 12
ADDRESS_RECORD = b"\0\1"
FOUND, NO_SUCH_NAME = 0x8180, 0x8183
CACHE_SECONDS = 0.2


@lru_cache(maxsize=256)
def _address_of(api: Api, name: str, client: str, _period: int) -> str | None:
    """A pod has a name once its containers have started, but only within its own namespace."""
    def pods(field: str) -> list[Json]:
        return list(api.call("GET", f"{collection('Pod')}?resourceVersion=0&fieldSelector={field}")
                    ["items"])

    started = [pod for pod in pods(f"metadata.name={name}") if pod["status"]["phase"] != "Pending"]
    if not started:
        return None
    namespaces = {pod["metadata"]["namespace"] for pod in pods(f"status.podIP={client}")}
    return next((pod["status"].get("podIP", "127.0.0.1") for pod in started
                 if pod["metadata"]["namespace"] in namespaces), None)


def _reply(api: Api, query: bytes, client: str) -> bytes:
    question = query[HEADER_SIZE:query.index(0, HEADER_SIZE) + 5]
    name = question[1:1 + question[0]].decode()
    address = _address_of(api, name, client, int(time.monotonic() / CACHE_SECONDS))
    answer = b""
    if address and question[-4:-2] == ADDRESS_RECORD:
        answer = struct.pack("!HHHIH", 0xC000 | HEADER_SIZE, 1, 1, 0, 4) + socket.inet_aton(address)
    flags = FOUND if address else NO_SUCH_NAME
    return query[:2] + struct.pack("!5H", flags, 1, bool(answer), 0, 0) + question + answer


def serve(api: Api, host: str) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((host, 53))
        while True:
            query, client = server.recvfrom(512)
            try:
                server.sendto(_reply(api, query, client[0]), client)
            except (*FAULTS, ValueError) as error:
                logging.warning("answering a look-up: %s", error)
