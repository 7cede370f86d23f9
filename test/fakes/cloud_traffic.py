"""What a fake cloud service records of its traffic."""

from dataclasses import dataclass


@dataclass
class Exchange:
    """A request and its reply. If the reply was dropped, this holds what would have been sent."""

    method: str
    target: str  # the path and query, as sent
    headers: dict[str, str]  # by lower-case name
    body: bytes
    status: int
    reply_headers: dict[str, str]  # by lower-case name
    reply: bytes
