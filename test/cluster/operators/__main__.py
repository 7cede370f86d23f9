"""Usage: python3 -m operators PORT PKI-FOLDER DNS-ADDRESS.

The controllers act only on lists. Watches just tell them which namespaces to list.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

from . import dns, job_set, kueue, mpi, train_job
from .api import FAULTS, Api, Json
from .children import LABEL
from .reconcile import Reconciler

PAUSE_SECONDS = 0.1  # between passes, so that a burst of changes costs one
TIMER_SECONDS = 0.2  # between passes while a time limit or a TTL runs
RETRY_SECONDS = 1.0


@dataclass(frozen=True)
class Controller:
    kind: str
    version: str
    # The kinds of its jobs' children, each with a selector that keeps all others from waking it.
    children: dict[str, str]
    # Takes the API, a job and a list per child kind. Returns True if a timed pass is needed.
    reconcile: Callable[..., bool | None]
    # Selects the jobs that it acts on.
    labels: str = ""


def training_operator(kind: str) -> Controller:
    own = f"{LABEL}operator-name={kind.lower()}-controller"
    return Controller(kind, "kubeflow.org/v1", {"Pod": own, "Service": own},
                      lambda *args: Reconciler(*args).run())


CONTROLLERS = [
    *map(training_operator, ("PyTorchJob", "TFJob", "MPIJob")),
    Controller("MPIJob", "kubeflow.org/v2beta1",
               {"Pod": f"{LABEL}operator-name=mpi-operator", "Job": "app"}, mpi.reconcile),
    Controller("JobSet", "jobset.x-k8s.io/v1alpha2",
               {"Job": f"{job_set.LABEL}jobset-name"}, job_set.reconcile),
    Controller("TrainJob", "trainer.kubeflow.org/v1alpha1", {"JobSet": ""}, train_job.reconcile),
    Controller("Job", "batch/v1", {"Workload": ""}, kueue.reconcile, kueue.JOBS),
]


def wake_on_change(api: Api, kind: str, labels: str, changed: SimpleQueue[str]) -> None:
    while True:
        try:
            for item in api.watch(kind, labels):
                changed.put(item["metadata"]["namespace"])
        except (*FAULTS, ValueError) as error:
            logging.warning("watching %s: %s", kind, error)
        time.sleep(PAUSE_SECONDS)


def was_created_as(job: Json, version: str) -> bool:
    return any(entry["apiVersion"] == version and "subresource" not in entry
               for entry in job["metadata"]["managedFields"])


def reconcile_all(api: Api, controller: Controller, namespace: str) -> float | None:
    """Returns the seconds until a pass is due even if nothing changes."""
    # Jobs last: a job whose pods went because it was deleted must not get new ones.
    children = [api.items(kind, namespace, labels=labels)
                for kind, labels in controller.children.items()]
    due = []
    for job in api.items(controller.kind, namespace, labels=controller.labels,
                         version=controller.version):
        if "deletionTimestamp" in job["metadata"] or not was_created_as(job, controller.version):
            continue
        try:
            if controller.reconcile(api, job, *children):
                due.append(TIMER_SECONDS)
        except Exception:  # One malformed job must not hold up the others.
            logging.exception("reconciling %s", job["metadata"]["name"])
            due.append(RETRY_SECONDS)
    return min(due, default=None)


def control(api: Api, controller: Controller) -> None:
    changed: SimpleQueue[str] = SimpleQueue()
    for kind, labels in {controller.kind: controller.labels, **controller.children}.items():
        threading.Thread(target=wake_on_change, args=(api, kind, labels, changed)).start()
    due: dict[str, float] = {}  # by namespace
    while True:
        with suppress(Empty):
            due[changed.get(timeout=PAUSE_SECONDS if due else None)] = 0
        while not changed.empty():
            due[changed.get()] = 0
        for namespace in [name for name, when in due.items() if when <= time.monotonic()]:
            del due[namespace]
            try:
                delay = reconcile_all(api, controller, namespace)
            except FAULTS as error:
                logging.warning("listing: %s", error)
                delay = RETRY_SECONDS
            if delay is not None:
                due[namespace] = time.monotonic() + delay
        time.sleep(PAUSE_SECONDS)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    api = Api(int(sys.argv[1]), Path(sys.argv[2]))
    threads = [threading.Thread(target=control, args=(api, each)) for each in CONTROLLERS]
    threads.append(threading.Thread(target=dns.serve, args=(api, sys.argv[3])))
    for thread in threads:
        thread.start()
    print("ready", flush=True)
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main()
