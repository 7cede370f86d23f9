"""Runs examples/pipelines/kubernetes-job.yaml with this machine's files instead of an image."""

import json
import os
import shutil
from collections.abc import Callable, Iterator

import pytest
import yaml

from manifests import suspended_job
from namespace import Namespace, eventually
from operators.api import Json
from studies import REPORT_BATCH, kubernetes, write_spec
from testbed import Server
from ztune_cli import BINARY, ROOT, Ztune

EXAMPLE = ROOT / "examples" / "pipelines" / "kubernetes-job.yaml"
STUDY = "ztune-study"


def fit_to_the_testbed(pod: Json, server: Server, namespace: Namespace) -> None:
    """Adapts the example, since no image can be pulled and pods have no proxy to the API server."""
    [container] = pod["containers"]
    pod["hostNetwork"] = True
    container["image"] = "busybox:1.35"
    container["env"] = [{"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"},
                        {"name": "KUBERNETES_SERVICE_PORT", "value": str(server.port)}]
    mounts = {"/bin/ztune": shutil.copy(BINARY, namespace.shared)}
    mounts |= {path: path for path in ("/lib", "/lib64", "/usr/lib") if os.path.exists(path)}
    for number, (inside, outside) in enumerate(mounts.items()):
        pod["volumes"].append({"name": f"host-{number}", "hostPath": {"path": outside}})
        container["volumeMounts"].append(
            {"name": f"host-{number}", "mountPath": inside, "readOnly": True})


@pytest.fixture
def apply(server: Server, namespace: Namespace) -> Iterator[Callable[[str], None]]:
    """Recreates the example's Job with this spec."""
    def kubectl(*args: str, items: list[Json]) -> None:
        namespace.kubectl(*args, "-f", "-",
                          given=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    def start(spec: str) -> None:
        config["data"] = {"spec.yaml": spec}
        kubectl("delete", "--ignore-not-found", "--cascade=foreground", items=[job])
        kubectl("apply", items=items)

    folder = namespace.shared / "study"
    folder.mkdir()
    folder.chmod(0o777)
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": STUDY}, "spec": {
        "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": str(folder)}}}
    config: Json = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": STUDY}}
    items = [volume, config, *yaml.safe_load_all(EXAMPLE.read_text())]
    job = items[-1]
    fit_to_the_testbed(job["spec"]["template"]["spec"], server, namespace)
    yield start
    kubectl("delete", "--wait=false", items=items)


def test_the_job_does_not_retry_a_bad_spec_and_outlives_an_eviction(
        ztune: Ztune, namespace: Namespace, apply: Callable[[str], None]) -> None:
    job = {"apiVersion": "batch/v1", "kind": "Job",
           "metadata": {"name": STUDY, "namespace": namespace.name}}
    apply("trails: 2")
    namespace.await_condition(job, "Failed")
    [pod] = namespace.names("Pod")
    assert "trails" in namespace.log(pod)

    namespace.create(suspended_job("PyTorchJob", namespace.template(f"hold; {REPORT_BATCH}")))
    spec = write_spec(ztune, job=kubernetes(kind="PyTorchJob"), trials=2, parallel=2)
    apply((ztune.folder / spec).read_text())
    namespace.await_holding(2)
    [first] = [name for name in namespace.names("Pod") if name.startswith(STUDY)]
    namespace.evict(first)
    eventually(lambda: first not in namespace.names("Pod"))
    namespace.release()
    namespace.await_condition(job, "Complete")

    trials = ztune.report("--db", str(namespace.shared / "study" / "study.db"))["trials"]
    assert [(trial["value"], len(trial["runs"])) for trial in trials] == [(32, 1), (128, 1)]
    assert "failed" not in namespace.read(job)["status"]
    [second] = namespace.names("Pod")
    assert "(2 started)" in namespace.log(second) and "warning" not in namespace.log(second)
    assert namespace.leftovers() == []
