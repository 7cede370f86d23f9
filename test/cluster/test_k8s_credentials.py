"""Credentials that expire, and accounts that are not in a kubeconfig."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from manifests import BASE, suspended_job
from namespace import Namespace, eventually
from operators.api import Json
from studies import REPORT_BATCH, kubernetes, run_study, running, write_spec
from testbed import Server
from ztune_cli import BINARY, Ztune

VERSION = "client.authentication.k8s.io/v1"


def log_in(ztune: Ztune, namespace: Namespace, name: str, **user: object) -> None:
    """Uses the cluster's kubeconfig `name`, with these keys of its user replaced."""
    ztune.env["KUBECONFIG"] = str(ztune.write("kubeconfig", namespace.config(name, **user)))


def line_count(path: Path) -> int:
    return len(path.read_text().splitlines()) if path.exists() else 0


@pytest.mark.slow
def test_a_study_outlives_many_of_its_plugins_tokens(
        ztune: Ztune, namespace: Namespace, server: Server) -> None:
    namespace.create(suspended_job("Job", namespace.template(f"sleep 2; {REPORT_BATCH}")))
    log_in(ztune, namespace, "exec")
    ztune.env["TOKEN_SECONDS"] = "2"
    calls = server.state / "log" / f"credential-plugin.{namespace.name}.log"
    before = line_count(calls)
    sizes = {"batch": {"type": "categorical", "choices": [16, 32, 64, 128]}}
    ztune.run("run", write_spec(ztune, parameters=sizes, trials=4))
    assert line_count(calls) > before + 4
    assert sorted(trial["value"] for trial in ztune.report()["trials"]) == [16, 32, 64, 128]


@pytest.mark.slow
def test_a_revoked_token_is_renewed_and_a_broken_plugin_only_pauses_the_study(
        ztune: Ztune, namespace: Namespace) -> None:
    def issue(name: str) -> Json:
        """Makes the plugin print a token that is valid for as long as this Secret exists."""
        secret = namespace.create(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}})
        status = namespace.api.call(
            "POST", f"/api/v1/namespaces/{namespace.name}/serviceaccounts/ztune/token",
            {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}})
        ztune.write("reply", {"apiVersion": VERSION, "status": status["status"]})
        return secret

    namespace.create(suspended_job("Job", namespace.template(f"hold; {REPORT_BATCH}")))
    log_in(ztune, namespace, "exec", exec={
        "apiVersion": VERSION, "command": "sh", "args": ["-c", "echo >> calls; cat reply"]})
    first = issue("first")
    with running(ztune, "run", write_spec(ztune, trials=2, parallel=2), expect=4) as errors:
        namespace.await_holding(2)
        calls = line_count(ztune.folder / "calls")
        second = issue("second")
        namespace.api.delete(first)
        eventually(lambda: line_count(ztune.folder / "calls") > calls)
        assert ztune.report()["state"] == "running"
        token = json.loads((ztune.folder / "reply").read_text())["status"]["token"]
        (ztune.folder / "reply").unlink()
        namespace.api.delete(second)
    assert "ztune resume --db study.db --study study" in errors[0]
    assert token not in errors[0] and token.encode() not in (ztune.folder / "study.db").read_bytes()
    assert [pod["status"]["phase"] for pod in namespace.items("Pod")] == ["Running"] * 2

    namespace.release()
    issue("third")
    ztune.run("resume")
    assert [trial["value"] for trial in ztune.report()["trials"]] == [32, 128]
    assert len(namespace.submitted()) == 2 and namespace.leftovers() == []


def test_an_admin_can_act_as_the_restricted_account(ztune: Ztune, namespace: Namespace) -> None:
    namespace.create(suspended_job("Job", namespace.template(REPORT_BATCH)))
    spec = write_spec(ztune, job=kubernetes(namespace=namespace.name))
    log_in(ztune, namespace, "admin", **{"as": "stranger"})
    assert "forbidden" in ztune.run("run", spec, expect=2).stderr
    log_in(ztune, namespace, "admin", **{"as": namespace.user})
    ztune.run("run", spec)


def test_trials_go_to_the_submit_namespace(
        ztune: Ztune, namespace: Namespace, server: Server) -> None:
    job = suspended_job("Job", namespace.template(REPORT_BATCH))
    base = namespace.create({**job, "metadata": {"name": BASE, "namespace": "default"}})
    # The context of this kubeconfig has the namespace "default".
    ztune.env["KUBECONFIG"] = str(server.state / "admin.kubeconfig")
    [trial] = run_study(ztune, job=kubernetes(submit_namespace=namespace.name), cleanup="never")

    assert trial["value"] == 32 and namespace.names("Job") == [trial["job"]]
    assert [one["metadata"]["name"] for one in namespace.api.items("Job", "default")] == [BASE]
    ztune.run("stop")
    assert namespace.leftovers() == []
    namespace.api.delete(base)


def test_with_no_kubeconfig_a_pods_own_account_is_used(
        ztune: Ztune, namespace: Namespace, server: Server) -> None:
    namespace.create(suspended_job("Job", namespace.template(REPORT_BATCH)))
    account = "/var/run/secrets/kubernetes.io/serviceaccount"
    state, binary = shlex.quote(str(server.state)), shlex.quote(str(BINARY))
    ztune.write("token", namespace.token)
    script = f"""
        mount -t tmpfs tmpfs /var/run; mkdir -p {account}
        cp token {state}/pki/ca.crt {account}; echo {namespace.name} > {account}/namespace
        {binary} run {write_spec(ztune)}; {binary} resume --trials 2"""
    subprocess.run(["unshare", "--mount", "sh", "-ec", script], cwd=ztune.folder, check=True, env={
        **ztune.env, "KUBECONFIG": "none", "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(server.port)})
    assert [trial["value"] for trial in ztune.report()["trials"]] == [32, 128]
