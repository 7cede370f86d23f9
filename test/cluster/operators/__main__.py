"""Usage: python3 -m pytorch_operator PORT PKI-FOLDER. Lists are the truth; watches only wake it."""

import logging
import sys
import threading
import time
from http.client import HTTPException
from pathlib import Path

from .api import Api, ApiError
from .reconcile import Reconciler

PAUSE_SECONDS = 0.1  # between passes, so that a burst of changes costs one
TIMER_SECONDS = 0.2  # between passes while a deadline or a TTL runs
RETRY_SECONDS = 1.0
FAULTS = (ApiError, HTTPException, OSError)


def wake_on_change(api: Api, kind: str, changed: threading.Event) -> None:
    while True:
        try:
            for _ in api.watch(kind):
                changed.set()
        except FAULTS as error:
            logging.warning("watching %s: %s", kind, error)
        time.sleep(PAUSE_SECONDS)


def reconcile_all(api: Api) -> float | None:
    """Returns the seconds until a pass is due even if nothing changes."""
    # Jobs last: a job whose pods went because it was deleted must not get new ones.
    pods, services = api.items("Pod"), api.items("Service")
    due = []
    for job in api.items("PyTorchJob"):
        if "deletionTimestamp" in job["metadata"]:
            continue
        try:
            if Reconciler(api, job, pods, services).run():
                due.append(TIMER_SECONDS)
        except Exception:  # One malformed job must not hold up the others.
            logging.exception("reconciling %s", job["metadata"]["name"])
            due.append(RETRY_SECONDS)
    return min(due, default=None)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    api = Api(int(sys.argv[1]), Path(sys.argv[2]))
    changed = threading.Event()
    for kind in ("PyTorchJob", "Pod"):
        threading.Thread(target=wake_on_change, args=(api, kind, changed), daemon=True).start()
    print("ready", flush=True)
    due = None
    while True:
        changed.wait(due)
        changed.clear()
        try:
            due = reconcile_all(api)
        except FAULTS as error:
            logging.warning("listing: %s", error)
            due = RETRY_SECONDS
        time.sleep(PAUSE_SECONDS)


if __name__ == "__main__":
    main()
