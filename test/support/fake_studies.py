"""Provides a spec and a check for studies that run against the fake Kubernetes API server."""

from fake_kubernetes import LOG, FakeKubernetes
from local_specs import local_spec
from ztune_cli import Ztune

SPEC = local_spec(
    "", job={"kubernetes": {"name": "base", "kubeconfig": "config"}}, trials=2,
    objective={"regex": "value: {number}", "take": "mean", "direction": "minimize"})


def assert_undisturbed(ztune: Ztune, server: FakeKubernetes, count: int = 2) -> None:
    trials = ztune.report()["trials"]
    assert [trial["value"] for trial in trials] == [2] * count
    assert [(ztune.folder / trial["log"]).read_bytes() for trial in trials] == [LOG] * count
    assert sorted(server.created) == sorted(trial["job"] for trial in trials)
    assert not server.jobs
