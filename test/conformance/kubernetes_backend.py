"""The adapter for the real Kubernetes of test/cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import testbed
from backends import Backend
from manifests import batch_job, renamed
from namespace import OURS, Namespace
from operators.api import Json
from operators.status import Status
from ztune_cli import Ztune


class KubernetesBackend(Backend):
    """Each script is a batch Job of one pod, whose working folder is `work`."""

    def __init__(self, folder: Path, namespace: Namespace) -> None:
        super().__init__(Ztune(folder, {"KUBECONFIG": str(namespace.kubeconfig)}))
        self.namespace, self.work = namespace, namespace.shared
        self._template = namespace.template("", workingDir="/shared")
        # Otherwise the script is process 1, which cannot kill itself.
        self._template["spec"]["shareProcessNamespace"] = True

    def job(self, body: str) -> dict[str, Any]:
        # Kubernetes turns $$ into $. It also reads the two streams through separate pipes, so only
        # a script that joins them has its lines logged in order.
        script = "exec 2>&1\n" + body.replace("$$", "$$$$")
        template = renamed(self._template, "main", command=["sh", "-c", script])
        self.ztune.write("job.json", batch_job(template))
        return {"kubernetes": {"file": "job.json"}}

    def starts(self) -> list[str]:
        """The kubelet reports a start a moment late, and serves no log until it has done so."""
        started = super().starts()
        pending = self._owners("Pending")
        return [name for name in started if name not in pending]

    def queue(self) -> list[str]:
        jobs = {job["metadata"]["name"] for job in self._ours("Job") if not Status(job).finished}
        return sorted(jobs | self._owners("Pending", "Running"))

    def leftovers(self) -> list[str]:
        return sorted({job["metadata"]["name"] for job in self._ours("Job")} | self._owners())

    def _owners(self, *phases: str) -> set[str]:
        """Returns the jobs that have a pod in one of these phases, by default in any phase."""
        return {pod["metadata"]["labels"]["job-name"] for pod in self._ours("Pod")
                if not phases or pod["status"]["phase"] in phases}

    def _ours(self, kind: str) -> list[Json]:
        return self.namespace.api.items(kind, self.namespace.name, labels=OURS)


@contextmanager
def open_kubernetes(folder: Path) -> Iterator[Backend]:
    with ExitStack() as stack:
        namespace = Namespace(testbed.shared())
        stack.callback(namespace.empty)
        backend = KubernetesBackend(folder / "study", namespace)
        backend.ztune.folder.mkdir()
        stack.callback(backend.kill)
        yield backend
