"""Records events in the way that client-go does."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from .api import Api, ApiError, Json
from .status import now

# After this many events for one object, client-go drops all but one in five minutes.
BURST = 25
_recorded: Counter[str] = Counter()


def record(api: Api, subject: Json, reason: str, message: str, kind: str = "Warning") -> None:
    metadata = subject["metadata"]
    _recorded[metadata["uid"]] += 1
    if _recorded[metadata["uid"]] > BURST:
        return
    # The count keeps the events of one second in order, as the real names' timestamps do.
    name = f"{metadata['uid']}.{_recorded[metadata['uid']]:02}"
    api.create({
        "apiVersion": "v1", "kind": "Event",
        "metadata": {"name": name, "namespace": metadata["namespace"]},
        "involvedObject": {"kind": subject["kind"],
                           **{key: metadata[key] for key in ("name", "namespace", "uid")}},
        "type": kind, "reason": reason, "message": message, "lastTimestamp": now()})


@contextmanager
def reporting(api: Api, subject: Json, reason: str, prefix: str = "") -> Iterator[None]:
    """Records an event for a request that the server refuses during the block."""
    try:
        yield
    except ApiError as error:
        if error.code != 409:
            record(api, subject, reason, prefix + error.explanation)
        raise
