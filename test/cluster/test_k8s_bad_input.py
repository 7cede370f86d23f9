"""Bad input ends with exit 2 and its cause, and nothing is submitted."""

import pytest

from manifests import KINDS, suspended_job
from namespace import Namespace
from studies import REPORT_BATCH, kubernetes, write_spec
from ztune_cli import Ztune


def refusal(ztune: Ztune, namespace: Namespace, **changes: object) -> str:
    errors = ztune.run("run", write_spec(ztune, **changes), expect=2).stderr
    assert namespace.submitted() == []
    return errors


def test_a_missing_job_is_named(ztune: Ztune, namespace: Namespace) -> None:
    assert "no-such-job" in refusal(ztune, namespace, job=kubernetes(name="no-such-job"))


def test_a_name_that_two_kinds_have_is_refused(ztune: Ztune, namespace: Namespace) -> None:
    for kind in KINDS:
        namespace.create(suspended_job(kind, namespace.template(REPORT_BATCH)))
    assert "PyTorchJob" in refusal(ztune, namespace)


def test_a_forbidden_namespace_names_the_kinds_that_could_not_be_read(
        ztune: Ztune, namespace: Namespace) -> None:
    assert "pytorchjob" in refusal(ztune, namespace, job=kubernetes(namespace="default")).lower()


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_container_is_named(ztune: Ztune, namespace: Namespace, kind: str) -> None:
    namespace.create(suspended_job(kind, namespace.template(REPORT_BATCH)))
    assert "no-such-box" in refusal(ztune, namespace, job=kubernetes(container="no-such-box"))


@pytest.mark.parametrize("command, causes", [
    (["sh", "-c", "python prepare.py && python train.py"], ["prepare.py", "train.py"]),
    (["bash", "run.sh"], ["run.sh"])])
def test_an_edit_that_cannot_be_placed_says_why(
        ztune: Ztune, namespace: Namespace, command: list[str], causes: list[str]) -> None:
    namespace.create(suspended_job("PyTorchJob", namespace.template(REPORT_BATCH, command=command)))
    errors = refusal(ztune, namespace)
    assert [cause for cause in causes if cause not in errors] == []


@pytest.mark.parametrize("kind, field, cause", [
    ("PyTorchJob", "/spec/runPolicy/backofLimit", "backofLimit"),  # 400
    ("PyTorchJob", "/spec/pytorchReplicaSpecs/Master/replicas", "Master must have 1"),  # 403
    ("Job", "/spec/completionMode", "completionMode"),  # 400
    ("Job", "/spec/template/spec/containers/0/resources/requests/gpu", "gpu")])  # 422
def test_a_job_that_the_server_refuses_shows_the_servers_words(
        ztune: Ztune, namespace: Namespace, kind: str, field: str, cause: str) -> None:
    namespace.create(suspended_job(kind, namespace.template(REPORT_BATCH)))
    assert cause in refusal(ztune, namespace, patch={"fields": {field: "${{ batch }}"}})
